"""Estimates of the slope of log w at nodes, and the curve that interpolates them."""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf.weights.curves import ANCHOR, CURVATURE, LEFT, RIGHT, SLOPE, VALUE, add_piece

MOST_NODES = 80
PIECES_PER_GAP = 3
MOST_PIECES = PIECES_PER_GAP * MOST_NODES
X, NODE_SLOPE, NODE_CURVATURE = range(3)


class Nodes(NamedTuple):
    """What is known about each target's log w, a sum over independent factors.

    The first node is at x = 0, and the others are in the order in which they were added.
    """

    x: Floats  # (target, node)
    counts: Ints
    estimates: Floats  # (factor, target, node, slope | its variance | curvature or NaN)
    effort: Ints  # (factor, target, node)
    quadratic: Floats  # (target, slope at 0 | curvature): the part that is known exactly
    known: Floats  # (target, piece, 6): a further part, as curves
    information: Floats  # by target, the most that log w can curve


@compiled
def sorted_nodes(nodes: Nodes, target: int) -> tuple[Ints, Floats]:
    """Return the nodes' order from left to right, and their x, slope and curvature."""
    count = nodes.counts[target]
    order, table = np.empty(count, np.int64), np.zeros((count, 3))
    for node in range(count):
        rank = 0
        for other in range(count):
            rank += nodes.x[target, other] < nodes.x[target, node]
        order[rank] = node
        table[rank, X] = nodes.x[target, node]
    for rank in range(count):
        node = order[rank]
        slope = nodes.quadratic[target, 0] + nodes.quadratic[target, 1] * table[rank, X]
        curvature = nodes.quadratic[target, 1]
        for estimates in nodes.estimates:
            slope += estimates[target, node, 0]
            if not math.isnan(estimates[target, node, 2]):
                curvature += estimates[target, node, 2]
                continue
            # Otherwise the neighbouring slopes give it, the nearer one counting for more.
            total = weight = 0.0
            for beside in (rank - 1, rank + 1):
                if 0 <= beside < count:
                    gap = table[beside, X] - table[rank, X]
                    rise = estimates[target, order[beside], 0] - estimates[target, node, 0]
                    total += rise / (gap * abs(gap))
                    weight += 1 / abs(gap)
            curvature += total / weight
        table[rank, NODE_SLOPE], table[rank, NODE_CURVATURE] = slope, curvature
    return order, table


@compiled
def _rise(table: Floats, gap: int, u: float) -> float:
    """Integrate the cubic Hermite interpolant of the slope over the first fraction u of a gap."""
    width = table[gap + 1, X] - table[gap, X]
    start, change = table[gap, NODE_SLOPE], table[gap + 1, NODE_SLOPE] - table[gap, NODE_SLOPE]
    first, last = width * table[gap, NODE_CURVATURE], width * table[gap + 1, NODE_CURVATURE]
    square, cube = 3 * change - 2 * first - last, first + last - 2 * change
    return float(width * u * (start + u * (first / 2 + u * (square / 3 + u * cube / 4))))


@compiled
def fill_curve(table: Floats, known: Floats, upward: float, curve: Floats, gaps: Ints) -> int:
    """Write the pieces of log w, with the gap that each lies in; return how many.

    Gap −1 and the last gap are the two tails, which go on with the end nodes' curvature.
    """
    last, value, count, piece = len(table) - 1, 0.0, 0, np.empty(6)
    for gap in range(last):
        if table[gap, X] < 0:
            value -= _rise(table, gap, 1.0)
    for gap in range(-1, last + 1):
        tail = gap < 0 or gap == last
        for part in range(1 if tail else PIECES_PER_GAP):
            if tail:
                end = table[max(gap, 0)]
                left, right = (-math.inf, end[X]) if gap < 0 else (end[X], math.inf)
                piece[ANCHOR], piece[VALUE], piece[SLOPE] = end[X], value, end[NODE_SLOPE]
                piece[CURVATURE] = min(end[NODE_CURVATURE], 0.0)
            else:
                width = (table[gap + 1, X] - table[gap, X]) / PIECES_PER_GAP
                left = table[gap, X] + part * width
                right = left + width if part + 1 < PIECES_PER_GAP else table[gap + 1, X]
                before = _rise(table, gap, part / PIECES_PER_GAP)
                middle = _rise(table, gap, (part + 0.5) / PIECES_PER_GAP)
                after = _rise(table, gap, (part + 1) / PIECES_PER_GAP)
                piece[ANCHOR], piece[VALUE] = left + 0.5 * width, value + middle
                piece[SLOPE] = (after - before) / width
                # Noise may bend a piece upwards, but never so far as to undo the base law.
                piece[CURVATURE] = min(4 * (before - 2 * middle + after) / width**2, upward)
                if part + 1 == PIECES_PER_GAP:
                    value += after
            piece[LEFT], piece[RIGHT] = left, right
            start, count = count, add_piece(piece, known, curve, count)
            for added in range(start, count):
                gaps[added] = gap
                curve[added, CURVATURE] = min(curve[added, CURVATURE], upward)
    return count
