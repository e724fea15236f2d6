"""Slope, the square-root and adaptive lassos and least angles, against other libraries."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, lars_path

import selinf
from selinf import AdaptiveLasso, Lar, SqrtLasso
from selinf.problems.slope import Slope, fit_sorted
from selinf.problems.sorted_l1 import SortedL1
from tests.cases import FAMILIES, make, respond
from tests.problems.moving import selection


def arrays(chosen):
    """Return the standardized columns, y and the rows' shares, as the problem saw them."""
    loss = chosen.view().loss
    return loss.design.columns(np.arange(loss.size)), loss.y, loss.shares


def support(coef):
    return np.flatnonzero(np.abs(coef) > 1e-6).tolist()


@pytest.mark.parametrize("kind", ["plain", "wide", "weights", "units"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_slope_matches_cvxpy(family, kind):
    cp = pytest.importorskip("cvxpy")
    n, p = (20, 40) if kind == "wide" else (80, 12)
    levels = np.linspace(0.16, 0.01, p - 1)
    chosen = selection(Slope(levels, keep=[0]), kind, family, n=n, signal=0.6)
    Z, y, shares = arrays(chosen)
    coef, intercept = cp.Variable(p), cp.Variable()
    eta = Z @ coef + intercept
    rows = {"gaussian": cp.square(eta) / 2, "binomial": cp.logistic(eta), "poisson": cp.exp(eta)}
    objective = shares @ (rows[family] - cp.multiply(y, eta)) + cp.dotsort(cp.abs(coef[1:]), levels)
    cp.Problem(cp.Minimize(objective)).solve("CLARABEL", max_step_fraction=0.8)
    first = np.arange(p) == 0
    point = fit_sorted(chosen.view().loss, SortedL1(levels, ~first, first))
    np.testing.assert_allclose(point, [*coef.value, intercept.value], atol=5e-4)
    assert chosen.columns == support(coef.value)


@pytest.mark.parametrize("family", FAMILIES)
def test_slope_with_equal_levels_is_the_lasso(family):
    lasso = selection(selinf.Lasso(0.04, keep=[7]), family=family)
    kept = np.arange(12) == 7
    point = fit_sorted(lasso.view().loss, SortedL1(np.full(11, 0.04), ~kept, kept))
    np.testing.assert_allclose(point, lasso.stages[0].point, atol=1e-8)


@given(st.integers(0, 10**6), st.floats(0, 0.999), st.integers(1, 30))
def test_slope_meets_its_optimality_conditions(seed, correlation, p):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(20, p)) * (1 - correlation) ** 0.5 + rng.normal(size=(20, 1)) * correlation
    loss = selinf.Analysis(X, X[:, 0] + rng.normal(size=20))._data.loss
    levels = np.sort(rng.uniform(0.001, 0.3, p))[::-1].copy()
    penalty = SortedL1(levels, np.ones(p, bool), np.zeros(p, bool))
    point = fit_sorted(loss, penalty)
    gradient = loss.expand(point).gradient(None)
    assert np.cumsum(np.sort(np.abs(gradient))[::-1] - levels).max() < 1e-8
    assert -gradient @ point[:p] == pytest.approx(penalty.value(point[:p]), abs=1e-8)


def test_slope_with_fdr_is_close_to_benjamini_and_hochberg_on_orthogonal_columns():
    from scipy import stats

    rng = np.random.default_rng(1)
    X = np.linalg.qr(rng.normal(size=(60, 50)))[0]
    y = X[:, :10].sum(axis=1) * 3.5 + rng.normal(size=60)
    analysis = selinf.Analysis(X, y, sigma=1, intercept=False)
    found = analysis.select(Slope(fdr=0.2), None).active
    pvalues = 2 * stats.norm.sf(np.abs(X.T @ y))
    passes = np.sort(pvalues) <= 0.2 * np.arange(1, 51) / 50
    assert 0 < np.argmin(passes) <= len(found) <= np.flatnonzero(passes)[-1] + 1
    assert found == sorted(np.argsort(pvalues)[: len(found)])


@pytest.mark.parametrize("kind", ["plain", "wide", "weights", "split", "units"])
def test_square_root_lasso_matches_cvxpy(kind):
    cp = pytest.importorskip("cvxpy")
    chosen = selection(SqrtLasso(0.12, keep=[0]), kind)
    Z, y, shares = arrays(chosen)
    coef, intercept = cp.Variable(Z.shape[1]), cp.Variable()
    spread = cp.norm(cp.multiply(np.sqrt(shares), y - Z @ coef - intercept))
    cp.Problem(cp.Minimize(spread + 0.12 * cp.norm1(coef[1:]))).solve("CLARABEL")
    assert chosen.columns == support(coef.value)
    assert 3 < len(chosen.columns) < Z.shape[1]


@pytest.mark.parametrize("kind", ["plain", "wide", "weights"])
def test_adaptive_lasso_matches_scikit_learn(kind):
    chosen = selection(AdaptiveLasso(0.002, pilot=0.03), kind)
    Z, y, shares = arrays(chosen)
    options = {"tol": 1e-12, "max_iter": 10**5}
    pilot = Lasso(0.03, **options).fit(Z, y, shares).coef_
    assert chosen.columns == support(Lasso(0.002, **options).fit(Z * pilot, y, shares).coef_)
    assert len(chosen.columns) < len(support(pilot))


def test_adaptive_lasso_takes_least_squares_as_a_pilot():
    chosen = selection(AdaptiveLasso(0.005, pilot=0))
    Z, y, _ = arrays(chosen)
    pilot = np.linalg.lstsq(Z, y)[0]
    assert chosen.columns == support(Lasso(0.005, tol=1e-12).fit(Z * pilot, y).coef_)


@pytest.mark.parametrize("kind", ["plain", "wide", "units"])
def test_least_angles_match_scikit_learn(kind):
    Z, y, _ = arrays(selection(Lar(1), kind))
    order = lars_path(Z, y - y.mean(), method="lar", max_iter=9)[1]
    for steps in range(1, len(order) + 1):
        assert selection(Lar(steps), kind).columns == sorted(order[:steps])


def test_least_angles_fit_the_kept_columns_first():
    chosen = selection(Lar(4, keep=[11]))
    Z, y, _ = arrays(chosen)
    left = Z[:, :11] - np.outer(Z[:, 11], Z[:, 11] @ Z[:, :11]) / len(y)
    assert chosen.columns == [11, *sorted(lars_path(left, y - y.mean(), max_iter=4)[1])]


@pytest.mark.parametrize(
    ("problem", "family"),
    [(SqrtLasso(), "gaussian"), *((p, f) for p in (Slope(), AdaptiveLasso()) for f in FAMILIES)],
)
def test_default_levels_pass_about_one_noise_feature(problem, family):
    rng, counts = np.random.default_rng(0), []
    for _ in range(60):
        X, y = rng.normal(size=(200, 40)), respond(family, np.zeros(200), rng)
        counts.append(len(selinf.Analysis(X, y, family).select(problem).active))
    assert 0.5 < np.mean(counts) < 1.5


@pytest.mark.parametrize("problem", [Slope, SqrtLasso, AdaptiveLasso])
def test_every_column_may_be_kept(problem):
    assert selinf.Analysis(*make(p=2)).select(problem(keep=["x0", "x1"])).active == ["x0", "x1"]


@pytest.mark.parametrize(
    ("build", "family", "message"),
    [
        (lambda: Lar(1001), "gaussian", "at most 1,000"),
        (lambda: selinf.ForwardStepwise(10**9), "gaussian", "at most 1,000"),
        (lambda: Lar(13), "gaussian", "none is left after 12 steps"),
        (lambda: Lar(2), "binomial", "Lar is for least squares alone"),
        (SqrtLasso, "cox", "SqrtLasso is for least squares alone"),
        (lambda: SqrtLasso("cv"), "gaussian", "lam must be a positive number"),
        (lambda: AdaptiveLasso(pilot=-1), "gaussian", "pilot must be"),
        (lambda: Slope("cv"), "gaussian", "lam must be a positive number"),
        (lambda: Slope([1, 2]), "gaussian", "never rises"),
        (lambda: Slope([1, np.nan]), "gaussian", "finite"),
        (lambda: Slope([2, 1]), "gaussian", "2 levels for 12"),
        (lambda: Slope(1, fdr=0.1), "gaussian", "not both"),
    ],
)
def test_bad_arguments_are_refused(build, family, message):
    with pytest.raises(ValueError, match=message):
        selection(build(), family=family)


def test_levels_too_low_for_many_columns_are_refused():
    with pytest.raises(ValueError, match="fits y exactly"):
        selection(SqrtLasso(0.001), "wide", n=30)
    with pytest.raises(ValueError, match="more rows than columns"):
        selection(AdaptiveLasso(pilot=0), "wide")
