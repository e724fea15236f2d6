"""Draws from the reference measure, tests of any statistic, and the Monte Carlo error."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import selinf
from selinf.simulation import Binomial, Graph, Linear

SMALL = Linear(n=80, p=12, signals=3, size=0.3, correlation=0.5)
GROUPS = selinf.GroupLasso(np.arange(12) // 3, 0.13)
CASES = {
    "lasso": (SMALL, selinf.Lasso(0.12), "auto", {}),
    "estimated sigma": (Linear(n=20, p=6, signals=2, size=0.5), selinf.Lasso(0.2), "auto", {}),
    "elastic net": (SMALL, selinf.Lasso(0.2, 0.5), "auto", {}),
    "full target": (SMALL, selinf.Lasso(0.12), "auto", {"target": "full"}),
    "nonparametric": (SMALL, selinf.Lasso(0.12), selinf.RowSplit(), {"model": "nonparametric"}),
    "not randomized": (SMALL, selinf.Lasso(0.12), None, {}),
    "groups": (SMALL, GROUPS, "auto", {}),
    "groups, Laplace": (SMALL, GROUPS, selinf.LaplaceNoise(), {}),
    "stepwise": (SMALL, selinf.ForwardStepwise(4), "auto", {}),
    "top k": (SMALL, selinf.MarginalScreening(4), "auto", {}),
    "threshold": (SMALL, selinf.MarginalScreening(threshold=0.2), "auto", {}),
    "selected top k": (
        SMALL,
        selinf.MarginalScreening(5),
        "auto",
        {"model": "selected", "features": [0, 1]},
    ),
    "logistic": (Binomial(n=200, p=12, signals=3, size=0.4), selinf.Lasso(0.04), "auto", {}),
    "graph": (Graph(n=200, p=8, size=0.15), selinf.GraphicalLasso(0.12), "auto", {}),
}


@pytest.mark.parametrize("name", CASES)
def test_counted_pivot_agrees_with_infer(name):
    design, problem, randomizer, options = CASES[name]
    data = design(np.random.default_rng(0))
    sigma = None if name == "estimated sigma" else data.sigma
    analysis = selinf.Analysis(data.X, data.y, data.family.replace("graph", "gaussian"), sigma)
    analysis.select(problem, randomizer)
    fit = analysis.infer(tol=0.002, given="outcome", **options)
    feature = fit.table["pvalue"].idxmax()
    for value in fit.conf_int(0.6).loc[feature]:
        draws = analysis.sample(feature, value, draws=10_000, **options)
        pivot = fit.pivot(value)[feature]
        error = np.hypot(np.sqrt(pivot * (1 - pivot) / draws.ess["target"]), 0.002)
        assert error < 0.015
        assert np.mean(draws.target <= draws.observed) == pytest.approx(pivot, abs=4 * error)
        assert draws.r_hat["target"] < 1.02


def test_draws_lie_in_the_set_and_solve_the_problem():
    data = SMALL(np.random.default_rng(0))
    options = {"sigma": 1.0, "intercept": False, "standardize": False}
    analysis, noise = selinf.Analysis(data.X, data.y, **options), selinf.LaplaceNoise(0.05)
    query = analysis.select(selinf.Lasso(0.12), noise)
    draws = analysis.sample(query.active[0], draws=500, chains=2)
    assert np.all(np.sign(draws.coef[0]) == query.signs)
    assert np.abs(draws.subgradient[0]).max() <= 0.12
    assert len(draws.ess) == 1 + 12
    for draw in range(0, 500, 100):
        y, coef = draws.response[1, draw], draws.coef[0][1, draw]
        assert np.linalg.lstsq(data.X[:, query.active], y)[0][0] == pytest.approx(
            draws.target[1, draw]
        )
        omega = query.psi(y, coef, draws.subgradient[0][1, draw])
        again = selinf.Analysis(data.X, y, **options).select(selinf.Lasso(0.12), noise, draw=omega)
        assert again.coef == pytest.approx(coef)


def test_coordinates_that_are_held_fixed_have_no_diagnostics():
    data = SMALL(np.random.default_rng(0))
    analysis = selinf.Analysis(data.X, data.y)
    query = analysis.select(selinf.Lasso(0.12))
    draws = analysis.sample(query.active[0], draws=500)
    assert np.all(draws.subgradient[0] == query.subgradient)
    assert len(draws.diagnostics) == 1 + len(query.active)
    assert "r_hat" in repr(draws)


def largest_other_score(active):
    def statistic(X, y):
        residual = y - X[:, active] @ np.linalg.lstsq(X[:, active], y)[0]
        return np.abs(np.delete(X, active, axis=1).T @ residual).max() / np.linalg.norm(residual)

    return statistic


def test_without_selection_the_sphere_gives_the_t_and_f_tests():
    data = Linear(n=15, p=5, signals=2, size=0.5)(np.random.default_rng(0))
    full, null = (sm.OLS(data.y, sm.add_constant(data.X[:, :k])).fit() for k in (5, 2))
    fit = selinf.Analysis(data.X, data.y).infer(range(5), model="selected")
    assert fit.table["pvalue"].to_numpy() == pytest.approx(full.pvalues[1:], rel=0.01)
    assert fit.conf_int().to_numpy() == pytest.approx(full.conf_int()[1:], abs=0.01)
    hat = full.model.exog @ np.linalg.pinv(full.model.exog)
    pvalue = (
        selinf.Analysis(data.X, data.y)
        .sample(null_features=[0, 1])
        .pvalue(lambda X, y: y @ hat @ y)
    )
    assert pvalue == pytest.approx(full.compare_f_test(null)[1], abs=4 * pvalue.mc_error)
    assert 0 < pickle.loads(pickle.dumps(pvalue)).mc_error < 0.01


@pytest.mark.parametrize("sigma", [1.0, None])
@pytest.mark.parametrize("noise", [selinf.GaussianNoise(0.05), None])
def test_goodness_of_fit_pvalue_matches_rejection_sampling(sigma, noise):
    rng, n = np.random.default_rng(0), 30
    X = rng.normal(size=(n, 6)) + 0.5 * rng.normal(size=(n, 1))
    y = X[:, 0] + rng.normal(size=n)
    analysis = selinf.Analysis(X, y, sigma=sigma, intercept=False, standardize=False)
    query = analysis.select(selinf.MarginalScreening(threshold=0.55), noise)
    statistic = largest_other_score(query.active)
    pvalue = analysis.sample(null_features=query.active).pvalue(statistic)

    away = np.eye(n) - X[:, query.active] @ np.linalg.pinv(X[:, query.active])
    residuals = rng.normal(size=(40_000, n)) @ away
    if sigma is None:
        residuals *= np.linalg.norm(away @ y) / np.linalg.norm(residuals, axis=1, keepdims=True)
    scores = (y - away @ y + residuals) @ X / n - (
        0 if noise is None else rng.normal(0, 0.05, (40_000, 6))
    )
    same = np.abs(np.delete(scores, query.active, axis=1)).max(axis=1) < 0.55
    values = np.abs(residuals @ np.delete(X, query.active, axis=1)).max(axis=1)
    beyond = values / np.linalg.norm(residuals, axis=1) >= statistic(X, y)
    error = np.hypot(pvalue.mc_error, np.sqrt(0.25 / same.sum()))
    assert pvalue == pytest.approx(beyond[same].mean(), abs=4 * error)
    assert abs(pvalue - beyond.mean()) > 4 * error


def test_goodness_of_fit_is_uniform_after_noisy_screening_and_lasso():
    def pvalue(data):
        analysis = selinf.Analysis(data.X, data.y, sigma=1.0, intercept=False)
        screen = analysis.select(selinf.MarginalScreening(k=6))
        active = analysis.select(selinf.Lasso(0.3), among=screen.active).active
        draws = analysis.sample(null_features=active, draws=400, chains=1)
        away = np.eye(40) - data.X[:, active] @ np.linalg.pinv(data.X[:, active])
        sizes = [np.abs(y @ away @ data.X).max(axis=-1) for y in (draws.response[0], data.y)]
        return np.mean(sizes[0] >= sizes[1])

    design = Linear(n=40, p=25, signals=1, size=2.0)
    pvalues = [pvalue(design(np.random.default_rng(seed))) for seed in range(300)]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.001


CORRELATED = Linear(n=200, p=40, signals=5, size=0.3, correlation=0.99, places="random")


@pytest.mark.parametrize(
    ("design", "problem", "randomizer"),
    [
        (CORRELATED, selinf.Lasso(0.03), "auto"),
        (SMALL, selinf.Lasso(0.12), selinf.LaplaceNoise()),
        (SMALL, selinf.ForwardStepwise(5), "auto"),
    ],
)
def test_monte_carlo_error_is_honest_and_under_tol(design, problem, randomizer):
    data = design(np.random.default_rng(0))
    analysis = selinf.Analysis(data.X, data.y, sigma=1.0)
    analysis.select(problem, randomizer)
    fits = [analysis.infer(method="mcmc", rng=seed) for seed in range(40)]
    pvalues, errors = (np.array([fit.table[key] for fit in fits]) for key in ["pvalue", "mc_error"])
    assert errors.max() <= 2 * 0.005
    assert 0.5 < np.sqrt(pvalues.var(axis=0, ddof=1).sum() / np.mean(errors**2, axis=0).sum()) < 1.3
    middles = np.array([fit.pivot(fits[0].table["estimate"]) for fit in fits])
    assert np.sqrt(middles.var(axis=0, ddof=1).mean()) < 0.005


@pytest.mark.parametrize(
    ("design", "queries"),
    [
        (CORRELATED, [(selinf.Lasso(0.03), "auto")]),
        (SMALL, [(selinf.Lasso(0.1), selinf.GaussianNoise())]),
        (SMALL, [(selinf.MarginalScreening(threshold=0.15), "auto"), (selinf.Lasso(0.1), "auto")]),
        (CASES["logistic"][0], [(selinf.Lasso(0.03), "auto")]),
        (CASES["graph"][0], [(selinf.GraphicalLasso(0.1), "auto")]),
    ],
)
def test_expectation_propagation_is_close_to_long_chains(design, queries):
    data = design(np.random.default_rng(0))
    analysis, among = (
        selinf.Analysis(data.X, data.y, data.family.replace("graph", "gaussian"), data.sigma),
        None,
    )
    for problem, randomizer in queries:
        among = analysis.select(problem, randomizer, among=among).active
    chains, fit = analysis.infer(tol=0.001), analysis.infer(method="ep")
    values = [
        0.0,
        chains.table["estimate"],
        *(chains.conf_int(0.8)[end] for end in ["ci_low", "ci_high"]),
    ]
    errors = np.array([fit.pivot(value) - chains.pivot(value) for value in values])
    assert np.abs(errors).max() < 0.01
    assert np.sqrt(np.mean(errors**2)) < 0.005
    assert fit.table.equals(analysis.infer(method="ep", rng=1).table)
    assert "approximation" in repr(fit)


def test_expectation_propagation_refuses_when_its_correction_is_large(monkeypatch):
    from selinf.weights.engines import PropagationEngine

    data = CORRELATED(np.random.default_rng(0))
    monkeypatch.setattr(PropagationEngine, "_CORRECTION", 1e-4)
    with pytest.raises(selinf.ConvergenceError, match="method='mcmc'"):
        selinf.lasso(data.X, data.y, lam=0.03, method="ep")
