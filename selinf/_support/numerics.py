"""Compiled primitives that the solver, the samplers and the pivots share."""

import math

import numpy as np
from scipy import special

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_inline, compiled_leaf

FAR = 8.0  # A normal variable passes this many standard deviations with chance 6e-16.
_PER_UNIT = 64
_GRID = np.arange(-FAR * _PER_UNIT, FAR * _PER_UNIT + 1) / _PER_UNIT
_HAZARD = math.sqrt(2 / math.pi) / special.erfcx(_GRID / math.sqrt(2))


@compiled_inline
def hazard(z: float) -> float:
    """Return φ(z) / (1 − Φ(z)) to about ten digits, several times faster than erfc would."""
    if z <= -FAR:
        return 0.0
    if not z < FAR:
        fraction = z  # Laplace's continued fraction
        for term in range(12, 0, -1):
            fraction = z + term / fraction
        return fraction
    index = int((z + FAR) * _PER_UNIT + 0.5)
    near = index / _PER_UNIT - FAR
    # A Taylor series from the table, through the differential equation h' = h (h − z).
    h0 = float(_HAZARD[index])
    gap = h0 - near
    h1 = h0 * gap
    h2 = h1 * gap + h0 * (h1 - 1)
    h3 = h2 * gap + 2 * h1 * (h1 - 1) + h0 * h2
    step = z - near
    return h0 + step * (h1 + step * (0.5 * h2 + step * h3 * (1 / 6)))


@compiled
def normal_edges(low: float, high: float) -> tuple[float, float]:
    """Return the density of a standard normal truncated to (low, high) at the two ends."""
    flipped = high < -low
    if flipped:
        low, high = -high, -low
    near, far = hazard(low), 0.0
    drop = 0.5 * (high - low) * (high + low)
    if near > 0 and drop < 36:
        width = high - low
        if width * (1 + high) < 1e-3:  # The general formula would lose its digits.
            near, far = (1 + 0.5 * drop) / width, (1 - 0.5 * drop) / width
        else:
            fall = math.exp(-drop)
            near /= 1 - fall * near / hazard(high)
            far = near * fall
    return (far, near) if flipped else (near, far)


@compiled_inline
def normal_moments(low: float, high: float) -> tuple[float, float]:
    """Return the mean and variance of a standard normal truncated to (low, high)."""
    if high == math.inf:
        if low <= -FAR:
            return 0.0, 1.0
        mean = hazard(low)
        return mean, 1 - mean * (mean - low) if low < 100 else 1 / (low * low)
    width, middle = high - low, 0.5 * (low + high)
    if width * (1 + abs(middle)) < 0.05:
        return middle * (1 - width * width / 12), width * width / 12
    at_low, at_high = normal_edges(low, high)
    mean = at_low - at_high
    variance = 1.0
    if at_low > 0:
        variance -= at_low * (mean - low)
    if at_high > 0:
        variance -= at_high * (high - mean)
    return mean, max(variance, 1e-12)


@compiled_inline
def dot(left: Floats, right: Floats) -> float:
    """Return the inner product over the length of ``left``."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled_inline
def add_scaled(total: Floats, factor: float, vector: Floats) -> None:
    """Add ``factor * vector`` to ``total``, over the length of ``total``."""
    for i in range(len(total)):
        total[i] += factor * vector[i]


@compiled_leaf
def cholesky(matrix: Floats) -> None:
    """Overwrite the lower triangle with its Cholesky factor, lifting pivots that vanish."""
    for j in range(len(matrix)):  # Column by column, no inner product waits for the last one.
        done, diagonal = matrix[j, :j], matrix[j, j]
        matrix[j, j] = math.sqrt(max(diagonal - dot(done, done), 1e-13 * diagonal, 1e-200))
        unit = 1 / matrix[j, j]
        for i in range(j + 1, len(matrix)):
            matrix[i, j] = (matrix[i, j] - dot(done, matrix[i])) * unit


@compiled_leaf
def solve_transposed(factor: Floats, vector: Floats) -> None:
    """Overwrite ``vector`` with the solution x of Lᵀx = vector, for a Cholesky factor L."""
    for i in range(len(factor) - 1, -1, -1):
        vector[i] /= factor[i, i]
        add_scaled(vector[:i], -vector[i], factor[i])


@compiled
def conjugate_gradients(matrix: Floats, right: Floats, solution: Floats) -> None:
    """Add to ``solution`` that of a positive definite system, to about three digits."""
    k = len(right)
    residual, search, image = np.zeros(k), np.zeros(k), np.zeros(k)
    add_scaled(residual, 1.0, right)
    first = previous = math.inf
    for step in range(3 * k):
        size = 0.0
        for i in range(k):
            size += residual[i] ** 2 / matrix[i, i]
        first = first if step else size
        if size <= 1e-6 * first:
            break
        for i in range(k):
            search[i] = residual[i] / matrix[i, i] + size / previous * search[i]
        for i in range(k):
            image[i] = dot(search, matrix[i])
        length = size / dot(search, image)
        add_scaled(solution, length, search)
        add_scaled(residual, -length, image)
        previous = size
