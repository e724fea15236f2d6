"""The public check that a problem's ψ, B and determinant describe what it solves."""

import dataclasses
from typing import Any

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats
from selinf._support.checks import check_count, check_fraction, listing
from selinf.analysis import Analysis
from selinf.extensions.errors import InvalidProblemError
from selinf.extensions.loss_checks import check_row_loss
from selinf.extensions.regions import broken_bound, point_inside, point_outside
from selinf.losses.loss import Loss
from selinf.problems.base import Outcome, Problem, Stage, View
from selinf.problems.solver import NoMinimumError
from selinf.selection.queries import Query, stage_psi


def check_problem(
    problem: Problem,
    X: Any,
    y: Any = None,
    randomizer: Any = "auto",
    *,
    among: Any = None,
    points: int = 20,
    tol: float = 1e-6,
    rng: Any = None,
    **options: Any,
) -> Query:
    """Check on some data that a problem reports what inference needs, and return its query.

    ψ at the solution must return ω. Random points of B, mapped through ψ to an ω and solved again,
    must give the same selection, solution and B, and points just outside B must not. A group
    determinant must match the Jacobian of ψ, and a `RowLoss` must be a smooth convex sum over rows
    with the right derivatives. A rule with no B must only repeat its selection.
    Use data on which the problem selects some features and not others.

    Parameters
    ----------
    problem, randomizer, among
        As in `Analysis.select`.
    X, y, rng, **options
        As in `Analysis`.
    points : int
        How many points to try inside B, and how many outside.
    tol : float
        The relative error that is allowed in the optimality conditions.

    Raises
    ------
    InvalidProblemError
        With the property that fails.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> selinf.check_problem(selinf.Lasso(0.5), X, X[:, 3] + rng.normal(size=100)).active
    [3]
    """
    check_count("points", points)
    check_fraction("tol", tol)
    analysis = Analysis(X, y, rng=rng, **options)
    loss: Any = analysis._data.loss
    if analysis._data.family == "custom":
        check_row_loss(loss.family, loss.y)
    query = analysis.select(problem, randomizer, among=among)
    selection = analysis._selections[0]
    view, outcome = selection.view(), selection.outcome
    if outcome.selected is not None:  # Reruns need only that it gives one answer.
        if problem.solve(view).selected != outcome.selected:
            raise InvalidProblemError(
                "The rule selects differently on the same data. Fix its seed."
            )
        return query
    generator = np.random.default_rng(analysis._seed(None, 0))
    _check_solution(view, outcome, tol)

    # B is that of the level that was drawn. The draw's own chance, Stage.tuning, is not checked.
    tuned: Any = problem
    if isinstance(getattr(tuned, "lam", None), str) and hasattr(tuned, "__dataclass_fields__"):
        problem = dataclasses.replace(tuned, lam=outcome.lam)
    # A problem may change once it is given any ω, by taking a ridge, so compare like with like.
    if not view.omega.any():
        noise = 0.01 * view.score_sd() * generator.standard_normal(view.omega.shape)
        view = view._replace(omega=noise)
        outcome = problem.solve(view)
        _check_solution(view, outcome, tol)

    for stage in outcome.stages:
        _check_determinant(view.loss, stage)
    for _ in range(points):
        inside = [
            _in_domain(view.loss, stage, point_inside(stage, generator)) for stage in outcome.stages
        ]
        moved = _view_at(view, inside)
        found = problem.solve(moved)
        _check_same(view, outcome._replace(stages=inside), found, tol)
        _check_solution(moved, found, tol)

        # If B is too small, the same selection comes back with a solution outside its own B.
        step = generator.integers(len(inside))
        beyond = point_outside(inside[step], generator)
        inside[step] = _in_domain(view.loss, inside[step], beyond)
        moved = _view_at(view, inside)
        try:
            _check_solution(moved, problem.solve(moved), tol)
        except NoMinimumError:
            continue  # Outside B, nothing promises that the objective is bounded.
    return query


def _coordinates(loss: Loss, stage: Stage) -> tuple[Floats, Floats]:
    """Return the coordinates that ``coef`` moves, and their values followed by the nuisance's."""
    support, weights = stage.active_functionals()
    return support, np.append(weights @ stage.coef, stage.point[loss.size :])


def _in_domain(loss: Loss, start: Stage, end: Stage) -> Stage:
    """Pull a point back towards a known one until the loss is finite; B is convex."""
    for _ in range(50 * end.fitted):
        support, values = _coordinates(loss, end)
        if np.isfinite(loss.block(support).value(values)):
            break
        end = end._replace(coef=(start.coef + end.coef) / 2)
    return end


def _view_at(view: View, stages: list[Stage]) -> View:
    omega = view.omega.copy()
    for row, stage in zip(omega, stages, strict=True):
        row[stage.columns] = stage_psi(view.loss, stage, stage.coef, stage.subgradient)
    return view._replace(omega=omega)


