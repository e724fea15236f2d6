"""The slope of log w from slice draws, for any measure; the inactive noise is integrated out."""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_leaf
from selinf._support.numerics import dot, solve_transposed
from selinf.samplers.diagnostics import mean_and_variance
from selinf.samplers.measure import EXACT, RANKED, Jobs, Latent, Measure
from selinf.samplers.noise_laws import edges, score
from selinf.samplers.pruning import pruned
from selinf.samplers.slice_controls import FOLDS, combine, cross_fit, ramp
from selinf.samplers.slices import (
    Moves,
    State,
    block_room,
    latent_effects,
    latent_scale,
    log_determinant,
    row_limits,
    slice_sweep,
    state_at,
)

_REACH = 4.2  # standard deviations, which a row passes with chance 1e-5


class Guide(NamedTuple):
    """A Gaussian approximation of a measure."""

    precision: Floats
    tilt: Floats  # by target
    speed: Floats  # by target, the standard deviations that a unit of x moves the coordinates
    # Each coordinate's conditional spread, or 0 where Stein's identity fails because a constraint
    # without noise involves it.
    lengths: Floats
    spread: Floats  # of the means of the region's rows
    shortest: int  # sweeps in a unit of effort


@compiled_leaf
def _scores(measure: Measure, state: State, of_noise: Floats, of_rows: Floats) -> None:
    """Store the derivatives of the log density in the noise and in the means of the rows."""
    for i in range(len(of_noise)):
        of_noise[i] = score(measure.laws[i], state.noise[i])
    blocks, lower, upper, scale, _ = measure.region
    z, means = state.z, state.means
    for block in range(len(blocks)):
        kind, law = blocks[block, 0], blocks[block, 1]
        if law == EXACT:
            continue
        room, widening = block_room(measure.region, z, block), 0.0
        for j in range(blocks[block, 3], blocks[block, 4]):
            low, high = row_limits(kind, lower[j], upper[j], z[j], room)
            unit = 1 / scale[j]
            at_low, at_high = edges(law, (means[j] - high) * unit, (means[j] - low) * unit)
            of_rows[j] = (at_high - at_low) * unit
            widening += (at_high + at_low) * unit
        if kind == RANKED:
            for winner in range(blocks[block, 2], blocks[block, 3]):
                of_rows[winner] = widening if z[winner] == room else 0.0


@compiled_leaf
def _jacobian_gradient(measure: Measure, state: State, column: Floats, gradient: Floats) -> None:
    """Add the log Jacobian's gradient, which is made of its inverse matrix's diagonal."""
    owners, factor = measure.determinant.owners, state.factor
    log_determinant(measure.determinant, state.coef, 0.0, state.coef, factor)
    for i in range(len(owners)):
        for j in range(i + 1):
            column[j] = i == j
        solve_transposed(factor[: i + 1], column)
        for j in range(i + 1):
            gradient[owners[j]] += column[j] * column[j]


@compiled
def _measure(
    rng: np.random.Generator,
    measure: Measure,
    moves: Moves,
    prior: Latent,
    guide: Guide,
    state: State,
    target: int,
    path: Floats,
    sweeps: int,
) -> tuple[float, float]:
    """Estimate the slope along a path, and that estimate's variance."""
    coef, latent, k = state.coef, state.latent, len(state.coef)
    lengths, tilt = guide.lengths, guide.tilt[target]
    of_noise, of_rows, gradient = np.zeros(len(state.noise)), np.zeros(len(state.z)), np.zeros(k)
    noise_shift, rows_shift = measure.noise.by_shift[target], measure.rows.by_shift[target]
    main = 0  # The coordinate that x acts on most gets two controls of its own.
    for i in range(k):
        main = i if abs(tilt[i]) * lengths[i] > abs(tilt[main]) * lengths[main] else main
    series, controls = np.zeros(sweeps), np.zeros((3, sweeps))
    steins, moments = np.zeros((sweeps, k)), np.zeros((FOLDS, 3, k))
    column = np.zeros(len(state.factor))
    for sweep in range(sweeps):
        slice_sweep(rng, measure, moves, prior, state)
        _scores(measure, state, of_noise, of_rows)
        series[sweep] = path[1] * (dot(of_noise, noise_shift) + dot(of_rows, rows_shift))
        if path[2] != 0:
            noise, rows = latent_effects(measure, latent)
            rate = path[2] * latent_scale(1.0, dot(latent[:-1], latent) + latent[-1])
            series[sweep] += rate * (dot(of_noise, noise) + dot(of_rows, rows))
        for i in range(k):
            gradient[i] = dot(of_noise, measure.noise.by_coef[i])
            gradient[i] += dot(of_rows, measure.rows.by_coef[i])
        if len(measure.determinant.owners):
            _jacobian_gradient(measure, state, column, gradient)
        fold = sweep * FOLDS // sweeps
        for i in range(k):
            if lengths[i] > 0:
                below, above = coef[i] - measure.lower[i], measure.upper[i] - coef[i]
                height, rise = ramp(below, above, 0.9 * lengths[i])
                steins[sweep, i] = rise + height * gradient[i]
                moments[fold, 0, i] += height
                moments[fold, 1, i] += height * height
                moments[fold, 2, i] += rise * rise
                if i == main:
                    height, rise = ramp(below, above, 2.5 * lengths[i])
                    controls[1, sweep] = lengths[i] * steins[sweep, i]
                    controls[2, sweep] = 2.5 * lengths[i] * (rise + height * gradient[i])
    combine(guide.precision, tilt, moments, steins, controls[0])
    cross_fit(controls, series)
    return mean_and_variance(series)


@compiled
def slice_slopes(
    rng: np.random.Generator,
    measure: Measure,
    moves: Moves,
    prior: Latent,
    guide: Guide,
    jobs: Jobs,
    paths: Floats,
    states: Floats,
) -> Floats:
    """Return for each job the slope of log w and its variance; the curvature is not estimated.

    A row of ``paths`` holds the sphere's radius, and the rates of x and of that radius along the
    path that the slope is wanted on.
    """
    k, scale = len(measure.lower), measure.region.scale
    results, reach = np.zeros((len(jobs.x), 3)), np.zeros(len(scale))
    for job in range(len(jobs.x)):
        target, x, radius = jobs.target[job], jobs.x[job], paths[job, 0]
        here, start = Latent(prior.start, radius, prior.hidden), states[jobs.source[job]]
        travel = abs(jobs.step[job]) * guide.speed[target]
        for j in range(len(reach)):
            reach[j] = _REACH * math.sqrt(scale[j] ** 2 + 2 * guide.spread[j] ** 2)
            reach[j] += travel * guide.spread[j]
        near, steps = pruned(
            measure, moves, state_at(measure, start, target, x, radius).means, reach
        )
        state = state_at(near, start, target, x, radius)
        for _ in range(guide.shortest // 8 + int(2 * travel) if jobs.step[job] != 0 else 0):
            slice_sweep(rng, near, steps, here, state)
        sweeps = jobs.effort[job] * guide.shortest
        slope, error = _measure(rng, near, steps, here, guide, state, target, paths[job], sweeps)
        results[job, 0], results[job, 1], results[job, 2] = slope, error, math.nan
        stored = states[jobs.slot[job]]
        for i in range(len(stored)):
            stored[i] = state.coef[i] if i < k else state.latent[i - k]
    return results
