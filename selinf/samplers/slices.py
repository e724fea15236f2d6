"""Exact moves for any reference measure: slice sampling on lines and ellipses, Gibbs for the noise.

The noise of inactive coordinates is part of the state, so B is a hard constraint on every move.
"""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled, compiled_inline, compiled_leaf
from selinf._support.numerics import add_scaled, cholesky, dot
from selinf.samplers.distances import within_box
from selinf.samplers.measure import (
    BALL,
    BOX,
    EXACT,
    GAUSSIAN,
    LOGISTIC,
    Determinant,
    Latent,
    Measure,
    Region,
)
from selinf.samplers.noise_laws import truncated_draw
from selinf.samplers.region import contains

_WIDTH = 7.0  # of the first bracket, in units of the noise
_SHRINKS = 100


class State(NamedTuple):
    """A point of the chain; moves update these arrays in place."""

    coef: Floats
    latent: Floats  # a standard normal vector, then the squared norm of its hidden dimensions
    noise: Floats
    means: Floats  # of the region's rows
    z: Floats
    factor: Floats  # room for the determinant's Cholesky factor


class Moves(NamedTuple):
    """Directions in ``coef``, and how each changes the noise and the region's rows."""

    directions: Floats
    noise: Floats
    rows: Floats


@compiled_inline
def latent_scale(radius: float, square: float) -> float:
    """Return the factor that puts a normal vector of this squared norm on the sphere, if any."""
    return radius / math.sqrt(square) if radius > 0 else 1.0


@compiled
def state_at(measure: Measure, stored: Floats, target: int, x: float, radius: float) -> State:
    """Rebuild a state from its ``coef`` and ``latent``; ``redraw_noise`` then puts it in B."""
    k = len(measure.lower)
    coef, latent = stored[:k].copy(), stored[k:].copy()
    scale = latent_scale(radius, dot(latent[:-1], latent) + latent[-1])
    noise, means = measure.noise.values.copy(), measure.rows.values.copy()
    for affine, values in ((measure.noise, noise), (measure.rows, means)):
        for i in range(k):
            add_scaled(values, coef[i], affine.by_coef[i])
        for i in range(len(latent) - 1):
            add_scaled(values, scale * latent[i], affine.by_latent[i])
        if x != 0:
            add_scaled(values, x, affine.by_shift[target])
    z = measure.region.observed.copy()
    for j in range(len(z)):
        if measure.region.scale[j] == 0:
            z[j] = means[j]
    return State(coef, latent, noise, means, z, np.zeros(measure.determinant.matrix.shape))


@compiled_inline
def block_room(region: Region, z: Floats, block: int) -> float:
    """Return a ball's squared radius less the squared norm, or a ranked block's margin."""
    start, split, stop = region.blocks[block, 2], region.blocks[block, 3], region.blocks[block, 4]
    room = math.inf
    if region.blocks[block, 0] == BALL:
        room = region.upper[split] ** 2
        for j in range(split, stop):
            room -= z[j] * z[j]
    for j in range(start, split):
        room = min(room, z[j])
    return room


@compiled_inline
def row_limits(kind: int, lower: float, upper: float, z: float, room: float) -> tuple[float, float]:
    """Return the limits of one row of z, given the others."""
    if kind == BOX:
        return lower, upper
    half = math.sqrt(max(room + z * z, 1e-300)) if kind == BALL else room
    return -half, half


@compiled_leaf
def redraw_noise(rng: np.random.Generator, region: Region, state: State) -> None:
    """Redraw the noise of each inactive coordinate, given all else."""
    blocks, lower, upper, scale, _ = region
    z, means = state.z, state.means
    for block in range(len(blocks)):
        kind, law = blocks[block, 0], blocks[block, 1]
        if law == EXACT:
            continue
        room = block_room(region, z, block)
        for j in range(blocks[block, 3], blocks[block, 4]):
            low, high = row_limits(kind, lower[j], upper[j], z[j], room)
            unit = 1 / scale[j]
            noise = truncated_draw(rng, law, (means[j] - high) * unit, (means[j] - low) * unit)
            drawn = min(max(means[j] - scale[j] * noise, low), high)
            if kind == BALL:
                room += z[j] * z[j] - drawn * drawn
            z[j] = drawn


