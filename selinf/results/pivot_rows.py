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
        return self.spread(np.sign(self.scale) * odds)

    def null_test(self) -> Floats:
        """Return the log odds at 0, and their Monte Carlo error."""
        if self.law is None:
            return np.full((2, self.size), np.nan)
        return self.spread(
            np.array([np.sign(self.scale) * self.law.null_odds, self.law.null_error])
        )

    def roots(self, odds: list[float]) -> Floats:
        """Return the values at which the pivots have some log odds, symmetric around 0."""
        if self.law is None:
            return np.full((len(odds), self.size), np.nan)
        values = self.observed + self.scale * self.law.shifts_at(np.array(odds))
        return self.spread(np.where(self.scale > 0, values, values[::-1]))

    def log_weight(self, row: int, t: Floats) -> Floats:
        """Return log w for one row."""
        place = int(np.searchsorted(self.covered, row))
        assert self.law is not None
        return self.law.log_weight(place, (t - self.observed[place]) / self.scale[place])
