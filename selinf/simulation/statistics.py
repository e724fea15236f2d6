"""Averages and tests for values that are dependent within a replicate."""

from typing import Any

import numpy as np
from scipy import special

from selinf._support.arrays import Floats, Ints

_DEGREE = 4
_LEAST_REPLICATES = 20


def _clusters(values: Any, replicates: Any) -> tuple[Floats, Ints]:
    """Return the values, and their replicates renumbered from 0."""
    values, replicates = np.asarray(values, dtype=float), np.asarray(replicates)
    if values.ndim != 1 or values.shape != replicates.shape:
        raise ValueError(
            f"Give one replicate for each value, not shapes {values.shape} and {replicates.shape}."
        )
    if np.isnan(values).any():
        raise ValueError("The values hold NaN. Leave out the rows that are not estimable.")
    return values, np.unique(replicates, return_inverse=True)[1]


def clustered_mean(values: Any, replicates: Any) -> tuple[float, float]:
    """Return the mean of all values, and its standard error clustered by replicate.

    Parameters
    ----------
    values : array
    replicates : array
        The replicate that each value came from.

    Examples
    --------
    >>> clustered_mean([1, 1, 0, 0], replicates=[0, 0, 1, 1])
    (0.5, 0.5)
    """
    values, clusters = _clusters(values, replicates)
    if not len(values):
        return np.nan, np.nan
    mean, count = float(values.mean()), clusters.max() + 1
    if count < 2 or np.isinf(mean):
        return mean, np.nan
    totals = np.bincount(clusters, values - mean)
    return mean, float(np.sqrt(totals @ totals * count / (count - 1)) / len(values))


def clustered_median(values: Any, replicates: Any) -> tuple[float, float]:
    """Return the median, and a standard error from that of the share of values below it."""
    values, clusters = _clusters(values, replicates)
    if not len(values):
        return np.nan, np.nan
    median = float(np.median(values))
    spread = 2 * clustered_mean(values <= median, clusters)[1]
    if np.isinf(median) or not spread < 0.5:
        return median, np.nan
    low, high = np.quantile(values, [0.5 - spread, 0.5 + spread], method="inverted_cdf")
    return median, float(high - low) / 4


def uniformity_pvalue(values: Any, replicates: Any) -> float:
    """Test that each value is uniform on (0, 1), whatever the dependence within a replicate.

    This is Neyman's smooth test of degree 4, with the covariance of its components estimated
    from the replicates' totals. It is asymptotic in their number, and NaN below 20 of them.

    Parameters
    ----------
    values : array
        Pivots, or p-values of true nulls.
    replicates : array
        The replicate that each value came from.

    Examples
    --------
    >>> values, replicates = np.random.default_rng(0).random(600), np.arange(600) // 3
    >>> [uniformity_pvalue(v, replicates) > 0.01 for v in (values, values**2)]
    [True, False]
    """
    values, clusters = _clusters(values, replicates)
    if ((values < 0) | (values > 1)).any():
        raise ValueError("Pivots and p-values must lie between 0 and 1.")
    if clusters.max(initial=0) + 1 < _LEAST_REPLICATES:
        return np.nan
    components = special.eval_legendre(np.arange(1, _DEGREE + 1)[:, None], 2 * values - 1)
    totals = np.column_stack([np.bincount(clusters, component) for component in components])
    # The score statistic is the explained sum of squares of ones on the totals, at any rank.
    explained = totals @ np.linalg.lstsq(totals, np.ones(len(totals)))[0]
    return float(special.chdtrc(_DEGREE, explained @ explained))
