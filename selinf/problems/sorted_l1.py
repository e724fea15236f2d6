"""The sorted L1 penalty, and the minimum of a quadratic plus that penalty.

Proximal gradient steps find the clusters of equal size, and Newton steps finish on them.
"""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.compiling import compiled, compiled_leaf
from selinf._support.numerics import add_scaled, cholesky, dot, solve_transposed


class SortedL1(NamedTuple):
    """Σ levelsᵢ × the ith largest abs(β) among the penalized columns."""

    levels: Floats  # falling, with one for each penalized column
    penalized: Bools
    free: Bools

    def value(self, coef: Floats) -> float:
        sizes = np.sort(np.abs(coef[self.penalized & (coef != 0)]))[::-1]
        return float(self.levels[: len(sizes)] @ sizes)

    def minimize(self, columns: Ints, hessian: Floats, gradient: Floats, coef: Floats) -> bool:
        problem = hessian, gradient, coef, self.free[columns], self.levels
        bound, scale = _bounds(hessian, gradient, coef)
        roots = np.sqrt(hessian.diagonal())
        for _ in range(2000):
            # These steps cost about as much as one Newton step, and may spare many.
            for _ in range(3 + len(coef) // 6):
                _descend(*problem, bound)
            for _ in range(len(coef) + 1):
                if not _newton(*problem):
                    break
            size = np.abs(coef) @ roots
            if not size <= 1e9 * scale:
                break
            if _descend(*problem, bound) <= 1e-12 * (scale + size):
                return True
        return False

    def entering(self, gradient: Floats, coef: Floats) -> Ints:
        return _entering(gradient, coef, self.penalized, self.levels)


@compiled
def _entering(gradient: Floats, coef: Floats, penalized: Bools, levels: Floats) -> Ints:
    """Return the columns at 0 whose gradients together most exceed the levels that are left."""
    rivals, sizes = np.empty(len(coef), np.int64), np.empty(len(coef))
    taken = count = 0
    for j in range(len(coef)):
        if penalized[j] and coef[j] != 0:
            taken += 1
        elif penalized[j] and abs(gradient[j]) > levels[-1]:
            rivals[count], sizes[count] = j, abs(gradient[j])
            count += 1
    order = _falling_order(sizes[:count])
    excess, most, stop = 0.0, 0.0, 0
    for rank in range(count):
        excess += sizes[order[rank]] - levels[taken + rank] * (1 + 1e-10)
        order[rank] = rivals[order[rank]]
        if excess > most:
            most, stop = excess, rank + 1
    return order[:stop]


@compiled
def _falling_order(sizes: Floats) -> Ints:
    """Shell's sort, which compiles in a fraction of the time that ``np.argsort`` takes."""
    order, gap = np.arange(len(sizes)), len(sizes)
    while gap > 1:
        gap = gap // 3 + 1
        for start in range(gap, len(sizes)):
            place, item = start, order[start]
            while place >= gap and sizes[order[place - gap]] < sizes[item]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = item
    return order


@compiled
def _move(hessian: Floats, gradient: Floats, coef: Floats, j: int, value: float) -> None:
    if value != coef[j]:
        add_scaled(gradient, value - coef[j], hessian[j])
        coef[j] = value


@compiled
def _descend(
    hessian: Floats, gradient: Floats, coef: Floats, free: Bools, levels: Floats, bound: float
) -> float:
    """Take a proximal step, and return the largest change in gradient units."""
    trial, sizes = np.empty(len(coef)), np.empty(len(coef))
    for j in range(len(coef)):
        trial[j] = coef[j] - gradient[j] / bound
        sizes[j] = -1.0 if free[j] else abs(trial[j])
    order = _falling_order(sizes)
    # Pool adjacent violators (Bogdan et al. 2015): block b is from ends[b] to ends[b + 1].
    means, ends, blocks = np.empty(len(coef)), np.zeros(len(coef) + 1, np.int64), 0
    for rank in range(len(coef)):
        if free[order[rank]]:
            break
        total, start = sizes[order[rank]] - levels[rank] * (1 + 1e-13) / bound, rank
        while blocks and means[blocks - 1] * (rank + 1 - start) <= total:
            blocks -= 1
            total, start = total + means[blocks] * (start - ends[blocks]), ends[blocks]
        means[blocks], ends[blocks + 1] = total / (rank + 1 - start), rank + 1
        blocks += 1
    for block in range(blocks):
        for j in order[ends[block] : ends[block + 1]]:
            trial[j] = math.copysign(max(means[block], 0.0), trial[j])
    largest = 0.0
    for j in range(len(coef)):
        change = abs(trial[j] - coef[j]) - 1e-15 * abs(coef[j])
        if change > 0:
            largest = max(largest, change * bound / math.sqrt(hessian[j, j]))
        _move(hessian, gradient, coef, j, trial[j])
    return largest


@compiled
def _newton(hessian: Floats, gradient: Floats, coef: Floats, free: Bools, levels: Floats) -> bool:
    """Take a Newton step in the clusters' sizes, and say if it stopped where two met."""
    sizes, signs = np.empty(len(coef)), np.empty(len(coef))
    for j in range(len(coef)):
        sizes[j], signs[j] = math.inf if free[j] else abs(coef[j]), math.copysign(1.0, coef[j])
    order, owner = _falling_order(sizes), np.empty(len(coef), np.int64)
    # Free columns come first, as clusters of their own. The last entries stand for 0.
    size, step = np.zeros(len(coef) + 1), np.zeros(len(coef) + 1)
    count = loose = active = 0
    for j in order:
        if sizes[j] == 0:
            break
        if free[j] or count == loose or sizes[j] != size[count - 1]:
            size[count] = abs(coef[j])
            count += 1
        step[count - 1] -= signs[j] * gradient[j] + (0.0 if free[j] else levels[active - loose])
        owner[j] = count - 1
        loose += free[j]
        active += 1
    factor = np.zeros((count, count))
    for i in order[:active]:
        for j in order[:active]:
            factor[owner[i], owner[j]] += signs[i] * signs[j] * hessian[i, j]
    diagonal = np.empty(count)
    for a in range(count):
        factor[a, a] *= 1 + 1e-12  # There may be more clusters than the rank.
        diagonal[a] = factor[a, a]
    cholesky(factor)
    is_sound = True
    for a in range(count):
        is_sound &= factor[a, a] ** 2 > 1e-7 * diagonal[a]
    _solve(factor, step)
    stopped = _advance(factor, size, step, loose, count if is_sound else 0)
    for j in order[:active]:
        _move(hessian, gradient, coef, j, signs[j] * size[owner[j]])
    return stopped


@compiled_leaf
def _solve(factor: Floats, vector: Floats) -> None:
    for a in range(len(factor)):
        vector[a] = (vector[a] - dot(vector[:a], factor[a])) / factor[a, a]
    solve_transposed(factor, vector)


@compiled
def _advance(factor: Floats, size: Floats, step: Floats, loose: int, most_ties: int) -> bool:
    """Move the sizes along a Newton step, tying together those that meet; say if it fell short.

    Each tie projects the rest of the step, which is far cheaper than factorizing again.
    """
    count = len(factor)
    tied, ties = np.zeros(count, np.bool_), np.zeros((most_ties, count + 1))
    for number in range(most_ties + 1):
        length, meeting = 1.0, -1
        for a in range(loose, count):
            gap, closing = max(size[a] - size[a + 1], 0.0), step[a + 1] - step[a]
            if closing * length > gap and not tied[a]:
                length, meeting = gap / closing, a
        add_scaled(size[:count], length, step)
        if meeting < 0:
            break
        tied[meeting] = True
        if number < most_ties:
            tie = ties[number]
            tie[meeting], tie[meeting + 1] = 1.0, -1.0
            _solve(factor, tie)
            tie[count] = 0.0
            for earlier in ties[:number]:
                add_scaled(tie, earlier[meeting + 1] - earlier[meeting], earlier)
            unit = 1 / math.sqrt(tie[meeting] - tie[meeting + 1])
            excess = (step[meeting] - step[meeting + 1]) * unit
            for a in range(count):
                tie[a] *= unit
                step[a] = (1 - length) * (step[a] - excess * tie[a])
    for a in range(count - 1, -1, -1):
        if tied[a]:
            size[a] = size[a + 1]
    return meeting >= 0


@compiled
def _bounds(hessian: Floats, gradient: Floats, coef: Floats) -> tuple[float, float]:
    """Return Gershgorin's bound on the curvature, and the size of the problem."""
    bound = scale = 0.0
    for i in range(len(coef)):
        total, root = 0.0, math.sqrt(hessian[i, i])
        for j in range(len(coef)):
            total += abs(hessian[i, j])
        bound = max(bound, total)
        if root > 0:
            scale = max(scale, abs(gradient[i]) / root, abs(coef[i]) * root)
    return bound, scale
