"""Least angle regression."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf._support.numerics import add_scaled
from selinf.losses.linear import LinearLoss
from selinf.problems.base import Outcome, View
from selinf.problems.entries import TIE, Entries, Path, check_steps, out_of_columns
from selinf.problems.gram import score_slopes, walk
from selinf.problems.requirements import independent_kept, least_squares_loss
from selinf.problems.reruns import SAME_OUTCOME, SAME_SET, Lines, Rerun
from selinf.problems.solver import null_solution
from selinf.problems.sweeps import record_sweep, shrink_variances, sweep_vector


@dataclass(frozen=True)
class Lar:
    """Take the first features to enter the least angle path (Efron et al. 2004).

    The path is the lasso's, except that no feature ever leaves. It is for least squares alone.

    Parameters
    ----------
    steps : int
        How many features to add; at most 1,000.
    keep : list of features, optional
        Covariates that are fitted in full from the start, and are always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 50))
    >>> analysis = selinf.Analysis(X, X[:, 3] - 2 * X[:, 7] + rng.normal(size=100))
    >>> analysis.select(selinf.Lar(steps=2)).active
    [3, 7]
    """

    steps: int
    _: KW_ONLY
    keep: Any = None

    takes_omega: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        loss = least_squares_loss(view.loss, self)
        kept = independent_kept(view, loss, self.keep)
        variances = loss.design.variances(loss.shares, loss.centred)
        entries = Entries(loss, variances, view.columns, kept, self.steps)
        observed = entries.follow(_take_angles, -null_solution(loss).gradient)
        if observed[-1] < 0:
            raise out_of_columns(self.steps, int(np.count_nonzero(observed >= 0)))
        reruns = partial(_reruns, loss, variances, view.columns, kept, observed)
        selected = sorted([*kept, *observed.tolist()])
        return Outcome([], "the selected set", kept, selected=selected, reruns=reruns)


def _reruns(
    loss: LinearLoss,
    variances: Floats,
    columns: Ints,
    kept: list[int],
    observed: Ints,
    lines: Lines,
) -> Rerun:
    entries = Entries(loss, variances, columns, kept, len(observed))
    compare = entries.expect(observed, lines)
    scores, slopes = -null_solution(loss).gradient, score_slopes(loss, lines)

    def agreement_at(line: int, shift: float) -> int:
        level = compare(entries.follow(_take_angles, scores + shift * slopes[line]), line)
        return SAME_OUTCOME if level == SAME_SET else level

    return walk(agreement_at, entries.gram)


@compiled
def _take_angles(path: Path, rows: Floats, slots: Ints, scores: Floats) -> int:
    """Follow the path, on which a column's score is that at the full fit plus level × its rate."""
    variances, rates = path.variances.copy(), np.zeros(len(scores))
    for place in range(len(path.order)):
        winner, sign = path.order[place], 0.0
        if place >= path.kept:
            highest = -1.0
            for j in range(len(scores)):
                if variances[j] > path.least_variances[j]:
                    # The level at which this score is as large as those of the columns inside.
                    room = 1 - math.copysign(1.0, scores[j]) * rates[j]
                    level = abs(scores[j]) / room if room > TIE else 0.0
                    if level > highest * (1 + TIE):
                        winner, highest = j, level
            if winner < 0 or not path.allowed[winner]:
                break
            path.order[place], sign = winner, math.copysign(1.0, scores[winner])
        if slots[winner] < 0:
            return int(winner)
        record_sweep(path.sweeps, place, winner, rows[slots[winner]], 0)
        column = path.sweeps.columns[place]
        add_scaled(rates, (sign - rates[winner]) / column[winner], column)
        shrink_variances(variances, column, winner)
        sweep_vector(scores, column, winner)
    return -1
