"""The joint likelihood's maximum and posterior, against quadrature and simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import selinf
from selinf.inference.choices import Options
from selinf.inference.likelihood import selective_mle
from selinf.inference.model import Model
from selinf.inference.posteriors import posterior
from selinf.simulation import Binomial, Cox, Linear, Poisson

N, LAM, SCALE = 100, 0.2, 0.06
PLAIN = {"sigma": 1.0, "intercept": False, "standardize": False}
NOISES = {"response": selinf.ResponseNoise(), "objective": selinf.GaussianNoise(SCALE)}
NODES, WEIGHTS = np.polynomial.legendre.leggauss(40)


def model_of(analysis, features=None, target="partial", model="saturated"):
    columns, queries = analysis._columns(features), list(analysis._selections)
    return Model(analysis._data, queries, columns, Options(target, model, method="mle"))


def mle(analysis, contrasts=None, **options):
    model = model_of(analysis, **options)
    weights = model.coefficients() if contrasts is None else model.coefficients() @ contrasts
    return selective_mle(model, model.targets(weights, model.sigma))


def draw(analysis, prior=None, draws=4000, chains=4, seed=0, **options):
    return posterior(model_of(analysis, **options), prior, draws, chains, [seed], 0.9)


def two_columns():
    rng = np.random.default_rng(0)
    return rng.normal(size=(N, 2)) @ [[1.0, 0.5], [0.0, 0.9]]


class TwoColumns:
    """A lasso that barely selects some of two columns, with its exact likelihood."""

    def __init__(self, noise, selected, tested):
        X, signs = two_columns(), np.array([1.0, -1.0])[:selected]
        H = X.T @ X / N
        scores = H[:, :selected] @ (0.03 * signs) + LAM * np.append(signs, 0.8)[:2]
        y = X @ np.linalg.solve(H, scores)
        self.analysis, self.tested = selinf.Analysis(X, y, **PLAIN), list(range(tested))
        none = np.zeros(N if noise == "response" else 2)
        query = self.analysis.select(selinf.Lasso(LAM, ridge=0.0), NOISES[noise], draw=none)
        assert query.active == list(range(selected))

        # The lasso's magnitudes and its subgradient are linear in the noisy scores.
        self.precision = N * H[:tested, :tested]
        self.estimate = np.linalg.solve(H[:tested, :tested], scores[:tested])
        solve = np.linalg.inv(np.column_stack([H[:, :selected] * signs, np.eye(2)[:, selected:]]))
        self.centre = solve @ (scores - LAM * np.append(signs, 0.0)[:2])
        self.moves = solve @ H[:, :tested]
        added = 0.25 * H / N if noise == "response" else SCALE**2 * np.eye(2)
        self.covariance = self.moves @ np.linalg.solve(self.precision, self.moves.T)
        self.covariance += solve @ added @ solve.T
        self.limits = (0.0, np.inf) if selected == 2 else (-LAM, LAM)

    def log_likelihood(self, theta):
        gap = theta - self.estimate
        first, second = np.moveaxis(self.centre + gap @ self.moves.T, -1, 0)[..., None]
        (a, b), (_, c) = self.covariance
        low = np.maximum(-first / a**0.5, -7.0)
        half = (np.maximum(low + 3, 7.0) - low) / 2
        z = low + half * (NODES + 1)
        ends = [(end - second - b / a**0.5 * z) / (c - b * b / a) ** 0.5 for end in self.limits]
        inside = np.where(ends[0] > 0, -np.diff(special.ndtr(np.negative(ends)), axis=0)[0], 0.0)
        inside += np.where(ends[0] > 0, 0.0, np.diff(special.ndtr(ends), axis=0)[0])
        chance = (half * np.exp(-z * z / 2) * inside) @ WEIGHTS
        return -0.5 * np.vecdot(gap @ self.precision, gap) - np.log(chance)


def maximum(log_likelihood, start):
    found = optimize.minimize(lambda theta: -log_likelihood(theta), start).x
    steps = 1e-3 * np.eye(len(start))

    def mixed(a, b):
        return sum(s * t * log_likelihood(found + s * a + t * b) for s in (1, -1) for t in (1, -1))

    return found, np.linalg.inv([[-mixed(a, b) / 4e-6 for a in steps] for b in steps])


@pytest.mark.parametrize(
    ("noise", "selected", "tested"),
    [("response", 1, 1), *((n, s, t) for n in NOISES for s, t in [(2, 2), (1, 2), (2, 1)])],
)
def test_the_mle_matches_quadrature(noise, selected, tested):
    case = TwoColumns(noise, selected, tested)
    if selected == tested == 1:
        case.limits = (-np.inf, np.inf)  # The other column's noisy score is held fixed.
    expected, covariance = maximum(case.log_likelihood, case.estimate)
    estimate, found = mle(case.analysis, features=case.tested)
    sd = np.sqrt(covariance.diagonal())
    assert_allclose(estimate / sd, expected / sd, atol=0.02)
    assert_allclose(found / sd / sd[:, None], covariance / sd / sd[:, None], atol=0.04)
    assert np.abs((case.estimate - expected) / sd).max() > 0.1


def test_two_queries_share_the_data():
    x = two_columns()[:, :1]
    x /= np.sqrt(np.mean(x**2))
    analysis = selinf.Analysis(x, -0.25 * x[:, 0], **PLAIN)
    analysis.select(selinf.Lasso(LAM), NOISES["response"], draw=np.zeros(N))
    analysis.select(selinf.Lasso(0.24, ridge=0.0), NOISES["objective"], draw=np.zeros(1))
    t = np.linspace(-1.5, 1, 2001)
    weight = special.ndtr((-t - LAM) / 0.05) * special.ndtr((-t - 0.24) / SCALE)

    def log_likelihood(theta):
        return -50 * (theta[0] + 0.25) ** 2 - np.log(np.exp(-50 * (t - theta) ** 2) @ weight)

    expected, covariance = maximum(log_likelihood, [-0.25])
    estimate, found = mle(analysis)
    assert_allclose(estimate, expected, atol=0.02 * covariance[0, 0] ** 0.5)
    assert_allclose(found, covariance, rtol=0.04)


PRIORS = {
    "flat": [None, None],
    "normal": [stats.norm(0, 0.2), stats.norm(0.3, 0.05)],
    "bounded": [stats.uniform(0.3, 0.5), stats.halfnorm(0, 0.3)],
    "spiked": [stats.cauchy(0, 0.02), stats.gamma(0.5, scale=0.3)],
}


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("kind", PRIORS)
def test_the_posterior_matches_quadrature(kind, size):
    case, laws = TwoColumns("response", 2, size), PRIORS[kind][:size]
    edges = np.union1d(0.01 * np.sinh(np.linspace(-6, 6, 301)), [0.3, 0.8])  # with the bounds
    middles = (edges[1:] + edges[:-1]) / 2
    grid = np.stack(np.meshgrid(*[middles] * size, indexing="ij"), axis=-1)
    with np.errstate(divide="ignore"):
        mass = np.nan_to_num(np.exp(case.log_likelihood(grid)), posinf=0.0)
    for axis, law in enumerate(laws):
        cells = np.diff(edges if law is None else law.cdf(edges))
        mass *= cells.reshape(-1, *[1] * (size - 1 - axis))
    post = draw(case.analysis, laws, features=case.tested)
    assert post.draws.shape == (4, 4000, size)
    assert post.r_hat.max() < 1.01
    assert post.ess.min() > 2000
    for axis in range(size):
        marginal = np.moveaxis(mass, axis, 0).reshape(len(middles), -1).sum(axis=1) / mass.sum()
        levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
        reached = np.interp(
            np.quantile(post.draws[..., axis], levels), edges[1:], marginal.cumsum()
        )
        assert_allclose(reached, levels, atol=4 * 0.5 / post.ess.iloc[axis] ** 0.5)
        mean = marginal @ middles
        sd = np.sqrt(marginal @ (middles - mean) ** 2)
        assert post.table["mean"].iloc[axis] == pytest.approx(mean, abs=0.06 * sd)


def test_simulation_based_calibration():
    """Draw θ from the prior, then redraw the data until both columns are selected as positive."""
    X, rng, prior = two_columns(), np.random.default_rng(1), stats.norm(0.1, 0.07)
    inverse = np.linalg.inv(X.T @ X)
    ranks = {"selective": [], "naive": []}
    for seed, theta in enumerate(prior.rvs((120, 2), random_state=rng)):
        noisy = np.empty((0, 2))
        while not len(noisy):
            plain, added = rng.multivariate_normal([0, 0], inverse, (2, 20_000))
            noisy = theta + plain + 0.5 * added
            hits = np.flatnonzero((noisy - N * LAM * inverse.sum(axis=1) > 0).all(axis=1))
            noisy = noisy[hits]
        y, noise = X @ (theta + plain[hits[0]]), X @ (0.5 * added[hits[0]])
        analysis, naive = selinf.Analysis(X, y, **PLAIN), selinf.Analysis(X, y, **PLAIN)
        assert analysis.select(selinf.Lasso(LAM), draw=noise).active == [0, 1]
        for name, some in {"selective": analysis, "naive": naive}.items():
            draws = draw(some, prior, draws=200, chains=1, seed=seed, features=[0, 1]).draws[0]
            ranks[name].append(np.mean(draws.sum(axis=1) < theta.sum()))
    assert stats.kstest(ranks["selective"], "uniform").pvalue > 0.01
    assert stats.kstest(ranks["naive"], "uniform").pvalue < 1e-4


@pytest.mark.parametrize(
    ("design", "options"),
    [
        *((design, {}) for design in (Linear, Binomial, Poisson, Cox)),
        *((design, {"model": "nonparametric"}) for design in (Linear, Binomial)),
        (Linear, {"target": "full"}),
    ],
)
def test_with_one_target_the_likelihood_is_that_of_the_pivot(design, options):
    data = design(n=300, p=8, signals=3, size=0.2, correlation=0.4)(np.random.default_rng(2))
    sigma = {"sigma": 1.0} if design is Linear and "model" not in options else {}
    analysis = selinf.Analysis(data.X, data.y, data.family, **sigma)
    size = len(analysis.select(selinf.Lasso()).active)
    contrast = np.linspace(-1, 2, size)
    (estimate,), ((variance,),) = mle(analysis, contrast[:, None], **options)
    options = {"model": "saturated", **options}
    fit = analysis.infer(contrasts=[contrast], method="mcmc", tol=0.001, **options)
    # The law's weight, with one target, gives the likelihood by quadrature.
    pivots = fit._pivots
    observed, scale = pivots.observed[0], abs(pivots.scale[0])
    x = np.linspace(-8, 8, 1601)
    density = pivots.log_weight(0, observed + scale * x)
    density = special.softmax(density - (x - (estimate - observed) / scale) ** 2 / 2)
    assert density @ x == pytest.approx(0, abs=0.02)
    assert scale**2 / (density @ x**2) == pytest.approx(variance, rel=0.04)


def lasso_analysis(randomizer="auto", problem=None, units=1.0, seed=3, **options):
    data = Linear(n=120, p=6, signals=3, size=0.3, correlation=0.4)(np.random.default_rng(seed))
    X = pd.DataFrame(data.X * units, columns=list("abcdef"))
    analysis = selinf.Analysis(X, data.y, **options)
    analysis.select(problem or selinf.Lasso(), randomizer)
    return analysis


@given(st.integers(0, 1000), st.sampled_from([-1e6, -1.0, 1e-6, 3.0]))
def test_the_mle_follows_the_units(seed, factor):
    units = np.array([factor, 1, 1, -factor, 1, 1])
    features = list("abd")
    estimate, covariance = mle(lasso_analysis(seed=seed), features=features)
    found = mle(lasso_analysis(units=units, seed=seed), features=features)
    units = units[[0, 1, 3]]
    assert_allclose(found[0] * units, estimate, atol=1e-3)
    assert_allclose(found[1] * units * units[:, None], covariance, atol=1e-4)


def test_redundant_contrasts_are_contrasts_of_the_mle():
    analysis = lasso_analysis()
    estimate, covariance = mle(analysis)
    contrasts = np.random.default_rng(4).normal(size=(len(estimate), len(estimate) + 2))
    found = mle(analysis, contrasts)
    assert_allclose(found[0], estimate @ contrasts, atol=1e-4)
    assert_allclose(found[1], contrasts.T @ covariance @ contrasts, atol=1e-4)


def test_unequal_variances_with_dummies_of_one_row():
    rng = np.random.default_rng(6)
    X = np.column_stack([rng.lognormal(size=(300, 3)), np.eye(300, 3)])
    analysis = selinf.Analysis(X, X @ [3, 3, 3, 90, 90, 90] + X[:, 0] * rng.normal(size=300))
    assert len(analysis.select(selinf.Lasso()).active) == 6
    model = model_of(analysis, model="auto")
    targets = model.targets(model.coefficients(), model.sigma)
    assert model.variance == "larger"
    # So clear a selection says nothing, although the sandwich is singular.
    estimate, covariance = selective_mle(model, targets)
    assert_allclose((estimate - targets.estimate) / targets.std_error, 0, atol=0.05)
    assert_allclose(np.sqrt(covariance.diagonal()), targets.std_error, rtol=0.05)
    assert draw(analysis, draws=500, model="auto").r_hat.max() < 1.02


def test_with_no_query_it_is_least_squares():
    X = two_columns()
    y = np.random.default_rng(5).normal(size=N)
    estimate, covariance = mle(selinf.Analysis(X, y, **PLAIN), features=[0, 1])
    assert_allclose(estimate, np.linalg.lstsq(X, y)[0])
    assert_allclose(covariance, np.linalg.inv(X.T @ X))


def test_a_prior_far_from_the_data():
    X = two_columns()
    analysis = selinf.Analysis(X, X @ [30.0, 0.0], **PLAIN)
    precision = X.T @ X + np.eye(2) / 0.05**2
    post = draw(analysis, stats.norm(0, 0.05), features=[0, 1])
    assert_allclose(post.table["mean"], np.linalg.solve(precision, 30 * X.T @ X[:, 0]), atol=0.004)
    sd = np.sqrt(np.linalg.inv(precision).diagonal())
    assert_allclose(post.draws.std(axis=(0, 1)), sd, rtol=0.05)


@pytest.mark.parametrize("prior", [stats.cauchy(0, 0.5), stats.halfnorm(0, 5)])
def test_chains_mix_along_nearly_collinear_columns(prior):
    X = two_columns() @ [[1.0, 1.0], [0.0, 0.003]]
    post = draw(
        selinf.Analysis(X, X[:, 0] + np.sin(np.arange(N)), **PLAIN),
        prior,
        draws=1000,
        features=[0, 1],
    )
    assert post.ess.min() > 400


def test_a_posterior_is_named_printed_and_stored():
    analysis, prior = lasso_analysis(), {"b": stats.uniform(0, 0.1), "a": None, "f": None}
    post = draw(analysis, prior, draws=300, features=["a", "b"])
    assert list(post.table.index) == post.selected == ["a", "b"]
    assert list(post.table) == ["mean", "ci_low", "ci_high"]
    assert 0 <= post.draws[..., 1].min() < post.draws[..., 1].max() <= 0.1
    assert "flat, uniform(0, 0.1)" in repr(post)
    assert "Warning" in repr(draw(analysis, draws=8))
    assert repr(pickle.loads(pickle.dumps(post))) == repr(post)
    assert repr(draw(analysis, prior, draws=300, features=["a", "b"])) == repr(post)
    empty = draw(lasso_analysis(problem=selinf.Lasso(100.0)))
    assert empty.table.empty
    assert "Nothing was selected" in repr(empty)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (stats.poisson(2), "needs a density"),
        (stats.norm(0, 0), "no density"),
        (stats.norm(0, [1, 2]), "single numbers"),
        (stats.t, "frozen"),
        (1.0, "frozen"),
        ([None], "1 entries, but 2"),
        ({"a": None}, "no entry for 'b'"),
        ({"a": None, "b": None, "z": None}, "not a feature"),
    ],
)
def test_bad_priors(prior, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw(lasso_analysis(), prior, features=["a", "b"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"randomizer": None}, "needs a randomizer"),
        ({"randomizer": selinf.LaplaceNoise()}, "Gaussian randomization"),
        ({"problem": selinf.ForwardStepwise(2)}, "stepwise"),
        ({"problem": selinf.Selector(lambda X, y: ["a"])}, "rerun"),
    ],
)
def test_selections_with_no_joint_likelihood(options, message):
    with pytest.raises(ValueError, match=message):
        mle(lasso_analysis(**options))
