"""The solver's core: a penalized quadratic on a working set, solved to machine precision.

Coordinate descent finds the active set, and Newton steps finish on it. A group is a run of
coordinates from ``starts[g]`` to ``starts[g + 1]`` with penalty ``levels[g]`` times its norm.
"""

import math

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf._support.numerics import add_scaled, cholesky, dot, solve_transposed

SOLVED, UNBOUNDED, STALLED = range(3)
_MOST_SWEEPS = 200
_CALL_BUDGET = 5e8  # operations


@compiled
def _descend(
    gram: Floats, gradient: Floats, coef: Floats, starts: Ints, levels: Floats, positive: bool
) -> float:
    """Take a proximal step in each group, and return the largest change in gradient units."""
    largest = 0.0
    trial = np.empty(len(coef))
    for group in range(len(levels)):
        start, stop = starts[group], starts[group + 1]
        curvature = square = 0.0
        for i in range(start, stop):
            bound = 0.0  # Gershgorin's, which is exact for a group of one
            for j in range(start, stop):
                bound += abs(gram[i, j])
            curvature = max(curvature, bound)
        for i in range(start, stop):
            trial[i] = curvature * coef[i] - gradient[i]
            if positive and levels[group] > 0:
                trial[i] = max(trial[i], 0.0)
            square += trial[i] * trial[i]
        norm = math.sqrt(square)
        # The margin keeps out a column whose constraint is tight only by rounding.
        enters = norm > levels[group] * (1 + 1e-13)
        shrink = (1 - levels[group] / norm) / curvature if enters else 0.0
        for i in range(start, stop):
            change = shrink * trial[i] - coef[i]
            if change != 0:
                coef[i] = shrink * trial[i]
                add_scaled(gradient, change, gram[i])
                largest = max(largest, abs(change) * math.sqrt(curvature))
    return largest


@compiled
def _factorize(hessian: Floats) -> Floats:
    """Return the Cholesky factor, of a damped matrix if more columns are active than the rank."""
    factor = hessian.copy()
    cholesky(factor)
    for a in range(len(factor)):
        if not factor[a, a] ** 2 > 1e-12 * hessian[a, a]:
            # Rounding errors would grow from one vanishing pivot to the next.
            for b in range(len(factor)):
                hessian[b, b] *= 1 + 1e-11
            cholesky(hessian)
            return hessian
    return factor


@compiled
def _newton(gram: Floats, gradient: Floats, coef: Floats, starts: Ints, levels: Floats) -> bool:
    """Take a Newton step on the active set; stop, and say so, where a group would pass 0."""
    active, owner = np.empty(len(coef), np.int64), np.empty(len(coef), np.int64)
    norms = np.empty(len(levels))
    size = 0
    for group in range(len(levels)):
        part = coef[starts[group] : starts[group + 1]]
        norms[group] = math.sqrt(dot(part, part))
        if norms[group] > 0:
            for i in range(starts[group], starts[group + 1]):
                active[size], owner[size] = i, group
                size += 1
    hessian, step = np.empty((size, size)), np.empty(size)
    for a in range(size):
        i, group = active[a], owner[a]
        pull = levels[group] / norms[group]
        step[a] = -gradient[i] - pull * coef[i]
        for b in range(a + 1):
            hessian[a, b] = gram[i, active[b]]
            if owner[b] == group and starts[group + 1] - starts[group] > 1:
                hessian[a, b] += pull * ((a == b) - coef[i] * coef[active[b]] / norms[group] ** 2)
    factor = _factorize(hessian)
    for a in range(size):
        step[a] = (step[a] - dot(step[:a], factor[a])) / factor[a, a]
    solve_transposed(factor, step)

    length, leaving, a = 1.0, -1, 0
    while a < size:
        group = owner[a]
        count = starts[group + 1] - starts[group]
        part = step[a : a + count]
        inward = -dot(part, coef[starts[group] :]) / norms[group]
        if levels[group] > 0 and count == 1 and inward * length > norms[group]:
            length, leaving = norms[group] / inward, active[a]
        elif levels[group] > 0 and count > 1:
            # A group's norm is close to its quadratic model only for moves shorter than itself.
            allowed = 0.5 * norms[group] / math.sqrt(dot(part, part))
            if allowed < length:
                length, leaving = allowed, -1
        a += count
    for a in range(size):
        change = -coef[active[a]] if active[a] == leaving else length * step[a]
        coef[active[a]] += change
        add_scaled(gradient, change, gram[active[a]])
    return leaving >= 0


@compiled
def _descend_awhile(
    gram: Floats,
    gradient: Floats,
    coef: Floats,
    starts: Ints,
    levels: Floats,
    positive: bool,
    scale: float,
) -> int:
    """Descend for about the cost of a Newton step. If that is not enough, say STALLED."""
    for sweep in range(_MOST_SWEEPS):
        size, active = 0.0, 0
        for i in range(len(coef)):
            size += abs(coef[i]) * math.sqrt(gram[i, i])
            active += coef[i] != 0
        if not size <= 1e9 * scale:
            return UNBOUNDED
        if sweep >= 4 + min(active**2 / 6, _CALL_BUDGET / (active + 1)) / len(coef):
            break
        if _descend(gram, gradient, coef, starts, levels, positive) <= 1e-14 * (scale + size):
            return SOLVED
    return STALLED


@compiled
def _scale(gram: Floats, gradient: Floats, coef: Floats) -> float:
    scale = 0.0
    for i in range(len(coef)):
        if gram[i, i] > 0:
            root = math.sqrt(gram[i, i])
            scale = max(scale, abs(gradient[i]) / root, abs(coef[i]) * root)
    return scale


def minimize_quadratic(
    gram: Floats, gradient: Floats, coef: Floats, starts: Ints, levels: Floats, positive: bool
) -> int:
    """Move ``coef`` to the minimum, given the smooth part's gradient there; return a status."""
    problem, scale = (gram, gradient, coef, starts, levels), _scale(gram, gradient, coef)
    for _ in range(2000):  # These loops stay in Python, which can notice Ctrl-C.
        status = _descend_awhile(*problem, positive, scale)
        if status != STALLED:
            return status
        for _ in range(len(coef) + 1):
            if not _newton(*problem):
                break
    return STALLED
