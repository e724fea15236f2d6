"""The geometry of the set B: membership, its extent along a line, and its nearby faces."""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled, compiled_inline
from selinf._support.numerics import add_scaled, dot
from selinf.samplers.measure import BALL, BOX, Region


class Faces(NamedTuple):
    """A region with no noise and no ball, over Gaussian coordinates.

    Kernels take None in place of a region without constraints, and then compile none of its code.
    """

    region: Region
    by_coef: Floats  # of its rows
    spread: Floats  # of its rows, without the constraints
    covariance: Floats  # of the coordinates, likewise
    sharp: bool  # whether each face involves mainly one or two coordinates


@compiled_inline
def contains(blocks: Ints, lower: Floats, upper: Floats, z: Floats, t: float, dz: Floats) -> bool:
    """Say whether z + t·dz is in B."""
    for block in range(len(blocks)):
        kind, start, split, stop = (
            blocks[block, 0],
            blocks[block, 2],
            blocks[block, 3],
            blocks[block, 4],
        )
        # Unsigned indices spare the test for negative ones, which lets these loops vectorize.
        first, last = np.uint64(split), np.uint64(stop)
        outside = 0
        if kind == BOX:
            for j in range(first, last):
                moved = z[j] + t * dz[j]
                outside += (moved < lower[j]) | (moved > upper[j])
        elif kind == BALL:
            square = 0.0
            for j in range(first, last):
                square += (z[j] + t * dz[j]) ** 2
            outside += square > upper[split] ** 2
        else:
            margin = math.inf
            for j in range(start, split):
                margin = min(margin, z[j] + t * dz[j])
            for j in range(first, last):
                outside += abs(z[j] + t * dz[j]) > margin
        if outside:
            return False
    return True


@compiled_inline
def _narrowed(low: float, high: float, slack: float, speed: float) -> tuple[float, float]:
    """Narrow (low, high) to the t with slack + t·speed >= 0."""
    if speed > 0:
        return max(low, -max(slack, 0.0) / speed), high
    if speed < 0:
        return low, min(high, -max(slack, 0.0) / speed)
    return low, high


@compiled
def line_limits(region: Region, dz: Floats) -> tuple[float, float]:
    """Return the interval of t over which the observed point plus t·dz stays in B."""
    z = region.observed
    low, high = -math.inf, math.inf
    for kind, _, start, split, stop in region.blocks:
        if kind == BALL:
            part, speed = z[split:stop], dz[split:stop]
            square, along = dot(speed, speed), dot(part, speed)
            room = max(region.upper[split] ** 2 - dot(part, part), 0.0)
            if square > 0:
                root = math.sqrt(along * along + square * room)
                low, high = max(low, (-along - root) / square), min(high, (root - along) / square)
            continue
        for j in range(split, stop):
            if kind == BOX:
                low, high = _narrowed(low, high, z[j] - region.lower[j], dz[j])
                low, high = _narrowed(low, high, region.upper[j] - z[j], -dz[j])
            for winner in range(start, split):
                for sign in (-1.0, 1.0):
                    speed_gap = dz[winner] + sign * dz[j]
                    if abs(speed_gap) > 1e-11 * abs(dz[winner]):  # else an exact tie, kept up
                        low, high = _narrowed(low, high, z[winner] + sign * z[j], speed_gap)
    return low, high


@compiled
def near_faces(given: Faces, coef: Floats, reach: float) -> tuple[Floats, Floats]:
    """Return the slack at ``coef``, and its speed by coordinate, of each face that could be met.

    A face is left out if it is more than ``reach`` times its rows' spread away, or hides that far
    behind another face.
    """
    region, by_coef, spread = given.region, given.by_coef, given.spread
    z = np.zeros(len(spread))
    add_scaled(z, 1.0, region.observed)
    for i in range(len(coef)):
        add_scaled(z, coef[i], by_coef[i])
    faces = [(0, 0, 0.0) for _ in range(0)]  # winner (or −1 for a fixed bound), row, sign
    for kind, _, start, split, stop in region.blocks:
        surely_passed = 0.0
        for j in range(split, stop):
            surely_passed = max(surely_passed, abs(z[j]) - 0.7 * reach * spread[j])
        for j in range(split, stop):
            if kind != BOX and abs(z[j]) + 0.7 * reach * spread[j] < surely_passed:
                continue
            side = math.copysign(1.0, z[j])  # so that negating a column changes no draw
            for sign in (-side, side):
                if kind == BOX:
                    bound = region.upper[j] if sign > 0 else -region.lower[j]
                    if bound - sign * z[j] < reach * spread[j]:
                        faces.append((-1, j, sign))
                elif sign * z[j] + 0.7 * reach * spread[j] >= surely_passed:
                    for winner in range(start, split):
                        if z[winner] - sign * z[j] < reach * (spread[winner] + spread[j]):
                            faces.append((winner, j, sign))
    slack, speed = np.empty(len(faces)), np.empty((len(by_coef), len(faces)))
    for face, (winner, j, sign) in enumerate(faces):
        bound = region.upper[j] if sign > 0 else -region.lower[j]
        slack[face] = (z[winner] if winner >= 0 else bound) - sign * z[j]
        for i in range(len(by_coef)):
            speed[i, face] = (by_coef[i, winner] if winner >= 0 else 0.0) - sign * by_coef[i, j]
    return slack, speed
