"""The steps that the lasso and its relatives share."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Solution
from selinf.problems.base import Stage, View
from selinf.problems.cross_validation import cross_validate
from selinf.problems.levels import CROSS_VALIDATED, most_testable
from selinf.problems.penalized_reruns import PenalizedRerun
from selinf.problems.reruns import Lines, Rerun
from selinf.problems.solver import NoMinimumError, Penalty, solve


class Solved(NamedTuple):
    """A penalized problem's level and solution, and how to rerun it."""

    lam: float
    stage: Stage
    reruns: Callable[[Lines], Rerun]


def kept_columns(view: View, keep: Any) -> list[int]:
    """Return the columns that ``keep`` names."""
    return view.features.usable([] if keep is None else keep, "keep")


def _default_ridge(view: View) -> Floats:
    """Return a small ridge wherever added noise could leave the objective unbounded."""
    loss: Any = view.loss
    n = np.count_nonzero(loss.weights)
    tall = len(view.columns) < n - 1
    if not view.omega[:, view.columns].any() or (tall and loss.quadratic):
        return np.zeros(loss.size)
    curvature = loss.null_variance(np.append(np.zeros(loss.size), loss.start()))
    curvature = curvature * (loss.weights.sum() if loss.quadratic else n)
    return np.full(loss.size, curvature[view.columns].mean() / (n if tall else np.sqrt(n)))


def solve_penalized(
    view: View, unit: Penalty, lam: Any, ridge: float | None, default: Callable[[], float]
) -> Solved:
    """Settle the level and the ridge of a penalty that is given at level 1, and solve."""
    loss = view.loss
    fixed = _default_ridge(view) if ridge is None else np.full(loss.size, float(ridge))
    while True:
        try:
            solved = _solve_with_ridge(view, unit, lam, fixed, default)
            return _testable(view, unit, fixed, solved) if lam is None else solved
        except NoMinimumError as error:
            runaway = error.columns[fixed[error.columns] == 0]
            fixable = ridge is None and len(runaway)
            if not (fixable and isinstance(loss, LinearLoss)):
                raise
            # A column that separates must not stop the others from being selected. This ridge
            # keeps it finite, with its rows fitted all but perfectly, as they are in the limit.
            fixed[runaway] = 0.01 * loss.design.rms[runaway] ** 2 / np.count_nonzero(loss.weights)


def _testable(view: View, unit: Penalty, fixed: Floats, solved: Solved) -> Solved:
    """If a default level selects more than can be tested, raise it until half as many are left."""

    def chosen(stage: Stage) -> int:
        return int(np.count_nonzero(stage.upper[stage.active]))

    room = most_testable(view.loss) - np.count_nonzero(unit.level == 0)
    if chosen(solved.stage) <= room or room <= 0:
        return solved
    while chosen(solved.stage) > room / 2:
        solved = _solve_with_ridge(view, unit, 1.2 * solved.lam, fixed, float)
    return solved._replace(stage=solved.stage._replace(raised=True))


def _solve_with_ridge(
    view: View, unit: Penalty, lam: Any, fixed: Floats, default: Callable[[], float]
) -> Solved:
    loss: Any = view.loss
    choice = None
    if lam in CROSS_VALIDATED:
        choice = cross_validate(loss, unit, fixed, lam, view.tuning_rng())
        lam = choice.lam
    lam = float(default() if lam is None else lam)
    level = np.multiply(lam, unit.level, out=unit.level.copy(), where=np.isfinite(unit.level))
    penalty = unit._replace(level=level, ridge=lam * unit.ridge + fixed)
    stage = _stage(penalty, solve(loss, penalty))
    if unit.group is not None:
        stage = stage._replace(determinant=_determinant(loss, stage))
    if choice is not None:
        # A change of the coefficients stands for this change of the rows' scores.
        around = loss.expand(stage.point)
        moved = around.derivatives.hessian_times(around.columns(stage.columns[stage.active]))
        stage = stage._replace(tuning=(choice.values, loss.total_weight * choice.rates @ moved))
    return Solved(lam, stage, partial(PenalizedRerun, loss, penalty, stage))


def _stage(penalty: Penalty, solution: Solution) -> Stage:
    """Read ψ and B off the optimality conditions."""
    columns = np.flatnonzero(np.isfinite(penalty.level))
    group = penalty.group
    if group is not None:
        columns = columns[np.argsort(group[columns], kind="stable")]
    level, coef, ridge = penalty.level[columns], solution.point[columns], penalty.ridge[columns]
    norm = (
        np.abs(coef)
        if group is None
        else np.sqrt(np.bincount(group[columns], coef**2))[group[columns]]
    )
    active = np.flatnonzero((norm > 0) | (level == 0))
    subgradient = -(solution.gradient + penalty.linear)[columns]
    subgradient[active] = level[active] * coef[active] / np.maximum(norm[active], 1e-300)
    return Stage(
        columns,
        active,
        coef[active],
        subgradient,
        floor=np.where(level[active] > 0, 0.0, -np.inf),
        lower=np.full(len(columns), -np.inf) if penalty.positive else -level,
        upper=level,
        point=solution.point,
        ridge=ridge[active],
        groups=None if group is None else group[columns],
    )


def _determinant(loss: LinearLoss, stage: Stage) -> Floats | None:
    """Return Λ^½ ŪᵀH⁻¹Ū Λ^½, which has the same det(Γ + ·) as ŪᵀH⁻¹ΛŪ and is symmetric."""
    owners = stage.owners()
    sizes = np.bincount(owners)
    if not np.any(sizes > 1):
        return None
    parts = [linalg.null_space(stage.coef[None, owners == owner]) for owner in range(len(sizes))]
    tangents = linalg.block_diag(*parts) * np.sqrt(stage.upper[stage.active])[:, None]
    active = stage.columns[stage.active]
    hessian = loss.expand(stage.point).hessian(active, active) + np.diag(stage.ridge)
    # With more active columns than rows, H is singular and det(Γ + M) has a finite limit in ratio.
    hessian += 1e-10 * np.diag(hessian.diagonal())
    return tangents.T @ np.linalg.solve(hessian, tangents)
