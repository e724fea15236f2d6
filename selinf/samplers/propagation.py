"""The slope and curvature of log w by expectation propagation (Minka 2001).

Each constraint, an interval blurred by any Gaussian noise of its own, is replaced by the Gaussian
factor that gives the same mean and variance along it.
"""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled, compiled_inline, compiled_leaf
from selinf._support.numerics import add_scaled, dot, normal_edges, normal_moments

_SWEEPS = 200
_SETTLED = 1e-2  # The next sweep would change far less than the last one did.
_FAR = 4.5
_STEP = 0.2  # of the difference that gives the neglected term's slope
_NEGLIGIBLE = 0.01


class Sites(NamedTuple):
    """A Gaussian, and constraints lower <= vectorᵀδ + x·shift + blur·N(0, 1) <= upper.

    The first sites are the coordinates' own bounds.
    """

    covariance: Floats
    mean: Floats
    tilt: Floats  # by target; see ``Polytope``
    drift: Floats
    vectors: Floats
    shift: Floats  # by target
    lower: Floats
    upper: Floats
    blur: Floats  # a variance
    reach: Floats  # the standard deviation of each site under the Gaussian, blur included


class SiteFit(NamedTuple):
    """The approximation, which sweeps update in place."""

    covariance: Floats
    mean: Floats
    factors: Floats  # a precision and a linear term for each site
    offsets: Floats  # x·shift
    column: Floats  # room for one covariance


@compiled_inline
def covariance_with(sites: Sites, covariance: Floats, site: int, column: Floats) -> float:
    """Store the covariance of δ with a site, and return the site's variance."""
    if site < len(column):
        for i in range(len(column)):
            column[i] = covariance[site, i]
        return float(column[site])
    for i in range(len(column)):
        column[i] = dot(sites.vectors[site], covariance[i])
    return dot(column, sites.vectors[site])


@compiled_leaf
def sweep_sites(sites: Sites, fit: SiteFit) -> float:
    """Refit each site's factor in turn, and return the largest change."""
    covariance, mean, factors, offsets, column = fit
    k, largest = len(mean), 0.0
    for site in range(len(factors)):
        centre = mean[site] if site < k else dot(mean, sites.vectors[site])
        low, high = sites.lower[site] - offsets[site], sites.upper[site] - offsets[site]
        precision, linear = factors[site, 0], factors[site, 1]
        if precision == 0 and min(centre - low, high - centre) > _FAR * sites.reach[site]:
            continue
        variance = covariance_with(sites, covariance, site, column)
        inflation = 1 / max(1 - precision * variance, 1e-12)
        cavity, cavity_centre = variance * inflation, (centre - linear * variance) * inflation
        sd = math.sqrt(cavity + sites.blur[site])
        pull, kept = normal_moments((low - cavity_centre) / sd, (high - cavity_centre) / sd)
        new_precision = (1 - kept) / (sites.blur[site] + kept * cavity)
        new_linear = new_precision * cavity_centre + pull / sd * (1 + new_precision * cavity)
        factors[site, 0], factors[site, 1] = new_precision, new_linear
        damp = 1 / (1 + (new_precision - precision) * variance)
        shrink = (new_precision - precision) * damp
        push = (new_linear - linear - (new_precision - precision) * centre) * damp
        largest = max(largest, abs(shrink) * variance, abs(push) * math.sqrt(variance))
        for i in range(k):
            mean[i] += push * column[i]
            scaled = shrink * column[i]
            for j in range(k):
                covariance[i, j] -= scaled * column[j]
    return largest


