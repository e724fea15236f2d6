"""The standard noise laws: densities, scores, and exact draws on an interval."""

import math

import numpy as np

from selinf._support.compiling import compiled, compiled_inline
from selinf._support.numerics import FAR, normal_edges
from selinf.samplers.measure import GAUSSIAN, LAPLACE

# Each try succeeds with chance over 0.15, so only broken limits use them all. The draw is then NaN.
_TRIES = 1000


@compiled_inline
def truncated_normal(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a standard normal on (low, high) by rejection, after Robert (1995)."""
    sign = 1.0
    if high < min(-low, FAR):  # Between two remote limits, rounding must not decide the sign.
        sign, low, high = -1.0, -high, -low
    peak = max(low, 0.0)
    if (high - peak) * (high + peak) < 1.5:
        for _ in range(_TRIES):
            draw = low + (high - low) * rng.random()
            if 2 * rng.standard_exponential() >= (draw - peak) * (draw + peak):
                return sign * draw
    elif low < 0.6:
        for _ in range(_TRIES):
            draw = rng.standard_normal()
            draw = abs(draw) if low >= 0 else draw
            if low <= draw <= high:
                return sign * draw
    else:
        mean = 2 / (low + math.sqrt(low * low + 4))  # of the best exponential proposal
        for _ in range(_TRIES):
            excess = mean * rng.standard_exponential()
            if 2 * rng.standard_exponential() >= (excess - mean) ** 2 and low + excess <= high:
                return sign * (low + excess)
    return math.nan


@compiled_inline
def score(law: int, value: float) -> float:
    """Return the derivative of the log density."""
    if law == GAUSSIAN:
        return -value
    if law == LAPLACE:
        return -1.0 if value > 0 else 1.0
    return 1 - 2 / (1 + math.exp(-value))


@compiled
def edges(law: int, low: float, high: float) -> tuple[float, float]:
    """Return the density of a law truncated to (low, high) at the two ends."""
    if law == GAUSSIAN:
        return normal_edges(low, high)
    flipped = high < -low
    if flipped:
        low, high = -high, -low
    if low < 0:
        left, right = math.exp(low), math.exp(-high)
        if law == LAPLACE:
            mass = 2 - left - right
            near, far = left / mass, right / mass
        else:
            ratio, mass = (1 + right) / (1 + left), 1 - left * right
            near, far = left * ratio / mass, right / (ratio * mass)
    else:
        mass = -math.expm1(low - high)
        ratio = 1.0 if law == LAPLACE else (1 + math.exp(-high)) / (1 + math.exp(-low))
        near, far = ratio / mass, (1 - mass) / (ratio * mass)
    return (far, near) if flipped else (near, far)


@compiled_inline
def truncated_draw(rng: np.random.Generator, law: int, low: float, high: float) -> float:
    """Draw from a law on (low, high)."""
    if law == GAUSSIAN:
        return truncated_normal(rng, low, high)
    for _ in range(_TRIES):
        # A Laplace draw, which is thinned for the logistic law.
        if low < -1 and high > 1:
            draw = rng.standard_exponential() * (1.0 if rng.random() < 0.5 else -1.0)
        elif low < 0 < high:
            level = math.expm1(low) + rng.random() * (-math.expm1(low) - math.expm1(-high))
            draw = math.copysign(math.log1p(-abs(level)), level)
        else:
            excess = -math.log1p(rng.random() * math.expm1(low - high))
            draw = low + excess if low >= 0 else high - excess
        inside = not (draw < low or draw > high)
        if inside and (law == LAPLACE or not rng.random() * (1 + math.exp(-abs(draw))) ** 2 > 1):
            return draw
    return math.nan
