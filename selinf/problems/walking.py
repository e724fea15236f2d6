"""Follows the minimum of a penalized quadratic as its linear term moves along a line.

Near an earlier solution, steps with that solution's Cholesky factor converge in a few passes over
it. So the matrix is factored anew only when the selection changes, or those steps slow down.
"""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled, compiled_inline, compiled_leaf
from selinf._support.numerics import add_scaled, cholesky, dot, solve_transposed

ENTERS, NO_MINIMUM = 2, -2  # states of a group, besides the sign of one that is in the problem
_SLACK = 1e-7  # in the optimality conditions, as a share of the largest level
_MOST_STEPS = 500


class Groups(NamedTuple):
    """Runs of coordinates from ``starts[g]`` to ``starts[g + 1]``, each with a penalty level."""

    starts: Ints
    levels: Floats
    positive: bool


class Part(NamedTuple):
    """A problem restricted to some of its groups."""

    numbers: Ints  # of those groups
    groups: Groups
    members: Ints  # their coordinates
    hessian: Floats  # the members' rows, over all coordinates
    gram: Floats  # over the members alone, with any ridge


class _Factor(NamedTuple):
    """The Cholesky factor of the objective's Hessian, on the coordinates that were not 0."""

    matrix: Floats
    used: Ints  # 1 for each of those coordinates
    step: Floats  # room for one vector


@compiled_inline
def _norm(vector: Floats, start: int, stop: int) -> float:
    return math.sqrt(dot(vector[start:stop], vector[start:stop]))


@compiled_inline
def _pressure(gradient: Floats, start: int, stop: int, positive: bool) -> float:
    return max(-gradient[start], 0.0) if positive else _norm(gradient, start, stop)


@compiled_leaf
def _sweep(
    gram: Floats, gradient: Floats, coef: Floats, groups: Groups, room: Floats, every: bool
) -> bool:
    """Take a proximal step in each group that should enter or leave, and say if there was one.

    With ``every``, the other groups take one too, which can carry them through 0.
    """
    changed = False
    for group, level in enumerate(groups.levels):
        start, stop = groups.starts[group], groups.starts[group + 1]
        inside, square, curvature = _norm(coef, start, stop) > 0, 0.0, 0.0
        for i in range(start, stop):
            push, bound = -gradient[i], 0.0
            for j in range(start, stop):
                push, bound = push + gram[i, j] * coef[j], bound + abs(gram[i, j])
            square += 0.0 if groups.positive and level > 0 and push < 0 else push * push
            curvature = max(curvature, bound)  # Gershgorin's
        wanted = math.sqrt(square) > level * (1 + 1e-11)
        if inside == wanted and not (every and inside):
            continue
        changed |= inside != wanted
        for i in range(start, stop):
            room[i] = coef[i] - gradient[i] / curvature
        scale = max(1 - level / curvature / _norm(room, start, stop), 0.0) if wanted else 0.0
        for i in range(start, stop):
            add_scaled(gradient, scale * room[i] - coef[i], gram[i])
            coef[i] = scale * room[i]
    return changed


@compiled_leaf
def _factorize(gram: Floats, coef: Floats, groups: Groups, factor: _Factor) -> None:
    matrix = factor.matrix
    for group, level in enumerate(groups.levels):
        start, stop = groups.starts[group], groups.starts[group + 1]
        norm = _norm(coef, start, stop)
        for i in range(start, stop):
            factor.used[i] = norm > 0
            for j in range(i + 1):
                matrix[i, j] = gram[i, j] * factor.used[i] * factor.used[j]
                if j >= start and norm > 0 and stop - start > 1:
                    matrix[i, j] += level / norm * ((i == j) - coef[i] * coef[j] / norm**2)
            matrix[i, i] = matrix[i, i] * (1 + 1e-11) if norm > 0 else 1.0
    cholesky(matrix)


@compiled_leaf
def _residual(
    gradient: Floats, coef: Floats, groups: Groups, factor: _Factor
) -> tuple[float, bool]:
    """Store minus the gradient on the non-zero groups; return its size, and any change."""
    largest, changed = 0.0, False
    for group, level in enumerate(groups.levels):
        start, stop = groups.starts[group], groups.starts[group + 1]
        norm = _norm(coef, start, stop)
        changed |= factor.used[start] != (norm > 0)
        for i in range(start, stop):
            factor.step[i] = -gradient[i] - level * coef[i] / norm if norm > 0 else 0.0
            largest = max(largest, abs(factor.step[i]))
    return largest, changed


