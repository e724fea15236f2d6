"""Sparse penalized fits to a loss's quadratic expansion, for scores that move along lines."""

from typing import NamedTuple, Protocol

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf.losses.linear import LinearLoss
from selinf.problems.gram import Gram
from selinf.problems.quadratic import SOLVED, minimize_quadratic
from selinf.problems.reruns import DIFFERS, SAME_SET, Lines, agreement

_LEAST_GROWTH = 32  # of a working set


class SparsePenalty(Protocol):
    """What a `LocalFit` needs of a penalty."""

    @property
    def free(self) -> Bools:
        """The columns that are always in the model."""

    def minimize(self, columns: Ints, hessian: Floats, gradient: Floats, coef: Floats) -> bool:
        """Move some columns' ``coef`` to the minimum, given the loss's gradient there; or fail."""

    def entering(self, gradient: Floats, coef: Floats) -> Ints:
        """Return columns that the optimality conditions do not let stay at 0."""


class WeightedL1(NamedTuple):
    """Σ level·|β| + Σ ridge·β²/2, where an infinite level leaves a column out."""

    level: Floats
    ridge: Floats

    @property
    def free(self) -> Bools:
        return self.level == 0

    def minimize(self, columns: Ints, hessian: Floats, gradient: Floats, coef: Floats) -> bool:
        ridge, starts = self.ridge[columns], np.arange(len(columns) + 1)
        hessian.flat[:: len(coef) + 1] += ridge
        gradient += ridge * coef
        status = minimize_quadratic(hessian, gradient, coef, starts, self.level[columns], False)
        return status == SOLVED

    def entering(self, gradient: Floats, coef: Floats) -> Ints:
        return np.flatnonzero(np.abs(gradient) > self.level * (1 + 1e-10))


class LocalFit:
    """Minimizes ½βᵀHβ − scoresᵀβ + a penalty, starting from where it last ended.

    With its own ``scores``, the smooth part is the loss to second order around ``point``, with the
    intercept profiled out.
    """

    def __init__(self, loss: LinearLoss, point: Floats) -> None:
        around = loss.expand(point)
        self.gram = Gram(loss.size, lambda columns: around.hessian(None, columns))
        self.observed, self.coef = point[: loss.size].copy(), point[: loss.size].copy()
        support = np.flatnonzero(self.coef)
        slots = self.gram.fetch(support)
        self.scores = self.coef[support] @ self.gram.rows[slots] - around.gradient(None)

    def minimize(self, scores: Floats, penalty: SparsePenalty, confined: bool = False) -> bool:
        """Move ``coef`` to the minimum, and say whether there is one.

        If ``confined``, a minimum that needs a column outside the observed ones counts as none.
        """
        coef = self.coef
        working = penalty.free | ((self.observed if confined else coef) != 0)
        while True:
            columns = np.flatnonzero(working)
            slots = self.gram.fetch(columns)
            rows, part = self.gram.rows[slots], coef[columns]
            hessian = rows.take(columns, axis=1)
            if not penalty.minimize(columns, hessian, hessian @ part - scores[columns], part):
                coef[:] = self.observed
                return False
            coef[columns] = part
            gradient = part @ rows - scores
            entering = penalty.entering(gradient, coef)
            entering = entering[~working[entering]]
            if confined or len(entering) == 0:
                return len(entering) == 0
            # Most of a crowd stays out once its strongest members are in.
            strongest = np.argsort(-np.abs(gradient[entering]))
            working[entering[strongest[: max(_LEAST_GROWTH, len(columns))]]] = True

    def agreement(self, scores: Floats, penalty: SparsePenalty, lines: Lines, line: int) -> int:
        """Minimize, and compare the selected columns with the observed ones."""
        if not self.minimize(scores, penalty, confined=lines.least >= SAME_SET):
            return DIFFERS
        free = penalty.free
        return agreement(free | (self.coef != 0), free | (self.observed != 0), lines.features[line])

    def selected(self, penalty: SparsePenalty) -> list[int]:
        """Return the columns in the model."""
        return np.flatnonzero(penalty.free | (self.coef != 0)).tolist()
