"""Hamiltonian Monte Carlo (Neal 2011) on a selective likelihood times independent priors."""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_leaf
from selinf._support.numerics import add_scaled, dot
from selinf.samplers.joint_likelihood import Approximation, Likelihood, log_likelihood, refit_at

_SETTLED = 0.02  # The gradient is then good to about 1e-3, and log L to the square of that.
_MOST_STEPS = 100
_ACCEPTANCE = 0.85


class Priors(NamedTuple):
    """For each coefficient, θ and its log prior density in a coordinate u, linear between knots.

    Rows are padded with infinite knots.
    """

    knots: Floats
    values: Floats
    heights: Floats


class Point(NamedTuple):
    """A place in the coordinates u, with what is known there."""

    u: Floats
    theta: Floats
    stretch: Floats  # dθ/du
    gradient: Floats  # in u, of the log posterior
    fit: Approximation


@compiled_leaf
def _look_up(priors: Priors, j: int, u: float) -> tuple[float, float, float, float]:
    """Return θ and the log prior density, and the slope of each."""
    knots = priors.knots[j]
    low, high = 0, len(knots) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if knots[middle] < u else (low, middle)
    if not knots[low] <= u <= knots[high] < math.inf:
        return 0.0, -math.inf, 0.0, 0.0
    width, along = knots[high] - knots[low], u - knots[low]
    stretch = (priors.values[j, high] - priors.values[j, low]) / width
    slope = (priors.heights[j, high] - priors.heights[j, low]) / width
    theta, height = priors.values[j, low] + along * stretch, priors.heights[j, low] + along * slope
    return theta, height, stretch, slope


@compiled
def _visit(likelihood: Likelihood, priors: Priors, point: Point) -> float:
    """Fill in a point from its u. Return the log prior, which is NaN if the sites do not settle."""
    total, slopes = 0.0, np.empty(len(point.u))
    for j in range(len(point.u)):
        point.theta[j], height, point.stretch[j], slopes[j] = _look_up(priors, j, point.u[j])
        total += height
    if total == -math.inf:
        return total
    if not refit_at(likelihood, point.fit, point.theta, _SETTLED, point.gradient):
        return math.nan
    for j in range(len(point.u)):
        point.gradient[j] = point.gradient[j] * point.stretch[j] + slopes[j]
    return total


@compiled
def log_posterior(likelihood: Likelihood, priors: Priors, point: Point) -> float:
    """Fill in a point from its u, and return the log posterior density of u."""
    prior = _visit(likelihood, priors, point)
    return prior + log_likelihood(likelihood, point.fit, point.theta)


@compiled_leaf
def _assign(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@compiled_leaf
def _copy(target: Point, source: Point) -> None:
    for part in range(4):
        _assign(target[:4][part], source[:4][part])
    _assign(target.fit.mean, source.fit.mean)
    _assign(target.fit.offsets, source.fit.offsets)
    for i in range(len(source.fit.mean)):
        _assign(target.fit.covariance[i], source.fit.covariance[i])
    for site in range(len(source.fit.factors)):
        _assign(target.fit.factors[site], source.fit.factors[site])


@compiled
def run_chain(
    rng: np.random.Generator,
    likelihood: Likelihood,
    priors: Priors,
    axes: Floats,
    points: tuple[Point, Point],
    step: float,
    adaptation: float,
    draws: Floats,
) -> float:
    """Advance the first point, store (u, θ) in each row of ``draws``, and return the step size.

    The rows of ``axes`` are directions in u, each about a posterior standard deviation long. The
    step size is tuned at the rate ``adaptation``, which is 0 once draws are kept.
    """
    here, trial = points
    height, momentum = log_posterior(likelihood, priors, here), np.empty(len(axes))
    for draw in draws:
        _copy(trial, here)
        for i in range(len(axes)):
            momentum[i] = rng.standard_normal()
        before, reached = height - 0.5 * dot(momentum, momentum), 0.0
        # A quarter of a normal law's period gives an independent draw; jitter stops resonance.
        size = step * (0.7 + 0.6 * rng.random())
        for _ in range(min(math.ceil(0.5 * math.pi / step), _MOST_STEPS)):
            for i in range(len(axes)):
                momentum[i] += 0.5 * size * dot(trial.gradient, axes[i])
                add_scaled(trial.u, size * momentum[i], axes[i])
            reached = _visit(likelihood, priors, trial)
            if not math.isfinite(reached):
                break
            for i in range(len(axes)):
                momentum[i] += 0.5 * size * dot(trial.gradient, axes[i])
        reached += log_likelihood(likelihood, trial.fit, trial.theta)
        gain = reached - 0.5 * dot(momentum, momentum) - before
        chance = math.exp(min(gain, 0.0)) if math.isfinite(gain) else 0.0
        if rng.random() < chance:
            _copy(here, trial)
            height = reached
        step = min(max(step * math.exp(adaptation * (chance - _ACCEPTANCE)), 1e-3), 1.0)
        _assign(draw[0], here.u)
        _assign(draw[1], here.theta)
    return step