@compiled_leaf
def _newton_step(
    gram: Floats, gradient: Floats, coef: Floats, groups: Groups, factor: _Factor
) -> tuple[float, bool]:
    """Step from the stored residual; return the share taken, and if a coordinate stopped at 0."""
    matrix, step = factor.matrix, factor.step
    for i in range(len(step)):
        step[i] = (step[i] - dot(step[:i], matrix[i])) / matrix[i, i]
    solve_transposed(matrix, step)
    length, leaving = 1.0, -1
    for group, level in enumerate(groups.levels):
        start, stop = groups.starts[group], groups.starts[group + 1]
        norm = _norm(coef, start, stop)
        if level > 0 and norm > 0:
            inward = -dot(step[start:stop], coef[start:stop]) / norm
            if stop - start == 1 and inward * length > norm:
                length, leaving = norm / inward, start
            elif stop - start > 1 and _norm(step, start, stop) * length > 0.5 * norm:
                # A norm is close to its quadratic model only for moves shorter than itself.
                length, leaving = 0.5 * norm / _norm(step, start, stop), -1
    for i in range(len(step)):
        change = -coef[i] if i == leaving else length * step[i]
        coef[i] += change
        add_scaled(gradient, change, gram[i])
    return length, leaving >= 0


@compiled_leaf
def _settle(
    gram: Floats, gradient: Floats, coef: Floats, groups: Groups, factor: _Factor, slack: float
) -> bool:
    """Move ``coef`` to the minimum, and say whether there is one."""
    before, length, stopped = math.inf, 1.0, False
    for _ in range(_MOST_STEPS):
        # Letting a coordinate straight back in would zigzag.
        moved = stopped or _sweep(gram, gradient, coef, groups, factor.step, length < 1)
        size, changed = _residual(gradient, coef, groups, factor)
        if size <= slack and not moved:
            return True
        if not size < 1e12 / _SLACK * slack:
            return False
        if changed or size > 0.5 * before or factor.matrix[0, 0] == 0:  # 0 until the first one
            _factorize(gram, coef, groups, factor)
        length, stopped = _newton_step(gram, gradient, coef, groups, factor)
        before = size
    return False


@compiled
def walk(
    part: Part, every: Groups, gradient: Floats, direction: Floats, origin: Floats, shifts: Floats
) -> Ints:
    """Solve a part at each shift, and return the state there of every group.

    The smooth gradient at 0 is ``gradient − shift·direction``. Shifts go outwards on each side,
    from the members' coefficients ``origin``. A group outside the part ENTERS, or else is 0.
    """
    k, groups = len(origin), part.groups
    states = np.zeros((len(shifts), len(every.levels)), np.int8)
    coef, velocity, previous, near = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k)
    factor = _Factor(np.zeros((k, k)), np.zeros(k, np.int64), np.zeros(k))
    whole, last = np.zeros(len(gradient)), 0.0
    for row, shift in enumerate(shifts):
        if shift * last <= 0:
            last = 0.0
            for i in range(k):
                previous[i], velocity[i] = origin[i], 0.0
        slack = 0.0
        for level in every.levels:
            slack = max(slack, _SLACK * level)
        # Going on at the same speed is exact for the lasso, until the selection changes.
        for i in range(k):
            coef[i] = previous[i] + (shift - last) * velocity[i]
            coef[i] = previous[i] if groups.positive and coef[i] * previous[i] < 0 else coef[i]
            near[i] = gradient[part.members[i]] - shift * direction[part.members[i]]
            slack = max(slack, 1e-12 * abs(near[i]))
        for i in range(k):
            add_scaled(near, coef[i], part.gram[i])
        if not _settle(part.gram, near, coef, groups, factor, slack):
            states[row, 0], last = NO_MINIMUM, 0.0
            continue
        for j in range(len(whole)):
            whole[j] = gradient[j] - shift * direction[j]
        for i in range(k):
            moving = coef[i] != 0 and shift != last
            velocity[i] = (coef[i] - previous[i]) / (shift - last) if moving else 0.0
            previous[i] = coef[i]
            if coef[i] != 0:
                add_scaled(whole, coef[i], part.hessian[i])
        last = shift
        for group, level in enumerate(every.levels):
            pressure = _pressure(
                whole, every.starts[group], every.starts[group + 1], every.positive
            )
            states[row, group] = ENTERS * (pressure > level * (1 + _SLACK))
        for place, group in enumerate(part.numbers):
            start, stop = groups.starts[place], groups.starts[place + 1]
            state = groups.levels[place] == 0 or _norm(coef, start, stop) > 0
            signed = groups.levels[place] > 0 and stop - start == 1
            states[row, group] = -1 if signed and coef[start] < 0 else int(state)
    return states
