"""Covariance from the rows' own residuals, with its corrections for small samples."""

from collections.abc import Callable
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf.losses.linear import LinearExpansion, LinearLoss
from selinf.targets.estimates import Estimators, ModelTargets, Targets

# Takes the estimators and the rows' shares in them, scaled to a sum of squares of 1, and returns
# the factor for each standard error.
type Correction = Callable[[Estimators, Floats], Any]


def customary(estimators: Estimators, parts: Floats) -> float:
    """Return statsmodels' and Stata's factor: one for clusters, and none for independent rows."""
    loss = estimators.refit.loss
    used = loss.weights > 0
    n, count = np.count_nonzero(used), len(np.unique(loss.clusters.codes[used]))
    if count == n or count == 1:
        return 1.0
    freedom = n - 1
    if isinstance(loss, LinearLoss) and not loss.family.shift_invariant:
        freedom = max(loss.freedom - len(estimators.columns), 1)
    return float(np.sqrt(count / (count - 1) * (n - 1) / freedom))


def small_sample(estimators: Estimators, parts: Floats) -> Floats:
    """Undo the fit's shrinking of the residuals, and allow for the noise and skewness of their sum.

    The first is Bell and McCaffrey's (2002). With u the clusters' shares in the estimate, Σu⁴/2 is
    1/ν for Satterthwaite's degrees of freedom, and (Σu³)² enters Hall's (1992) expansion of a
    two-sided interval. Both are taken at z² = 3, between the 90% and 95% points.
    """
    loss = estimators.refit.loss
    totals = loss.clusters.totals(
        loss.clusters.spread(np.ones(loss.clusters.count))[:, None] * parts
    )
    if isinstance(loss, LinearLoss):
        totals = totals / np.sqrt(1 - np.minimum(_leverages(estimators), 0.99))
    size = np.sqrt(np.vecdot(totals.T, totals.T))
    u = totals / np.maximum(size, 1e-300)
    squares = u * u
    return size * (1 + np.vecdot(squares.T, squares.T) / 2 + np.vecdot(squares.T, u.T) ** 2 * 2 / 3)


def _leverages(estimators: Estimators) -> Floats:
    """Return, by cluster and target, the share of its score's variance that the fit takes up."""
    loss, around = estimators.refit.loss, estimators.refit.expansion
    assert isinstance(loss, LinearLoss)
    assert isinstance(around, LinearExpansion)
    basis = estimators.refit.hat_basis()
    if loss.clusters.count == len(basis):
        return (np.vecdot(basis, basis) + getattr(loss.design, "leverage", 0.0))[:, None]
    root = np.sqrt(around.derivatives.diagonal)[:, None]
    own = root * (around.columns(estimators.columns) @ estimators.pulls)
    totals = loss.clusters.totals
    taken = [np.sum(totals(basis * column[:, None]) ** 2, axis=1) for column in own.T]
    return np.reshape(taken, (-1, loss.clusters.count)).T / np.maximum(totals(own**2), 1e-300)


class SandwichTargets(Targets):
    """The covariance from the rows' shares in the gradient.

    With ``floor``, a target whose variance is larger under the family's own model takes that.
    """

    from_rows = True

    def __init__(
        self, estimators: Estimators, correction: Correction, floor: ModelTargets | None = None
    ) -> None:
        parts = estimators.refit.expansion.shares(estimators.columns) @ estimators.pulls
        plain = np.sqrt(np.vecdot(parts.T, parts.T))
        parts /= np.maximum(plain, 1e-300)
        std_error = plain * correction(estimators, parts)
        self._floor, self._floored = floor, np.zeros(len(plain), dtype=bool)
        if floor is not None:
            self._floored = floor.std_error > std_error
            std_error = np.maximum(std_error, floor.std_error)
        super().__init__(estimators, std_error)
        # Widening scales the whole covariance, and so also the scores' moves.
        factor = np.clip(std_error / np.maximum(plain, 1e-300), 1e-3, 1e3)
        self.shares, self.influence = parts * (self.signs / factor), parts * (self.signs * factor)

    def row_shifts(self, around: LinearExpansion) -> Floats:
        shifts = around.share_rows(self.influence)
        if self._floor is None:
            return shifts
        return np.where(self._floored, self._floor.row_shifts(around), shifts)

    def correlation(self) -> Floats:
        return (
            self._floor.correlation()
            if self._floor and self._floored.all()
            else self.shares.T @ self.shares
        )
