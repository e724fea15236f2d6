"""The estimate of σ: made once, from all columns, before any query."""

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special

from selinf._support.arrays import Floats, Ints
from selinf._support.errors import PerfectFitError
from selinf.losses.linear import LinearLoss
from selinf.problems.solver import Penalty, null_solution, solve

_SPARE_ROWS = 100  # With fewer, the full model's estimate is too rough.
_FEWEST_SPARE = 3
_LARGEST_GRAM = 1000
_PERFECT = 1e-16  # of the variance of y
_TAPER = 1.5, 4.5  # where the penalty starts and ends its fall, in multiples of itself


class Sigma(NamedTuple):
    """An estimate of σ."""

    value: float
    freedom: int
    source: str
    residuals: Floats  # times the roots of the weights
    support: Ints  # the columns that were fitted


def estimate_sigma(loss: LinearLoss, columns: Ints) -> Sigma:
    """Estimate σ by least squares or, with few rows to spare, by the scaled lasso."""
    n, spread = loss.freedom, float(np.sum(_residuals(loss, null_solution(loss).point) ** 2))

    def estimate(point: Floats, used: int, source: str) -> Sigma:
        residuals = _residuals(loss, point)
        total = residuals @ residuals if used < n else 0.0
        return Sigma(
            float(np.sqrt(total / max(n - used, 1))),
            n - used,
            source,
            residuals,
            np.flatnonzero(point[: loss.size]),
        )

    spare, found = n - len(columns), None
    if spare >= _FEWEST_SPARE and (spare >= _SPARE_ROWS - 1 or len(columns) <= _LARGEST_GRAM):
        found = estimate(*_least_squares(loss, columns), "the fit of all columns")
    if found is None or spare < _SPARE_ROWS - 1:
        sparse = estimate(*scaled_lasso(loss, columns), "the scaled lasso")
        # The lasso misses large effects that cancel. Least squares shows it when it has.
        if found is None or 0 < sparse.value <= found.value * np.sqrt(
            found.freedom / special.chdtri(found.freedom, 0.999)
        ):
            found = sparse
    if found.value**2 * found.freedom <= _PERFECT * spread:
        raise PerfectFitError("The columns fit y perfectly, so σ cannot be estimated. Give sigma.")
    return found


def _residuals(loss: LinearLoss, point: Floats) -> Floats:
    fitted = loss.offset + loss.design.times(point[: loss.size]) + point[loss.size :].sum()
    return np.sqrt(loss.weights) * (loss.y - fitted)


def _least_squares(loss: LinearLoss, columns: Ints) -> tuple[Floats, int]:
    null, rms = null_solution(loss), loss.design.rms[columns]
    point = null.point.copy()
    if len(columns) > _LARGEST_GRAM:
        point[columns] = _iterate(loss, columns, point[loss.size :].sum()) / rms
        return point, len(columns)
    gram = loss.design.gram(loss.shares, columns) / np.outer(rms, rms)
    factor, order, rank, _ = linalg.lapack.dpstrf(gram, tol=1e-11)
    basis = order[:rank] - 1
    scores = -null.gradient[columns[basis]] / rms[basis]
    point[columns[basis]] = linalg.lapack.dpotrs(factor[:rank, :rank], scores)[0] / rms[basis]
    return point, int(rank)


def _iterate(loss: LinearLoss, columns: Ints, intercept: float) -> Any:
    """Solve least squares by LSMR, which needs no matrix over pairs of columns."""
    from scipy.sparse.linalg import LinearOperator, lsmr

    root, rms = np.sqrt(loss.shares), loss.design.rms[columns]

    def forwards(coef: Floats) -> Floats:
        whole = np.zeros(loss.size)
        whole[columns] = coef / rms
        return root * loss.design.times(whole)

    def backwards(rows: Floats) -> Floats:
        return loss.design.products(root * rows)[columns] / rms

    operator = LinearOperator((len(root), len(columns)), forwards, backwards, dtype=float)
    return lsmr(operator, root * (loss.y - loss.offset - intercept), atol=1e-6, btol=1e-8)[0]


@functools.cache
def _quantile_level(p: int) -> float:
    """Return Sun and Zhang's (2013) level in standard errors: √2·L, with L⁴ + 2L² = p·Φ(−L)."""
    grid = np.linspace(0.0, 8.0, 801)
    return float(np.sqrt(2) * np.interp(0.0, grid**4 + 2 * grid**2 - p * special.ndtr(-grid), grid))


def scaled_lasso(loss: LinearLoss, columns: Ints) -> tuple[Floats, int]:
    """Find the lasso whose penalty is in proportion to its own residual spread.

    Shrinking large coefficients would inflate that spread, so their penalty tapers off, as in the
    SCAD of Fan and Li (2001). Returns the solution and the size of its support, which is all the
    degrees of freedom if the fit is perfect.
    """
    n, spread = loss.freedom, float(np.sum(_residuals(loss, null_solution(loss).point) ** 2))
    zeros, level = np.zeros(loss.size), np.full(loss.size, np.inf)
    rms = loss.design.rms[columns]
    unit = _quantile_level(len(columns)) / np.sqrt(loss.total_weight)
    solution, sigma, taper = null_solution(loss), np.sqrt(spread / n), 1.0
    for _ in range(100):
        level[columns] = sigma * unit * rms * taper
        solution = solve(loss, Penalty(level, zeros, zeros), solution)
        block = solution.block
        coef = np.append(solution.point[block.columns], solution.point[loss.size :])
        before, sigma = sigma, np.sqrt(2 * loss.total_weight * block.value(coef) / n)
        used = int(np.count_nonzero(solution.point[: loss.size]))
        if sigma > 0.998 * before or used > 0.7 * n:
            return solution.point, used
        if sigma**2 * n < _PERFECT * spread:
            break
        sizes = np.abs(solution.point[columns]) * rms / (sigma * unit * np.sqrt(n / (n - used)))
        taper = np.interp(sizes, _TAPER, (1.0, 0.0))
    return solution.point, n
