"""Cox's partial likelihood as a loss of the linear predictor, with Efron's treatment of ties."""

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf.losses.families import Family
from selinf.losses.intervals import Intervals


@compiled
def _risk_sums(order: Ints, blocks: Ints, values: Floats) -> Floats:
    sums = np.zeros(values.shape)
    at_risk, tied = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for start, split, stop, afresh in blocks:
        tied[:] = 0.0
        if afresh:
            at_risk[:] = 0.0
        for place in range(start, stop):
            for j in range(values.shape[1]):
                at_risk[j] += values[order[place], j]
                if place >= split:
                    tied[j] += values[order[place], j]
        for place in range(split, stop):
            for j in range(values.shape[1]):
                sums[order[place], j] = at_risk[j] - (place - split) / (stop - split) * tied[j]
    return sums


@compiled
def _risk_sums_transposed(order: Ints, blocks: Ints, values: Floats) -> Floats:
    sums = np.zeros(values.shape)
    so_far, discount = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for start, split, stop, afresh in blocks[::-1]:
        discount[:] = 0.0
        for place in range(split, stop):
            for j in range(values.shape[1]):
                so_far[j] += values[order[place], j]
                discount[j] += (place - split) / (stop - split) * values[order[place], j]
        for place in range(start, stop):
            for j in range(values.shape[1]):
                sums[order[place], j] = so_far[j] - (discount[j] if place >= split else 0.0)
        if afresh:
            so_far[:] = 0.0
    return sums


@compiled
def _tie_means(order: Ints, blocks: Ints, values: Floats) -> Floats:
    means = np.zeros(values.shape)
    for _, split, stop, _ in blocks:
        for j in range(values.shape[1]):
            total = 0.0
            for place in range(split, stop):
                total += values[order[place], j]
            for place in range(split, stop):
                means[order[place], j] = total / (stop - split)
    return means


class RiskSets:
    """Who is at risk at each event, among the rows in use.

    Rows are put in order of stratum and then latest first, and cut into blocks. Each block ends
    with a run of tied events, after the rows censored at or since that time.
    """

    def __init__(self, y: Floats, rows: Ints, strata: Ints | None, entry: Floats | None) -> None:
        stratum = np.zeros(len(y), dtype=np.int64) if strata is None else strata
        keys = [y[rows, 1], -y[rows, 0]] + ([] if strata is None else [strata[rows]])
        order = rows[np.lexsort(keys)]
        time, event, ordered = y[order, 0], y[order, 1] > 0, stratum[order]
        changes = (time[1:] != time[:-1]) | (ordered[1:] != ordered[:-1])
        stops = np.flatnonzero(event & np.append(changes, True)) + 1
        ties = np.diff(np.cumsum(event)[stops - 1], prepend=0)
        splits = stops - ties
        self._others = None
        if entry is None:
            tops = np.searchsorted(ordered, ordered[splits])
            starts = np.maximum(tops, np.append(0, stops)[:-1])
            afresh = starts == tops
        else:
            # No running sum is kept: a block has its own events, and intervals bring the others.
            starts, afresh = splits, np.ones(len(stops), dtype=bool)
            moments = _moments(ordered[splits], time[splits])
            first, last = np.ones(len(y), dtype=np.int64), np.zeros(len(y), dtype=np.int64)
            first[order] = np.searchsorted(moments, _moments(ordered, time)) + event
            last[order] = np.searchsorted(moments, _moments(ordered, entry[order])) - 1
            self._others = Intervals(first, last, len(stops))
            self._event_rows, self._ties = order[event], ties
        self._layout = order, np.column_stack([starts, splits, stops, afresh])

    def sums(self, values: Floats) -> Floats:
        """Sum rows over each event's risk set, less Efron's fraction of the events tied with it."""
        sums = _risk_sums(*self._layout, values)
        if self._others is not None:
            sums[self._event_rows] += np.repeat(self._others.covering(values), self._ties, axis=0)
        return sums

    def sums_transposed(self, values: Floats) -> Floats:
        """Apply the transpose of the linear map ``sums``."""
        sums = _risk_sums_transposed(*self._layout, values)
        if self._others is not None:
            runs = np.cumsum(self._ties) - self._ties
            sums += self._others.covered(np.add.reduceat(values[self._event_rows], runs))
        return sums

    def tie_means(self, values: Floats) -> Floats:
        """Give each event the mean over the events tied with it."""
        return _tie_means(*self._layout, values)


