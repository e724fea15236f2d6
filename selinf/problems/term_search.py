"""The search that adds or drops one term at a time, on a quadratic loss, by sweeps."""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.compiling import compiled, compiled_leaf
from selinf.problems.sweeps import Sweeps, record_sweep, sweep_vector

LEAST_FALL = 1e-7  # of the criterion, for a move to be made; R's step asks the same


class Scope(NamedTuple):
    """The terms, and the moves among them that are allowed."""

    starts: Ints  # Term t has members[starts[t] : starts[t + 1]].
    members: Ints
    corners: Ints  # where each term's square block of the Gram matrix starts in Model.blocks
    least_variances: Floats  # by column; below this, it is collinear with the model
    may_add: Bools
    may_drop: Bools
    margins: Ints  # rows of a term and of an interaction that needs it
    most_columns: int
    cost: float  # of a column, in deviance

    def columns(self, terms: list[int]) -> Ints:
        """Return the columns of some terms."""
        parts = [self.members[self.starts[term] : self.starts[term + 1]] for term in terms]
        return np.concatenate([self.members[:0], *parts])


class Model(NamedTuple):
    """Where a search stands."""

    inside: Bools  # by term
    swept: Bools  # by column: those of the terms inside, less any that were collinear
    scores: Floats  # swept along with the Gram matrix
    blocks: Floats


class Anchors(NamedTuple):
    """Models at which the exact worth of each move is known, beside what the quadratic says."""

    inside: Bools  # (model, term)
    exact: Floats
    approximate: Floats


@compiled
def weigh_moves(scope: Scope, model: Model, worth: Floats, counts: Ints) -> None:
    """Write each term's explained square, and the change in columns; 0 if it cannot move."""
    room, starts, members = scope.most_columns, scope.starts, scope.members
    for swept in model.swept:
        room -= swept
    for term in range(len(worth)):
        counts[term] = scope.may_drop[term] if model.inside[term] else scope.may_add[term]
    for margin, interaction in scope.margins:
        if model.inside[margin] and model.inside[interaction]:
            counts[margin] = 0
        elif not (model.inside[margin] or model.inside[interaction]):
            counts[interaction] = 0
    for term in range(len(worth)):
        first, size = starts[term], starts[term + 1] - starts[term]
        inside, total, count = model.inside[term], 0.0, 0
        if counts[term] and size == 1:
            j, variance = members[first], model.blocks[scope.corners[term]]
            if inside or variance > scope.least_variances[j]:
                total, count = model.scores[j] ** 2 / abs(variance), 1
        elif counts[term]:
            block = model.blocks[scope.corners[term] : scope.corners[term + 1]].copy()
            scores = np.empty(size)
            for a in range(size):
                scores[a] = model.scores[members[first + a]]
            for a in range(size):
                j, column = members[first + a], block[a * size : (a + 1) * size]
                if model.swept[j] if inside else column[a] > scope.least_variances[j]:
                    total, count = total + abs(sweep_vector(scores, column, a)), count + 1
                    for b in range(a + 1, size):
                        sweep_vector(block[b * size : (b + 1) * size], column, a)
        worth[term], counts[term] = total, -count if inside else count * (count <= room)


@compiled_leaf
def best_move(scope: Scope, deviances: Floats, counts: Ints) -> int:
    """Return the term whose move lowers the criterion most, or −1; ties go to the first."""
    best, fall = -1, 0.0
    for term in range(len(counts)):
        gain = np.sign(counts[term]) * deviances[term] - scope.cost * counts[term]
        if counts[term] and gain > fall + LEAST_FALL:
            best, fall = term, gain
    return best


@compiled_leaf
def _sweep_blocks(scope: Scope, blocks: Floats, column: Floats, pivot: int) -> None:
    starts, members, unit = scope.starts, scope.members, 1 / column[pivot]
    place = 0
    for term in range(len(starts) - 1):
        for a in range(starts[term], starts[term + 1]):
            for b in range(starts[term], starts[term + 1]):
                i, j = members[a], members[b]
                if i == pivot and j == pivot:
                    blocks[place] = -unit
                elif i == pivot or j == pivot:
                    blocks[place] = column[i + j - pivot] * abs(unit)
                else:
                    blocks[place] -= column[i] * column[j] * unit
                place += 1


@compiled_leaf
def move(
    scope: Scope, model: Model, term: int, rows: Floats, slots: Ints, sweeps: Sweeps, step: int
) -> tuple[int, float]:
    """Add or drop a term; return the number of sweeps so far, and the gain in explained square."""
    first, size = scope.starts[term], scope.starts[term + 1] - scope.starts[term]
    inside, gain = model.inside[term], 0.0
    model.inside[term] = False
    for a in range(size):
        j, variance = scope.members[first + a], model.blocks[scope.corners[term] + a * (size + 1)]
        if model.swept[j] if inside else variance > scope.least_variances[j]:
            record_sweep(sweeps, step, j, rows[slots[j]], 0)
            gain += sweep_vector(model.scores, sweeps.columns[step], j)
            _sweep_blocks(scope, model.blocks, sweeps.columns[step], j)
            model.swept[j] = model.inside[term] = not inside
            step += 1
    return step, gain


@compiled_leaf
def _anchor(anchors: Anchors, inside: Bools, worth: Floats) -> None:
    """Correct the moves' worth by the error at the nearest anchor.

    The error fades as a term's worth falls to 0, where the quadratic is right.
    """
    nearest, least = 0, len(inside)
    for number in range(len(anchors.inside)):
        distance = 0
        for term in range(len(inside)):
            distance += anchors.inside[number, term] != inside[term]
        if distance <= least:
            nearest, least = number, distance
    for term in range(len(inside)):
        there = anchors.approximate[nearest, term]
        share = worth[term] / there if worth[term] < there else 1.0
        worth[term] += share * (anchors.exact[nearest, term] - there)


@compiled
def search(
    scope: Scope,
    model: Model,
    rows: Floats,
    slots: Ints,
    sweeps: Sweeps,
    anchors: Anchors,
    may_move: Bools,
    residual: float,
    observations: float,
) -> int:
    """Move the model until no move helps, and return −1; or return a column that is missing.

    With anchors, a move's worth is its deviance. Without, the deviance is observations × the log of
    the residual square. The search ends just after a move outside ``may_move``.
    """
    worth, counts = np.empty(len(model.inside)), np.empty(len(model.inside), np.int64)
    step, term, rounding = 0, -1, 1e-14 * abs(residual) + 1e-300
    while True:
        weigh_moves(scope, model, worth, counts)
        if len(anchors.inside):
            _anchor(anchors, model.inside, worth)
        else:
            now = max(residual, rounding)
            for t in range(len(worth)):
                if counts[t]:
                    then = max(residual - np.sign(counts[t]) * worth[t], rounding)
                    worth[t] = observations * abs(math.log(then / now))
        if term >= 0:
            counts[term] = 0  # Undoing a move cannot help, but two anchors could disagree on that.
        term = best_move(scope, worth, counts)
        if term < 0 or step + abs(counts[term]) > len(sweeps.columns):
            return -1
        for j in scope.members[scope.starts[term] : scope.starts[term + 1]]:
            if slots[j] < 0:
                return int(j)
        step, gain = move(scope, model, term, rows, slots, sweeps, step)
        residual -= gain
        if not may_move[term]:
            return -1
