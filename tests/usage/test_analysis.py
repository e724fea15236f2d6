"""An analysis over several steps: its guards, its refusals, exploring and contrasts."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import selinf
from tests.cases import assert_same, assert_usable, every_family, make, make_graph, words

GAP = {"gap": {"x0": 1, "x1": -1}}


def selected(family="gaussian", **options):
    analysis = selinf.Analysis(*make(family), family, **options)
    analysis.select(selinf.Lasso())
    return analysis


@every_family
@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (selinf.Lasso(), {"among": ["x99"]}),
        (selinf.Lasso(), {"draw": np.zeros(3)}),
        (selinf.Lasso("cv"), {"randomizer": None}),
        (selinf.ForwardStepwise(9), {}),
        (selinf.GroupLasso(list("aabb")), {}),
        (selinf.GraphicalLasso(), {}),
    ],
)
def test_a_failed_select_leaves_no_trace(family, problem, options):
    failed, clean = selected(family), selected(family)
    with pytest.raises(ValueError, match=r"\w"):
        failed.select(problem, **options)
    assert str(failed) == str(clean)
    for analysis in failed, clean:
        analysis.select(selinf.MarginalScreening(k=2))
    pd.testing.assert_frame_equal(failed.infer().table, clean.infer().table, check_exact=True)


def test_a_failed_infer_shows_no_results():
    analysis = selected()
    with pytest.raises(ValueError, match="not a feature"):
        analysis.infer(["x99"])
    with pytest.raises(selinf.ConvergenceError):
        analysis.infer(["x0", "x5"], tol=1e-12)
    assert analysis.select(selinf.MarginalScreening(k=1)).active == ["x0"]


def test_infer_needs_a_query_or_features():
    analysis = selinf.Analysis(*make())
    analysis.explore()
    with pytest.raises(ValueError, match="call select first, or give features"):
        analysis.infer()
    with pytest.raises(TypeError, match=r"an instance such as selinf\.Lasso"):
        analysis.select(selinf.Lasso)


@pytest.mark.parametrize("show", [lambda a: a.infer(), lambda a: a.sample("x0", draws=8)])
@pytest.mark.parametrize(
    "step",
    [
        lambda a, **flag: a.select(selinf.Lasso(0.3), **flag),
        lambda a, **flag: a.explore(**flag),
        lambda a, **flag: a.infer(["x0"], **flag),
        lambda a, **flag: a.infer(contrasts=GAP, **flag),
        lambda a, **flag: a.sample("x7", features=["x7"], draws=8, **flag),
        lambda a, **flag: a.sample(null_features=["x7"], draws=8, **flag),
    ],
)
def test_steps_after_results_must_be_prespecified(show, step):
    analysis = selected(sigma=1)
    show(analysis)
    for copy in pickle.loads(pickle.dumps(analysis)), analysis:
        with pytest.raises(ValueError, match=r"Results have been shown.*prespecified=True"):
            step(copy)
    assert step(analysis, prespecified=True) is not None


def test_the_same_features_can_be_tested_again():
    analysis = selected()
    first = analysis.infer()
    assert analysis.infer(first.selected[::-1], method="ep").selected == first.selected[::-1]
    query = analysis.select(selinf.MarginalScreening(k=1), prespecified=True)
    assert analysis.infer().selected == query.active


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            (
                {"family": family, "randomizer": selinf.ResponseNoise()},
                "least squares.*Use RowSplit",
            )
            for family in ("binomial", "poisson", "cox")
        ),
        ({"family": "poisson", "sigma": 1}, "sigma belongs to least squares"),
        ({"lam": "cv", "randomizer": None}, "Cross-validation would see the unperturbed"),
        ({"lam": "cv_1se", "randomizer": selinf.GaussianNoise()}, "Cross-validation would see"),
        ({"method": "split", "randomizer": None}, "method='split' needs.*Use method='mcmc'"),
        ({"method": "split", "randomizer": selinf.LaplaceNoise()}, "method='split' needs"),
        ({"method": "split", "model": "nonparametric"}, "Split the rows instead"),
        ({"method": "ep", "randomizer": selinf.LogisticNoise()}, "method='ep'.* needs Gaussian"),
    ],
)
def test_combinations_without_a_valid_method(options, message):
    with pytest.raises(ValueError, match=message):
        selinf.lasso(*make(options.get("family", "gaussian")), **options)


def test_problems_without_a_valid_method():
    X, y = make()
    with pytest.raises(ValueError, match="method='ep' cannot"):
        selinf.forward_stepwise(X, y, 2, method="ep")
    with pytest.raises(ValueError, match="graphical lasso needs a randomizer"):
        selinf.graphical_lasso(X, randomizer=None)
    with pytest.raises(ValueError, match="ForwardStepwise needs a response"):
        selinf.Analysis(X).select(selinf.ForwardStepwise(1))
    with pytest.raises(ValueError, match="in full needs least squares"):
        selected("binomial").sample(null_features=["x0"])


def test_printing_shows_the_queries_and_the_information_left():
    analysis = selinf.Analysis(*make(), sigma=1)
    assert "at least 100%" in words(analysis)
    screen = analysis.select(selinf.MarginalScreening(k=4), selinf.ResponseNoise(0.5))
    analysis.select(selinf.Lasso(0.4), among=screen.active)
    text = words(analysis)
    assert "1. MarginalScreening, with ResponseNoise(holdout=0.5), selected 4 of 8" in text
    assert "2. Lasso at lam = 0.4, with ResponseNoise(holdout=0.2), selected 2 of 4" in text
    # The two noisy copies have 1 and 4 times the precision of y.
    assert analysis.information_left == pytest.approx(1 / (1 + 1 + 4))
    assert "at least 16.7%" in text
    assert "Results have been shown" not in text
    analysis.infer()
    assert "Results have been shown" in words(analysis)


def test_exploring_noise_leaves_the_independent_part():
    X, y = make()
    analysis = selinf.Analysis(X, y, sigma=1)
    seen_X, seen_y = analysis.explore(holdout=0.25)
    pd.testing.assert_frame_equal(seen_X, X)
    assert np.std(seen_y - y) == pytest.approx(np.sqrt(1 / 3), rel=0.15)
    unseen = sm.OLS(y - 3 * (seen_y - y), sm.add_constant(X[["x1", "x4"]])).fit()
    z = (unseen.params / np.sqrt(4 * np.diag(unseen.normalized_cov_params))).iloc[1:]
    np.testing.assert_allclose(
        analysis.infer(["x1", "x4"]).table.pvalue, 2 * stats.norm.sf(abs(z)), 1e-4
    )


def test_exploring_rows_leaves_the_other_rows():
    X, y = make("binomial")
    analysis = selinf.Analysis(X, y, "binomial")
    seen = analysis.explore(holdout=0.6)
    assert len(seen.rows) == 80
    pd.testing.assert_frame_equal(seen.X, X.iloc[seen.rows])
    np.testing.assert_array_equal(seen.y, y[seen.rows])
    rest = sm.add_constant(X[["x0", "x4"]].drop(seen.rows))
    expected = sm.Logit(np.delete(y, seen.rows), rest).fit(disp=0).pvalues.iloc[1:]
    np.testing.assert_allclose(analysis.infer(["x0", "x4"]).table.pvalue, expected, rtol=1e-4)


@pytest.mark.parametrize("by", ["noise", "rows"])
def test_changing_the_data_afterwards_changes_nothing(by):
    X, y = make()
    X = X.to_numpy(copy=True)
    touched, clean = selinf.Analysis(X, y), selinf.Analysis(X.copy(), y.copy())
    seen = touched.explore(by=by)
    clean.explore(by=by)
    for array in seen.X, seen.y, seen.rows, X, y:
        array[:] = 0
    assert_same(touched.infer([0, 3]), clean.infer([0, 3]))


def test_a_contrast_is_a_coefficient_of_other_columns():
    X, y = make()
    noise = np.random.default_rng(1).normal(scale=0.5, size=200)
    options = {"sigma": 1, "tol": 0.001, "draw": noise, "among": ["x2", "x3", "x4"], "lam": 0.01}
    gap = selinf.lasso(X, y, features=["x0", "x1"], contrasts=GAP, **options)
    # a·x0 + b·x1 = (a − b)·x0 + b·(x0 + x1)
    direct = selinf.lasso(X.assign(x1=X.x0 + X.x1), y, features=["x0", "x1"], **options)
    assert gap.selected == ["gap"]
    np.testing.assert_allclose(gap.conf_int().loc["gap"], direct.conf_int().loc["x0"], atol=0.005)


@every_family
def test_forms_of_contrasts_agree(family):
    def test(contrasts):
        return selected(family).infer(["x0", "x1"], contrasts=contrasts)

    fit = test(GAP)
    assert_usable(fit)
    plain = selected(family).infer(["x0", "x1"]).table.naive_estimate
    assert fit.table.naive_estimate.item() == pytest.approx(plain.x0 - plain.x1)
    for form in [[1, -1]], {"gap": [1, -1]}, pd.DataFrame({"x1": [-1], "x0": [1]}):
        assert_same(fit, test(form))
    assert_same(fit, test([[-2, 2]]), units=-0.5)


@pytest.mark.parametrize(
    "edges", [[(4, 5), (7, 6)], ((4, 5), (6, 7)), np.array([[4, 5], [6, 7]])], ids=type
)
def test_forms_of_edges(edges):
    fit = selinf.graphical_lasso(make_graph().to_numpy(), lam=5, keep=edges)
    assert fit.selected == [(4, 5), (6, 7)]
