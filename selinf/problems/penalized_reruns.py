"""Reruns of the lasso and its relatives, on the loss's expansion around the observed solution."""

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf.losses.loss import Loss
from selinf.problems.base import Stage
from selinf.problems.gram import Gram
from selinf.problems.reruns import DIFFERS, HAS_FEATURE, SAME_OUTCOME, SAME_SET, Lines, outwards
from selinf.problems.solver import Penalty
from selinf.problems.walking import ENTERS, Groups, Part, walk

_CALL_BUDGET = 10**10  # operations at worst, between chances to notice Ctrl-C


class PenalizedRerun:
    """A `Rerun`. The set stays the same if the solution on it leaves no group out, or wanting in.

    A group is selected if it wants to enter the solution without it, which along a full target's
    line does not move (Liu, Markovic and Tibshirani 2018).
    """

    def __init__(self, loss: Loss, penalty: Penalty, stage: Stage, lines: Lines) -> None:
        columns = self._columns = stage.columns
        labels = np.arange(len(columns)) if stage.groups is None else stage.groups
        self._starts = np.flatnonzero(np.diff(labels, prepend=-1, append=-1))
        self._sizes = np.diff(self._starts)
        self._owners = np.repeat(np.arange(len(self._sizes)), self._sizes)
        self._levels, self._positive = stage.upper[self._starts[:-1]], penalty.positive
        self._ridge, self._coef = penalty.ridge[columns], np.zeros(len(columns))
        self._coef[stage.active] = stage.coef
        around, self._lines = loss.expand(stage.point), lines
        self._moves = np.ascontiguousarray(stage.scores(lines.scores).T)
        self._hessian = Gram(len(columns), lambda new: around.hessian(None, columns[new])[columns])
        self._selected = np.bincount(self._owners[stage.active], minlength=len(self._sizes)) > 0
        plain = (self._sizes == 1) & (self._levels > 0)
        self._observed = np.where(plain, np.sign(self._coef[self._starts[:-1]]), self._selected)
        self._on_selected = self._restricted(self._selected)
        # The optimality conditions give the gradient at the solution, ω included.
        self._gradient = -stage.subgradient - self._ridge * self._coef
        self._gradient -= stage.coef @ self._hessian.rows[self._hessian.slots[stage.active]]

    def _restricted(self, groups: Bools) -> Part:
        members, numbers = groups[self._owners].nonzero()[0], groups.nonzero()[0]
        slots = self._hessian.fetch(members)
        hessian = self._hessian.rows.take(slots, axis=0)
        gram, starts = hessian.take(members, axis=1), np.zeros(len(numbers) + 1, dtype=np.int64)
        gram.flat[:: len(members) + 1] += self._ridge[members]
        starts[1:] = self._sizes[numbers].cumsum()
        own = Groups(starts, self._levels[numbers], self._positive)
        return Part(numbers, own, members, hessian, gram)

    def _states(self, part: Part, line: int, shifts: Floats) -> Ints:
        every, origin = Groups(self._starts, self._levels, self._positive), self._coef[part.members]
        step = _CALL_BUDGET // (len(origin) + 1) ** 3 + 1
        pieces = (shifts[start : start + step] for start in range(0, len(shifts), step))
        return np.concatenate(
            [walk(part, every, self._gradient, self._moves[line], origin, some) for some in pieces]
        )

    def _has_feature(self, line: int, shifts: Floats) -> Bools:
        own = self._owners[np.flatnonzero(self._columns == self._lines.features[line])[0]]
        if self._levels[own] == 0:
            return np.ones(len(shifts), dtype=bool)
        groups = np.bincount(self._owners, self._hessian.slots >= 0) > 0
        while True:
            groups[own] = False
            enters = self._states(self._restricted(groups), line, shifts) == ENTERS
            groups[own] = True
            if not enters[:, ~groups].any():
                return enters[:, own]
            groups |= enters.any(axis=0)

    def __call__(self, lines: Ints, shifts: Floats) -> Ints:
        found = np.full(len(lines), DIFFERS)
        for line, at in outwards(lines, shifts):
            states = self._states(self._on_selected, line, shifts[at])
            same = (np.abs(states) == self._selected).all(axis=1)
            signed = (states == self._observed).all(axis=1)
            found[at] = np.where(signed, SAME_OUTCOME, np.where(same, SAME_SET, DIFFERS))
            if self._lines.features[line] >= 0 and len(rest := at[~same]):
                found[rest[self._has_feature(line, shifts[rest])]] = HAS_FEATURE
        return found
