"""Forward stepwise selection."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.compiling import compiled
from selinf.losses.linear import LinearLoss, regression_loss
from selinf.problems.base import Outcome, Stage, View
from selinf.problems.entries import TIE, Entries, Path, check_steps, out_of_columns
from selinf.problems.gram import score_slopes, walk
from selinf.problems.requirements import independent_kept
from selinf.problems.reruns import SAME_OUTCOME, SAME_SET, Lines, Rerun
from selinf.problems.screening import score_stage
from selinf.problems.solver import null_solution
from selinf.problems.sweeps import NEGLIGIBLE, record_sweep, shrink_variances, sweep_vector


@dataclass(frozen=True)
class ForwardStepwise:
    """At each step, take the largest abs(x̃ⱼᵀy/n − ωⱼ).

    x̃ⱼ is xⱼ made orthogonal to the columns so far, with mean square 1. Outside least squares, y
    stands for the residual of the null model, which is not refitted between steps.

    Parameters
    ----------
    steps : int
        How many features to add; at most 1,000.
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
        check_steps(self.steps)

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        loss = regression_loss(view.loss, self)
        kept = independent_kept(view, loss, self.keep)
        null = null_solution(loss)
        model = _GrowingModel(loss)
        variances = model.variance
        for column in kept:
            model.add(column)
        stages = []
        for step in range(self.steps):
            columns = model.remaining(view.columns)
            if len(columns) == 0:
                raise out_of_columns(self.steps, step)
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
        reruns = partial(_reruns, loss, variances, view.columns, view.omega, kept, stages)
        return Outcome(stages, "the order of entry and the signs", kept, reruns=reruns)


def _reruns(
    loss: LinearLoss,
    variances: Floats,
    columns: Ints,
    omega: Floats,
    kept: list[int],
    stages: list[Stage],
    lines: Lines,
) -> Rerun:
    observed = np.concatenate([stage.columns[stage.active] for stage in stages])
    positive = np.concatenate([stage.coef > 0 for stage in stages])
    entries = Entries(loss, variances, columns, kept, len(stages))
    compare = entries.expect(observed, lines)
    scores, slopes = -null_solution(loss).gradient, score_slopes(loss, lines)
    favour = np.ones(loss.size)
    favour[observed] += TIE
    omega, signs = np.ascontiguousarray(omega), np.empty(len(stages), dtype=bool)

    def agreement_at(line: int, shift: float) -> int:
        moved = scores + shift * slopes[line]
        order = entries.follow(_take_steps, moved, omega, observed, favour, signs)
        level = compare(order, line)
        same = level == SAME_SET and (order == observed).all() and (signs == positive).all()
        return SAME_OUTCOME if same else level

    return walk(agreement_at, entries.gram)


@compiled
def _take_steps(
    path: Path,
    rows: Floats,
    slots: Ints,
    scores: Floats,
    omega: Floats,
    observed: Ints,
    favour: Floats,
    positive: Bools,
) -> int:
    """Repeat the selection from other scores; ties go to the observed set, and then its order."""
    variances, sizes = path.variances.copy(), np.empty(len(scores))
    for place in range(len(path.order)):
        step, winner = place - path.kept, path.order[place]
        if step >= 0:
            for j in range(len(scores)):
                size = abs(scores[j] / math.sqrt(variances[j]) - omega[step, j]) * favour[j]
                sizes[j] = size if variances[j] > path.least_variances[j] else -1.0
            sizes[observed[step]] *= 1 + TIE
            winner = np.argmax(sizes)
            if sizes[winner] < 0 or not path.allowed[winner]:
                break
            path.order[place] = winner
            positive[step] = scores[winner] / math.sqrt(variances[winner]) > omega[step, winner]
        if slots[winner] < 0:
            return int(winner)
        record_sweep(path.sweeps, place, winner, rows[slots[winner]], 0)
        shrink_variances(variances, path.sweeps.columns[place], winner)
        sweep_vector(scores, path.sweeps.columns[place], winner)
    return -1


class _GrowingModel:
    """Regressions of every column on those chosen so far, on the rows that the query sees."""

    def __init__(self, loss: LinearLoss) -> None:
        self.design, self.weights = loss.design, loss.shares
        self.centred = loss.centred
        self.columns: list[int] = []
        self.slopes = np.zeros((loss.size, 0))
        self.variance = loss.design.variances(loss.shares, self.centred)
        self.negligible = NEGLIGIBLE * loss.design.rms**2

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
