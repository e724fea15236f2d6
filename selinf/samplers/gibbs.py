"""Exact Gibbs moves for a Gaussian on a polytope, along the axes or along any lines."""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_inline, compiled_leaf
from selinf._support.numerics import add_scaled, dot
from selinf.samplers.distances import within_box, within_faces
from selinf.samplers.noise_laws import truncated_normal


class Walker(NamedTuple):
    """A point of a Gaussian on a box cut by faces. Moves update the first three in place."""

    position: Floats
    gradient: Floats  # of minus the log density
    slack: Floats  # of each face
    speed: Floats  # of each face's slack, by coordinate
    slowness: Floats  # the reciprocals of ``speed``
    precision: Floats
    sd: Floats  # of each coordinate given the others, without the constraints
    lower: Floats
    upper: Floats


class Lines(NamedTuple):
    """Directions of unit precision, and how each changes the gradient and the slack."""

    directions: Floats
    gradients: Floats
    speeds: Floats
    slowness: Floats  # the reciprocals of ``speeds``


@compiled
def reciprocals(matrix: Floats) -> Floats:
    """Invert each entry; 0 becomes infinite."""
    inverse = np.empty(matrix.shape)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            inverse[i, j] = 1 / matrix[i, j]
    return inverse


@compiled_inline
def axis_conditional(walker: Walker, i: int, faces: bool) -> tuple[float, float, float]:
    """Return the point's standard score along an axis, and the limits of that score."""
    back, forth = walker.position[i] - walker.lower[i], walker.upper[i] - walker.position[i]
    if faces:
        back, forth = within_faces(walker.slack, walker.slowness[i], back, forth)
    here, scale = walker.gradient[i] * walker.sd[i], walker.precision[i, i] * walker.sd[i]
    return here, here - back * scale, here + forth * scale


@compiled_leaf
def axis_sweep(rng: np.random.Generator, walker: Walker) -> None:
    """Redraw each coordinate given the others."""
    for i in range(len(walker.position)):
        here, low, high = axis_conditional(walker, i, len(walker.slack) > 0)
        step = walker.sd[i] * (truncated_normal(rng, low, high) - here)
        walker.position[i] += step
        add_scaled(walker.gradient, step, walker.precision[i])
        add_scaled(walker.slack, step, walker.speed[i])


@compiled_leaf
def line_conditional(walker: Walker, lines: Lines, line: int) -> tuple[float, float, float]:
    """Return the point's standard score along a line, and the limits of that score."""
    back, forth = within_box(walker.position, walker.lower, walker.upper, lines.directions[line])
    back, forth = within_faces(walker.slack, lines.slowness[line], back, forth)
    here = dot(lines.directions[line], walker.gradient)
    return here, here - back, here + forth


@compiled_leaf
def line_sweep(rng: np.random.Generator, walker: Walker, lines: Lines) -> None:
    """Redraw the point along each line in turn."""
    for line in range(len(lines.directions)):
        here, low, high = line_conditional(walker, lines, line)
        step = truncated_normal(rng, low, high) - here
        add_scaled(walker.position, step, lines.directions[line])
        add_scaled(walker.gradient, step, lines.gradients[line])
        add_scaled(walker.slack, step, lines.speeds[line])


@compiled
def lines_along(walker: Walker, directions: Floats) -> Lines:
    """Prepare moves along some directions, which are rescaled in place."""
    gradients = np.zeros(directions.shape)
    speeds = np.zeros((len(directions), len(walker.slack)))
    for line in range(len(directions)):
        direction = directions[line]
        for i in range(len(direction)):
            if direction[i] != 0:
                add_scaled(gradients[line], direction[i], walker.precision[i])
        scale = 1 / math.sqrt(dot(direction, gradients[line]) + 1e-300)
        for i in range(len(direction)):
            direction[i] *= scale
            gradients[line, i] *= scale
            if direction[i] != 0:
                add_scaled(speeds[line], direction[i], walker.speed[i])
    return Lines(directions, gradients, speeds, reciprocals(speeds))
