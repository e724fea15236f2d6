"""The normal law that stands for a row split, beside real splits of the rows."""

import numpy as np
import pytest

import selinf
from tests.reference.brute_force import GRID, analyse, correlated, lines, our_pivots, pivots

ROWS, SHOWN, SPLITS, LAM = 600, 480, 20_000, 0.05


def chances_of_the_selection(X, y, active, signs, rng):
    """Count the splits on which the lasso's optimality conditions hold, along each line."""
    shown = rng.permuted(np.tile(np.arange(ROWS) < SHOWN, (SPLITS, 1)), axis=1) / SHOWN
    right = np.column_stack([X[:, active], y, lines(X[:, active])])
    products = shown @ (X[:, :, None] * right[:, None]).reshape(ROWS, -1)
    gram, scores = np.split(products.reshape(SPLITS, X.shape[1], -1), [len(active)], axis=2)
    scores[:, active, 0] -= LAM * signs
    coef = np.linalg.solve(gram[:, active], scores[:, active])
    others = np.delete(scores - gram @ coef, active, axis=1)

    def chance(line, x):
        same_signs = np.all((coef[..., 0] + x * coef[..., line]) * signs > 0, axis=1)
        return np.mean(same_signs & np.all(np.abs(others[..., 0] + x * others[..., line]) < LAM, 1))

    return np.array([[chance(1 + line, x) for x in GRID] for line in range(len(active))])


@pytest.mark.parametrize("seed", range(3))
def test_pivots_match_rejection_sampling_of_real_splits(seed):
    rng = np.random.default_rng(seed)
    X = correlated(rng, ROWS, 4, 0.5)
    # The split's noise follows the residuals, so these tell it from noise of the model's variance.
    y = X @ [0.12, 0.08, 0, 0] + X[:, 0] * rng.normal(size=ROWS)
    draw = rng.permutation(ROWS)[:SHOWN]
    analysis, query = analyse(X, y, selinf.Lasso(LAM), draw, selinf.RowSplit())
    chances = chances_of_the_selection(X, y, query.active, np.array(query.signs), rng)
    expected = pivots(chances)
    assert np.abs(our_pivots(analysis) - expected).max() < 0.01
    assert np.abs(pivots(np.ones_like(chances)) - expected).max() > 0.1
