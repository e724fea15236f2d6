"""A selective law in the user's units, with NaN for the rows that it does not cover."""

from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.weights.line_law import Law


class PivotRows(NamedTuple):
    """A value θ of a covered row is the law's shift (θ − observed) / scale."""

    size: int
    law: Law | None
    covered: Ints
    observed: Floats
    scale: Floats  # the standard error, negative where the law's target is turned round
    # ±1 where the estimate is the largest or smallest possible, so that nothing beyond is rejected.
    open_sides: Floats | None = None

    def spread(self, values: Floats) -> Floats:
        """Place values for the covered rows, along the last axis, among all rows."""
        whole = np.full((*values.shape[:-1], self.size), np.nan)
        whole[..., self.covered] = values
        return whole

    def log_odds(self, values: Floats) -> Floats:
        """Return the log odds of each pivot."""
        if self.law is None:
            return self.spread(self.observed)
        shifts = (values[self.covered] - self.observed) / self.scale
        # Rounding swamps huge log odds, so go no further out than where the pivot underflows.
        near = np.clip(shifts, -1e5, 1e5)
        odds = self.law.log_odds(near)
        if (further := (near != shifts) & (np.abs(odds) < 750)).any():
            odds = self.law.log_odds(np.where(further, np.clip(shifts, -1e14, 1e14), near))
        return self.spread(self._user_odds(odds))

    def null_test(self) -> Floats:
        """Return the log odds at 0, and their Monte Carlo error."""
        if self.law is None:
            return np.full((2, self.size), np.nan)
        odds = self._user_odds(self.law.null_odds)
        return self.spread(np.array([odds, np.where(odds == 0, 0.0, self.law.null_error)]))

    def _user_odds(self, odds: Floats) -> Floats:
        odds = np.sign(self.scale) * odds
        return odds if self.open_sides is None else np.where(self.open_sides * odds < 0, 0.0, odds)

    def roots(self, odds: list[float]) -> Floats:
        """Return the values at which the pivots have some log odds, symmetric around 0."""
        if self.law is None:
            return np.full((len(odds), self.size), np.nan)
        values = self.observed + self.scale * self.law.shifts_at(np.array(odds))
        values = np.where(self.scale > 0, values, values[::-1])
        if self.open_sides is not None:
            beyond = np.outer(odds, self.open_sides) < 0
            values = np.where(beyond, np.copysign(np.inf, self.open_sides), values)
        return self.spread(values)

    def log_weight(self, row: int, t: Floats) -> Floats:
        """Return log w for one row."""
        place = int(np.searchsorted(self.covered, row))
        assert self.law is not None
        return self.law.log_weight(place, (t - self.observed[place]) / self.scale[place])
