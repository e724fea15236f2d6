"""Forward stepwise selection."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_count, listing
from selinf.losses.linear import LinearLoss, regression_loss
from selinf.problems.base import Outcome, View
from selinf.problems.penalized import kept_columns
from selinf.problems.screening import score_stage
from selinf.problems.solver import null_solution


@dataclass(frozen=True)
class ForwardStepwise:
    """At each step, take the largest abs(x̃ⱼᵀy/n − ωⱼ).

    x̃ⱼ is xⱼ made orthogonal to the columns so far, with mean square 1. Outside least squares, y
    stands for the residual of the null model, which is not refitted between steps.

    Parameters
    ----------
    steps : int
        How many features to add.
    keep : list of features, optional
        Covariates that are in the model from the start, and are always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 50))
    >>> analysis = selinf.Analysis(X, X[:, 3] - 2 * X[:, 7] + rng.normal(size=100))
    >>> analysis.select(selinf.ForwardStepwise(steps=2)).active
    [7, 3]
    """

    steps: int
    _: KW_ONLY
    keep: Any = None

    def __post_init__(self) -> None:
        check_count("steps", self.steps)

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        loss = regression_loss(view.loss, self)
        kept = kept_columns(view, self.keep)
        null = null_solution(loss)
        model = _GrowingModel(loss)
        for column in kept:
            if len(model.remaining(np.array([column]))) == 0:
                names = listing(loss.names[j] for j in [*model.columns, column])
                raise ValueError(f"The kept columns {names} are collinear. Leave one out.")
            model.add(column)
        stages = []
        for step in range(self.steps):
            columns = model.remaining(view.columns)
            if len(columns) == 0:
                raise ValueError(
                    f"steps={self.steps} is more than the rank of the columns allows: "
                    f"none is left after {step} steps."
                )
            transform = model.orthogonalizer(columns)
            scores = -(transform @ null.gradient) - view.omega[step, columns]
            winner = np.argmax(np.abs(scores), keepdims=True)
            model.add(int(columns[winner[0]]))
            # A twin of the winner ties with it whatever the data are, unless noise parts them.
            rivals = (model.variance > model.negligible)[columns] | view.omega.any()
            rivals[winner] = True
            if not rivals.all():
                columns, scores, transform = columns[rivals], scores[rivals], transform[rivals]
                winner = np.cumsum(rivals)[winner] - 1
            stage = score_stage(columns, scores, winner, null.point, None)
            stages.append(stage._replace(transform=transform))
        return Outcome(stages, "the order of entry and the signs", kept)


class _GrowingModel:
    """Regressions of every column on those chosen so far, on the rows that the query sees."""

    def __init__(self, loss: LinearLoss) -> None:
        self.design, self.weights = loss.design, loss.shares
        self.centred = loss.centred
        self.columns: list[int] = []
        self.slopes = np.zeros((loss.size, 0))
        self.variance = loss.design.variances(loss.shares, self.centred)
        self.negligible = 1e-10 * loss.design.rms**2

    def remaining(self, columns: Ints) -> Ints:
        return columns[self.variance[columns] > self.negligible[columns]]

    def add(self, column: int) -> None:
        combination = np.append(-self.slopes[column], 1.0)
        self.columns.append(column)
        residual: Floats = self.design.columns(np.array(self.columns)) @ combination
        if self.centred:
            residual -= self.weights @ residual
        variance = self.weights @ residual**2
        slope = self.design.products(self.weights * residual) / variance
        self.slopes = np.column_stack([self.slopes, 0 * slope]) + np.outer(slope, combination)
        self.variance = self.variance - slope**2 * variance

    def orthogonalizer(self, columns: Ints) -> Any:
        """Return the sparse matrix whose rows turn the columns' scores into those of the x̃."""
        from scipy import sparse

        values = np.column_stack([-self.slopes[columns], np.ones(len(columns))])
        values /= np.sqrt(self.variance[columns])[:, None]
        indices = np.empty(values.shape, dtype=np.int64)
        indices[:, :-1], indices[:, -1] = self.columns, columns
        starts = np.arange(len(columns) + 1) * values.shape[1]
        shape = len(columns), len(self.variance)
        return sparse.csr_array((values.ravel(), indices.ravel(), starts), shape=shape)
