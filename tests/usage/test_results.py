"""What a result offers: intervals at any level, adjustments, ratios, display and pickling."""

import pickle

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import selinf
from tests.cases import every_family, every_problem, make, make_graph, words


def assert_levels_agree(fit):
    inner = fit.table[["estimate", "estimate"]].to_numpy()
    for level in 0.8, 0.9, 0.99:
        ends = fit.conf_int(level).to_numpy()
        assert np.all((ends[:, 0] < inner[:, 0]) & (inner[:, 1] < ends[:, 1]))
        np.testing.assert_array_equal(fit.table.pvalue < 1 - level, ends.prod(axis=1) > 0)
        np.testing.assert_allclose(fit.pivot(ends[:, 0]), (1 + level) / 2, atol=1e-5)
        np.testing.assert_allclose(fit.pivot(ends[:, 1]), (1 - level) / 2, atol=1e-5)
        inner = ends
    np.testing.assert_allclose(fit.pivot(fit.table.estimate), 0.5, atol=1e-5)
    # The hardest levels are those at which an interval only just takes in 0.
    for row, pvalue in enumerate(fit.table.pvalue):
        if 1e-9 < pvalue < 0.99:
            assert fit.conf_int(1 - pvalue * 1.001).iloc[row].prod() > 0
            assert fit.conf_int(1 - pvalue * 0.999).iloc[row].prod() < 0


@every_problem
@every_family
def test_levels_nest_and_agree_with_pvalues(select, family):
    assert_levels_agree(select(*make(family, n=120, p=12), family=family, keep=["x5"]))


@pytest.mark.parametrize(
    "options",
    [
        {"randomizer": None},
        {"randomizer": selinf.LogisticNoise()},
        {"method": "ep"},
        {"method": "split"},
        {"model": "selected"},
        {"model": "selected", "randomizer": selinf.GaussianNoise(0.05)},
        {"model": "nonparametric"},
    ],
    ids=str,
)
def test_levels_under_other_options(options):
    fit = selinf.lasso(*make(n=80), lam=0.1, **options)
    assert_levels_agree(fit)
    assert_levels_agree(pickle.loads(pickle.dumps(fit)))


def test_levels_of_a_graph():
    assert_levels_agree(selinf.graphical_lasso(make_graph(), 0.1))


def test_the_level_of_the_table():
    fit = selinf.lasso(*make(), confidence_level=0.8)
    pd.testing.assert_frame_equal(fit.table[["ci_low", "ci_high"]], fit.conf_int(0.8))
    assert "80% intervals" in words(fit)


def test_alternatives_and_other_nulls():
    fit = selinf.lasso(*make(), lam=0.05)
    null = fit.table.ci_low
    np.testing.assert_allclose(fit.pvalues(null, "greater"), 0.025, atol=1e-5)
    np.testing.assert_allclose(fit.pvalues(null.iloc[::-1], "less"), 0.975, atol=1e-5)
    np.testing.assert_allclose(fit.pvalues(null.to_dict()), 0.05, atol=1e-5)
    np.testing.assert_allclose(fit.pvalues(), fit.table.pvalue)


@pytest.mark.parametrize("randomizer", ["auto", None, selinf.LaplaceNoise()], ids=str)
@pytest.mark.parametrize("sigma", [None, 1])
def test_pivots_however_far_off(randomizer, sigma):
    fit = selinf.lasso(*make(), lam=0.05, randomizer=randomizer, sigma=sigma)
    for value in 1e5, 1e8, 1e12, 1e20, 1e300, np.inf:
        assert (fit.pivot(-value) == 1).all()
        assert (fit.pivot(value) == 0).all()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda fit: fit.conf_int(90), "confidence_level must be"),
        (lambda fit: fit.conf_int(1, naive=True), "confidence_level must be"),
        (lambda fit: fit.pivot([0, 0, 0]), "one for each of the 2 rows"),
        (lambda fit: fit.pivot({"x0": 0}), "no entry for 'x1'"),
        (lambda fit: fit.pivot("zero"), "values must hold numbers"),
        (lambda fit: fit.pvalues(np.nan), "null holds NaN"),
        (lambda fit: fit.pvalues(alternative="two.sided"), "alternative must be.*'two-sided'"),
        (lambda fit: fit.adjusted_pvalues("bh"), "method must be one of 'holm', 'by'"),
        (lambda fit: fit.log_weight("X1", 0.0), "not tested. Did you mean 'x1'"),
        (lambda fit: fit.ratios(), "Ratios need one of the families"),
    ],
)
def test_misuse_is_named(use, message):
    with pytest.raises(ValueError, match=message):
        use(selinf.lasso(*make(), lam=0.4))


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("by", "fdr_by")])
def test_adjusted_pvalues_match_statsmodels(ours, theirs):
    X, y = make("binomial", n=400, p=12)
    fit = selinf.lasso(X.assign(rare=(X.index < 9) * y), y, 0.01, family="binomial", keep=["rare"])
    adjusted = fit.adjusted_pvalues(ours)
    assert np.isnan(adjusted.pop("rare"))
    np.testing.assert_allclose(adjusted, multipletests(fit.table.pvalue.dropna(), method=theirs)[1])