@compiled_inline
def _log_density(laws: Ints, noise: Floats, t: float, speed: Floats) -> float:
    total, product, logistic = 0.0, 1.0, 0
    for i in range(len(noise)):
        size = abs(noise[i] + t * speed[i])
        total -= size * (0.5 * size if laws[i] == GAUSSIAN else 1.0)
        logistic += laws[i] == LOGISTIC
    for i in range(len(noise) if logistic else 0):  # Kept apart, so that the first loop vectorizes.
        if laws[i] == LOGISTIC:
            product *= 1 + math.exp(-abs(noise[i] + t * speed[i]))
            if product > 1e100:
                total, product = total - 2 * math.log(product), 1.0
    return total if product == 1 else total - 2 * math.log(product)


@compiled_leaf
def log_determinant(
    determinant: Determinant, coef: Floats, t: float, direction: Floats, factor: Floats
) -> float:
    """Return the log Jacobian at coef + t·direction, and leave its Cholesky factor behind."""
    for i in range(len(factor)):
        for j in range(i + 1):
            factor[i, j] = determinant.matrix[i, j]
        factor[i, i] += coef[determinant.owners[i]] + t * direction[determinant.owners[i]]
    cholesky(factor)
    total = 0.0
    for i in range(len(factor)):
        total += 2 * math.log(factor[i, i])
    return total


@compiled_inline
def _jacobian_holds(
    determinant: Determinant, state: State, t: float, direction: Floats, allowed_fall: float
) -> bool:
    """Say whether a move lowers the log Jacobian by less than is allowed.

    It falls by no more than the logs of ``diagonal`` do, which settles most moves cheaply.
    """
    coef, fall = state.coef, 0.0
    for entry, i in enumerate(determinant.owners):
        step = min(t * direction[i], 0.0)
        fall -= step / (determinant.diagonal[entry] + coef[i] + step)
    if fall < allowed_fall:
        return True
    before = log_determinant(determinant, coef, 0.0, direction, state.factor)
    return before - log_determinant(determinant, coef, t, direction, state.factor) < allowed_fall


@compiled_leaf
def line_slices(rng: np.random.Generator, measure: Measure, moves: Moves, state: State) -> None:
    """Slice-sample ``coef`` along each direction, shrinking a bracket as in Neal (2003)."""
    coef, _, noise, means, z, factor = state
    blocks, lower, upper = measure.region.blocks, measure.region.lower, measure.region.upper
    laws = measure.laws
    density = _log_density(laws, noise, 0.0, noise)
    for move in range(len(moves.directions)):
        direction, speed, dz = moves.directions[move], moves.noise[move], moves.rows[move]
        back, forth = within_box(coef, measure.lower, measure.upper, direction)
        start = -_WIDTH * rng.random()
        low, high = max(start, -back), min(start + _WIDTH, forth)
        # A level for each factor of the density lets the cheap one reject first.
        level = density - rng.standard_exponential()
        allowed_fall = rng.standard_exponential() if len(factor) else math.inf
        for _ in range(_SHRINKS):
            t = low + (high - low) * rng.random()
            trial = _log_density(laws, noise, t, speed)
            if (
                trial > level
                and contains(blocks, lower, upper, z, t, dz)
                and _jacobian_holds(measure.determinant, state, t, direction, allowed_fall)
            ):
                density = trial
                add_scaled(coef, t, direction)
                add_scaled(noise, t, speed)
                add_scaled(means, t, dz)
                add_scaled(z, t, dz)
                break
            low, high = (t, high) if t < 0 else (low, t)


@compiled
def latent_effects(measure: Measure, vector: Floats) -> tuple[Floats, Floats]:
    """Return what a latent vector adds to the noise and to the region's rows."""
    noise, rows = np.zeros(len(measure.laws)), np.zeros(len(measure.rows.values))
    for i in range(len(measure.noise.by_latent)):
        add_scaled(noise, vector[i], measure.noise.by_latent[i])
        add_scaled(rows, vector[i], measure.rows.by_latent[i])
    return noise, rows


