"""The generators draw from the laws that they state."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from selinf.simulation import Binomial, Cox, Graph, Linear, Poisson, workload

N = 40_000


def draw(design, seed=0):
    return design(np.random.default_rng(seed))


def assert_mean(values, expected):
    error = np.abs(values.mean(axis=0) - expected)
    assert np.all(error <= 4 * values.std(axis=0) / np.sqrt(len(values)))


def products(X):
    return X[:, :, None] * X[:, None, :]


@pytest.mark.parametrize("rows", ["normal", "heavy"])
@pytest.mark.parametrize(
    ("structure", "first_row"), [("ar1", [1, 0.6, 0.36, 0.216]), ("equal", [1, 0.6, 0.6, 0.6])]
)
def test_columns_have_their_covariance_and_tails(structure, first_row, rows):
    X = draw(Linear(n=N, p=4, correlation=0.6, structure=structure, rows=rows)).X
    assert_mean(products(X), linalg.toeplitz(first_row))
    assert_mean(X**4, 3 if rows == "normal" else 4.5)


@pytest.mark.parametrize(
    ("errors", "law"),
    [("normal", stats.norm()), ("heavy", stats.t(5, scale=0.6**0.5)), ("skewed", stats.expon(-1))],
)
def test_errors_have_their_law(errors, law):
    instance = draw(Linear(n=N, p=2, signals=1, sigma=3.0, intercept=2.0, errors=errors))
    np.testing.assert_allclose(instance.mean, 2 + instance.X[:, 0])
    assert law.var() == pytest.approx(1)
    assert stats.kstest((instance.y - instance.mean) / 3, law.cdf).pvalue > 0.001


def test_unequal_variances_and_curvature_follow_the_signal_columns():
    instance = draw(Linear(n=N, p=3, signals=2, unequal_variances=True, curvature=0.5))
    first, second, _ = instance.X.T
    np.testing.assert_allclose(instance.mean, first + second + (first**2 - 1) / 2, atol=1e-12)
    errors = (instance.y - instance.mean) / np.sqrt((first**2 + second**2) / 2)
    assert stats.kstest(errors, "norm").pvalue > 0.001


@pytest.mark.parametrize("censoring", [0.0, 0.3, 0.8])
def test_censoring_rate(censoring):
    y = draw(Cox(n=N, p=4, signals=3, size=0.8, correlation=0.5, censoring=censoring)).y
    assert_mean(1 - y[:, 1], censoring)


def test_ties_round_times_up_and_keep_their_order():
    exact, tied = (draw(Cox(n=200, p=2, signals=1, distinct_times=k)).y for k in [None, 8])
    assert np.unique(tied[:, 0], return_counts=True)[1].tolist() == [25] * 8
    assert np.all(tied[:, 0] >= exact[:, 0])
    assert np.all(np.diff(tied[np.argsort(exact[:, 0]), 0]) >= 0)
    np.testing.assert_array_equal(tied[:, 1], exact[:, 1])


@pytest.mark.parametrize("rows", ["normal", "heavy", "skewed"])
def test_graph_rows_have_the_precision(rows):
    instance = draw(Graph(n=N, p=5, edges=7, size=-0.4, rows=rows))
    assert np.count_nonzero(np.triu(instance.coef, 1)) == 7
    assert np.linalg.eigvalsh(instance.coef)[0] == pytest.approx(0.1)
    assert_mean(products(instance.X), np.linalg.inv(instance.coef))
    assert (stats.normaltest(instance.X[:, 0]).pvalue > 0.001) == (rows == "normal")


@given(
    kind=st.sampled_from([Linear, Binomial, Poisson, Cox]),
    p=st.integers(3, 8),
    signals=st.integers(0, 3),
    correlation=st.floats(0, 0.99),
    seed=st.integers(0, 2**32),
)
def test_a_pickled_design_repeats_its_instance(kind, p, signals, correlation, seed):
    options = {"places": "random", "signs": "random", "scaling": "norm"}
    design = kind(n=20, p=p, signals=signals, correlation=correlation, **options)
    instance, again = draw(design, seed), draw(pickle.loads(pickle.dumps(design)), seed)
    np.testing.assert_array_equal(instance.y, again.y)
    np.testing.assert_allclose(np.linalg.norm(instance.X, axis=0), 1)
    assert np.abs(instance.coef).sum() == signals


def test_columns_seed_fixes_all_but_the_response():
    design = Linear(n=30, p=9, signals=2, places="random", columns_seed=0)
    first, second = draw(design, 0), draw(design, 1)
    np.testing.assert_array_equal(first.X, second.X)
    np.testing.assert_array_equal(first.coef, second.coef)
    errors = np.random.default_rng(0).standard_normal(30)
    np.testing.assert_allclose(first.y - first.mean, errors)
    assert not np.isin(errors, first.X).any()
    assert not np.allclose(first.y, second.y)


def test_correlated_workload():
    instance = draw(workload("C"))
    assert instance.X.shape == (300, 100)
    assert workload("C").lam * 300 == pytest.approx(2.2)
    assert instance.coef[instance.coef != 0].tolist() == [4] * 10
    assert np.diag(instance.X.T @ instance.X, 1).mean() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (Linear, {"signals": 6}, "more than the p=5"),
        (Linear, {"correlation": 1}, "correlation must be"),
        (Linear, {"errors": "cauchy"}, "errors must be one of"),
        (Linear, {"sigma": 0}, "sigma must be"),
        (Binomial, {"size": np.nan}, "size must be a finite"),
        (Poisson, {"intercept": "1"}, "intercept must be a finite"),
        (Cox, {"censoring": 1.0}, "censoring must be"),
        (Graph, {"edges": 11}, "more than the 10 pairs"),
    ],
)
def test_bad_designs_are_refused(kind, options, message):
    with pytest.raises(ValueError, match=message):
        kind(n=10, p=5, **options)


def test_dispersion_makes_counts_negative_binomial():
    y = Poisson(n=50_000, p=1, intercept=1.0, dispersion=0.5)(np.random.default_rng(0)).y
    law = stats.nbinom(2, 2 / (2 + np.e))
    observed = np.bincount(np.minimum(y, 12).astype(int))
    expected = len(y) * np.append(law.pmf(np.arange(12)), law.sf(11))
    assert stats.chisquare(observed, expected).pvalue > 0.001


def test_lognormal_columns_are_standardized_and_set_the_errors_scale():
    design = Linear(n=20_000, p=2, signals=1, rows="lognormal", unequal_variances=True)
    instance = design(np.random.default_rng(0))
    law, x = stats.lognorm(1), instance.X[:, 0]
    assert stats.kstest(law.mean() + law.std() * x, law.cdf).pvalue > 0.001
    assert stats.kstest((instance.y - instance.mean) / np.abs(x), "norm").pvalue > 0.001
    with pytest.raises(ValueError, match="curvature needs symmetric"):
        Linear(n=9, p=2, rows="lognormal", curvature=1.0)
