"""Sample splitting as a special case."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import selinf
from selinf import adaptive
from selinf.simulation import Binomial, Cox, Linear, Poisson

SHAPE = {"n": 500, "p": 12, "signals": 3, "size": 0.4, "correlation": 0.4}


def z_test(X, y, sigma):
    fit = sm.OLS(y, sm.add_constant(X)).fit()
    return fit.params[1:], sigma * np.sqrt(np.diag(fit.normalized_cov_params))[1:]


def assert_normal_result(fit, estimate, std_error):
    assert fit.table["estimate"].to_numpy() == pytest.approx(estimate, rel=1e-6)
    assert fit.table["ci_high"].to_numpy() == pytest.approx(
        estimate + 1.959964 * std_error, rel=1e-6
    )
    expected = 2 * stats.norm.sf(np.abs(estimate) / std_error)
    assert fit.table["pvalue"].to_numpy() == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    "problem", [selinf.Lasso(), selinf.ForwardStepwise(3), selinf.GroupLasso()]
)
def test_response_noise_split_is_the_z_test_on_the_other_copy(problem):
    data = Linear(**SHAPE)(np.random.default_rng(0))
    analysis = selinf.Analysis(data.X, data.y, sigma=1.0)
    query = analysis.select(problem, selinf.ResponseNoise(0.3))
    other = data.y - query.draw / (0.3 / 0.7)
    expected = z_test(data.X[:, query.active], other, 1 / np.sqrt(0.3))
    assert_normal_result(analysis.infer(method="split"), *expected)


def test_gaussian_noise_split_is_the_z_test_on_the_other_copy():
    X = np.linalg.qr(np.random.default_rng(0).normal(size=(50, 4)))[0] * np.sqrt(50)
    y = X[:, 0] + np.random.default_rng(1).normal(size=50)
    analysis = selinf.Analysis(X, y, sigma=1.0, intercept=False, standardize=False)
    query = analysis.select(selinf.Lasso(0.2), selinf.GaussianNoise(0.1))
    ratio = (1 / 50) / 0.1**2
    estimate = (X.T @ y / 50 + ratio * query.draw)[query.active]
    assert_normal_result(analysis.infer(method="split"), estimate, np.sqrt((1 + ratio) / 50))


@pytest.mark.parametrize("design", [Linear, Binomial, Poisson, Cox])
def test_row_split_is_the_fit_to_the_held_out_rows(design):
    data = design(**SHAPE)(np.random.default_rng(0))
    analysis = selinf.Analysis(data.X, data.y, data.family, sigma=data.sigma)
    query = analysis.select(selinf.Lasso(), selinf.RowSplit(0.4))
    X, y = np.delete(data.X[:, query.active], query.draw, 0), np.delete(data.y, query.draw, 0)
    if design is Linear:
        expected = z_test(X, y, 1.0)
    elif design is Cox:
        peer = sm.PHReg(y[:, 0], X, y[:, 1], ties="efron").fit()
        expected = peer.params, peer.bse
    else:
        peer = (sm.Logit if design is Binomial else sm.Poisson)(y, sm.add_constant(X)).fit(disp=0)
        expected = peer.params[1:], peer.bse[1:]
    assert_normal_result(analysis.infer(method="split", model="saturated"), *expected)


def test_exploring_is_splitting():
    data = Linear(**SHAPE)(np.random.default_rng(0))
    analysis = selinf.Analysis(data.X, data.y, sigma=1.0)
    _, noisy = analysis.explore(holdout=0.5)
    expected = z_test(data.X[:, [0, 5]], 2 * data.y - noisy, np.sqrt(2))
    assert_normal_result(analysis.infer([0, 5]), *expected)

    analysis = selinf.Analysis(data.X, data.y, sigma=1.0)
    seen = analysis.explore(holdout=0.5, by="rows").rows
    expected = z_test(np.delete(data.X[:, [0, 5]], seen, 0), np.delete(data.y, seen), 1.0)
    assert_normal_result(analysis.infer([0, 5]), *expected)


@given(seed=st.integers(0, 10**6), holdout=st.floats(0.05, 0.8), which=st.integers(0, 2))
def test_no_interval_is_longer_than_splitting(seed, holdout, which):
    data = Linear(n=60, p=30, signals=3, size=0.3, correlation=0.5)(np.random.default_rng(seed))
    analysis = selinf.Analysis(data.X, data.y, sigma=1.0)
    problem = [selinf.Lasso(0.15), selinf.ForwardStepwise(3), selinf.MarginalScreening(4)][which]
    analysis.select(problem, selinf.ResponseNoise(holdout))
    ours, split = (
        analysis.infer(method=m).table.eval("ci_high - ci_low") for m in ["mcmc", "split"]
    )
    assert np.all(ours <= split * (1 + 1e-9))


def test_one_adaptive_split_equals_a_nonparametric_row_split():
    data = Linear(**SHAPE, unequal_variances=True)(np.random.default_rng(0))
    X, y, lam = data.X, data.y, 0.15
    analysis = selinf.Analysis(X, y, standardize=False)
    query = analysis.select(selinf.Lasso(lam), selinf.RowSplit(0.5))
    row = analysis.infer(method="split", model="nonparametric").table.iloc[0]

    def learn(train):
        from sklearn.linear_model import Lasso

        active = np.flatnonzero(Lasso(lam).fit(train[:, :-1], train[:, -1]).coef_)

        def first_coefficient(sample):
            Z = sm.add_constant(sample[:, active])
            fit = sm.OLS(sample[:, -1], Z).fit()
            return fit.params[1], len(Z) * np.linalg.pinv(Z)[1] * fit.resid

        return first_coefficient

    held_out = ~np.isin(np.arange(len(y)), query.draw)
    result = adaptive.estimate(np.column_stack([X, y]), learn, folds=held_out.astype(int))
    found = [result.estimate, *result.conf_int(0.95), result.pvalue]
    assert found == pytest.approx(
        row[["estimate", "ci_low", "ci_high", "pvalue"]].tolist(), rel=1e-7
    )


@pytest.mark.parametrize("randomizer", [selinf.ResponseNoise(), selinf.RowSplit()])
def test_only_splitting_the_rows_may_reuse_a_draw(randomizer):
    data = Linear(**SHAPE)(np.random.default_rng(0))
    analysis = selinf.Analysis(data.X, data.y)
    first = analysis.select(selinf.MarginalScreening(k=6), randomizer)
    analysis.select(selinf.Lasso(), randomizer, among=first.active, draw=first.draw)
    with pytest.raises(ValueError, match="same draw"):
        analysis.infer()
    if isinstance(randomizer, selinf.RowSplit):
        assert len(analysis.infer(method="split").rows) == 100
