"""Regression losses: functions of the linear predictor Xβ + intercept + offset."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from selinf._support.arrays import Bools, Floats, Ints
from selinf.losses.clusters import Clusters
from selinf.losses.design import Design
from selinf.losses.families import Family, Gaussian, RowDerivatives
from selinf.losses.loss import Block, Loss

_BATCH = 2**20  # entries of X that are read at a time


@dataclass(eq=False)
class LinearLoss(Loss):
    """A family's weighted mean loss."""

    design: Design
    names: list[Hashable]
    family: Family
    y: Floats
    weights: Floats
    offset: Floats
    intercept: bool
    clusters: Clusters
    absorbed: int = 0  # the degrees of freedom of fixed effects that the design is free of

    def __post_init__(self) -> None:
        self.size = len(self.names)
        self.quadratic = type(self.family) is Gaussian
        self.total_weight = float(self.weights.sum())
        self.shares = self.weights / self.total_weight
        self.likelihood = self.family.likelihood(self.y, self.shares)
        # Whether the columns' means play no part in the fit.
        self.centred = self.intercept or self.family.shift_invariant
        self.strata: Ints | None = getattr(self.family, "strata", None)

    @property
    def freedom(self) -> int:
        """The rows in use, less what the intercept and any fixed effects take up."""
        return int(np.count_nonzero(self.weights)) - self.centred - self.absorbed

    def start(self) -> Floats:
        if not self.intercept:
            return np.empty(0)
        if self.quadratic:  # This start is the fit itself.
            return np.array([self.shares @ (self.y - self.offset)])
        return np.array([self.family.start(self.y) - self.shares @ self.offset])

    def predictor(self, point: Floats) -> Floats:
        """Return η at a point."""
        support = np.flatnonzero(point[: self.size])
        fitted = self.design.shared_columns(support) @ point[support]
        return fitted + self.offset + point[self.size :].sum()

    def within_strata(self, Z: Floats, weights: Floats) -> Floats:
        """Take each stratum's weighted means out of some columns."""
        assert self.strata is not None
        sums = sparse.csr_array((weights, (self.strata, np.arange(len(weights)))))
        return Z - (sums @ Z / np.maximum(sums.sum(axis=1), 1e-300)[:, None])[self.strata]

    def block(self, columns: Ints) -> Block:
        return (_LeastSquaresBlock if self.quadratic else _LinearBlock)(self, columns)

    def expand(self, point: Floats) -> LinearExpansion:
        return LinearExpansion(self, point)

    def null_variance(self, point: Floats) -> Floats:
        if self.quadratic:
            return self.design.rms**2 / self.total_weight
        derivatives = self.likelihood.derivatives(self.predictor(point))
        if not self.family.is_likelihood:
            return self.design.rms**2 * (derivatives.gradient @ derivatives.gradient)
        weights = self.shares * derivatives.diagonal
        overall = self.design.rms**2 * (self.shares @ derivatives.diagonal)
        if self.strata is None:
            return overall
        batches = np.array_split(np.arange(self.size), -(-self.size * len(self.y) // _BATCH))
        within = [
            weights @ self.within_strata(self.design.columns(batch), weights) ** 2
            for batch in batches
        ]
        return np.maximum(np.concatenate(within), 1e-12 * overall)

    def on_rows(self, used: Bools) -> LinearLoss:
        weights = self.weights * used
        y = self.y[weights > 0]
        if lacking := self.family.lacks(y):
            raise ValueError(
                f"The {len(y)} rows on one side of a split {lacking}: there are too few events "
                "to split. Collect more, or use a randomizer that keeps every row."
            )
        return replace(self, weights=weights)

    def with_response(self, y: Any) -> LinearLoss:
        return replace(self, y=y)


class _LinearBlock:
    def __init__(self, loss: LinearLoss, columns: Ints) -> None:
        self.loss, self.columns = loss, columns

    @cached_property
    def Z(self) -> Floats:
        Z = np.ones((len(self.loss.y), len(self.columns) + self.loss.intercept), order="F")
        Z[:, : len(self.columns)] = self.loss.design.shared_columns(self.columns)
        return Z

    def predictor(self, coef: Floats) -> Floats:
        return self.Z @ coef + self.loss.offset

    def value(self, coef: Floats) -> float:
        with np.errstate(all="ignore"):  # A trial step may overflow, and is then shortened.
            return self.loss.likelihood.value(self.predictor(coef))

    def derivatives(self, coef: Floats) -> tuple[Floats, Floats]:
        derivatives = self.loss.likelihood.derivatives(self.predictor(coef))
        return derivatives.gradient @ self.Z, self.Z.T @ derivatives.hessian_times(self.Z)

    def full_gradient(self, coef: Floats) -> Floats:
        derivatives = self.loss.likelihood.derivatives(self.predictor(coef))
        return self.loss.design.products(derivatives.gradient)

    def moved(self, step: Floats) -> Floats:
        loss, moved = self.loss, self.Z @ step
        if loss.strata is not None:
            moved = loss.within_strata(moved[:, None], loss.weights)[:, 0]
        moved = moved[loss.weights > 0]
        return np.abs(moved - np.median(moved) if loss.family.shift_invariant else moved)


class _LeastSquaresBlock(_LinearBlock):
    """Works on the design's own columns, with no copy for the intercept."""

    @property
    def _plain(self) -> Floats:
        return self.loss.design.shared_columns(self.columns)

    def predictor(self, coef: Floats) -> Floats:
        k = len(self.columns)
        return self._plain @ coef[:k] + (self.loss.offset + coef[k:].sum())

    @cached_property
    def _at_zero(self) -> tuple[Floats, Floats]:
        loss = self.loss
        Z, pull = self._plain, loss.shares * (loss.offset - loss.y)
        if not loss.intercept:
            return pull @ Z, loss.design.shared_gram(self.columns, loss.shares)
        gradient, gram = np.empty(Z.shape[1] + 1), np.ones((Z.shape[1] + 1,) * 2)
        gradient[:-1], gradient[-1] = pull @ Z, pull.sum()
        gram[:-1, :-1] = loss.design.shared_gram(self.columns, loss.shares)
        gram[-1, :-1] = gram[:-1, -1] = loss.shares @ Z
        return gradient, gram

    def derivatives(self, coef: Floats) -> tuple[Floats, Floats]:
        gradient, gram = self._at_zero
        return gradient + gram @ coef, gram


class LinearExpansion:
    """See ``Expansion``. Profiling out the intercept centres columns at their Hessian mean."""

    def __init__(self, loss: LinearLoss, point: Floats) -> None:
        self.design, self._clusters = loss.design, loss.clusters
        self.derivatives = loss.likelihood.derivatives(loss.predictor(point))
        diagonal = self.derivatives.diagonal
        self._centring = diagonal / diagonal.sum() if loss.intercept else None
        self._used = (loss.weights > 0) / np.count_nonzero(loss.weights)

    def columns(self, columns: Ints) -> Floats:
        """Return columns of the design, with the intercept profiled out."""
        Z = self.design.shared_columns(columns)
        if self._centring is None:
            return Z
        means = self._centring @ Z
        return Z if (np.abs(means) <= 1e-13 * self.design.rms[columns]).all() else Z - means

    def products(self, vectors: Floats) -> Floats:
        """Return the products of all those columns with some vectors."""
        return self.design.products(self._profiled(vectors))

    def _profiled(self, vectors: Floats) -> Floats:
        if self._centring is None:
            return vectors
        return vectors - np.multiply.outer(self._centring, vectors.sum(axis=0))

    def gradient(self, columns: Ints | None) -> Floats:
        if columns is None:
            return self.products(self.derivatives.gradient)
        return self.derivatives.gradient @ self.columns(columns)

    def hessian(self, rows: Ints | None, columns: Ints) -> Floats:
        if rows is columns and isinstance(self.derivatives, RowDerivatives):
            weights = self.derivatives.diagonal
            gram = self.design.shared_gram(columns, weights)
            if self._centring is None:
                return gram
            means = self._centring @ self.design.shared_columns(columns)
            return gram - weights.sum() * np.outer(means, means)
        Z = self.columns(columns)
        curved = self.derivatives.hessian_times(Z)
        if rows is None:
            return self.products(curved)
        return (Z if rows is columns else self.columns(rows)).T @ curved

    def shares(self, columns: Ints) -> Floats:
        return self.shares_along(self.design.shared_columns(columns))

    def shares_along(self, Z: Floats) -> Floats:
        """Return ``shares`` for any vectors in place of columns."""
        shares = self.derivatives.shares(Z if self._centring is None else Z - self._centring @ Z)
        return self._clusters.pooled(shares - np.outer(self._used, shares.sum(axis=0)))

    def share_rows(self, vectors: Floats) -> Floats:
        """Apply the transpose of the linear map ``shares_along``."""
        vectors = self._clusters.pooled(vectors)
        return self._profiled(self.derivatives.shares_transposed(vectors - self._used @ vectors))

    def share_products(self, vectors: Floats) -> Floats:
        return self.design.products(self.share_rows(vectors))


def regression_loss(loss: Loss, problem: object) -> LinearLoss:
    """Return ``loss`` if it has a response, which ``problem`` needs."""
    if not isinstance(loss, LinearLoss):
        raise ValueError(f"{type(problem).__name__} needs a response: give the Analysis a y.")
    return loss
