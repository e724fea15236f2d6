"""How far a chain's averages can be trusted."""

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled
from selinf._support.numerics import dot


@compiled
def mean_and_variance(series: Floats) -> tuple[float, float]:
    """Return a chain's mean and that mean's variance, by Geyer's (1992) positive sequence.

    The series is centred in place.
    """
    n, mean = len(series), 0.0
    for value in series:
        mean += value / n
    for i in range(n):
        series[i] -= mean
    square = dot(series, series)
    total, lag = -square, 0
    while lag < n // 4:
        pair = dot(series[lag:], series) + dot(series[lag + 1 :], series)
        if pair <= (square / np.sqrt(n) if lag else 0.0):  # The rest is lost in noise.
            break
        total += 2 * pair
        lag += 2
    # Centring takes about one long-run variance out of the sum for each lag that is in it.
    variance = max(total / (n - 2 * lag), square / (n - 1)) / n
    # Sampling stops when this looks small, which favours short runs that underrate it.
    return mean, variance * (1 + 12 / n)


def effective_size_and_r_hat(draws: Floats) -> tuple[Floats, Floats]:
    """Return the bulk effective sample size and the rank R-hat of (chain, draw, coordinate)."""
    from arviz_stats.base import array_stats

    size = array_stats.ess(draws, chain_axis=0, draw_axis=1)
    if len(draws) == 1:  # A single chain is compared with itself, half against half.
        draws = draws[:, : draws.shape[1] // 2 * 2].reshape(2, -1, *draws.shape[2:])
    return np.asarray(size), np.asarray(array_stats.rhat(draws, chain_axis=0, draw_axis=1))
