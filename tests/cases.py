"""Data sets, and every problem as one call, for the tests of the public interface."""

import numpy as np
import pandas as pd
import pytest

import selinf

FAMILIES = ["gaussian", "binomial", "poisson", "cox"]
PROBLEMS = {
    "lasso": selinf.lasso,
    "group": lambda X, y, **options: selinf.group_lasso(X, y, pairs(X), **options),
    "stepwise": lambda X, y, **options: selinf.forward_stepwise(X, y, few(X), **options),
    "top": lambda X, y, **options: selinf.marginal_screening(X, y, few(X), **options),
    "threshold": selinf.marginal_screening,
}
every_family = pytest.mark.parametrize("family", FAMILIES)
every_problem = pytest.mark.parametrize("select", PROBLEMS.values(), ids=PROBLEMS)
every_penalty = pytest.mark.parametrize(
    "select", [PROBLEMS["lasso"], PROBLEMS["group"]], ids=["lasso", "group"]
)


def pairs(X):
    return np.arange(np.shape(X)[1]) // 2


def few(X):
    return min(3, np.shape(X)[1])


def respond(family, eta, rng):
    """Draw a response whose linear predictor is eta."""
    eta = np.asarray(eta)
    if family == "gaussian":
        return eta + rng.normal(size=len(eta))
    if family == "binomial":
        return (rng.logistic(size=len(eta)) < eta).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(eta)).astype(float)
    event, censoring = rng.exponential(np.exp(-eta)), rng.exponential(2, len(eta))
    return np.column_stack([np.minimum(event, censoring), event < censoring])


def make(family="gaussian", n=200, p=8, seed=0, shift=0.0):
    """Return a frame with columns x0, x1, …, of which the first two matter, and a response."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, p)), columns=[f"x{j}" for j in range(p)])
    return X, respond(family, shift + X.iloc[:, :2] @ [0.9, -0.7][:p], rng)


def make_graph(n=200, p=8, seed=0):
    """Return a frame whose graph has the edges (x0, x2) and (x1, x3)."""
    X, _ = make(n=n, p=p, seed=seed)
    return X.assign(x2=X.x2 + X.x0, x3=X.x3 - X.x1)


def assert_usable(fit):
    """Each row has an ordered interval and a p-value, or else NaN and a printed reason.

    Only a row with no ordinary estimate has an infinite end, and then just one.
    """
    table = fit.table.drop(list(fit.not_estimable))
    one_ended = table.naive_estimate.isna()
    assert np.isfinite(table[~one_ended].to_numpy()).all()
    assert (np.isinf(table[one_ended].iloc[:, :5]).sum(axis=1) == 1).all()
    assert ("an interval with one end" in words(fit)) == one_ended.any()
    assert ((table.ci_low < table.estimate) & (table.estimate < table.ci_high)).all()
    assert table.pvalue.between(0, 1).all()
    for name, reason in fit.not_estimable.items():
        assert fit.table.loc[name, ["estimate", "ci_low", "ci_high", "pvalue"]].isna().all()
        assert f" is not estimable: {reason}" in words(fit)


def separating(fit):
    """Return the rows whose intervals have one end."""
    return fit.table.index[np.isinf(fit.conf_int()).any(axis=1)].tolist()


def assert_same(fit, other, units=1.0):
    """The fits agree, if ``other``'s coefficients are multiplied by ``units``."""
    assert len(fit.selected) == len(other.selected) > 0
    for column in ["estimate", "naive_estimate"]:
        gap = fit.table[column].to_numpy() - other.table[column].to_numpy() * units
        np.testing.assert_allclose(gap / fit.naive_std_error, 0, atol=1e-4)
    ends = np.sort(other.conf_int().to_numpy() * np.reshape(units, (-1, 1)))
    np.testing.assert_allclose(
        (fit.conf_int() - ends).div(fit.naive_std_error, axis=0), 0, atol=1e-4
    )
    for column in ["pvalue", "naive_pvalue"]:
        np.testing.assert_allclose(fit.table[column], other.table[column], rtol=1e-3)
    np.testing.assert_allclose(fit.group_table.pvalue, other.group_table.pvalue, rtol=1e-3)


def words(result):
    """Return the printed form, with its line breaks and padding undone."""
    return " ".join(str(result).split())
