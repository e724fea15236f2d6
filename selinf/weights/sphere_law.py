"""The selective law of each coefficient in the selected model, exactly, with σ unknown.

Under each value θ the null residual has a fixed norm, so the data lie on a sphere that moves with
θ. On it the t statistic runs along an arc, which has a log w of its own. Pivots are computed on a
grid of θ and interpolated between.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from selinf._support.arrays import Floats, Ints
from selinf.samplers.measure import Jobs
from selinf.weights.base_law import NORMAL
from selinf.weights.engines import SliceEngine
from selinf.weights.line_law import estimate_all
from selinf.weights.terms import estimated

_FIRST_SHIFTS = np.array([-3.0, -1.5, 0.0, 1.5, 3.0])
_COVERED = 2.7  # the normal score of the pivot that the grid reaches on each side
_WIDEST_GAP = 1.2
_ROUNDS = 7


class _Arcs:
    """An engine whose targets are pairs of a coefficient and a shift.

    The arc's coordinate u has u² = ν log(1 + t²/ν), which is nearly normal; the rest of its density
    is counted in log w.
    """

    shares_origin = False

    def __init__(self, engine: SliceEngine, numbers: Ints, shifts: Floats, freedom: int) -> None:
        self._engine, self._numbers, self._shifts, self._freedom = engine, numbers, shifts, freedom
        self.start, self.cost, self.speed = engine.start, engine.cost, engine.speed[numbers]
        self.observed = -np.sign(shifts) * np.sqrt(freedom * np.log1p(shifts**2 / freedom))
        self.information = engine.information[numbers] * (1 + shifts**2 / freedom) + 0.1
        self.quadratic = np.zeros((len(numbers), 2))

    def slopes(self, rng: np.random.Generator, jobs: Jobs, states: Floats) -> Floats:
        freedom, shift = self._freedom, self._shifts[jobs.target]
        u = self.observed[jobs.target] + jobs.x
        u = np.where(np.abs(u) < 1e-4, 1e-4, u)
        whole, angle = np.sqrt(freedom + shift**2), u**2 / freedom
        along = np.sign(u) * whole * np.sqrt(-np.expm1(-angle))
        radius = np.maximum(whole * np.exp(-angle / 2), 1e-100)
        paths = np.column_stack([radius, radius**2 * u / (freedom * along), -radius * u / freedom])
        moved = jobs._replace(target=self._numbers[jobs.target], x=shift + along)
        results = self._engine.slopes_along(rng, moved, paths, states)
        results[:, 0] += 1 / u - paths[:, 1] / along
        return results


def _scores(odds: Floats) -> Floats:
    return -np.sign(odds) * special.ndtri_exp(special.log_expit(-np.abs(odds)))


def sphere_law(
    engine: SliceEngine, freedom: int, nulls: Floats, tolerance: float, seed: list[int]
) -> SphereLaw:
    """Compute the pivots at the nulls, and on a grid that covers each interval."""
    rows, unknown = np.arange(len(nulls)), np.empty(0)
    law = SphereLaw(engine, freedom, nulls, tolerance, seed, unknown, unknown, [])
    odds, error = law.direct(rows, nulls, 0)
    grids = list(np.column_stack([nulls, _scores(odds)])[:, :, None])
    wanted = [_FIRST_SHIFTS[np.abs(_FIRST_SHIFTS - null) > 0.6] for null in nulls]
    for attempt in range(1, _ROUNDS + 1):
        owners, shifts = np.repeat(rows, [len(some) for some in wanted]), np.concatenate(wanted)
        if len(shifts) == 0:
            break
        found = np.array([shifts, _scores(law.direct(owners, shifts, attempt)[0])])
        for row in rows:
            grid = np.hstack([grids[row], found[:, owners == row]])
            grids[row] = grid[:, np.argsort(grid[0])]
        wanted = [_next_shifts(*grid) for grid in grids]
    return law._replace(null_odds=odds, null_error=error, grids=grids)


class SphereLaw(NamedTuple):
    """See ``Law``. Shifts are in units of the standard error from the selected model's residual."""

    engine: SliceEngine
    freedom: int
    nulls: Floats
    tolerance: float
    seed: list[int]
    null_odds: Floats
    null_error: Floats
    grids: list[Floats]  # for each target, shifts and the normal scores of their pivots

    def direct(self, rows: Ints, shifts: Floats, attempt: int) -> tuple[Floats, Floats]:
        """Return the log odds of some targets at their shifts, and the Monte Carlo error."""
        arcs, seed = _Arcs(self.engine, rows, shifts, self.freedom), [*self.seed, attempt]
        term = estimated(arcs)
        return estimate_all(term, NORMAL, -arcs.observed, self.tolerance, seed, intervals=False)[2:]

    def _interpolant(self, row: int) -> tuple[Floats, Floats]:
        """Return a fine table of shifts, and of normal scores that fall through the null's."""
        from scipy.interpolate import PchipInterpolator

        shifts, scores = self.grids[row].copy()
        null = int(np.searchsorted(shifts, self.nulls[row]))
        scores[null:] = np.minimum.accumulate(scores[null:])
        scores[null::-1] = np.maximum.accumulate(scores[null::-1])
        fine = np.interp(np.arange(32 * len(shifts) - 31) / 32, np.arange(len(shifts)), shifts)
        return fine, PchipInterpolator(shifts, scores - 1e-12 * (shifts - shifts[null]))(fine)

    def log_odds(self, shifts: Floats) -> Floats:
        scores = np.array(
            [
                np.interp(shift, *self._interpolant(row), np.inf, np.inf)
                for row, shift in enumerate(shifts)
            ]
        )
        odds = special.log_ndtr(scores) - special.log_ndtr(-scores)
        at_null = shifts == self.nulls
        far = np.flatnonzero((np.abs(scores) > _COVERED) & ~at_null)
        if len(far):
            odds[far] = self.direct(far, shifts[far], 0)[0]
        return np.where(at_null, self.null_odds, odds)

    def shifts_at(self, wanted: Floats) -> Floats:
        found = np.empty((len(wanted), len(self.nulls)))
        goals = _scores(wanted)
        for row in range(len(self.nulls)):
            shifts, scores = self._interpolant(row)
            within = np.clip(goals, scores[-1], scores[0])
            # Beyond the grid, go on at the rate of its outermost gap.
            rates = np.where(
                goals > within,
                (shifts[0] - shifts[32]) / (scores[0] - scores[32]),
                (shifts[-1] - shifts[-33]) / (scores[-1] - scores[-33]),
            )
            found[:, row] = np.interp(-within, -scores, shifts) + rates * (goals - within)
        return found

    def log_weight(self, row: int, x: Floats) -> Floats:
        raise ValueError(
            "With σ unknown in the selected model, the weight depends on the residual's norm too, "
            "so it is no function of the estimate alone. Give sigma, or use model='saturated'."
        )


def _next_shifts(shifts: Floats, scores: Floats) -> Floats:
    """Return shifts that split the grid's wide gaps and extend it to cover the tails."""
    central = (scores[:-1] > -_COVERED) & (scores[1:] < _COVERED)
    wide = central & (-np.diff(scores) > _WIDEST_GAP)
    more = list((shifts[:-1] + np.diff(shifts) / 2)[wide])
    if scores[0] < _COVERED:
        more.append(shifts[0] - max(1.5, 0.6 * abs(shifts[0])))
    if scores[-1] > -_COVERED:
        more.append(shifts[-1] + max(1.5, 0.6 * abs(shifts[-1])))
    return np.array(more)
