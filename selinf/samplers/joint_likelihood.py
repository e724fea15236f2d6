"""The joint selective likelihood and its gradient, by expectation propagation.

Its logarithm is a quadratic in θ, less the log chance that a standard normal vector meets some
constraints whose offsets are linear in θ.
"""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_inline, compiled_leaf
from selinf._support.numerics import add_scaled, cholesky, dot, normal_edges
from selinf.samplers.propagation import SiteFit, Sites, covariance_with, sweep_sites

_SWEEPS = 200
Approximation = SiteFit


class Likelihood(NamedTuple):
    """log L(θ) = −θᵀslope − ½θᵀ·curvature·θ − log P(every site holds at the offsets rates·θ)."""

    slope: Floats
    curvature: Floats
    rates: Floats  # (site, coefficient)
    sites: Sites


def standard_sites(vectors: Floats, lower: Floats, upper: Floats, blur: Floats) -> Sites:
    """Return constraints, each of variance 1, on a standard normal vector.

    They follow one site for each of its coordinates, which have no bounds.
    """
    size, unused = vectors.shape[1], np.empty((0, 0))
    return Sites(
        covariance=np.eye(size),
        mean=np.zeros(size),
        tilt=unused,
        drift=unused,
        vectors=np.ascontiguousarray(np.vstack([np.eye(size), vectors])),
        shift=unused,
        lower=np.append(np.full(size, -np.inf), lower),
        upper=np.append(np.full(size, np.inf), upper),
        blur=np.append(np.zeros(size), blur),
        reach=np.ones(size + len(blur)),
    )


def fresh_approximation(sites: Sites) -> Approximation:
    """Return the approximation that ignores every constraint."""
    size, count = len(sites.mean), len(sites.lower)
    return SiteFit(
        np.eye(size), np.zeros(size), np.zeros((count, 2)), np.zeros(count), np.zeros(size)
    )


@compiled_leaf
def refit_at(
    likelihood: Likelihood, fit: Approximation, theta: Floats, tolerance: float, gradient: Floats
) -> bool:
    """Move the approximation to θ, store the gradient of log L, and say whether it settled."""
    sites, size = likelihood.sites, len(fit.mean)
    for i in range(size):
        fit.column[i] = 0.0
    for site in range(size, len(fit.offsets)):  # Each factor moves along with its constraint.
        offset = dot(theta, likelihood.rates[site])
        change = fit.factors[site, 0] * (fit.offsets[site] - offset)
        fit.factors[site, 1] += change
        fit.offsets[site] = offset
        add_scaled(fit.column, change, sites.vectors[site])
    for i in range(size):
        fit.mean[i] += dot(fit.column, fit.covariance[i])
    settled = False
    for _ in range(_SWEEPS):
        settled = sweep_sites(sites, fit) < tolerance
        if settled:
            break
    for i in range(len(theta)):
        gradient[i] = -likelihood.slope[i] - dot(theta, likelihood.curvature[i])
    for site in range(size, len(fit.offsets)):
        precision, linear = fit.factors[site, 0], fit.factors[site, 1]
        if precision != 0:
            push = linear - precision * dot(fit.mean, sites.vectors[site])
            add_scaled(gradient, -push, likelihood.rates[site])
    return settled


@compiled_inline
def _log_chance(low: float, high: float) -> float:
    """Return the log chance that a standard normal lies between two limits, however far out."""
    at_low, at_high = normal_edges(low, high)
    edge, density = (low, at_low) if at_low > at_high else (high, at_high)
    return -0.5 * edge * edge - math.log(math.sqrt(2 * math.pi) * density) if density > 0 else 0.0


@compiled
def log_likelihood(likelihood: Likelihood, fit: Approximation, theta: Floats) -> float:
    """Return log L, up to a constant, at the θ where the approximation last settled."""
    sites, factor = likelihood.sites, fit.covariance.copy()
    cholesky(factor)
    total = 0.0
    for i in range(len(factor)):
        total += math.log(factor[i, i])
    for site in range(len(factor), len(fit.offsets)):
        precision, linear = fit.factors[site, 0], fit.factors[site, 1]
        if precision == 0:
            continue
        variance = covariance_with(sites, fit.covariance, site, fit.column)
        centre = dot(fit.mean, sites.vectors[site])
        inflation = 1 / max(1 - precision * variance, 1e-12)
        cavity, cavity_centre = variance * inflation, (centre - linear * variance) * inflation
        sd, middle = math.sqrt(cavity + sites.blur[site]), cavity_centre + fit.offsets[site]
        total += _log_chance((sites.lower[site] - middle) / sd, (sites.upper[site] - middle) / sd)
        # The Gaussian factor is rescaled to have that same integral against the cavity.
        total += 0.5 * (math.log(inflation) - cavity_centre * (linear - precision * centre))
    for i in range(len(theta)):
        total += theta[i] * (likelihood.slope[i] + 0.5 * dot(theta, likelihood.curvature[i]))
    return -total


def information(likelihood: Likelihood, fit: Approximation) -> Floats:
    """Return minus the Hessian of log L, which is the data's covariance given the selection."""
    pulled = fit.factors[:, :1] * likelihood.rates
    spread = likelihood.sites.vectors.T @ pulled
    return likelihood.curvature - likelihood.rates.T @ pulled + spread.T @ fit.covariance @ spread
