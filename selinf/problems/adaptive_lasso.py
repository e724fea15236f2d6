"""The adaptive lasso."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import check_positive
from selinf.losses.linear import LinearLoss, regression_loss
from selinf.problems.base import Outcome, View
from selinf.problems.gram import score_slopes, walk
from selinf.problems.levels import noise_level
from selinf.problems.local_fits import LocalFit, WeightedL1
from selinf.problems.penalized import solve_penalized
from selinf.problems.requirements import independent_kept
from selinf.problems.reruns import DIFFERS, SAME_SET, Lines, Rerun
from selinf.problems.solver import Penalty, null_solution

_PILOT_SHARE = 0.75  # of the lasso's default level


@dataclass(frozen=True)
class AdaptiveLasso:
    """Minimize mean loss + lam Σ |βⱼ| / |β̃ⱼ|, where β̃ is a pilot lasso (Zou 2006).

    Large effects are barely shrunk, and features that the pilot leaves out stay out.

    Parameters
    ----------
    lam : float, optional
        By default, the level at which about one pure-noise feature is expected to pass both fits.
    pilot : float, optional
        The pilot's ``lam``; by default, three quarters of the default of `Lasso`. At 0, the pilot
        is the unpenalized fit, which needs more rows than columns.
    keep : list of features, optional
        Covariates that are never penalized and always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> analysis = selinf.Analysis(X, 2 * X[:, 3] + rng.normal(size=100))
    >>> analysis.select(selinf.AdaptiveLasso(lam=0.2)).active
    [3]
    """

    lam: float | None = None
    _: KW_ONLY
    pilot: float | None = None
    keep: Any = None

    takes_omega: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.lam is not None:
            check_positive("lam", self.lam)
        if self.pilot is not None:
            check_positive("pilot", self.pilot, zero=True)

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        loss = regression_loss(view.loss, self)
        kept = independent_kept(view, loss, self.keep)
        pilot, lam = self._levels(view, loss, kept)
        level = np.full(loss.size, np.inf)
        level[view.columns], level[kept] = pilot, 0.0
        first = _solve(view, level)
        second = _solve(view, _adapted(lam, kept, first.point[: loss.size]))
        selected = np.flatnonzero(second.penalty.free | (second.point[: loss.size] != 0)).tolist()
        reruns = partial(_reruns, loss, partial(_adapted, lam, kept), first, second)
        return Outcome([], "the selected set", kept, lam, selected=selected, reruns=reruns)

    def _levels(self, view: View, loss: LinearLoss, kept: list[int]) -> tuple[float, float]:
        """Return the levels of both fits."""
        penalized = np.setdiff1d(view.columns, kept)
        if self.pilot == 0 and len(view.columns) >= loss.freedom:
            raise ValueError("pilot=0 needs more rows than columns. Use a positive pilot.")
        if len(penalized) == 0 or (self.lam is not None and self.pilot is not None):
            return float(self.pilot or 0), float(self.lam or 0)
        passing = noise_level(view.score_sd()[penalized])
        pilot = float(_PILOT_SHARE * passing if self.pilot is None else self.pilot)
        # A lone column with score z and curvature h has β̃ = (z − pilot)/h, and passes if z·β̃ > lam.
        rows = loss.likelihood.derivatives(loss.predictor(null_solution(loss).point))
        curvature = rows.diagonal.sum() * np.mean(loss.design.rms[penalized] ** 2)
        return pilot, float(self.lam or passing * max(passing - pilot, 1e-3 * passing) / curvature)


class _Solved(NamedTuple):
    point: Floats
    penalty: WeightedL1  # with any ridge that keeps a separating column finite


def _solve(view: View, level: Floats) -> _Solved:
    ridge = np.zeros(len(level))
    stage = solve_penalized(
        view, Penalty(level, ridge.copy(), ridge.copy()), 1.0, None, float
    ).stage
    ridge[stage.columns[stage.active]] = stage.ridge
    return _Solved(stage.point, WeightedL1(level, ridge))


def _adapted(lam: float, kept: list[int], pilot: Floats) -> Floats:
    level = np.divide(lam, np.abs(pilot), out=np.full(len(pilot), np.inf), where=pilot != 0)
    level[kept] = 0.0
    return level


def _reruns(
    loss: LinearLoss,
    adapted: Callable[[Floats], Floats],
    first: _Solved,
    second: _Solved,
    lines: Lines,
) -> Rerun:
    pilot, final = LocalFit(loss, first.point), LocalFit(loss, second.point)
    slopes = score_slopes(loss, lines)

    def agreement_at(line: int, shift: float) -> int:
        moved = shift * slopes[line]
        if not pilot.minimize(pilot.scores + moved, first.penalty):
            return DIFFERS
        penalty = WeightedL1(adapted(pilot.coef), second.penalty.ridge)
        left_out = np.isinf(penalty.level)
        if lines.least >= SAME_SET and final.observed[left_out].any():
            return DIFFERS
        final.coef[left_out] = 0.0
        return final.agreement(final.scores + moved, penalty, lines, line)

    return walk(agreement_at, pilot.gram, final.gram)