def _moments(strata: Ints, times: Floats) -> np.ndarray:
    """Return keys that sort as the rows do; NumPy orders complex numbers by real part first."""
    return np.column_stack([strata, -times]).astype(float).view(complex)[:, 0]


class Cox(Family):
    """Proportional hazards, for a response of times and events.

    Each stratum (a code 0, 1, … for every row) has its own baseline hazard, so that adding a
    constant to η within it changes nothing. A row is at risk on (``entry``, time].
    """

    shift_invariant = is_likelihood = True

    def __init__(self, strata: Ints | None = None, entry: Floats | None = None) -> None:
        self.strata, self.entry = strata, entry

    def likelihood(self, y: Floats, weights: Floats) -> PartialLikelihood:
        return PartialLikelihood(y, weights, self.strata, self.entry)

    def lacks(self, y: Floats) -> str | None:
        return None if y[:, 1].any() else "hold no event"


class PartialLikelihood:
    """The negative log partial likelihood, with weights that add to 1."""

    def __init__(
        self, y: Floats, weights: Floats, strata: Ints | None, entry: Floats | None
    ) -> None:
        self.sets = RiskSets(y, np.flatnonzero(weights), strata, entry)
        self.weights, self._strata = weights, strata
        self.events = weights * y[:, 1]
        self.event_weights = self.sets.tie_means(self.events[:, None])[:, 0]

    def _lowered(self, eta: Floats) -> Floats:
        """Shift η so that its largest value in each stratum is 0."""
        if self._strata is None:
            return eta - eta.max()
        largest = np.full(self._strata.max() + 1, -np.inf)
        np.maximum.at(largest, self._strata, eta)
        return eta - largest[self._strata]

    def risks(self, eta: Floats) -> tuple[Floats, Floats]:
        """Return each row's weighted risk, and the total risk that each event is compared to."""
        risk = self.weights * np.exp(eta)
        total = self.sets.sums(risk[:, None])[:, 0]
        return risk, np.where(self.events > 0, total, 1.0)

    def value(self, eta: Floats) -> float:
        eta = self._lowered(eta)
        total = self.risks(eta)[1]
        if total.min() < 1e-290:  # An underflow would pass for a fall in the loss.
            return np.inf
        return float(self.event_weights @ np.log(total) - self.events @ eta)

    def derivatives(self, eta: Floats) -> CoxDerivatives:
        return CoxDerivatives(self, *self.risks(self._lowered(eta)))


class CoxDerivatives:
    """The derivatives in η of the partial likelihood; the methods match ``RowDerivatives``."""

    def __init__(self, likelihood: PartialLikelihood, risk: Floats, total: Floats) -> None:
        self._sets, self._events = likelihood.sets, likelihood.events[:, None]
        self._risk, self._total = risk[:, None], total[:, None]
        self._event_weights = likelihood.event_weights[:, None]
        self.diagonal = self._means_transposed(self._event_weights)[:, 0]  # the expected events
        self.gradient = self.diagonal - likelihood.events

    def _means(self, Z: Floats) -> Floats:
        weighted = np.multiply(self._risk, Z, order="C")
        return self._sets.sums(weighted) / self._total

    def _means_transposed(self, R: Floats) -> Floats:
        scaled = np.divide(R, self._total, order="C")
        return self._risk * self._sets.sums_transposed(scaled)

    def hessian_times(self, Z: Floats) -> Floats:
        compared = self._means_transposed(self._event_weights * self._means(Z))
        return self.diagonal[:, None] * Z - compared

    def shares(self, Z: Floats) -> Floats:
        """Return minus the score residuals of Lin and Wei (1989)."""
        means = self._sets.tie_means(self._means(Z))
        return self.hessian_times(Z) - self._events * (Z - means)

    def shares_transposed(self, R: Floats) -> Floats:
        own = np.multiply(self._events, R, order="C")
        shared = self._means_transposed(self._sets.tie_means(own))
        return self.hessian_times(R) - own + shared