def _check_solution(view: View, outcome: Outcome, tol: float) -> None:
    """Check that each stage's solution lies in its B, and that ψ maps it to ω."""
    loss = view.loss
    for stage in outcome.stages:
        _check_sizes(loss, stage)
    found = _view_at(view, outcome.stages).omega
    for stage, omega, psi in zip(outcome.stages, view.omega, found, strict=True):
        parts = [stage.subgradient, omega[stage.columns], view.score_sd()[stage.columns]]
        slack = tol * np.abs(np.concatenate(parts)).max(initial=0.0)
        worst = np.abs(psi - omega).argmax()
        if not abs(psi[worst] - omega[worst]) <= slack:
            raise InvalidProblemError(
                f"ψ does not return ω: for {loss.names[worst]!r} it gives {psi[worst]:.8g}, but ω "
                f"is {omega[worst]:.8g}. The problem must add view.omega to its objective, solve "
                "accurately, and report coef, subgradient and ridge with ω = −(∇ℓ + ridge·b + z)."
            )
        # Inference linearizes ψ at the reported point, so that point must give ω as well.
        block = loss.block(np.flatnonzero(stage.point[: loss.size]))
        gradient = block.full_gradient(
            np.append(stage.point[block.columns], stage.point[loss.size :])
        )
        residual = stage.scores(gradient) + stage.subgradient + omega[stage.columns]
        residual[stage.active] += stage.ridge * stage.coef
        if not np.all(np.abs(residual) <= slack):
            raise InvalidProblemError(
                "The stage's point is not where its gradient was taken. It must hold the fitted "
                "coefficients, followed by the fitted nuisance coordinates."
            )
        if broken := broken_bound(stage, tol):
            raise InvalidProblemError(
                f"B is too small: it leaves out a solution, in which {broken}."
            )


def _check_sizes(loss: Loss, stage: Stage) -> None:
    needed = dict.fromkeys(["coef", "floor", "ridge"], len(stage.active))
    needed |= dict.fromkeys(["subgradient", "lower", "upper"], len(stage.columns))
    for name, size in (needed | {"point": loss.size + len(loss.start())}).items():
        values = getattr(stage, name)
        if not isinstance(values, np.ndarray) or values.shape != (size,):
            raise InvalidProblemError(f"The stage's {name} must be an array of shape ({size},).")


def _check_same(view: View, wanted: Outcome, found: Outcome, tol: float) -> None:
    def close(first: Floats, second: Floats, error: float) -> bool:
        size = np.abs(first[np.isfinite(first)]).max(initial=0.0)
        return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=error * size)

    if set(wanted.kept) != set(found.kept):
        raise InvalidProblemError("The kept columns change with ω, but they must be fixed.")
    for before, after in zip(wanted.stages, found.stages, strict=True):
        old, new = (stage.columns[stage.active].tolist() for stage in (before, after))
        if old != new:
            old_names, new_names = (listing(view.loss.names[j] for j in js) for js in (old, new))
            raise InvalidProblemError(
                f"B is too large: one of its points selects [{new_names}] when solved again, in "
                f"place of [{old_names}]. Check floor, lower and upper."
            )
        for name in ("columns", "floor", "lower", "upper", "ridge"):
            if not close(getattr(before, name), getattr(after, name), tol):
                raise InvalidProblemError(
                    f"The stage's {name} changes between points of B, but it may depend only on "
                    "the selection."
                )
        for name in ("coef", "subgradient"):
            if not close(getattr(before, name), getattr(after, name), np.sqrt(tol)):
                raise InvalidProblemError(
                    f"A point of B gives another {name} when solved again. B is too large, or the "
                    "solution is not unique."
                )


def _check_determinant(loss: Loss, stage: Stage) -> None:
    """Compare det(Γ + M) with the Jacobian of ψ in the groups' norms and directions."""
    owners, (directions, norms) = stage.owners(), stage.polar()
    if len(owners) == len(norms):
        return
    tangents = linalg.block_diag(
        *(linalg.null_space(stage.coef[None, owners == owner]) for owner in range(len(norms)))
    )
    size = tangents.shape[1]
    if stage.determinant is None or np.shape(stage.determinant) != (size, size):
        raise InvalidProblemError(f"The active groups need a determinant of shape {(size, size)}.")
    support, weights = stage.active_functionals()
    hessian = stage.scores(loss.expand(stage.point).hessian(None, support) @ weights)[stage.active]
    hessian = hessian * stage.fitted + np.diag(stage.ridge)
    levels = np.sqrt(np.bincount(owners, stage.subgradient[stage.active] ** 2))[owners]
    gaps = []
    for scaled in (norms, 0.1 * norms, norms * np.linspace(3, 0.3, len(norms))):
        turning = (hessian * scaled[owners] + np.diag(levels)) @ tangents
        jacobian = np.column_stack([hessian @ directions, turning])
        claimed = np.diag(np.repeat(scaled, np.bincount(owners) - 1)) + stage.determinant
        gaps.append(np.linalg.slogdet(jacobian)[1] - np.linalg.slogdet(claimed)[1])
    if not np.ptp(gaps) < 1e-3:
        raise InvalidProblemError("det(Γ + determinant) is not proportional to the Jacobian of ψ.")
