"""Pivots and their roots, for a piecewise quadratic log w. Every method ends here.

The curve must have a break at the observed x = 0. Each piece's integral against the base law is
exact, however far off the base law's centre (the ``shift``) is.
"""

import math

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled, compiled_inline, compiled_leaf
from selinf._support.numerics import hazard
from selinf.weights.curves import ANCHOR, CURVATURE, LEFT, RIGHT, SLOPE, VALUE

_NEGLIGIBLE = 30.0
_FARTHEST = 1e15


@compiled_inline
def _falling_integral(rate: float, width: float) -> float:
    """Return the integral of exp(−rate·t − t²/2) over (0, width), for a rate of 0 or more."""
    drop = width * (rate + 0.5 * width)
    if drop < 1e-3 and width < 1e-3:
        return width * (1 - 0.5 * drop)
    if drop > _NEGLIGIBLE:
        return 1 / hazard(rate)
    return 1 / hazard(rate) - math.exp(-drop) / hazard(rate + width)


@compiled_inline
def _peak(
    curve: Floats, piece: int, precision: float, shift: float
) -> tuple[float, float, float, float]:
    """Return where a piece's integrand peaks, with its log height, slope and precision there."""
    anchor, bend = curve[piece, ANCHOR], curve[piece, CURVATURE]
    total = precision - bend
    rise = curve[piece, SLOPE] + precision * (shift - anchor)
    x = min(max(anchor + rise / total, curve[piece, LEFT]), curve[piece, RIGHT])
    gap = x - anchor
    height = curve[piece, VALUE] + gap * (curve[piece, SLOPE] + 0.5 * bend * gap)
    return x, height + precision * x * (shift - 0.5 * x), rise - total * gap, total


@compiled_leaf
def log_odds(curve: Floats, base: Floats, shift: float, masses: Floats) -> float:
    """Return the log odds of x <= 0, and store each piece's share of its own side in ``masses``."""
    # The part of the base law's exponent that is free of x is kept apart, since it can be huge.
    squared = 0.5 * shift * shift
    below_top = above_top = -math.inf
    for piece in range(len(curve)):
        masses[piece] = 0.0
        for component in range(len(base)):
            height = _peak(curve, piece, base[component, 1], shift)[1]
            height += base[component, 0] - (base[component, 1] - base[0, 1]) * squared
            if curve[piece, LEFT] < 0:
                below_top = max(below_top, height)
            else:
                above_top = max(above_top, height)
    if abs(below_top - above_top) > 1e12:  # Rounding would swamp the heights below.
        return below_top - above_top
    below = above = 0.0
    for piece in range(len(curve)):
        left, right = curve[piece, LEFT], curve[piece, RIGHT]
        for component in range(len(base)):
            x, height, rise, total = _peak(curve, piece, base[component, 1], shift)
            height += base[component, 0] - (base[component, 1] - base[0, 1]) * squared
            height -= below_top if left < 0 else above_top
            if height > -_NEGLIGIBLE:
                root, area = math.sqrt(total), 0.0
                if x < right:
                    area += _falling_integral(max(-rise, 0.0) / root, (right - x) * root)
                if x > left:
                    area += _falling_integral(max(rise, 0.0) / root, (x - left) * root)
                masses[piece] += math.exp(height) * area / root
        if left < 0:
            below += masses[piece]
        else:
            above += masses[piece]
    for piece in range(len(curve)):
        masses[piece] /= below if curve[piece, LEFT] < 0 else above
    return below_top - above_top + math.log(below / above)


@compiled_inline
def _straightened(odds: float) -> float:
    """Map log odds to roughly a normal score, which is nearly linear in the shift."""
    return math.copysign(math.sqrt(2 * abs(odds) + 2.56) - 1.6, odds)


@compiled_leaf
def shift_at(
    curve: Floats,
    base: Floats,
    wanted: float,
    guess: float,
    bracket: tuple[float, float],
    tolerance: float,
    masses: Floats,
) -> float:
    """Return the shift in ``bracket`` where the log odds, which fall, equal ``wanted``."""
    low, high = bracket
    shift, goal = min(max(guess, low), high), _straightened(wanted)
    previous, previous_gap, secant, rate = math.nan, math.nan, math.nan, 0.8
    for attempt in range(300):
        gap = _straightened(log_odds(curve, base, shift, masses)) - goal
        if abs(gap) <= tolerance or abs(shift) > _FARTHEST:
            break
        low, high = (shift, high) if gap > 0 else (low, shift)
        if attempt:
            secant = (previous_gap - gap) / (shift - previous)
            rate = secant if secant > 0.01 * rate else 0.01 * rate
        if rate == secant and abs(gap * previous_gap) <= 1e-8:
            # A secant's error is about that product.
            return min(max(shift + gap / rate, low), high)
        previous, previous_gap = shift, gap
        shift += gap / rate
        if high - low < math.inf and (not low < shift < high or attempt % 8 == 7):
            shift = 0.5 * (low + high)
        if shift == previous:
            break
    return shift


@compiled
def all_log_odds(curves: Floats, counts: Ints, base: Floats, shifts: Floats) -> Floats:
    """Return each curve's log odds at its own shift."""
    odds, masses = np.empty(len(shifts)), np.empty(curves.shape[1])
    for row in range(len(shifts)):
        odds[row] = log_odds(curves[row, : counts[row]], base, shifts[row], masses)
    return odds


@compiled
def all_shifts_at(
    curves: Floats, counts: Ints, base: Floats, wanted: Floats, nulls: Floats, null_odds: Floats
) -> Floats:
    """Return, for each of ``wanted``, the shift of each curve that has those log odds.

    Each root is sought on the side of the null that the p-value implies, so that the two agree.
    """
    shifts, masses = np.empty((len(wanted), len(nulls))), np.empty(curves.shape[1])
    for row in range(len(nulls)):
        curve, null = curves[row, : counts[row]], nulls[row]
        for level in range(len(wanted)):
            bracket = (null, math.inf) if null_odds[row] > wanted[level] else (-math.inf, null)
            guess = -_straightened(wanted[level])
            shifts[level, row] = shift_at(curve, base, wanted[level], guess, bracket, 1e-10, masses)
    return shifts
