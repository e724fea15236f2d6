"""Absorbed fixed effects against least squares with dummies."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from selinf.losses import fixed_effects
from selinf.losses.absorbed import AbsorbedDesign
from selinf.losses.design import Design, summarize_columns

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, sparse.csc_array]


def absorbed(X, labels, weights, standardize=True):
    mean, sd, _ = summarize_columns(X, weights)
    plain = Design(X, mean, np.where(sd > 0, sd, 1.0), np.ones(len(sd)))
    return AbsorbedDesign(plain, labels, weights, standardize)


def projection(labels, weights):
    """Return the hat matrix of the dummies."""
    dummies = np.hstack([np.eye(codes.max() + 1)[codes] for codes in labels])
    root = np.sqrt(weights)
    return dummies @ np.linalg.pinv(root[:, None] * dummies, rcond=1e-10) * root


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    sizes=st.lists(st.integers(1, 30), min_size=1, max_size=2),
    layout=st.sampled_from(LAYOUTS),
    standardize=st.booleans(),
    islands=st.integers(1, 3),
)
def test_every_operation_matches_dummies(seed, sizes, layout, standardize, islands):
    rng, n = np.random.default_rng(seed), 200
    island = rng.integers(islands, size=n)
    labels = tuple(rng.integers(size, size=n) + size * island for size in sizes)
    weights = rng.uniform(0.2, 3, n)
    between = sum(rng.normal(size=100)[codes] for codes in labels)
    X = rng.normal(size=(n, 6)) * [1, 100, 1, 1e-3, 0, 0]
    X[:, 2] *= rng.random(n) < 0.3
    X[:, 3:5] += between[:, None]
    X[:, [0, 5]] += 50
    hat = projection(labels, weights)
    design = absorbed(layout(X), labels, weights, standardize)
    assert design.rank == round(np.trace(hat))
    assert design.determined.tolist() == [False] * 4 + [True] * 2

    Z, shares, every = (X - hat @ X) * ~design.determined, weights / weights.sum(), np.arange(6)
    rms = np.where(design.determined, 1.0, np.sqrt(shares @ Z**2))
    assert_allclose(design.scale, rms if standardize else 1.0)
    assert_allclose(design.rms * design.scale, rms)
    Z /= design.scale
    vectors, coef, others = rng.normal(size=(n, 2)), rng.normal(size=6), rng.random(n).round() / n
    assert_allclose(design.residual(vectors), vectors - hat @ vectors, atol=1e-10)
    assert_allclose(design.residual(vectors[:, 0]), (vectors - hat @ vectors)[:, 0], atol=1e-10)
    assert_allclose(design.columns(every[::-1]), Z[:, ::-1], atol=1e-8)
    assert_allclose(design.products(vectors), Z.T @ vectors, atol=1e-7)
    assert_allclose(design.products(weights), Z.T @ weights, atol=1e-7)
    assert_allclose(design.times(coef), Z @ coef, atol=1e-8)
    for some in (shares, others):
        assert_allclose(design.gram(some, every[1:]), (Z.T * some @ Z)[1:, 1:], atol=1e-8)
        squares = np.average(Z**2, axis=0, weights=some)
        assert_allclose(design.variances(some, False), squares, rtol=1e-6)
        centred = squares - np.average(Z, axis=0, weights=some) ** 2
        assert_allclose(design.variances(some, True), centred, rtol=1e-6)
    if len(labels) == 1:
        assert_allclose(design.leverage, hat.diagonal())


@pytest.mark.parametrize("chain", [False, True])
def test_many_groups_in_both_sets(chain, monkeypatch):
    monkeypatch.setattr(fixed_effects, "_LARGEST_DENSE", 10)
    rng = np.random.default_rng(0)
    worker = np.arange(1000) // 4
    firm = worker + np.arange(1000) % 2 if chain else rng.integers(100, size=1000)
    X, weights = rng.normal(size=(1000, 3)), rng.uniform(0.5, 2, 1000)
    X[:, 1], X[:, 2] = np.sin(worker) + firm, np.cos(worker)
    design, hat = absorbed(X, (worker, firm), weights, False), projection((worker, firm), weights)
    assert design.determined.tolist() == [False, True, True]
    assert_allclose(design.columns(np.arange(1)), (X - hat @ X)[:, :1], atol=1e-8)
    assert_allclose(design.residual(X), X - hat @ X, atol=1e-8)


def test_leverage_of_two_sets_is_close():
    rng = np.random.default_rng(1)
    labels, weights = (rng.integers(100, size=600), rng.integers(12, size=600)), np.ones(600)
    design = absorbed(rng.normal(size=(600, 1)), labels, weights)
    assert_allclose(design.leverage, projection(labels, weights).diagonal(), atol=0.005)


def test_a_nested_set_uses_no_more_freedom():
    pupil = np.arange(120) // 3
    X = np.random.default_rng(2).normal(size=(120, 2))
    design = absorbed(X, (pupil // 10, pupil), np.ones(120))
    assert design.rank == 40
    assert_allclose(design.leverage, 1 / 3)
    with pytest.raises(ValueError, match="one or two sets"):
        absorbed(X, (pupil,) * 3, np.ones(120))
