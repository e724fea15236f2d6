"""True targets agree with statsmodels, cvxpy and large samples."""

from dataclasses import replace
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from selinf.simulation import Binomial, Cox, Graph, Instance, Linear, Poisson

FAMILIES = {
    Linear: sm.families.Gaussian(),
    Binomial: sm.families.Binomial(),
    Poisson: sm.families.Poisson(),
}


def draw(design, seed=0):
    return design(np.random.default_rng(seed))


def glm(kind, X, y, intercept, **options):
    A = sm.add_constant(X) if intercept else X
    return sm.GLM(y, A, family=FAMILIES[kind]).fit(tol=1e-12, **options)


@pytest.mark.filterwarnings("ignore:Perfect separation", "ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("kind", FAMILIES)
@given(
    selected=st.lists(st.integers(0, 5), min_size=1, unique=True),
    intercept=st.booleans(),
    split=st.booleans(),
    target=st.sampled_from(["partial", "full"]),
    seed=st.integers(0, 2**32),
)
def test_targets_given_X_are_the_fit_to_the_mean(kind, selected, intercept, split, target, seed):
    instance = draw(kind(n=60, p=6, signals=3, size=0.5, intercept=0.4, correlation=0.5), seed)
    rows = np.arange(0, 60, 2) if split else None
    fit = SimpleNamespace(selected=selected, intercept=intercept, rows=rows, target=target)
    X = instance.X[:, selected] if target == "partial" else instance.X
    step = 2 if split else 1
    slopes = glm(kind, X[::step], instance.mean[::step], intercept).params[int(intercept) :]
    expected = slopes if target == "partial" else slopes[selected]
    np.testing.assert_allclose(instance.truth(fit), expected, atol=1e-7)


@pytest.mark.parametrize("model", ["saturated", "nonparametric"])
@pytest.mark.parametrize("scaling", ["variance", "norm"])
@pytest.mark.parametrize("kind", [Linear, Binomial, Poisson, Cox])
def test_a_model_with_every_signal_has_exact_nulls(kind, scaling, model):
    instance = draw(kind(n=80, p=9, signals=2, size=0.7, correlation=0.99, scaling=scaling))
    truth = instance.coefficients([5, 1, 0, 2], model=model)
    np.testing.assert_allclose(truth, [0, 0.7, 0.7, 0], rtol=1e-8, atol=0)
    assert instance.coefficients([2], model=model)[0] > 0.5
    assert instance.is_signal([5, 1]).tolist() == [False, True]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Linear, {"curvature": 1.0, "unequal_variances": True, "rows": "heavy"}),
        (Linear, {"structure": "equal", "errors": "skewed", "scaling": "norm", "size": 300.0}),
        (Binomial, {"size": 1.5}),
        (Linear, {"rows": "lognormal", "unequal_variances": True}),
        (Poisson, {"size": 0.3}),
        (Poisson, {"size": 0.3, "dispersion": 1.5}),
    ],
)
def test_population_targets_match_a_large_sample(kind, options, intercept):
    instance = draw(kind(n=100_000, p=5, signals=3, correlation=0.4, intercept=-1.0, **options))
    selected = [3, 0]
    sample = glm(kind, instance.X[:, selected], instance.y, intercept, cov_type="HC0")
    truth = instance.coefficients(selected, model="nonparametric", intercept=intercept)
    assert np.all(np.abs(sample.params[-2:] - truth) < 4 * sample.bse[-2:])
    assert np.any(np.abs(instance.coef[selected] - truth) > 8 * sample.bse[-2:])


@pytest.mark.parametrize(
    ("censoring", "selected"), [(0.0, [0, 3]), (0.7, [0, 3]), (0.4, [0, 1, 2, 3])]
)
def test_cox_targets_match_large_samples(censoring, selected):
    design = Cox(n=1000, p=4, signals=3, size=0.8, correlation=0.3, censoring=censoring)
    instances = [draw(design, seed) for seed in range(20)]
    fits = [sm.PHReg(i.y[:, 0], i.X[:, selected], i.y[:, 1]).fit() for i in instances]
    std_error = np.mean([fit.bse for fit in fits], axis=0) / np.sqrt(len(fits))
    error = np.mean([fit.params for fit in fits], axis=0) - instances[0].coefficients(selected)
    assert np.all(np.abs(error) < 4 * std_error)


@pytest.mark.parametrize("seed", range(3))
def test_graph_targets_solve_the_constrained_likelihood(seed):
    instance = draw(Graph(n=10, p=6, edges=8, size=0.35), seed)
    edges = [(0, 1), (0, 3), (1, 2), (2, 3), (2, 5), (3, 4)]
    theta = cp.Variable((6, 6), symmetric=True)
    absent = [theta[j, i] == 0 for i in range(6) for j in range(i) if (j, i) not in edges]
    loss = cp.trace(np.linalg.inv(instance.coef) @ theta) - cp.log_det(theta)
    cp.Problem(cp.Minimize(loss), absent).solve(solver="CLARABEL")
    expected = [theta.value[edge] for edge in edges]
    np.testing.assert_allclose(instance.coefficients(edges), expected, atol=2e-4)
    assert instance.coefficients(edges, target="full").tolist() == [instance.coef[e] for e in edges]


def test_a_false_edge_is_null_unless_it_stands_in_for_a_missed_one():
    chain = draw(Graph(n=10, p=5))
    assert chain.coefficients([(0, 1), (1, 2), (0, 2)])[2] == 0
    assert chain.coefficients([(0, 1), (0, 2)])[1] < -0.05
    assert chain.is_signal([(0, 1), (0, 2)]).tolist() == [True, False]


@pytest.mark.parametrize("kind", FAMILIES)
def test_without_a_population_the_nonparametric_target_is_the_one_given_X(kind):
    options = {"n": 60, "p": 4, "signals": 3, "size": 0.5, "correlation": 0.5}
    random, fixed = draw(kind(**options)), draw(kind(**options, columns_seed=1))
    for instance, same in [(random, False), (fixed, True), (replace(random, design=None), True)]:
        given_X = glm(kind, instance.X[:, [0]], instance.mean, True).params[1]
        truth = instance.coefficients([0], model="nonparametric")[0]
        assert (truth == pytest.approx(given_X)) == same
    by_least_squares = random.coefficients([0], model="nonparametric", family="gaussian")[0]
    slope = np.polyfit(random.X[:, 0], random.mean, 1)[0]
    assert kind is Linear or by_least_squares == pytest.approx(slope)


@pytest.mark.parametrize("kind", FAMILIES)
def test_the_full_target_of_a_wide_design_is_what_made_the_data(kind):
    instance = draw(kind(n=8, p=12, signals=2, size=0.4, correlation=0.5))
    np.testing.assert_allclose(instance.coefficients([1, 2], target="full"), [0.4, 0], atol=0)


def test_unknown_targets_are_refused():
    instance = draw(Linear(n=4, p=6, signals=1))
    own = Instance(instance.X, instance.y, instance.coef, instance.mean)
    for source, features, options, message in [
        (instance, ["a - b"], {}, "not column numbers"),
        (instance, [-1], {}, "from 0 to 5"),
        (own, [0], {"target": "full"}, "collinear"),
        (instance, [0], {"family": "custom"}, r"return the pair \(fit, truth\)"),
        (Instance(own.X, own.y, own.coef), [0], {}, "population is not known"),
    ]:
        with pytest.raises(ValueError, match=message):
            source.coefficients(features, **options)
