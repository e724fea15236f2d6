"""The slope and curvature of log w from Gibbs draws, where the measure is a Gaussian on a polytope.

The slope is linear in the mean of the coordinates, and the right combination of their pulls cancels
nearly all of its variance. At x = 0 every target has the same measure, so one chain serves all.
"""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled, compiled_leaf
from selinf._support.numerics import (
    add_scaled,
    cholesky,
    conjugate_gradients,
    dot,
    normal_moments,
    solve_transposed,
)
from selinf.samplers.diagnostics import mean_and_variance
from selinf.samplers.gibbs import (
    Walker,
    axis_sweep,
    line_conditional,
    line_sweep,
    lines_along,
    reciprocals,
)
from selinf.samplers.gibbs_controls import add_face_pulls, axis_pulls, lines_across_faces, pilot
from selinf.samplers.measure import Jobs
from selinf.samplers.region import Faces, near_faces

REACH = 4.5  # Faces more standard deviations away than this are met with chance under 4e-6.
HIGH_INFLATION = 3.0  # Beyond this variance inflation, judging the error takes longer runs.
_EXTREME_INFLATION = 20.0
_SLOW = 8.0  # sweeps of autocorrelation beyond which axis moves get whitened ones beside them


class Polytope(NamedTuple):
    """The density exp(−½ δᵀ precision δ − (gradient + x·tilt)ᵀδ) of coordinates δ, in a box."""

    precision: Floats
    gradient: Floats
    tilt: Floats  # by target
    drift: Floats  # of the unconstrained mean, by target
    lower: Floats
    upper: Floats
    careful: bool  # whether axis moves are so slow that a short run could not even tell
    shortest: int  # sweeps in a unit of effort


def polytope_of(
    precision: Floats,
    gradient: Floats,
    tilt: Floats,
    drift: Floats,
    lower: Floats,
    upper: Floats,
    inflation: float,
    *,
    sharp: bool = False,
) -> Polytope:
    """Choose the moves and the length of runs, given the largest variance inflation."""
    shortest = 32 if sharp or inflation > HIGH_INFLATION else 16
    careful = inflation > _EXTREME_INFLATION
    return Polytope(precision, gradient, tilt, drift, lower, upper, careful, shortest)


@compiled
def walker_at(
    polytope: Polytope,
    faces: Faces | None,
    target: int,
    x: float,
    at: Floats,
    near: Floats,
    reach: float,
) -> Walker:
    """Start at a point, among the faces within reach of another."""
    k = len(at)
    position, gradient, sd = np.zeros(k), np.zeros(k), np.zeros(k)
    slack, speed = np.zeros(0), np.zeros((k, 0))
    if faces is not None:
        slack, speed = near_faces(faces, near, reach)
    for i in range(k):
        position[i], sd[i] = at[i], 1 / math.sqrt(polytope.precision[i, i])
        gradient[i] = polytope.gradient[i] + x * polytope.tilt[target, i]
        gradient[i] += dot(at, polytope.precision[i])
        add_scaled(slack, at[i] - near[i], speed[i])
    bounds = polytope.lower, polytope.upper
    return Walker(
        position, gradient, slack, speed, reciprocals(speed), polytope.precision, sd, *bounds
    )


@compiled
def _whitening(effective: Floats, first: Floats, careful: bool) -> Floats:
    """Return the rows of ``first``, then if careful directions that are uncorrelated."""
    count, k = first.shape
    directions = np.zeros((count + k * careful, k))
    for row in range(count):
        add_scaled(directions[row], 1.0, first[row])
    if careful:
        cholesky(effective)
        for i in range(k):
            directions[count + i, i] = 1.0
            solve_transposed(effective[: i + 1], directions[count + i])
    return directions


@compiled_leaf
def _best_share(plain: Floats, by_axes: Floats, by_line: Floats) -> float:
    level = 0.0
    for sweep in range(len(plain)):
        level += (plain[sweep] + by_axes[sweep]) / len(plain)
    across, square = 0.0, 1e-300
    for sweep in range(len(plain)):
        gap = by_axes[sweep] - by_line[sweep]
        across += gap * (plain[sweep] + by_axes[sweep] - level)
        square += gap * gap
    return min(max(across / square, 0.0), 1.0)


@compiled
def _summarize(records: Floats, variances: tuple[float, float], mix: bool, result: Floats) -> None:
    """Mix the two control variates, in the shares that suit the other half of the run."""
    plain, by_axes, by_line = records[0], records[1], records[2]
    sweeps = len(plain)
    series, spread = np.zeros(sweeps), 0.0
    for half in range(2):
        start, stop = half * sweeps // 2, (half + 1) * sweeps // 2
        other = slice(sweeps - stop, sweeps - start)
        share = _best_share(plain[other], by_axes[other], by_line[other]) if mix else 0.0
        for sweep in range(start, stop):
            series[sweep] = plain[sweep] + (1 - share) * by_axes[sweep] + share * by_line[sweep]
        spread += 0.5 * ((1 - share) * variances[0] + share * variances[1])
    mean, result[1] = mean_and_variance(series)
    result[0], result[2] = -mean, max(spread + dot(series, plain) / (sweeps - 1), 0.0)