@pytest.mark.parametrize(
    ("family", "kind"), [("binomial", "odds"), ("poisson", "rate"), ("cox", "hazard")]
)
def test_ratios(family, kind):
    fit = selinf.lasso(*make(family), family=family)
    ratios = fit.ratios(0.9)
    assert ratios.columns.tolist() == [f"{kind}_ratio", "ci_low", "ci_high", "pvalue"]
    np.testing.assert_allclose(np.log(ratios.iloc[:, 0]), fit.table.estimate)
    np.testing.assert_allclose(np.log(ratios.iloc[:, 1:3]), fit.conf_int(0.9))
    np.testing.assert_array_equal(ratios.pvalue, fit.table.pvalue)
    assert f"log {kind} ratios" in words(fit)


def test_html_escapes_names():
    X, y = make()
    X = X.rename(columns={"x0": "<i>dose</i>"}).assign(**{"<u>": 1.0})
    analysis = selinf.Analysis(X, y)
    analysis.select(selinf.GroupLasso({"<b>": X.columns[:2], "rest": X.columns[2:]}))
    page = analysis._repr_html_() + analysis.infer()._repr_html_()
    for tag in "iub":
        assert f"<{tag}>" not in page
        assert f"&lt;{tag}&gt;" in page


@every_problem
@every_family
def test_results_survive_pickling(select, family):
    fit = select(*make(family), family=family)
    copy = pickle.loads(pickle.dumps(fit))
    assert str(copy) == str(fit)
    pd.testing.assert_frame_equal(copy.conf_int(0.7), fit.conf_int(0.7))
    pd.testing.assert_series_equal(copy.pvalues(3.0), fit.pvalues(3.0), check_exact=True)


@every_family
def test_an_analysis_survives_pickling(family):
    analysis = selinf.Analysis(*make(family), family)
    analysis.select(selinf.Lasso())
    assert str(pickle.loads(pickle.dumps(analysis)).infer()) == str(analysis.infer())


def test_the_summary_says_what_was_assumed():
    X, y = make()
    known = words(selinf.lasso(X, y, 0.4, sigma=1, keep=["x6"]))
    for phrase in "lam = 0.4", "σ = 1, as given", "Accuracy: exact", "the data say: 'x6'", "signs":
        assert phrase in known
    assert "Accuracy: approximate, since σ is estimated" in words(selinf.lasso(X, y))
    assert "threshold = 0.3" in words(selinf.marginal_screening(X, y, threshold=0.3))


def test_the_summary_explains_a_close_call():
    X, y = make()
    score = abs(np.mean((X.x0 - X.x0.mean()) / X.x0.std(ddof=0) * y))
    text = words(selinf.lasso(X, y, score * (1 - 1e-4), randomizer=None, sigma=1))
    assert "interval of 'x0' is long because the selection was a close call" in text
    assert "estimate of 'x0' has the opposite sign" in text


@pytest.mark.parametrize(
    ("count", "phrases"),
    [
        (1, ["1 column)", "interval of feature 0 is long", "estimate of feature 0 has"]),
        (2, ["2 columns)", "intervals of features 0, 1 are", "estimates of features 0, 1 have"]),
    ],
)
def test_the_summary_names_and_counts_the_columns_of_an_array(count, phrases):
    X = np.tile([[1.0, 1], [1, -1], [-1, 1], [-1, -1]], (10, 1))
    y = X @ [0.3, 0.3] + X.prod(axis=1)
    text = words(selinf.lasso(X[:, :count], y, 0.2999, randomizer=None, sigma=1))
    for phrase in phrases:
        assert phrase in text
