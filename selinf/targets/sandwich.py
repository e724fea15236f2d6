"""Covariance from the rows' own residuals, with its corrections for small samples."""

from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats
from selinf.losses.linear import LinearExpansion, LinearLoss
from selinf.losses.precision import PrecisionLoss
from selinf.targets.estimates import Estimators, Targets, shares_in
from selinf.targets.refit import Refit


class Spread(NamedTuple):
    """What the residuals of some fit say of each estimator's error."""

    parts: Floats  # the rows' shares in minus each estimate, scaled to a sum of squares of 1
    plain: Floats  # the standard errors before any correction
    std_error: Floats
    freedom: Floats  # Satterthwaite's degrees of freedom
    dispersion: float = 1.0  # the errors' variance over that of the residuals


def _plain(estimators: Estimators, fit: Refit) -> tuple[Floats, Floats]:
    parts = shares_in(fit.expansion, estimators.columns, estimators.pulls)
    plain = np.sqrt(np.vecdot(parts.T, parts.T))
    parts /= np.maximum(plain, 1e-300)
    return parts, plain


def customary(estimators: Estimators) -> Spread:
    """Return statsmodels' errors: HC0 for independent rows, and Stata's factor for clusters."""
    parts, plain = _plain(estimators, estimators.refit)
    loss, factor = estimators.refit.loss, 1.0
    used = loss.weights > 0
    n, count = np.count_nonzero(used), len(np.unique(loss.clusters.codes[used]))
    # statsmodels has no factor for Cox.
    if 1 < count < n and isinstance(loss, LinearLoss) and not loss.family.shift_invariant:
        freedom = max(loss.freedom - len(estimators.columns), 1)
        factor = np.sqrt(count / (count - 1) * (n - 1) / freedom)
    return Spread(parts, plain, factor * plain, np.full(len(plain), np.inf))


def corrected(estimators: Estimators, fit: Refit, *, jackknife: bool = False) -> Spread:
    """Undo the fit's shrinking of its residuals, and allow for the noise and skewness of their sum.

    The first is Bell and McCaffrey's (2002). With u the clusters' shares in the estimate, Σu⁴/2 is
    1/ν for Satterthwaite's degrees of freedom, and (Σu³)² enters Hall's (1992) expansion of a
    two-sided interval. Both are taken at z² = 3, between the 90% and 95% points. The
    ``jackknife`` undoes the shrinking twice over, and graphs always take it.
    """
    parts, plain = _plain(estimators, fit)
    clusters = fit.loss.clusters
    u = clusters.totals(clusters.spread(np.ones(clusters.count))[:, None] * parts)
    is_graph = isinstance(fit.loss, PrecisionLoss)
    leverages = (_edge_leverages if is_graph else _leverages)(estimators, fit)
    u /= (1 - np.minimum(leverages, 0.99)) ** (1.0 if jackknife or is_graph else 0.5)
    size = np.sqrt(np.vecdot(u.T, u.T))
    u /= np.maximum(size, 1e-300)
    squares = u * u
    noise, skew = np.vecdot(squares.T, squares.T) / 2, np.vecdot(squares.T, u.T) ** 2 * 2 / 3
    extra = noise + skew
    if len(extra) and is_graph:
        # A sample that missed an edge's largest errors shows neither them nor its own roughness.
        # All edges rest on the tails of the same rows, so each takes at least their mean.
        extra = np.maximum(extra, extra.mean())
    dispersion = float(np.clip(np.median(size), 1.0, 3.0)) ** 2 if len(size) else 1.0
    return Spread(parts, plain, plain * size * (1 + extra), 1 / (noise + 1e-300), dispersion)


def _edge_leverages(estimators: Estimators, fit: Refit) -> Floats:
    """Return by cluster and target the h of leaving it out, which moves Θ by its share over 1 − h.

    For an edge it is taken in the two nodes' residuals on all the others.
    """
    loss = fit.loss
    assert isinstance(loss, PrecisionLoss)
    theta = loss.matrix(np.arange(len(fit.point)), fit.point)
    i, j = loss.first[estimators.columns], loss.second[estimators.columns]
    residuals = np.sqrt(loss.shares)[:, None] * loss.Z @ theta / np.sqrt(theta.diagonal())
    correlation = theta[i, j] / np.sqrt(theta[i, i] * theta[j, j])
    first, second = residuals[:, i], residuals[:, j]
    by_edge = first**2 + (second - correlation * first) ** 2 / (1 - correlation**2)
    weights = estimators.pulls**2 / fit.inverse.diagonal()[:, None]
    return loss.clusters.totals(by_edge) @ (weights / np.maximum(weights.sum(axis=0), 1e-300))


def _leverages(estimators: Estimators, fit: Refit) -> Floats:
    """Return, by cluster and target, the share of its score's variance that the fit takes up."""
    loss, around = estimators.refit.loss, estimators.refit.expansion
    assert isinstance(loss, LinearLoss)
    assert isinstance(around, LinearExpansion)
    basis = fit.hat_basis()
    if loss.clusters.count == len(basis):
        return (np.vecdot(basis, basis) + getattr(loss.design, "leverage", 0.0))[:, None]
    root = np.sqrt(around.derivatives.diagonal)[:, None]
    own = root * (around.columns(estimators.columns) @ estimators.pulls)
    totals = loss.clusters.totals
    taken = [np.sum(totals(basis * column[:, None]) ** 2, axis=1) for column in own.T]
    return np.reshape(taken, (-1, loss.clusters.count)).T / np.maximum(totals(own**2), 1e-300)


class SandwichTargets(Targets):
    """The covariance from the rows' shares in the gradient.

    A target whose variance is larger under ``floor``, the family's own, takes that and its line.
    """

    from_rows = True

    def __init__(
        self, estimators: Estimators, spread: Spread, floor: Targets | None = None
    ) -> None:
        least = 0.0 if floor is None else floor.std_error
        super().__init__(estimators, np.maximum(spread.std_error, least))
        self._floor, self._floored = floor, least > spread.std_error
        # Widening scales the whole covariance, and so also the scores' moves.
        factor = np.clip(self.std_error / np.maximum(spread.plain, 1e-300), 1e-3, 1e3)
        self.shares = spread.parts * (self.signs / factor)
        self.influence = spread.parts * (self.signs * factor)

    def row_shifts(self, around: LinearExpansion) -> Floats:
        shifts = around.share_rows(self.influence)
        return (
            np.where(self._floored, self._floor.row_shifts(around), shifts)
            if self._floor
            else shifts
        )

    def correlation(self) -> Floats:
        # The sandwich alone is all but singular along dummies that a few rows decide.
        return self._floor.correlation() if self._floor else self.shares.T @ self.shares