@compiled
def _measure(
    rng: np.random.Generator,
    polytope: Polytope,
    faces: Faces | None,
    walker: Walker,
    targets: Ints,
    sweeps: int,
    guide: tuple[Floats, Floats, bool],
    results: Floats,
    centre: Floats,
) -> None:
    """Estimate minus the mean of each tiltᵀδ, that estimate's variance, and the variance."""
    effective, mean_variances, sharp = guide
    count, k, tilts = len(targets), len(effective), polytope.tilt
    regressions, weights = np.zeros((count, k)), np.zeros((count, k))
    careful = polytope.careful
    for row in range(count):
        conjugate_gradients(effective, tilts[targets[row]], regressions[row])
        for i in range(k):
            weights[row, i] = regressions[row, i] * effective[i, i]
        variance = dot(regressions[row], tilts[targets[row]])
        careful |= dot(regressions[row], weights[row]) > _SLOW * variance
    mix = careful or sharp
    lines = lines_along(walker, _whitening(effective, regressions[: count * mix], careful))
    across = lines
    if faces is not None and not sharp:
        across = lines_across_faces(walker, faces.covariance, mean_variances)
    pulls, variances, line_variances = np.zeros(k), np.zeros(k), np.zeros(count)
    records = np.zeros((count, 3, sweeps))
    for sweep in range(sweeps):
        if mix:
            line_sweep(rng, walker, lines)
        axis_sweep(rng, walker)
        add_scaled(centre, 1 / sweeps, walker.position)
        axis_pulls(walker, sharp, pulls, variances)
        if faces is not None and not sharp:
            add_face_pulls(rng, walker, across, pulls)
        for row in range(count):
            tilt = tilts[targets[row]]
            records[row, 0, sweep] = dot(tilt, walker.position)
            records[row, 1, sweep] = dot(weights[row], pulls)
            if mix:
                here, low, high = line_conditional(walker, lines, row)
                mean, variance = normal_moments(low, high)
                rate = dot(tilt, lines.directions[row])
                records[row, 2, sweep] = rate * (mean - here)
                line_variances[row] += rate * rate * variance / sweeps
    for row in range(count):
        tilt, axes_variance = tilts[targets[row]], 0.0
        for i in range(k):
            axes_variance += weights[row, i] * tilt[i] * variances[i] / sweeps
        _summarize(records[row], (axes_variance, line_variances[row]), mix, results[row])
        results[row, 2] = min(results[row, 2], abs(dot(tilt, polytope.drift[targets[row]])))


@compiled
def gibbs_slopes(
    rng: np.random.Generator, polytope: Polytope, faces: Faces | None, jobs: Jobs, states: Floats
) -> tuple[Floats, Floats]:
    """Return for each job the slope of log w, its variance and the curvature; and δ's mean.

    The part of log w that does not involve the coordinates is left to the caller.
    """
    k = len(polytope.gradient)
    results, effective, line = np.zeros((len(jobs.x), 3)), np.zeros((k, k)), np.zeros((1, k))
    centres, stop = np.zeros((len(jobs.x), k)), 0
    while stop < len(jobs.x):
        job, stop = stop, stop + 1
        while stop < len(jobs.x) and jobs.x[job] == jobs.x[stop] == 0:
            stop += 1
        target, x, start = jobs.target[job], jobs.x[job], states[jobs.source[job]]
        travel = abs(jobs.step[job]) * math.sqrt(
            abs(dot(polytope.tilt[target], polytope.drift[target]))
        )
        walker = walker_at(polytope, faces, target, x, start, start, REACH + 1 + travel)
        if travel > 1e-12:
            for i in range(k):
                line[0, i] = polytope.drift[target, i]
            along = lines_along(walker, line)
            for _ in range(polytope.shortest // 8 - 1):
                line_sweep(rng, walker, along)
                axis_sweep(rng, walker)
        sweeps = jobs.effort[job] * polytope.shortest
        centre, variances, sharp = pilot(rng, walker, faces, 1 + sweeps // 8, effective)
        if faces is not None:
            walker = walker_at(polytope, faces, target, x, walker.position, centre, REACH)
        _measure(
            rng,
            polytope,
            faces,
            walker,
            jobs.target[job:stop],
            sweeps,
            (effective, variances, sharp),
            results[job:stop],
            centres[job],
        )
        for served in range(job, stop):
            for i in range(k):
                states[jobs.slot[served], i] = walker.position[i]
                centres[served, i] = centres[job, i]
    return results, centres
