"""Effects in the user's units, and the table for a paper."""

import pickle
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import selinf
from tests.cases import make, make_graph, respond
from tests.results.test_storage import FITS, released


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.normal(50, 10, 800),
            "site": rng.choice(list("abcd"), 800),
            "smokes": rng.integers(0, 2, 800),
            "noise": rng.normal(size=800),
        }
    )
    eta = 0.08 * (frame.age - 50) + frame.site.map({"a": 0, "b": 0, "c": 1.5, "d": -1.5})
    return frame.assign(y=respond("binomial", eta + frame.smokes - 0.5, rng))


def fitted(data, select=selinf.lasso, **options):
    return select("y ~ .", data=data, family="binomial", lam=0.05, randomizer=None, **options)


@pytest.fixture(scope="module")
def fit(data):
    return fitted(data)


def test_units_give_the_fit_to_rescaled_data(data, fit):
    decades = fitted(data.assign(age=data.age / 10))
    pd.testing.assert_frame_equal(fit.ratios(0.9, per={"age": 10}), decades.ratios(0.9), rtol=1e-4)
    standard = fitted(data.assign(age=data.age / data.age.std(ddof=0))).ratios().drop("smokes")
    for per in "sd", {"age": "sd"}:
        pd.testing.assert_frame_equal(fit.ratios(per=per).drop("smokes"), standard, rtol=1e-4)


@pytest.mark.parametrize(("first", "second"), [(0, 1), (1, 2), (0, 3)])
def test_a_column_that_codes_two_levels_is_not_per_sd(data, first, second):
    data = data.assign(smokes=np.where(data.smokes, second, first))
    means = [data.age.mean(), (data.site == "c").mean(), (data.site == "d").mean()]
    fit = replace(fitted(data), _column_mean=np.array([*means, data.smokes.mean()]))
    assert fit.selected == ["age", "site[T.c]", "site[T.d]", "smokes"]
    step = np.log(fit.ratios(per="sd").odds_ratio["smokes"]) / fit.table.estimate["smokes"]
    assert step == pytest.approx(1 if second - first == 1 else data.smokes.std(ddof=0))


def test_units_may_name_a_column_that_was_not_selected(fit):
    fit = replace(fit, _column_names=[*fit.selected, "noise"])
    assert fit.ratios(per={"noise": 5}).equals(fit.ratios())
    with pytest.raises(ValueError, match="Did you mean 'noise'"):
        fit.ratios(per={"nois": 5})


@pytest.mark.parametrize(
    ("per", "message"),
    [
        ("iqr", "per must be"),
        (10, "per must be"),
        ({"Age": 10}, "Did you mean 'age'"),
        ({"site": 2}, "whole term"),
        *(({"age": bad}, "positive number") for bad in [0, -1, np.nan, np.inf, "10", True]),
    ],
)
def test_bad_units_are_named(fit, per, message):
    for use in fit.ratios, fit.tidy:
        with pytest.raises(ValueError, match=message):
            use(per=per)


def test_levels_that_were_left_out_are_pooled_with_the_reference(data, fit):
    site = fit.tidy().loc["site"]
    assert site.note.to_dict() == {
        "a": "reference",
        "b": "pooled with the reference",
        "c": "",
        "d": "",
    }
    assert site.odds_ratio[["a", "b"]].tolist() == [1, 1]
    assert site.loc[["a", "b"], ["ci_low", "ci_high", "pvalue"]].isna().all(axis=None)
    assert site.joint_pvalue.dropna().to_dict() == {"a": fit.group_table.pvalue["site"]}
    np.testing.assert_array_equal(site.iloc[2:, :4], fit.ratios().loc[["site[T.c]", "site[T.d]"]])
    pooled = smf.logit("y ~ age + smokes + site", data.replace("b", "a")).fit(disp=0)
    np.testing.assert_allclose(fit.table.naive_estimate, pooled.params[fit.selected], rtol=1e-5)


def test_a_full_target_pools_nothing(data):
    row = fitted(data, target="full").tidy().loc["site", "b"]
    assert row.note == "not tested"
    assert np.isnan(row.odds_ratio)