@compiled
def _neglected(sites: Sites, fit: SiteFit) -> float:
    """Return the leading term of log w that the method leaves out (Opper et al. 2013).

    It pairs the sites' skewnesses, and is large where several constraints say the same thing.
    """
    covariance, mean, factors, offsets, column = fit
    skews, skewed, count = np.empty(len(factors)), np.empty(len(factors), np.int64), 0
    total = 0.0
    for site in range(len(factors)):
        precision, linear = factors[site, 0], factors[site, 1]
        if precision * sites.reach[site] ** 2 < 1e-3:
            continue
        variance = covariance_with(sites, covariance, site, column)
        inflation = 1 / max(1 - precision * variance, 1e-12)
        centre = (dot(mean, sites.vectors[site]) - linear * variance) * inflation + offsets[site]
        sd = math.sqrt(variance * inflation + sites.blur[site])
        low, high = (sites.lower[site] - centre) / sd, (sites.upper[site] - centre) / sd
        pull, kept = normal_moments(low, high)
        at_low, at_high = normal_edges(low, high)
        third = -pull * kept
        if at_low > 0:
            third += at_low * (low - pull) ** 2
        if at_high > 0:
            third -= at_high * (high - pull) ** 2
        skew = third * (inflation / sd) ** 3  # the third cumulant, over the variance cubed
        if abs(skew) * variance**1.5 > 0.01:
            for earlier in range(count):
                other = skewed[earlier]
                shared = column[other] if other < len(mean) else dot(column, sites.vectors[other])
                total += skew * skews[earlier] * shared**3 / 6
            skews[count], skewed[count] = skew, site
            count += 1
    return total


@compiled
def _settle(sites: Sites, fit: SiteFit) -> float:
    """Sweep until the factors settle, and return the neglected term, or NaN if they do not."""
    for _ in range(_SWEEPS):
        if sweep_sites(sites, fit) < _SETTLED:
            return _neglected(sites, fit)
    return math.nan


@compiled_leaf
def _advance(
    sites: Sites, fit: SiteFit, target: int, step: float, total: Floats
) -> tuple[float, float]:
    """Return the slope and curvature of log w, then move x by ``step`` with the factors fixed."""
    covariance, mean, factors, offsets, column = fit
    tilt, shift = sites.tilt[target], sites.shift[target]
    slope, curvature = -dot(tilt, mean), 0.0
    for i in range(len(mean)):
        total[i] = tilt[i]
    for site in range(len(mean), len(factors)):
        precision = factors[site, 0]
        if precision != 0:
            slope += shift[site] * (factors[site, 1] - precision * dot(mean, sites.vectors[site]))
            curvature -= precision * shift[site] ** 2
            add_scaled(total, precision * shift[site], sites.vectors[site])
        factors[site, 1] -= precision * shift[site] * step
        offsets[site] += shift[site] * step
    for i in range(len(mean)):
        column[i] = dot(total, covariance[i])
    add_scaled(mean, -step, column)
    return slope, curvature + dot(total, column)


@compiled
def propagated_slopes(sites: Sites, targets: Ints, x: Floats) -> Floats:
    """Return for each x the slope of log w, the correction that is in it, and the curvature.

    The part of log w that does not involve the coordinates is left to the caller. The correction
    is the slope of the neglected term, and NaN if the sites did not settle.
    """
    k, count = len(sites.mean), len(sites.lower)
    results, total = np.zeros((len(x), 3)), np.zeros(k)
    origin = SiteFit(
        sites.covariance.copy(),
        sites.mean.copy(),
        np.zeros((count, 2)),
        np.zeros(count),
        np.zeros(k),
    )
    at_origin = _settle(sites, origin)
    for job in range(len(x)):
        fit = SiteFit(
            origin[0].copy(), origin[1].copy(), origin[2].copy(), np.zeros(count), origin[4]
        )
        _advance(sites, fit, targets[job], x[job], total)
        neglected = _settle(sites, fit) if x[job] != 0 else at_origin
        slope, results[job, 2] = _advance(sites, fit, targets[job], _STEP, total)
        if not max(abs(neglected), abs(at_origin)) < _NEGLIGIBLE:
            results[job, 1] = (_settle(sites, fit) - neglected) / _STEP
        results[job, 0] = slope + results[job, 1]
    return results
