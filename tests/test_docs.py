"""The documentation runs, links to files that exist, and covers the public names."""

import inspect
import re
from functools import cached_property
from pathlib import Path
from types import FunctionType
from urllib.parse import unquote, urlsplit

import matplotlib.pyplot as plt
import pytest

import selinf
from selinf.selection.combinations import markdown_table

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
RUN_ELSEWHERE = {"docs/extending.md", "docs/inputs.md"}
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


def examples(page):
    return list(re.finditer(r"```python\n(.*?)```", read(page), re.DOTALL))


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p) and p not in RUN_ELSEWHERE])
def test_examples_run(page, tmp_path, monkeypatch, real_data):
    text, namespace = read(page), {"__name__": "__main__"}
    # An example reads a public data set by its bare name, as a user who had fetched it would.
    for name in set(re.findall(r'read_csv\("(\w+)\.csv"', "".join(b[1] for b in examples(page)))):
        real_data(name).to_csv(tmp_path / f"{name}.csv", index=False)
    monkeypatch.chdir(tmp_path)
    try:
        for block in examples(page):
            # The padding makes a traceback give the page's own line numbers.
            padding = "\n" * text.count("\n", 0, block.start(1))
            exec(compile(padding + block[1], str(ROOT / page), "exec"), namespace)
    finally:
        plt.close("all")


def test_the_index_lists_every_page():
    listed = re.findall(r"^- \[.*?\]\((.*?)\)", read("docs/index.md"), re.MULTILINE)
    assert set(PAGES) - {f"docs/{page}" for page in listed} == {"README.md", "docs/index.md"}


def test_the_overview_has_every_public_name():
    assert not set(selinf.__all__) - set(re.findall(r"`(\w+)`", prose("docs/api.md")))


@pytest.mark.parametrize("kind", [selinf.Analysis, selinf.Query, selinf.Fit, selinf.Draws])
def test_docstrings_describe_every_attribute_and_method(kind):
    undescribed = {
        name
        for name in [*vars(kind), *inspect.get_annotations(kind)]
        if not name.startswith("_") and not re.search(rf"\b{name}\b", kind.__doc__)
    }
    members = {name: vars(kind).get(name) for name in undescribed}
    routines = (FunctionType, property, cached_property)
    assert not [n for n, m in members.items() if not (isinstance(m, routines) and m.__doc__)]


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
