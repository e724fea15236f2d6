"""Reruns of the lasso and its relatives, on the loss's expansion around the observed solution."""

import math

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.compiling import compiled, compiled_leaf
from selinf._support.numerics import add_scaled
from selinf.losses.loss import Loss
from selinf.problems.base import Stage
from selinf.problems.quadratic import SOLVED, minimize_quadratic
from selinf.problems.reruns import DIFFERS, HAS_FEATURE, SAME_OUTCOME, SAME_SET, Lines, outwards
from selinf.problems.solver import Penalty

_ENTERS = 2  # the state of a group that was left out, but should not be; others have their sign


@compiled_leaf
def _pressure(gradient: Floats, start: int, stop: int, positive: bool) -> float:
    square = 0.0
    for i in range(start, stop):
        square += 0.0 if positive and gradient[i] > 0 else gradient[i] * gradient[i]
    return math.sqrt(square)


@compiled_leaf
def _is_optimal(
    gradient: Floats, coef: Floats, starts: Ints, levels: Floats, positive: bool
) -> bool:
    slack = 0.0
    for level in levels:
        slack = max(slack, 1e-10 * level)
    for group in range(len(levels)):
        start, stop = starts[group], starts[group + 1]
        norm = _pressure(coef, start, stop, False)
        if (
            norm == 0
            and _pressure(gradient, start, stop, positive and levels[group] > 0) > levels[group]
        ):
            return False
        for i in range(start, stop if norm > 0 else start):
            if abs(gradient[i] + levels[group] * coef[i] / norm) > slack:
                return False
    return True


@compiled
def _walk(
    hessian: Floats,
    gram: Floats,
    members: Ints,
    inside: tuple[Ints, Ints, Floats],
    every: tuple[Ints, Floats],
    positive: bool,
    gradient: Floats,
    direction: Floats,
    origin: Floats,
    shifts: Floats,
) -> Ints:
    """Solve on the ``members`` at each shift, and return the state of every group there.

    ``gradient`` is taken at 0. A state of every group that is −2 means that there is no minimum.
    """
    (numbers, starts, levels), (all_starts, all_levels), k = inside, every, len(members)
    states = np.zeros((len(shifts), len(all_levels)), np.int8)
    coef, velocity, previous = np.zeros(k), np.zeros(k), np.zeros(k)
    near, whole, last = np.zeros(k), np.zeros(len(gradient)), 0.0
    for row, shift in enumerate(shifts):
        if shift * last <= 0:
            last = 0.0
            for i in range(k):
                previous[i], velocity[i] = origin[i], 0.0
        # Going on at the same speed is exact for the lasso, until the selection changes.
        for i in range(k):
            coef[i] = previous[i] + (shift - last) * velocity[i]
            coef[i] = coef[i] if coef[i] * previous[i] > 0 or not positive else 0.0
            near[i] = gradient[members[i]] - shift * direction[members[i]]
        for i in range(k):
            add_scaled(near, coef[i], gram[i])
        solved = _is_optimal(near, coef, starts, levels, positive)
        if not solved and minimize_quadratic(gram, near, coef, starts, levels, positive) != SOLVED:
            states[row], last = -2, 0.0
            continue
        for j in range(len(whole)):
            whole[j] = gradient[j] - shift * direction[j]
        for i in range(k):
            velocity[i] = (
                (coef[i] - previous[i]) / (shift - last) if coef[i] != 0 and shift != last else 0.0
            )
            previous[i] = coef[i]
            if coef[i] != 0:
                add_scaled(whole, coef[i], hessian[i])
        last = shift
        for group in range(len(all_levels)):
            pressure = _pressure(whole, all_starts[group], all_starts[group + 1], positive)
            states[row, group] = _ENTERS * (pressure > all_levels[group] * (1 + 1e-11))
        for place, group in enumerate(numbers):
            start, stop = starts[place], starts[place + 1]
            if levels[place] == 0 or stop - start > 1:
                states[row, group] = levels[place] == 0 or _pressure(coef, start, stop, False) > 0
            else:
                states[row, group] = np.sign(coef[start])
    return states


