"""Cox's loss with strata and delayed entry, against its definition and statsmodels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from statsmodels.duration.hazard_regression import PHReg

from selinf.losses.cox import Cox
from selinf.losses.intervals import Intervals

DESIGNS = pytest.mark.parametrize(
    ("stratified", "delayed"), [(False, False), (True, False), (False, True), (True, True)]
)


def survival(seed, n, stratified, delayed, tied=True):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    time = 20 * rng.exponential(np.exp(-0.5 * X[:, 0]))
    entry = time * rng.uniform(-0.3, 1, n)
    if tied:
        time, entry = np.ceil(time), np.floor(entry)
    y = np.column_stack([time, rng.random(n) < 0.7])
    return X, y, rng.integers(4, size=n) if stratified else None, entry if delayed else None


def by_definition(eta, y, weights, strata, entry):
    """Efron's loss, one risk set at a time."""
    strata = np.zeros(len(y)) if strata is None else strata
    entry = np.full(len(y), -np.inf) if entry is None else entry
    event, loss = (y[:, 1] > 0) & (weights > 0), 0.0
    for stratum, time in set(zip(strata[event], y[event, 0], strict=True)):
        at_risk = (strata == stratum) & (entry < time) & (time <= y[:, 0])
        tied = at_risk & event & (y[:, 0] == time)
        for fraction in np.arange(tied.sum()) / tied.sum():
            shares = weights * at_risk * (1 - fraction * tied)
            loss += weights[tied].mean() * logsumexp(eta[shares > 0], b=shares[shares > 0])
        loss -= weights[tied] @ eta[tied]
    return loss


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 700))
def test_intervals_match_a_matrix_of_who_covers_what(seed, points):
    rng = np.random.default_rng(seed)
    first = rng.integers(points, size=200)
    last = np.minimum(first + (2 ** rng.uniform(0, 10, 200)).astype(int) - 3, points - 1)
    covers = (first <= np.arange(points)[:, None]) & (np.arange(points)[:, None] <= last)
    intervals = Intervals(first, last, points)
    rows, at_points = np.exp(rng.normal(0, 50, (200, 2))), np.exp(rng.normal(0, 50, (points, 2)))
    assert_allclose(intervals.covering(rows), covers @ rows, rtol=1e-13)
    assert_allclose(intervals.covered(at_points), covers.T @ at_points, rtol=1e-13)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 60), st.booleans(), st.booleans())
def test_value_and_derivatives_with_ties_and_left_out_rows(seed, n, stratified, delayed):
    X, y, strata, entry = survival(seed, n, stratified, delayed)
    rng = np.random.default_rng(seed + 1)
    weights = rng.uniform(0.5, 2, n) * np.append(True, rng.random(n - 1) < 0.8) / n
    likelihood = Cox(strata, entry).likelihood(y, weights)
    eta, step = X[:, 0], 1e-5 * X[:, 1]
    assert likelihood.value(eta) == pytest.approx(by_definition(eta, y, weights, strata, entry))
    at, above, below = (likelihood.derivatives(eta + k * step) for k in (0, 1, -1))
    rise = likelihood.value(eta + step) - likelihood.value(eta - step)
    assert 2 * at.gradient @ step == pytest.approx(rise, abs=1e-12)
    bend = above.gradient - below.gradient
    assert_allclose(2 * at.hessian_times(step[:, None])[:, 0], bend, atol=1e-12)
    assert_allclose(at.shares(X).sum(axis=0), at.gradient @ X, atol=1e-12)
    assert_allclose(at.shares_transposed(np.eye(n)), at.shares(np.eye(n)).T, atol=1e-12)


def fitted(X, y, strata, entry):
    """Return the estimate, its covariance and the derivatives there."""
    likelihood, coef = Cox(strata, entry).likelihood(y, np.ones(len(y))), np.zeros(X.shape[1])
    for _ in range(8):
        at = likelihood.derivatives(X @ coef)
        covariance = np.linalg.inv(X.T @ at.hessian_times(X))
        coef -= covariance @ (at.gradient @ X)
    return coef, covariance, at


@DESIGNS
def test_estimates_and_errors_match_statsmodels(stratified, delayed):
    X, y, strata, entry = survival(1, 300, stratified, delayed)
    coef, covariance, _ = fitted(X, y, strata, entry)
    # statsmodels has a row at risk at its entry time too, and takes no negative one.
    later = None if entry is None else np.maximum(entry + 0.5, 0)
    peer = PHReg(y[:, 0], X, y[:, 1], entry=later, strata=strata, ties="efron").fit()
    assert_allclose(coef, peer.params, rtol=1e-6)
    assert_allclose(covariance, peer.cov_params(), rtol=1e-6)


@DESIGNS
def test_shares_are_the_influence_of_each_rows_weight(stratified, delayed):
    X, y, strata, entry = survival(2, 80, stratified, delayed, tied=False)

    def at(weights):
        return Cox(strata, entry).likelihood(y, weights).derivatives(X[:, 0])

    slopes = [(at(1 + row).gradient - at(1 - row).gradient) @ X / 2e-5 for row in 1e-5 * np.eye(80)]
    assert_allclose(at(np.ones(80)).shares(X), slopes, atol=1e-7)


def test_late_entrants_with_huge_risks_cancel_nothing():
    X, y, strata, _ = survival(3, 400, True, False, tied=False)
    late = y[:, 0] > 15
    entry, weights = np.where(late, 15.0, 0.0), np.full(400, 1 / 400)
    y[~late, 0] *= 0.9  # The two periods now share no risk set, so each may be shifted at will.
    likelihood = Cox(strata, entry).likelihood(y, weights)
    expected = likelihood.derivatives(X[:, 0])
    for shift in (200.0, -200.0):
        eta = X[:, 0] + shift * late + 1000 * strata
        assert likelihood.value(eta) == pytest.approx(likelihood.value(X[:, 0]), rel=1e-10)
        found = likelihood.derivatives(eta)
        assert_allclose(found.gradient, expected.gradient, atol=1e-12)
        assert_allclose(found.shares(X), expected.shares(X), atol=1e-12)


def test_cutting_rows_into_start_stop_pieces_changes_nothing():
    X, y, strata, _ = survival(4, 200, True, False)
    cut = np.floor(y[:, 0] / 2)
    pieces = np.vstack([np.column_stack([cut, 0 * cut]), y])
    entry = np.append(np.full(200, -np.inf), cut)
    coef, covariance, at = fitted(X, y, strata, None)
    found = fitted(np.vstack([X, X]), pieces, np.tile(strata, 2), entry)
    assert_allclose(found[0], coef)
    assert_allclose(found[1], covariance)
    by_person = found[2].shares(np.vstack([X, X])).reshape(2, 200, 3).sum(axis=0)
    assert_allclose(by_person, at.shares(X), atol=1e-10)
