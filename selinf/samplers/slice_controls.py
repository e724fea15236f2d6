"""Control variates for slice draws, from Stein's identity.

For each coordinate, E[h' + h·∂ log π] = 0 if h vanishes on its bounds. A Gaussian approximation
says how to combine these, and a regression on that combination makes up for the approximation.
"""

import math

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_inline
from selinf._support.numerics import add_scaled, conjugate_gradients, dot

FOLDS = 4


@compiled_inline
def ramp(below: float, above: float, length: float) -> tuple[float, float]:
    """Return h and h', for an h that rises from 0 at each bound over about ``length``."""
    left = math.exp(-below / length) if below < 40 * length else 0.0
    right = math.exp(-above / length) if above < 40 * length else 0.0
    return (1 - left) * (1 - right), (left - right) / length


@compiled
def combine(
    precision: Floats, tilt: Floats, moments: Floats, steins: Floats, total: Floats
) -> None:
    """Add to each fold of ``total`` the best sum of the coordinates' controls, judged on the rest.

    ``moments`` holds by fold the sums of h, h² and h'², and ``steins`` has a row for each sweep.
    """
    k, size = len(tilt), len(total) // FOLDS
    covariance, across = np.zeros((k, k)), np.zeros(k)
    for fold in range(FOLDS):
        means, weights = np.zeros((3, k)), np.zeros(k)
        for other in range(FOLDS):
            for power in range(3 if other != fold else 0):
                add_scaled(means[power], 1 / (len(total) - size), moments[other, power])
        for i in range(k):
            for j in range(k):
                covariance[i, j] = means[0, i] * means[0, j] * precision[i, j]
            covariance[i, i] = (means[1, i] + 1e-9) * precision[i, i] + means[2, i]
            across[i] = means[0, i] * tilt[i]
        conjugate_gradients(covariance, across, weights)
        for sweep in range(fold * size, (fold + 1) * size):
            total[sweep] += dot(weights, steins[sweep])


@compiled
def cross_fit(controls: Floats, series: Floats) -> None:
    """Subtract from each fold of ``series`` its regression on controls, fitted on the rest."""
    count, sweeps = controls.shape
    size = sweeps // FOLDS
    original, rest = np.zeros(sweeps), np.zeros((count, sweeps))
    add_scaled(original, 1.0, series)
    products, across = np.zeros((count, count)), np.zeros(count)
    for fold in range(FOLDS):
        start, stop = fold * size, (fold + 1) * size
        for a in range(count):
            mean = 0.0
            for sweep in range(sweeps):
                mean += 0.0 if start <= sweep < stop else controls[a, sweep] / (sweeps - size)
            for sweep in range(sweeps):
                rest[a, sweep] = 0.0 if start <= sweep < stop else controls[a, sweep] - mean
        for a in range(count):
            across[a] = dot(rest[a], original)
            for b in range(count):
                # Controls are of order 1; one that barely varied here must not get a large slope.
                products[a, b] = dot(rest[a], rest[b]) + 1e-3 * sweeps * (a == b)
        slopes = np.zeros(count)
        conjugate_gradients(products, across, slopes)
        for a in range(count):
            add_scaled(series[start:stop], -slopes[a], controls[a, start:stop])