@compiled
def ellipse_slice(rng: np.random.Generator, measure: Measure, prior: Latent, state: State) -> None:
    """Move the shared data by elliptical slice sampling (Murray, Adams and MacKay 2010)."""
    latent, region = state.latent, measure.region
    current, hidden = latent[:-1], latent[-1]
    fresh = np.empty(len(current))
    for i in range(len(fresh)):
        fresh[i] = rng.standard_normal()
    square, across, fresh_square = dot(current, current), dot(current, fresh), dot(fresh, fresh)
    if prior.hidden:  # Only the hidden dimensions' inner products are drawn.
        along = rng.standard_normal()
        hidden_across = along * math.sqrt(hidden)
        hidden_fresh = along * along
        if prior.hidden > 1:
            hidden_fresh += 2 * rng.standard_gamma(0.5 * (prior.hidden - 1))
    else:
        hidden_across = hidden_fresh = 0.0
    noise, rows = latent_effects(measure, current)
    fresh_noise, fresh_rows = latent_effects(measure, fresh)
    noise_change, rows_change = np.empty(len(noise)), np.empty(len(rows))
    before = latent_scale(prior.radius, square + hidden)
    level = _log_density(measure.laws, state.noise, 0.0, noise) - rng.standard_exponential()
    angle = 2 * math.pi * rng.random()
    low, high = angle - 2 * math.pi, angle
    for _ in range(_SHRINKS):
        cos, sin = math.cos(angle), math.sin(angle)
        moved = cos * cos * hidden + 2 * cos * sin * hidden_across + sin * sin * hidden_fresh
        shown = cos * cos * square + 2 * cos * sin * across + sin * sin * fresh_square
        after = latent_scale(prior.radius, shown + moved)
        for i in range(len(noise)):
            noise_change[i] = (after * cos - before) * noise[i] + after * sin * fresh_noise[i]
        for j in range(len(rows)):
            rows_change[j] = (after * cos - before) * rows[j] + after * sin * fresh_rows[j]
        likely = _log_density(measure.laws, state.noise, 1.0, noise_change) > level
        if likely and contains(
            region.blocks, region.lower, region.upper, state.z, 1.0, rows_change
        ):
            for i in range(len(current)):
                current[i] = cos * current[i] + sin * fresh[i]
            latent[-1] = moved
            add_scaled(state.noise, 1.0, noise_change)
            add_scaled(state.means, 1.0, rows_change)
            add_scaled(state.z, 1.0, rows_change)
            return
        low, high = (angle, high) if angle < 0 else (low, angle)
        angle = low + (high - low) * rng.random()


@compiled
def slice_sweep(
    rng: np.random.Generator, measure: Measure, moves: Moves, prior: Latent, state: State
) -> None:
    """Update every part of the state once."""
    redraw_noise(rng, measure.region, state)
    line_slices(rng, measure, moves, state)
    if len(prior.start):
        for _ in range(2):
            ellipse_slice(rng, measure, prior, state)
            redraw_noise(rng, measure.region, state)


def stored_start(measure: Measure, prior: Latent) -> Floats:
    """Return the observed point, in the form that ``state_at`` reads."""
    hidden = max(prior.radius**2 - prior.start @ prior.start, 0.0) if prior.hidden else 0.0
    return np.concatenate([np.zeros(len(measure.lower)), prior.start, [hidden]])


def sweep_cost(measure: Measure) -> float:
    """Return the rough number of operations in a sweep."""
    moves = len(measure.lower) + len(measure.noise.by_latent) + 30
    jacobian = len(measure.determinant.owners) ** 3 / 50
    return 4.0 * moves * (len(measure.rows.values) + 20 * len(measure.laws) + jacobian + 1)


def moves_for(measure: Measure, *, whiten: bool) -> Moves:
    """Return the axes and, if asked, directions that are uncorrelated."""
    speeds = measure.noise.by_coef
    precision = speeds @ speeds.T
    directions = np.diag(1 / np.sqrt(precision.diagonal()))
    if whiten and len(precision) > 1:
        directions = np.vstack([directions, np.linalg.inv(np.linalg.cholesky(precision))])
    return Moves(directions, directions @ speeds, directions @ measure.rows.by_coef)
