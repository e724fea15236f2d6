"""Finds, before any query, whether the data vary more than their family's model allows."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import lapack

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled_leaf
from selinf.inputs.dataset import Dataset
from selinf.losses.design import Design
from selinf.losses.linear import LinearLoss
from selinf.problems.solver import (
    NoMinimumError,
    Penalty,
    embed,
    fit_unpenalized,
    null_solution,
    solve,
)

_LEVEL = 0.1  # of the test of equal variances; a false alarm only costs a little length
_NEGLIGIBLE = 0.01  # a share of a standard error, which only a huge sample could detect
_LEVERAGE_BUDGET = 3e6  # operations
_PILOT_ROUNDS = 5
_BATCH = 2**21  # entries of a temporary array


@compiled_leaf
def _square_sums(X: Floats, center: Floats, unit: Floats, values: Floats, sums: Floats) -> None:
    """Add up z², z⁴ and z²·values for each standardized column z, in the order of memory."""
    if X.strides[0] > X.strides[1]:
        for i in range(X.shape[0]):
            for j in range(X.shape[1]):
                square = ((X[i, j] - center[j]) * unit[j]) ** 2
                sums[0, j] += square
                sums[1, j] += square * square
                sums[2, j] += square * values[i]
        return
    for j in range(X.shape[1]):
        second = fourth = across = 0.0
        for i in range(X.shape[0]):
            square = ((X[i, j] - center[j]) * unit[j]) ** 2
            second += square
            fourth += square * square
            across += square * values[i]
        sums[0, j], sums[1, j], sums[2, j] = second, fourth, across


def studentized(loss: LinearLoss, residuals: Floats, support: Ints) -> Floats:
    """Undo the shrinking of each residual by its leverage, where that is cheap to find."""
    n, k = len(residuals), len(support)
    if not 0 < n * k * k <= _LEVERAGE_BUDGET:
        return residuals
    Z = (
        np.sqrt(loss.shares)[:, None]
        * loss.design.shared_columns(support)
        / loss.design.rms[support]
    )
    root = lapack.dpotrf(Z.T @ Z + 1e-9 * np.eye(k))[0]
    Z = Z @ lapack.dtrtri(root)[0]
    leverage = np.vecdot(Z, Z)
    return residuals / np.sqrt(1 - np.minimum(leverage, 0.95))


def feature_with_variance(
    design: Design, dataset: Dataset, columns: Ints, residuals: Floats, fitted: Ints
) -> Hashable | None:
    """Name the feature along which the errors' spread grows most, if that is beyond chance.

    A coefficient's usual variance is too small when large errors go with large squares of its
    column. So the test is of that correlation, one-sided, with Bonferroni's correction. Among
    more columns than rows that has little power, so the ``fitted`` ones share half of the level.
    """
    sizes = np.abs(residuals) / np.abs(residuals).mean() - 1
    scores = _scores(design.X, design.center, 1 / (design.rms * design.scale), sizes)[columns]
    # A factor's reference level has no column, but is, up to sign, the sum of the others.
    factors = {
        name: np.array(term.columns)
        for name, term in (dataset.terms or {}).items()
        if term.reference is not None and len(term.columns) > 1
    }
    if factors:
        sums = np.array([design.columns(own) @ design.scale[own] for own in factors.values()]).T
        scores = np.append(
            scores, _scores(sums, np.zeros(len(factors)), np.ones(len(factors)), sizes)
        )
    counts, likely = np.isfinite(scores), np.ones(len(scores), dtype=bool)
    if len(columns) >= len(residuals):
        likely[: len(columns)] = np.isin(columns, fitted)
    likely &= counts
    shares = 0.5 / max(counts.sum(), 1) + 0.5 * likely / max(likely.sum(), 1)
    pvalues = special.ndtr(-scores) / shares
    best = int(np.lexsort((-scores, pvalues))[0])
    if pvalues[best] > _LEVEL:
        return None
    return (
        dataset.names[columns[best]] if best < len(columns) else list(factors)[best - len(columns)]
    )


def _scores(X: Any, center: Floats, unit: Floats, sizes: Floats) -> Floats:
    """Return the standardized correlation of each column's square with the errors' relative sizes.

    It is −∞ where the square is constant, and 0 where a standard error would hardly change.
    """
    n, sums = len(sizes), np.zeros((3, X.shape[1]))
    if isinstance(X, np.ndarray):
        _square_sums(X, center, unit, sizes, sums)
    else:
        at_zero, extra = (center * unit) ** 2, X.copy()
        counts = np.diff(X.indptr)
        center, scale, base = (np.repeat(v, counts) for v in (center, unit, at_zero))
        extra.data = ((X.data - center) * scale) ** 2 - base
        total, squares = extra.sum(axis=0), extra.power(2).sum(axis=0)
        sums[:] = total + n * at_zero, squares + at_zero * (2 * total + n * at_zero), sizes @ extra
    second, fourth, across = sums
    spread = fourth - second**2 / n
    varies = spread > 1e-9 * fourth  # The square of a balanced dummy does not.
    across = across * (across > _NEGLIGIBLE * second)
    return np.where(varies, across / np.sqrt(np.abs(spread) * np.mean(sizes**2) + 1e-300), -np.inf)


def observed_score_variance(loss: LinearLoss, columns: Ints, modelled: Floats) -> Floats:
    """Return each pure-noise column's variance of score, from the residuals of a pilot fit.

    With clusters it is each column's own cluster-robust variance. Otherwise it is ``modelled``
    times the counts' dispersion, where that is clearly above 1. The pilot is a lasso at the level
    that this variance implies, refitted, in turn (Belloni, Chernozhukov, Hansen and Kozbur 2016).
    """
    solution, point = null_solution(loss), null_solution(loss).point
    zeros, level = np.zeros(loss.size), np.full(loss.size, np.inf)
    variance = _variance_at(loss, point, modelled)
    for _ in range(_PILOT_ROUNDS):
        if variance is modelled:
            break
        level[columns] = np.sqrt(2 * np.log(len(columns) + 1) * variance[columns])
        try:
            solution = solve(loss, Penalty(level, zeros, zeros), solution, tolerance=1e-6)
            support = np.flatnonzero(solution.point[: loss.size])
            if (
                np.array_equal(support, np.flatnonzero(point[: loss.size]))
                or 2 * len(support) > loss.freedom
            ):
                break
            start = np.append(solution.point[support], solution.point[loss.size :])
            point = embed(loss, support, fit_unpenalized(loss, loss.block(support), start))
        except NoMinimumError:
            break
        variance = _variance_at(loss, point, modelled)
    return variance


def residual_score_variance(loss: LinearLoss, point: Floats) -> Floats:
    """Return each column's variance of score, were all that a fit leaves mere noise."""
    around = loss.expand(point)
    unclustered = loss.design.rms**2 * (around.derivatives.gradient @ around.derivatives.gradient)
    if loss.clusters.count == len(loss.y):
        return unclustered
    batches = np.array_split(np.arange(loss.size), -(-loss.size * len(loss.y) // _BATCH))
    sums = [np.sum(around.shares(batch) ** 2, axis=0) for batch in batches]
    return np.maximum(np.concatenate(sums), 1e-6 * unclustered)


def _variance_at(loss: LinearLoss, point: Floats, modelled: Floats) -> Floats:
    correction = loss.freedom / (loss.freedom - np.count_nonzero(point[: loss.size]))
    if loss.clusters.count < len(loss.y):
        return correction * residual_score_variance(loss, point)
    rows = loss.expand(point).derivatives
    expected = loss.shares * rows.diagonal
    dispersion = correction * (rows.gradient @ rows.gradient) / expected.sum()
    # Two standard errors of that ratio, for counts that are not small.
    chance = 2 * np.sqrt(2 * (expected @ expected)) / expected.sum()
    return modelled * dispersion if dispersion > 1 + chance else modelled
