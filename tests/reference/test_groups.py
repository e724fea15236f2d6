"""The group lasso given its directions, beside rejection sampling in a narrow cone around them."""

import numpy as np
import pytest

import selinf
from tests.reference.brute_force import (
    Edited,
    analyse,
    correlated,
    lines,
    our_pivots,
    pivots_of_seen,
)

ROWS, LAM, TAU, DRAWS, CONE = 100, 0.05, 0.5, 200_000, 0.15
GROUPS = np.array([0, 0, 0, 1])


def solve_all(gram, scores):
    """Solve a group lasso for each column of scores, by proximal gradient steps."""
    coef, step = np.zeros_like(scores), 1 / np.linalg.eigvalsh(gram)[-1]
    together = (GROUPS[:, None] == GROUPS).astype(float)
    level = step * LAM * np.sqrt(together.sum(axis=1, keepdims=True))
    for _ in range(40):
        coef += step * (scores - gram @ coef)
        coef *= np.maximum(1 - level / np.sqrt(together @ coef**2), 0.0)
    return coef


@pytest.mark.parametrize("seed", range(2))
def test_pivots_match_rejection_sampling_only_with_the_determinant(seed):
    rng = np.random.default_rng(seed)
    X = correlated(rng, ROWS, 4, 0.3)
    residual = rng.normal(size=ROWS)
    y = X @ [0.08, 0.06, -0.1, 0.2] + residual - X @ np.linalg.lstsq(X, residual)[0]
    problem, noise = selinf.GroupLasso(GROUPS, LAM), 0.01 * rng.normal(size=ROWS)
    analysis, query = analyse(X, y, problem, noise)
    assert query.active == [0, 1, 2, 3]

    # Each line gets its own draws, which are spread widely along it.
    basis, expected = np.linalg.qr(X)[0], []
    for line in lines(X).T:
        line, seen = basis.T @ line, rng.uniform(-5, 6, DRAWS)
        shifts = TAU * rng.normal(size=(4, DRAWS))
        shifts += np.outer(line, seen - line @ shifts)
        coef = solve_all(X.T @ X / ROWS, ((X.T @ y)[:, None] + X.T @ basis @ shifts) / ROWS)
        along = query.coef[:3] @ coef[:3] / np.linalg.norm(query.coef[:3])
        kept = (along > np.cos(CONE) * np.linalg.norm(coef[:3], axis=0)) & (coef[3] > 0)
        expected.append(pivots_of_seen(seen[kept, None], np.ones(kept.sum()), TAU))
    expected = np.hstack(expected)

    without = analyse(X, y, Edited(problem, determinant=None), noise)[0]
    assert np.abs(our_pivots(analysis) - expected).max() < 0.025
    assert np.abs(our_pivots(without) - expected).max() > 0.05
