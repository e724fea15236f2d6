"""The search that adds or drops one term at a time, on a quadratic loss, by sweeps."""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.compiling import compiled, compiled_leaf
from selinf._support.numerics import add_scaled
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
    scratch: Floats  # room for the largest block and its scores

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


@compiled_leaf
def _weigh_block(scope: Scope, model: Model, term: int, block: Floats) -> tuple[float, int]:
    """Sweep a copy of a term's own block; return its explained square and its rank."""
    first, size = scope.starts[term], scope.starts[term + 1] - scope.starts[term]
    scores, total, count = block[size * size :], 0.0, 0
    for place in range(size * size):
        block[place] = model.blocks[scope.corners[term] + place]
    for a in range(size):
        scores[a] = model.scores[scope.members[first + a]]
    for a in range(size):
        j, variance = scope.members[first + a], block[a * (size + 1)]
        if model.swept[j] if model.inside[term] else variance > scope.least_variances[j]:
            total, count = total + scores[a] ** 2 / abs(variance), count + 1
            for b in range(a + 1, size):
                slope = block[a * size + b] / variance
                scores[b] -= slope * scores[a]
                add_scaled(block[b * (size + 1) : (b + 1) * size], -slope, block[a * size + b :])
    return total, count


@compiled_leaf
def weigh_moves(scope: Scope, model: Model, worth: Floats, counts: Ints) -> None:
    """Write each term's explained square, and the change in columns; 0 if it cannot move."""
    room, starts, inside = scope.most_columns, scope.starts, model.inside
    for j in range(len(model.swept)):
        room -= model.swept[j]
    for term in range(len(worth)):
        counts[term] = scope.may_drop[term] if inside[term] else scope.may_add[term]
    for pair in range(len(scope.margins)):
        margin, interaction = scope.margins[pair, 0], scope.margins[pair, 1]
        if inside[margin] == inside[interaction]:
            counts[margin if inside[margin] else interaction] = 0
    for term in range(len(worth)):
        total, count = 0.0, 0
        if counts[term] and starts[term + 1] - starts[term] > 1:
            total, count = _weigh_block(scope, model, term, scope.scratch)
        elif counts[term]:
            j, variance = scope.members[starts[term]], model.blocks[scope.corners[term]]
            if inside[term] or variance > scope.least_variances[j]:
                total, count = model.scores[j] ** 2 / abs(variance), 1
        worth[term], counts[term] = total, -count if inside[term] else count * (count <= room)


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
def _sweep_blocks(scope: Scope, blocks: Floats, column: Floats, term: int, own: int) -> None:
    """Update every block for a sweep on the member ``own`` of a term."""
    starts, members, entries = scope.starts, scope.members, scope.scratch
    unit = 1 / column[members[starts[term] + own]]
    for other in range(len(starts) - 1):
        first, size, corner = starts[other], starts[other + 1] - starts[other], scope.corners[other]
        if size == 1:
            blocks[corner] -= column[members[first]] ** 2 * unit
            continue
        for a in range(size):
            entries[a] = column[members[first + a]]
        for a in range(size):
            row = corner + a * size
            add_scaled(blocks[row : row + size], -entries[a] * unit, entries)
    size, corner = starts[term + 1] - starts[term], scope.corners[term]
    for a in range(size):
        entry = -unit if a == own else column[members[starts[term] + a]] * abs(unit)
        blocks[corner + a * size + own] = blocks[corner + own * size + a] = entry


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
        moves = model.swept[j] if inside else variance > scope.least_variances[j]
        if moves and step < len(sweeps.columns):
            record_sweep(sweeps, step, j, rows[slots[j]], 0)
            gain += sweep_vector(model.scores, sweeps.columns[step], j)
            _sweep_blocks(scope, model.blocks, sweeps.columns[step], term, a)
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


@compiled_leaf
def _by_residual(
    scope: Scope, worth: Floats, counts: Ints, residual: float, least: float, observations: float
) -> None:
    """Turn explained squares into deviances, and rule out the moves that cannot be the best."""
    now, best = max(residual, least), 0.0
    for term in range(len(worth)):
        sign, price = np.sign(counts[term]), scope.cost * counts[term]
        then = max(residual - sign * worth[term], least)
        # Since log(x) ≤ x − 1, most moves need no logarithm.
        if counts[term] and observations * (now - then) > (best + price) * then:
            worth[term] = observations * abs(math.log(now / then))
            best = max(best, sign * worth[term] - price)
        else:
            counts[term] = 0


class Progress(NamedTuple):
    """How far a search has come."""

    residual: float  # the mean square, in least squares
    least_residual: float  # anything less is rounding
    step: int = 0
    last_term: int = -1


@compiled
def search(
    scope: Scope,
    model: Model,
    rows: Floats,
    slots: Ints,
    sweeps: Sweeps,
    anchors: Anchors,
    may_move: Bools,
    observations: float,
    progress: Progress,
) -> tuple[int, Progress]:
    """Move the model until no move helps (−1), or until the column returned is missing.

    With anchors, a move's worth is its deviance. Without, the deviance is observations × the log of
    the residual square. The search ends just after a move outside ``may_move``.
    """
    worth, counts = np.empty(len(model.inside)), np.empty(len(model.inside), np.int64)
    residual, least, step, last = progress
    while last < 0 or may_move[last]:
        weigh_moves(scope, model, worth, counts)
        if last >= 0:
            counts[last] = 0  # Undoing a move cannot help, but two anchors could disagree on that.
        if len(anchors.inside):
            _anchor(anchors, model.inside, worth)
        else:
            _by_residual(scope, worth, counts, residual, least, observations)
        term = best_move(scope, worth, counts)
        if term < 0 or step + abs(counts[term]) > len(sweeps.columns):
            break
        for j in scope.members[scope.starts[term] : scope.starts[term + 1]]:
            if slots[j] < 0:
                return int(j), Progress(residual, least, step, last)
        step, gain = move(scope, model, term, rows, slots, sweeps, step)
        residual, last = residual - gain, term
    return -1, progress
