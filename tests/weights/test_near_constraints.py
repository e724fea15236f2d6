"""Chains among the near constraints, beside rejection sampling among all of them."""

import numpy as np
import pytest

from selinf.reference.pieces import NO_DETERMINANT, affine
from selinf.samplers.measure import BOX, EXACT, GAUSSIAN, Jobs, Measure, Region
from selinf.weights.engines import GibbsEngine

K, TARGETS = 30, 3


def measure_with(root, shifts, lower, normals, low, high):
    """The noise is δ @ root + x·shift, and δ @ normals lies between low and high."""
    zeros = np.zeros(len(low))
    region = Region(np.array([[BOX, EXACT, 0, 0, len(low)]]), low, high, zeros, zeros)
    noise = affine(np.zeros(K), root.T, shifts.T, len(shifts))
    rows = affine(zeros, normals.T, np.zeros((len(low), len(shifts))), len(shifts))
    laws = np.full(K, GAUSSIAN)
    return Measure(noise, laws, rows, region, lower, np.full(K, np.inf), NO_DETERMINANT)


def slopes_at(measure, x, effort):
    """Return each target's slope of log w, and its standard error."""
    engine, numbers = GibbsEngine(measure), np.arange(len(measure.noise.by_shift))
    assert engine._near is not None
    at = np.full(len(numbers), x)
    jobs = Jobs(numbers, numbers, numbers, at, at, np.full(len(numbers), effort))
    found = engine.slopes(np.random.default_rng(1), jobs, np.zeros((len(numbers), K)))
    return found[:, 0] + engine.quadratic @ [1, x], np.sqrt(found[:, 1])


@pytest.mark.parametrize("x", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize("rows", [5, 150], ids=["all are coordinates", "some stay faces"])
def test_slopes_match_rejection_sampling(rows, x):
    rng = np.random.default_rng(0)
    root = np.eye(K) + 0.05 * rng.normal(size=(K, K))
    white = rng.normal(size=(K, rows))
    white /= np.linalg.norm(white, axis=0)
    shifts, normals = 1.5 * white[:, :TARGETS].T, root @ white
    lower, (low, high) = -rng.uniform(1, 12, K), rng.uniform(1.5, 6, (2, rows)) * [[-1], [1]]
    low[:TARGETS], high[:TARGETS] = -0.3, 1.5
    slopes, errors = slopes_at(measure_with(root, shifts, lower, normals, low, high), x, 200)
    noise = rng.normal(size=(100_000, K))
    free = noise @ np.linalg.inv(root)
    values = free @ normals
    for shift, slope, error in zip(shifts, slopes, errors, strict=True):
        step = np.linalg.solve(root.T, x * shift)
        inside = np.all((values > low + step @ normals) & (values < high + step @ normals), axis=1)
        scores = -(noise @ shift)[inside & np.all(free > lower + step, axis=1)]
        bound = 4 * np.hypot(error, scores.std() / np.sqrt(len(scores)))
        assert slope == pytest.approx(scores.mean(), abs=bound)
        assert bound < abs(slope) / 2


def test_a_constraint_that_only_another_pushes_the_chain_against_is_found():
    """As x grows δ₀ falls, one face makes δ₁ rise in turn, and the other face stops that."""
    normals = np.zeros((K, 2))
    normals[:2] = [[1.0, 0.0], [1.0, 1.0]]
    parts = np.eye(K), np.eye(1, K), np.full(K, -np.inf), normals, np.array([-1.0, -np.inf])
    slope = slopes_at(measure_with(*parts, np.array([np.inf, 6.0])), 30.0, 200)[0]
    # The chain is pressed into the corner δ₀ = −7, with a force of 23.
    assert slope[0] == pytest.approx(-23 - 1 / 23 - 1 / 17, abs=0.02)
