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
    """Undo the residuals' shrinkage by the fit, and allow for the noise in their sum of squares."""
    loss = estimators.refit.loss
    totals = (
        loss.clusters.totals(loss.clusters.totals_by_row(parts))
        / np.bincount(loss.clusters.codes)[:, None]
        if loss.clusters.count < len(parts)
        else parts
    )
    h = np.minimum(_leverages(estimators), 0.99) if isinstance(loss, LinearLoss) else 0.0
    out = {}
    for name, power in [("hc0", 0), ("hc2", 0.5), ("hc3", 1)]:
        t = totals / (1 - h) ** power
        size = np.sqrt(np.sum(t**2, axis=0))
        u = t / np.maximum(size, 1e-300)
        out[name] = (size, np.sum(u**3, axis=0), np.sum(u**4, axis=0))
    LOG.append(out)
    size, third, fourth = out["hc2"]
    return size * (1 + 0.5 * fourth + 2 / 3 * third**2)


LOG = []


def _leverages(estimators: Estimators) -> Floats:
    """Return, by cluster and target, the share of its score's variance that the fit takes up."""
    loss, around = estimators.refit.loss, estimators.refit.expansion
    assert isinstance(loss, LinearLoss)
    assert isinstance(around, LinearExpansion)
    root = np.sqrt(around.derivatives.diagonal)[:, None]
    own = root * (around.columns(estimators.columns) @ estimators.pulls)
    # The residuals are those of the refit, whatever columns the estimators draw on.
    Z = root * around.columns(estimators.refit.columns)
    values, vectors = np.linalg.eigh(estimators.refit.inverse)
    basis = Z @ (vectors * np.sqrt(np.maximum(values, 0.0)))
    if loss.intercept:
        basis = np.hstack([basis, root / np.linalg.norm(root)])
    if loss.clusters.count == len(root):
        return (np.vecdot(basis, basis) + getattr(loss.design, "leverage", 0.0))[:, None]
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
