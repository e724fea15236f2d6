"""Estimates that are linear in the scores, and the line along which each one moves the data."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.losses.linear import LinearExpansion
from selinf.losses.loss import Expansion
from selinf.targets.refit import Refit


class Estimators(NamedTuple):
    """Estimates whose errors are pullsᵀ(scores of ``columns``), near a refit."""

    refit: Refit
    columns: Ints
    estimate: Floats
    pulls: Floats  # (column, target)
    dispersion: float = (
        1.0  # the true variance of the rows' scores, over that at an overfitted refit
    )

    def combined(self, weights: Floats) -> Estimators:
        """Return the estimators with these weights, a column for each, on the present ones."""
        return self._replace(estimate=self.estimate @ weights, pulls=self.pulls @ weights)


def coefficients_of(refit: Refit) -> Estimators:
    """Return the estimators of a refit's own coefficients."""
    return Estimators(refit, refit.columns, refit.coef, refit.inverse)


def shares_in(around: Expansion, columns: Ints, pulls: Floats) -> Floats:
    """Return each row's share in some combinations of scores, which may be far fewer than those."""
    if isinstance(around, LinearExpansion):
        return around.shares_along(around.design.shared_columns(columns) @ pulls)
    return around.shares(columns) @ pulls


class Targets(ABC):
    """Estimators with a covariance: all that the layers above know of what is tested.

    Each is turned so that its estimate is positive, which makes results ignore a column's sign.
    """

    from_rows: ClassVar[bool]  # whether the covariance is estimated from the rows' residuals

    def __init__(self, estimators: Estimators, std_error: Floats) -> None:
        self.refit, self.columns, self.estimate, pulls, self.dispersion = estimators
        self.std_error, self.signs = std_error, np.where(self.estimate < 0, -1.0, 1.0)
        self.pulls = pulls * (self.signs / np.maximum(std_error, 1e-300))  # once standardized

    def __len__(self) -> int:
        return len(self.estimate)

    @cached_property
    def shares(self) -> Floats:
        """Each row's part in minus each standardized estimate."""
        return shares_in(self.refit.expansion, self.columns, self.pulls)

    @cached_property
    def influence(self) -> Floats:
        """The rows' parts that, through their shares in the gradient, move the scores."""
        return self.shares

    @abstractmethod
    def row_shifts(self, around: LinearExpansion) -> Floats:
        """Return D such that a unit of each x moves the score of any column z by zᵀD."""

    @abstractmethod
    def correlation(self) -> Floats:
        """Return the covariance of the standardized estimates, before any widening."""

    def score_shifts(self, around: Expansion) -> Floats:
        """Return how far a unit of each x moves every score."""
        if isinstance(around, LinearExpansion):
            return around.products(self.row_shifts(around))
        return around.share_products(self.influence)

    def covariance(self) -> Floats:
        """Return the covariance of the estimates."""
        scale = self.signs * self.std_error
        return self.correlation() * scale * scale[:, None]

    @cached_property
    def effective_rows(self) -> Floats:
        """The number of rows that each estimate in effect rests on."""
        if not isinstance(self.refit.expansion, LinearExpansion):
            return np.full(len(self), np.inf)
        parts = (self.refit.expansion.columns(self.columns) @ self.pulls) ** 2
        parts *= self.refit.expansion.derivatives.diagonal[:, None]
        parts /= np.maximum(parts.max(axis=0, initial=0.0), 1e-300)
        return parts.sum(axis=0) ** 2 / np.maximum(np.sum(parts**2, axis=0), 1.0)


class ModelTargets(Targets):
    """The family's own covariance: ``dispersion`` times the inverse Hessian."""

    from_rows = False

    def __init__(self, estimators: Estimators, dispersion: float, share: float = 1.0) -> None:
        """The refit has ``share`` of the rows."""
        columns, pulls = estimators.columns, estimators.pulls
        scale = dispersion * estimators.dispersion
        covariance = scale * pulls.T @ estimators.refit.expansion.hessian(columns, columns) @ pulls
        super().__init__(estimators, np.sqrt(np.maximum(covariance.diagonal(), 0.0)))
        unit = self.signs / np.maximum(self.std_error, 1e-150)
        self._correlation = covariance * unit * unit[:, None]
        self._line = self.pulls * (scale * share)  # the coefficients' move along each x

    def rescale(self, std_error: Floats) -> None:
        """Take other standard errors, but keep each line's direction and the correlations."""
        ratio = std_error / np.maximum(self.std_error, 1e-300)
        self.pulls, self._line = self.pulls / np.maximum(ratio, 1e-300), self._line * ratio
        self.std_error = std_error

    def at_least(self, std_error: Floats | None) -> Self:
        """Raise the standard errors to these, if any are given."""
        if std_error is not None:
            self.rescale(np.maximum(self.std_error, std_error))
        return self

    def row_shifts(self, around: LinearExpansion) -> Floats:
        own: Any = self.refit.expansion
        return own.derivatives.hessian_times((self._line.T @ own.columns(self.columns).T).T)

    def shifts_of(self, columns: Ints) -> Floats:
        """Return some rows of ``score_shifts``, among which are all of the targets' columns."""
        places = {column: place for place, column in enumerate(columns.tolist())}
        hessian = self.refit.expansion.hessian(columns, columns)
        return hessian[:, [places[column] for column in self.columns.tolist()]] @ self._line

    def correlation(self) -> Floats:
        return self._correlation
