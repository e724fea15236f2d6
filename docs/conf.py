"""Sphinx's settings. The pages are plain Markdown, so what only Sphinx needs is added here."""

import inspect
import re
import shutil
from pathlib import Path

import selinf

DOCS = Path(__file__).parent
MODULES = [selinf, selinf.adaptive, selinf.simulation]

project = "selinf"
version = release = selinf.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
nb_execution_mode = "off"

default_role = "py:obj"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]  # allows several names to an entry
strip_signature_backslash = True  # keeps the underscore of coef_
# Some file systems cannot tell selinf.Lasso from selinf.lasso.
autosummary_filename_map = {
    f"{module.__name__}.{name}": f"{module.__name__}.{name}-class"
    for module in MODULES
    for name in module.__all__
    if not name.islower() and name.lower() in module.__all__
}

html_theme = "pydata_sphinx_theme"
html_title = f"selinf {version}"
html_show_copyright = html_show_sourcelink = False
html_sidebars = {"**": ["contents"]}
html_theme_options = {"navbar_center": [], "show_toc_level": 2}


def write_sources(app, config):
    """Bring the notebooks under docs/, and list each module's public names."""
    for folder in "notebooks", "reference":
        shutil.rmtree(DOCS / folder, ignore_errors=True)
        (DOCS / folder).mkdir()
    for pattern in "*.ipynb", "README.md":
        for path in (DOCS.parent / "notebooks").glob(pattern):
            shutil.copy2(path, DOCS / "notebooks")
    for module in MODULES:
        title = module.__name__
        names = [name for name in module.__all__ if not inspect.ismodule(getattr(module, name))]
        lines = [title, "=" * len(title), "", f".. automodule:: {title}", ""]
        lines += [".. autosummary::", "   :toctree:", "   :signatures: none", ""]
        lines += [f"   {name}" for name in sorted(names, key=str.lower)]
        (DOCS / "reference" / f"{title}.rst").write_text("\n".join(lines), encoding="utf-8")


def toctree(pages, *options):
    """Return the directive that puts some pages in the navigation."""
    return "\n".join(["\n```{toctree}", *options, "", *pages, "```\n"])


def add_navigation(app, page, source):
    """Take the site's navigation from the sections and lists of index.md."""
    text = source[0].replace("](../notebooks/", "](/notebooks/")
    if page == "index":
        for section in text.split("\n## ")[1:]:
            pages = re.findall(r"^- \[(.*?)\]\((.*?)\.(?:md|ipynb)\)", section, re.MULTILINE)
            entries = [f"{title} <{target}>" for title, target in pages]
            text += toctree(entries, ":hidden:", f":caption: {section.splitlines()[0]}")
    elif page == "notebooks/README":
        text += toctree(["*"], ":hidden:", ":glob:")
    elif page == "api":
        pages = [f"reference/{module.__name__}" for module in MODULES]
        text = text.replace("\n## ", toctree(pages, ":maxdepth: 1") + "\n## ", 1)
    source[0] = text


def skip_foreign_members(app, what, name, member, skip, options):
    """Leave out what classes inherit from other libraries, whose own manuals describe it."""
    home = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return skip or not home.startswith("selinf")


def keep_absolute_values(app, what, name, member, options, lines):
    """Stop reStructuredText from reading |β| as a substitution."""
    lines[:] = [re.sub(r"\|([^|\s]+)\|", r"\\|\1\\|", line) for line in lines]


def hide_private_constructors(app, what, name, member, options, signature, annotation):
    """Show no arguments for a result, which users never construct."""
    return ("", None) if what == "class" and re.search(r"[( ]_", signature or "") else None


def setup(app):
    """Connect the functions above."""
    app.connect("config-inited", write_sources)
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-docstring", keep_absolute_values)
    app.connect("autodoc-process-signature", hide_private_constructors)
    app.connect("autodoc-skip-member", skip_foreign_members)
