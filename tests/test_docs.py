"""The documentation runs, links to files that exist, and covers the public names."""

import inspect
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import matplotlib.pyplot as plt
import pytest

import selinf
from selinf.selection.combinations import markdown_table

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (selinf, selinf.adaptive, selinf.simulation)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unnamed_in_reference(names):
    spans = re.findall(r"`([^`]+)`", prose("docs/api.md"))
    return set(names) - {re.match(r"(?:selinf\.)?(\w*)", span)[1] for span in spans}


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/api.md", "docs/method.md"])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = read(page), {"__name__": "__main__"}
    try:
        for block in re.finditer(r"```python\n(.*?)```", text, re.DOTALL):
            # The padding makes a traceback give the page's own line numbers.
            padding = "\n" * text.count("\n", 0, block.start(1))
            exec(compile(padding + block[1], str(ROOT / page), "exec"), namespace)
    finally:
        plt.close("all")


def test_the_reference_has_every_public_name():
    assert not unnamed_in_reference([*selinf.__all__, *(name.split(".")[-1] for name in PUBLIC)])


@pytest.mark.parametrize("kind", [selinf.Analysis, selinf.Query, selinf.Fit, selinf.Draws])
def test_the_reference_has_every_attribute_and_method(kind):
    names = [*vars(kind), *inspect.get_annotations(kind)]
    assert not unnamed_in_reference(name for name in names if not name.startswith("_"))


def test_the_table_of_combinations_is_current():
    assert markdown_table() in read("docs/method.md")


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_lead_somewhere(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r"\]\(([^)\s]+)", text):
        parts = urlsplit(link)
        if parts.scheme or parts.netloc:
            continue
        target = (ROOT / page).parent / unquote(parts.path) if parts.path else ROOT / page
        assert target.exists(), link
        if parts.fragment and target.suffix == ".md":
            assert unquote(parts.fragment) in anchors(target), link


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_docstring_has_examples(name):
    assert re.search(r"^ *Examples\n *-+\n", PUBLIC[name].__doc__ or "", re.MULTILINE)
