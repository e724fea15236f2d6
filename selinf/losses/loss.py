"""What the solver and the test layer need from a smooth loss.

A loss has ``size`` coordinates that can be selected, followed by nuisance coordinates (the
intercept, or a precision matrix's diagonal) that are never penalized, randomized or tested.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol

from selinf._support.arrays import Bools, Floats, Ints
from selinf.losses.clusters import Clusters


class Block(Protocol):
    """A loss as a function of a few columns and the nuisance coordinates, the rest being 0."""

    columns: Ints

    def value(self, coef: Floats) -> float:
        """Return the loss, which is not finite outside its domain."""

    def derivatives(self, coef: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and the Hessian."""

    def full_gradient(self, coef: Floats) -> Floats:
        """Return the gradient along every selectable coordinate."""

    def moved(self, step: Floats) -> Floats:
        """Return how far a step moves the fit, row by row where there are fitted rows."""


class Expansion(Protocol):
    """A loss to second order around a point, with the nuisance coordinates profiled out.

    ``None`` in place of an array of columns means all of them.
    """

    def gradient(self, columns: Ints | None) -> Floats:
        """Return entries of the gradient."""

    def hessian(self, rows: Ints | None, columns: Ints) -> Floats:
        """Return a block of the Hessian."""

    def shares(self, columns: Ints) -> Floats:
        """Return each data row's centred share in the gradient, a matrix G: GᵀG is the sandwich."""

    def share_products(self, vectors: Floats) -> Floats:
        """Return Gᵀ times some columns of length n."""


class Solution(NamedTuple):
    """A minimizer, with what the solver needs to go on from it."""

    point: Floats  # selectable coordinates, then nuisance ones
    gradient: Floats  # of the loss alone, along the selectable coordinates
    block: Block


class Loss(ABC):
    """A mean loss over the rows of a data set."""

    names: list[Hashable]  # of the selectable coordinates
    size: int
    weights: Floats  # 0 for rows that are left out
    clusters: Clusters
    quadratic: bool = False
    runaway_cause = (  # why the loss can fall for ever along some coordinates
        "of separation: {} can predict some rows perfectly. Leave such columns out, merge rare "
        "levels, or use a larger lam."
    )
    null: Solution | None = None  # the fit of the nuisance coordinates alone, once it is solved

    @abstractmethod
    def start(self) -> Floats:
        """Return the nuisance coordinates' own fit: roughly, unless the loss is quadratic."""

    @abstractmethod
    def block(self, columns: Ints) -> Block:
        """Restrict the loss to some columns."""

    @abstractmethod
    def expand(self, point: Floats) -> Expansion:
        """Expand the loss around a point."""

    @abstractmethod
    def null_variance(self, point: Floats) -> Floats:
        """Return the gradient's variances for pure-noise coordinates (over σ², if it has one)."""

    @abstractmethod
    def on_rows(self, used: Bools) -> Loss:
        """Return the same loss of some of the rows."""

    @abstractmethod
    def with_response(self, y: Any) -> Loss:
        """Return the same loss of another response."""