class PenalizedRerun:
    """A `Rerun`. The set stays the same if the solution on it leaves no group out, or wanting in.

    A group is selected if it wants to enter the solution without it, which along a full target's
    line does not move (Liu, Markovic and Tibshirani 2018).
    """

    def __init__(self, loss: Loss, penalty: Penalty, stage: Stage, lines: Lines) -> None:
        columns = self._columns = stage.columns
        labels = np.arange(len(columns)) if stage.groups is None else stage.groups
        self._starts = np.flatnonzero(np.diff(labels, prepend=-1, append=-1))
        self._owners = np.repeat(np.arange(len(self._starts) - 1), np.diff(self._starts))
        self._levels, self._positive = stage.upper[self._starts[:-1]], penalty.positive
        self._ridge, self._coef = penalty.ridge[columns], np.zeros(len(columns))
        self._coef[stage.active] = stage.coef
        self._around, self._lines = loss.expand(stage.point), lines
        self._moves = np.ascontiguousarray(stage.scores(lines.scores).T)
        self._places, self._hessian = np.full(len(columns), -1), np.empty((0, len(columns)))
        self._selected = np.isin(np.arange(len(self._levels)), self._owners[stage.active])
        plain = (np.diff(self._starts) == 1) & (self._levels > 0)
        self._observed = np.where(plain, np.sign(self._coef[self._starts[:-1]]), self._selected)
        self._on_selected = self._restricted(self._selected)
        # The optimality conditions give the gradient at the solution, ω included.
        self._gradient = -stage.subgradient - self._ridge * self._coef
        self._gradient -= stage.coef @ self._hessian[self._places[stage.active]]

    def _restricted(self, groups: Bools) -> tuple[Floats, Floats, Ints, tuple[Ints, Ints, Floats]]:
        members, numbers = np.flatnonzero(groups[self._owners]), np.flatnonzero(groups)
        new = members[self._places[members] < 0]
        if len(new):
            self._places[new] = len(self._hessian) + np.arange(len(new))
            rows = self._around.hessian(None, self._columns[new])[self._columns].T
            self._hessian = np.vstack([self._hessian, rows])
        hessian = self._hessian.take(self._places[members], axis=0)
        gram = np.ascontiguousarray(hessian[:, members] + np.diag(self._ridge[members]))
        starts = np.append(0, np.cumsum(np.diff(self._starts)[numbers]))
        return hessian, gram, members, (numbers, starts, self._levels[numbers])

    def _states(
        self,
        part: tuple[Floats, Floats, Ints, tuple[Ints, Ints, Floats]],
        line: int,
        shifts: Floats,
    ) -> Ints:
        every, origin = (self._starts, self._levels), self._coef[part[2]]
        return _walk(
            *part, every, self._positive, self._gradient, self._moves[line], origin, shifts
        )

    def _has_feature(self, line: int, shifts: Floats) -> Bools:
        own = self._owners[np.flatnonzero(self._columns == self._lines.features[line])[0]]
        if self._levels[own] == 0:
            return np.ones(len(shifts), dtype=bool)
        groups = np.bincount(self._owners, self._places >= 0) > 0
        while True:
            groups[own] = False
            enters = self._states(self._restricted(groups), line, shifts) == _ENTERS
            groups[own] = True
            if not enters[:, ~groups].any():
                return enters[:, own]
            groups |= enters.any(axis=0)

    def __call__(self, lines: Ints, shifts: Floats) -> Ints:
        found = np.full(len(lines), DIFFERS)
        for line, at in outwards(lines, shifts):
            states = self._states(self._on_selected, line, shifts[at])
            same = ((np.abs(states) == 1) == self._selected).all(axis=1) & (
                np.abs(states) < _ENTERS
            ).all(axis=1)
            found[at[same]] = np.where(
                (states[same] == self._observed).all(axis=1), SAME_OUTCOME, SAME_SET
            )
            if self._lines.features[line] >= 0 and len(rest := at[~same]):
                found[rest[self._has_feature(line, shifts[rest])]] = HAS_FEATURE
        return found
