"""The hybrid pivots of Andrews, Kitagawa and McCloskey (2024), which keep intervals short.

Except with a small chance β, every estimate is within ``reach`` standard errors of its target. So
each pivot F is conditional on that as well as on the selection, and β/2 + (1 − β)F pays for the
exception. Further out, the pivot is half the chance that any estimate would be as far.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_leaf
from selinf._support.seeds import stream
from selinf.weights.curves import LEFT, RIGHT, add_piece
from selinf.weights.line_law import LineLaw
from selinf.weights.pivots import log_odds

_DRAWS = 2000


def sidak_reach(chance: Floats | float, count: float) -> Floats:
    """Return the distance that some one of ``count`` independent normals passes by that chance.

    Correlated ones pass it less often.
    """
    return -special.ndtri(-np.expm1(np.log1p(-chance) / count) / 2)


def correlated_reach(chance: float, correlation: Floats, root: Floats) -> float:
    """Return that distance for correlated normals, to about 0.01.

    The chance that any passes is the sum of their own chances, times the mean of 1 / (how many
    pass) given that a random one does. That mean varies little, so few draws suffice.
    """
    rng, count = stream([0]), len(root)
    forced, depth = rng.integers(count, size=_DRAWS), (np.arange(_DRAWS) + 0.5) / _DRAWS
    draws, pulls = rng.standard_normal((_DRAWS, count)) @ root.T, correlation[forced]
    draws -= draws[np.arange(_DRAWS), forced, None] * pulls
    reach = widest = float(sidak_reach(chance, count))
    for _ in range(4):
        beyond = -special.ndtri(depth * special.ndtr(-reach))
        passing = np.count_nonzero(np.abs(draws + beyond[:, None] * pulls) >= reach, axis=1)
        reach = -float(special.ndtri(chance / (2 * count * np.mean(1 / passing))))
    return min(reach, widest)


class HybridLaw(NamedTuple):
    """See ``Law``."""

    conditional: LineLaw
    beta: float
    reach: float
    candidates: int  # how many estimates there were, selected or not

    @property
    def base(self) -> Floats:
        return self.conditional.base

    @property
    def null_odds(self) -> Floats:
        return self.log_odds(self.conditional.nulls)

    @property
    def null_error(self) -> Floats:
        return self.conditional.null_error

    def log_odds(self, shifts: Floats) -> Floats:
        law, distance = self.conditional, np.maximum(np.abs(shifts), self.reach)
        any_as_far = -np.expm1(self.candidates * np.log1p(-2 * special.ndtr(-distance)))
        odds = np.sign(shifts) * special.logit(np.minimum(any_as_far, self.beta) / 2)
        near = np.flatnonzero(np.abs(shifts) < self.reach)
        inner = _all_odds(law.curves[near], law.base, shifts[near], self.reach)
        odds[near] = special.logit(self.beta / 2 + (1 - self.beta) * special.expit(inner))
        return odds

    def shifts_at(self, wanted: Floats) -> Floats:
        law, shifts = self.conditional, np.empty((len(wanted), len(self.conditional.nulls)))
        for row, odds in zip(shifts, wanted, strict=True):
            tail = special.expit(-abs(odds))
            if 2 * tail <= self.beta:
                row[:] = -np.sign(odds) * sidak_reach(2 * tail, self.candidates)
            else:
                inner = -np.sign(odds) * special.logit((tail - self.beta / 2) / (1 - self.beta))
                row[:] = _all_roots(law.curves, law.base, inner, self.reach)
        return shifts

    def log_weight(self, row: int, x: Floats) -> Floats:
        return self.conditional.log_weight(row, x)


@compiled_leaf
def _odds(curve: Floats, base: Floats, shift: float, reach: float, work: Floats) -> float:
    """Return the log odds of x <= 0, given also that x is within ``reach`` of ``shift``."""
    window, seen, masses = work[0, 0], work[1], work[2, :, 0]
    window[LEFT], window[RIGHT] = shift - reach, shift + reach
    return log_odds(seen[: add_piece(window, curve, seen, 0)], base, shift, masses)


@compiled
def _all_odds(curves: Floats, base: Floats, shifts: Floats, reach: float) -> Floats:
    odds, work = np.empty(len(curves)), np.zeros((3, curves.shape[1], 6))
    for row in range(len(curves)):
        odds[row] = _odds(curves[row], base, shifts[row], reach, work)
    return odds


@compiled
def _all_roots(curves: Floats, base: Floats, wanted: float, reach: float) -> Floats:
    """Return each curve's shift with those log odds, which fall from +∞ to −∞ within the reach."""
    shifts, work = np.empty(len(curves)), np.zeros((3, curves.shape[1], 6))
    for row in range(len(curves)):
        # Secant steps are taken in u = artanh(shift / reach), where the odds end in straight lines.
        low, high, u = -17.0, 17.0, -0.5 * wanted / reach
        previous, previous_gap, rate = math.nan, math.nan, 1.6 * reach
        for attempt in range(200):
            gap = _odds(curves[row], base, reach * math.tanh(u), reach, work) - wanted
            if abs(gap) < 1e-9 or high - low < 1e-9:
                break
            low, high = (u, high) if gap > 0 else (low, u)
            if attempt:
                rate = (previous_gap - gap) / (u - previous)
            previous, previous_gap = u, gap
            u += gap / rate
            if not low < u < high or attempt % 8 == 7:
                u = 0.5 * (low + high)
        shifts[row] = reach * math.tanh(u)
    return shifts
