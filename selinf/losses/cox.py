"""Cox's partial likelihood as a loss of the linear predictor, with Efron's treatment of ties."""

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf.losses.families import Family


@compiled
def _risk_sums(order: Ints, blocks: Ints, values: Floats) -> Floats:
    """Sum rows over each event's risk set, less Efron's fraction of the events tied with it."""
    sums = np.zeros(values.shape)
    at_risk, tied = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for start, split, stop in blocks:
        tied[:] = 0.0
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
    for start, split, stop in blocks[::-1]:
        discount[:] = 0.0
        for place in range(split, stop):
            for j in range(values.shape[1]):
                so_far[j] += values[order[place], j]
                discount[j] += (place - split) / (stop - split) * values[order[place], j]
        for place in range(start, stop):
            for j in range(values.shape[1]):
                sums[order[place], j] = so_far[j] - (discount[j] if place >= split else 0.0)
    return sums


@compiled
def _tie_means(order: Ints, blocks: Ints, values: Floats) -> Floats:
    means = np.zeros(values.shape)
    for _, split, stop in blocks:
        for j in range(values.shape[1]):
            total = 0.0
            for place in range(split, stop):
                total += values[order[place], j]
            for place in range(split, stop):
                means[order[place], j] = total / (stop - split)
    return means


class Cox(Family):
    """Proportional hazards, for a response of times and events."""

    shift_invariant = is_likelihood = True

    def likelihood(self, y: Floats, weights: Floats) -> PartialLikelihood:
        return PartialLikelihood(y, weights)

    def lacks(self, y: Floats) -> str | None:
        return None if y[:, 1].any() else "hold no event"


class PartialLikelihood:
    """The negative log partial likelihood, with weights that add to 1."""

    def __init__(self, y: Floats, weights: Floats) -> None:
        rows = np.flatnonzero(weights)
        time, event = y[rows].T
        latest_first = np.lexsort((event, -time))
        time, event = time[latest_first], event[latest_first]
        # Each block ends with a run of tied events, after the rows censored at or since that time.
        ends_run = (event > 0) & np.append(time[1:] != time[:-1], True)
        stops = np.flatnonzero(ends_run) + 1
        starts = np.append(0, stops[:-1])
        splits = stops - np.diff(np.cumsum(event)[stops - 1], prepend=0).astype(int)
        self.layout = rows[latest_first], np.column_stack([starts, splits, stops])
        self.weights = weights
        self.events = weights * y[:, 1]
        self.event_weights = _tie_means(*self.layout, self.events[:, None])[:, 0]

    def risks(self, eta: Floats) -> tuple[Floats, Floats]:
        """Return each row's weighted risk, and the total risk that each event is compared to."""
        risk = self.weights * np.exp(eta)
        total = _risk_sums(*self.layout, risk[:, None])[:, 0]
        return risk, np.where(self.events > 0, total, 1.0)

    def value(self, eta: Floats) -> float:
        eta = eta - eta.max()
        total = self.risks(eta)[1]
        if total.min() < 1e-290:  # An underflow would pass for a fall in the loss.
            return np.inf
        return float(self.event_weights @ np.log(total) - self.events @ eta)

    def derivatives(self, eta: Floats) -> CoxDerivatives:
        return CoxDerivatives(self, *self.risks(eta - eta.max()))


class CoxDerivatives:
    """The derivatives in η of the partial likelihood; the methods match ``RowDerivatives``."""

    def __init__(self, likelihood: PartialLikelihood, risk: Floats, total: Floats) -> None:
        self._layout, self._events = likelihood.layout, likelihood.events[:, None]
        self._risk, self._total = risk[:, None], total[:, None]
        self._event_weights = likelihood.event_weights[:, None]
        self.diagonal = self._means_transposed(self._event_weights)[:, 0]  # the expected events
        self.gradient = self.diagonal - likelihood.events

    def _means(self, Z: Floats) -> Floats:
        weighted = np.multiply(self._risk, Z, order="C")
        return _risk_sums(*self._layout, weighted) / self._total

    def _means_transposed(self, R: Floats) -> Floats:
        scaled = np.divide(R, self._total, order="C")
        return self._risk * _risk_sums_transposed(*self._layout, scaled)

    def hessian_times(self, Z: Floats) -> Floats:
        compared = self._means_transposed(self._event_weights * self._means(Z))
        return self.diagonal[:, None] * Z - compared

    def shares(self, Z: Floats) -> Floats:
        """Return minus the score residuals of Lin and Wei (1989)."""
        means = _tie_means(*self._layout, self._means(Z))
        return self.hessian_times(Z) - self._events * (Z - means)

    def shares_transposed(self, R: Floats) -> Floats:
        own = np.multiply(self._events, R, order="C")
        shared = self._means_transposed(_tie_means(*self._layout, own))
        return self.hessian_times(R) - own + shared
