"""Piecewise quadratic functions of x, the form that every log w ends in.

A curve has a row for each piece, from left to right: (left, right, anchor, value, slope,
curvature), the last three being taken at the anchor. Off its pieces it is −∞. Curves of unequal
length share an array by ending in empty pieces.
"""

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled_leaf

LEFT, RIGHT, ANCHOR, VALUE, SLOPE, CURVATURE = range(6)


def flat_curves(intervals: Floats) -> Floats:
    """Return curves that are 0 on some intervals, whose two ends lie along the last axis."""
    return np.concatenate([intervals, np.zeros((*intervals.shape[:-1], 4))], axis=-1)


def stack_curves(curves: list[Floats]) -> Floats:
    """Put curves of any lengths in one array."""
    stacked = np.zeros((len(curves), max(map(len, curves), default=1), 6))
    for row, curve in zip(stacked, curves, strict=True):
        row[: len(curve)] = curve
    return stacked


def support(curves: Floats) -> Floats:
    """Return, along the last axis, the least and the greatest x at which each curve is finite."""
    used = curves[..., LEFT] < curves[..., RIGHT]
    low = np.min(curves[..., LEFT], axis=-1, where=used, initial=0.0)
    return np.stack([low, np.max(curves[..., RIGHT], axis=-1, where=used, initial=0.0)], axis=-1)


def evaluate(curve: Floats, x: Floats) -> Floats:
    """Evaluate a curve that has no empty pieces."""
    piece = np.minimum(np.searchsorted(curve[:, RIGHT], x), len(curve) - 1)
    gap = x - curve[piece, ANCHOR]
    value = curve[piece, VALUE] + gap * (curve[piece, SLOPE] + 0.5 * curve[piece, CURVATURE] * gap)
    return np.where((x >= curve[piece, LEFT]) & (x <= curve[piece, RIGHT]), value, -np.inf)


@compiled_leaf
def add_piece(piece: Floats, curve: Floats, total: Floats, count: int) -> int:
    """Write the sum of a piece and a curve into ``total`` from row ``count``; return its length."""
    for other in range(len(curve)):
        left, right = max(piece[LEFT], curve[other, LEFT]), min(piece[RIGHT], curve[other, RIGHT])
        if left < right:
            anchor = min(max(piece[ANCHOR], left), right)
            value = slope = curvature = 0.0
            for part in (piece, curve[other]):
                gap = anchor - part[ANCHOR]
                value += part[VALUE] + gap * (part[SLOPE] + 0.5 * gap * part[CURVATURE])
                slope += part[SLOPE] + gap * part[CURVATURE]
                curvature += part[CURVATURE]
            row = total[count]
            row[LEFT], row[RIGHT], row[ANCHOR] = left, right, anchor
            row[VALUE], row[SLOPE], row[CURVATURE] = value, slope, curvature
            count += 1
    return count


def add_curves(first: Floats, second: Floats) -> Floats:
    """Add two arrays of curves, target by target."""
    if first.shape[1] == second.shape[1] == 1 and not (
        first[..., 2:].any() or second[..., 2:].any()
    ):
        total = np.minimum(first, second)
        total[..., LEFT] = np.maximum(first[..., LEFT], second[..., LEFT])
        return total
    total = np.zeros((len(first), first.shape[1] + second.shape[1], 6))
    longest = 1
    for pieces, curve, row in zip(first, second, total, strict=True):
        count = 0
        for piece in pieces:
            count = add_piece(piece, curve, row, count)
        longest = max(longest, count)
    return np.ascontiguousarray(total[:, :longest])