def test_labels_units_and_coefficients(fit):
    labels = {"age": "Age, years", ("site", "a"): "Aarhus", "noise": "unused"}
    table = fit.tidy(0.9, per={"age": 10}, labels=labels, ratios=False)
    row = table.loc["Age, years", ""]
    assert row.per == 10
    np.testing.assert_allclose(list(row[["ci_low", "ci_high"]]), 10 * fit.conf_int(0.9).loc["age"])
    assert table.estimate["site", "Aarhus"] == 0
    with pytest.raises(TypeError, match="labels must be a dict"):
        fit.tidy(labels=["Age"])


def test_a_group_of_several_terms_gets_a_row_of_its_own():
    X, y = make()
    fit = selinf.group_lasso(X, y, {"pair": ["x0", "x1"], "rest": X.columns[2:]}, lam=0.3)
    table = fit.tidy().droplevel("level")
    assert table.joint_pvalue.dropna().to_dict() == {"pair": fit.group_table.pvalue["pair"]}
    assert table.note["pair"] == "joint test of 'x0', 'x1'"


def test_a_row_without_an_estimate_gives_the_reason(fit):
    table = replace(fit, not_estimable={"smokes": "it is rare"}).tidy()
    assert table.note["smokes", ""] == "not estimable: it is rare"


@pytest.mark.parametrize("name", FITS)
def test_released_fits_have_tables_but_no_standard_deviations(name):
    fit = released(name)
    table = fit.tidy(ratios=False)
    np.testing.assert_array_equal(table.estimate[: len(fit.selected)], fit.table.estimate)
    if fit.selected:
        with pytest.raises(ValueError, match="no standard deviations"):
            fit.tidy(per="sd")


def test_edges_contrasts_and_arrays():
    graph = selinf.graphical_lasso(make_graph(), 0.3)
    assert graph.tidy(labels={"x0": "Raf"}).index[0] == ("Raf – x2", "")
    X, y = make()
    gap = selinf.lasso(X, y, contrasts={"gap": {"x0": 1, "x1": -1}})
    assert gap.tidy(per={"gap": 2}).estimate.item() == 2 * gap.table.estimate.item()
    assert selinf.lasso(X.to_numpy(), y, 0.4).tidy(labels={0: "dose"}).index.tolist() == [
        ("dose", ""),
        (1, ""),
    ]


class Cells(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.add(data)


def from_latex(cell):
    """Read text back as LaTeX would set it, and fail at any sign that it would obey."""
    words = {"backslash": "\\", "asciitilde": "~", "asciicircum": "^"}
    words |= {"less": "<", "greater": ">", "bar": "|"}
    token = r"\\text(\w+)\{\}|\\([&%$#_{}])|\{([\[*])\}|([^\\&%$#_{}~^<>|\[*])"
    assert re.fullmatch(f"(?:{token})*", cell)
    return "".join(words.get(word, "".join(rest)) for word, *rest in re.findall(token, cell))


@given(
    st.lists(st.sampled_from([*"\\&%$#_{}~^<>|[]*'\"a", "<b>", "&lt;"]), min_size=1).map("".join)
)
def test_text_stays_text(fit, text):
    table = fit.tidy(labels={"age": text, ("site", "b"): f"level{text}"})
    table = pickle.loads(pickle.dumps(table.assign(note=f"note{text}").round(2).iloc[:4]))
    for shown in table, table.reset_index():
        for page in shown.to_html(), shown._repr_html_():
            cells = Cells(page)
            assert cells.tags == {"table", "thead", "tbody", "tr", "th", "td"}
            assert {text, f"level{text}", f"note{text}"} <= cells.texts
            assert "mathjax_ignore" in page
        rows = [row[:-3] for row in shown.to_latex().splitlines() if row.endswith(r" \\")]
        texts = {from_latex(cell.strip()) for row in rows for cell in row.split(" & ")}
        assert {text, f"level{text}", f"note{text}", "odds_ratio"} <= texts


def test_latex_takes_the_options_of_pandas(fit, tmp_path):
    options = {"columns": ["odds_ratio"], "formatters": {"odds_ratio": "${:.0f}$".format}}
    fit.tidy().to_latex(tmp_path / "table.tex", caption=r"\emph{Odds}", **options)
    page = (tmp_path / "table.tex").read_text()
    assert r"age &  & $1$ \\" in page
    assert r"\caption{\emph{Odds}}" in page
    assert "$x_1$" in fit.tidy(labels={"age": "$x_1$"}).to_latex(escape=False)
