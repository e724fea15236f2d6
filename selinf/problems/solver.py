"""A working-set proximal Newton solver for loss + penalty + ωᵀβ."""

from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import listing
from selinf._support.errors import ConvergenceError
from selinf.losses.loss import Block, Loss, Solution
from selinf.problems.quadratic import SOLVED, UNBOUNDED, minimize_quadratic

_NO_COLUMNS = np.empty(0, dtype=np.int64)
_NEWTON_STEPS = 50
_FLAT = 1e-10  # a relative fall at which separation shows, before rounding hides its curvature
_NEARLY_IN = 0.8  # Columns this close to entering join the working set, which saves passes over X.


class Penalty(NamedTuple):
    """Σ level·‖β_group‖ + Σ ridge·β²/2 + linearᵀβ, with an entry of each for every coordinate."""

    level: Floats  # 0 for an unpenalized coordinate, and infinite for one that is left out
    ridge: Floats
    linear: Floats
    group: Ints | None = None  # numbered from 0; None makes each coordinate a group
    positive: bool = False

    def curvature(self, columns: Ints, coef: Floats) -> Floats:
        """Return the penalty's Hessian in some columns whose groups are not 0."""
        if self.group is None:
            return np.diag(self.ridge[columns])
        together = self.group[columns] == self.group[columns, None]
        norms = np.sqrt(together @ coef**2)
        tangent = np.eye(len(coef)) - together * np.outer(coef / norms, coef / norms)
        return np.diag(self.ridge[columns]) + tangent * self.level[columns] / norms

    def pressure(self, gradient: Floats) -> Floats:
        """Return how hard each coordinate's group pushes to leave 0; above 1, it does."""
        push = gradient + self.linear
        if self.group is not None:
            push = np.sqrt(np.bincount(self.group, push * push))[self.group]
        else:
            push = np.maximum(-push, 0) if self.positive else np.abs(push)
        return np.divide(push, self.level, out=np.full(len(push), np.inf), where=self.level > 0)


class NoMinimumError(ValueError):
    """The objective keeps falling as some coefficients grow."""

    def __init__(self, message: str, coef: Floats, columns: Ints) -> None:
        super().__init__(message)
        self.coef, self.columns = coef, columns

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return ValueError, (str(self),)


def null_solution(loss: Loss) -> Solution:
    """Fit the nuisance coordinates alone."""
    if loss.null is None:
        block = loss.block(_NO_COLUMNS)
        coef = loss.start() if loss.quadratic else fit_unpenalized(loss, block, loss.start())
        loss.null = Solution(np.append(np.zeros(loss.size), coef), block.full_gradient(coef), block)
    return loss.null


def solve(
    loss: Loss, penalty: Penalty, start: Solution | None = None, tolerance: float = 1e-14
) -> Solution:
    """Minimize loss + penalty; ``tolerance`` bounds the relative fall of the last Newton step."""
    point, gradient, block = start or null_solution(loss)
    for attempt in range(200):
        pressure = penalty.pressure(gradient)
        nonzero = point[: loss.size] != 0
        outside = pressure.copy()
        outside[block.columns] = 0
        if outside.max() > 1:
            pressure[nonzero] = np.inf
            block = loss.block(_working_set(pressure, outside, penalty.group))
        elif attempt:
            return Solution(point, gradient, block)
        coef = np.append(point[block.columns], point[loss.size :])
        coef = _minimize(loss, block, coef, _restrict(penalty, block.columns, len(coef)), tolerance)
        point = embed(loss, block.columns, coef)
        gradient = block.full_gradient(coef)
    raise ConvergenceError("The solver's working set did not settle. Try a larger lam.")


def fit_unpenalized(loss: Loss, block: Block, coef: Floats) -> Floats:
    """Minimize the loss over a block, from ``coef``."""
    zeros = np.zeros(len(coef))
    penalty = _Restricted(np.arange(len(coef) + 1), zeros, zeros, zeros, False)
    return _minimize(loss, block, coef, penalty, 1e-14) if len(coef) else coef


def refit_nuisance(loss: Loss, columns: Ints, coef: Floats) -> Floats:
    """Return the gradient at a block's ``coef``, once its nuisance coordinates are refitted."""
    block, k = loss.block(columns), len(columns)
    for _ in range(_NEWTON_STEPS if len(coef) > k else 0):
        gradient, hessian = block.derivatives(coef)
        step = np.append(np.zeros(k), np.linalg.solve(hessian[k:, k:], gradient[k:]))
        value = block.value(coef)
        while not block.value(coef - step) <= value + 1e-12 * abs(value) and step.any():
            step /= 2
        coef = coef - step
        if block.moved(step).max() <= 1e-9 * block.moved(coef).max():
            break
    return block.full_gradient(coef)


def embed(loss: Loss, columns: Ints, coef: Floats) -> Floats:
    """Return the point that has a block's coefficients, and 0 elsewhere."""
    point = np.zeros(loss.size + len(coef) - len(columns))
    point[columns], point[loss.size :] = coef[: len(columns)], coef[len(columns) :]
    return point


def _working_set(pressure: Floats, outside: Floats, group: Ints | None) -> Ints:
    chosen = pressure > _NEARLY_IN
    newcomers = outside[chosen & np.isfinite(pressure)]
    room = max(100, int(np.count_nonzero(np.isinf(pressure))))
    if len(newcomers) > room:
        chosen &= (outside == 0) | (outside >= np.partition(newcomers, -room)[-room])
        chosen |= np.isinf(pressure)
    if group is None:
        return np.flatnonzero(chosen)
    columns = np.flatnonzero(np.bincount(group, chosen)[group])
    return columns[np.argsort(group[columns], kind="stable")]


class _Restricted(NamedTuple):
    """A penalty on a block, whose groups are runs of coordinates."""

    starts: Ints
    levels: Floats
    ridge: Floats
    linear: Floats
    positive: bool

    def value(self, coef: Floats) -> float:
        norms = np.sqrt(np.add.reduceat(coef * coef, self.starts[:-1]))
        return float(self.levels @ norms + (self.linear + 0.5 * self.ridge * coef) @ coef)


def _restrict(penalty: Penalty, columns: Ints, size: int) -> _Restricted:
    level, ridge, linear = padded = np.zeros((3, size))
    for row, values in zip(padded, penalty[:3], strict=True):
        row[: len(columns)] = values[columns]
    starts = np.arange(size + 1)
    if penalty.group is not None:
        firsts = np.flatnonzero(np.diff(penalty.group[columns], prepend=-1))
        starts = np.append(firsts, starts[len(columns) :])
    return _Restricted(starts, level[starts[:-1]], ridge, linear, penalty.positive)


def _minimize(
    loss: Loss, block: Block, coef: Floats, penalty: _Restricted, tolerance: float
) -> Floats:
    if len(coef) == 0:
        return coef
    value = 0.0 if loss.quadratic else block.value(coef) + penalty.value(coef)
    scale, damping, falls = abs(value), 0.0, 0
    for _ in range(_NEWTON_STEPS):
        gradient, hessian = block.derivatives(coef)
        gradient = gradient + penalty.linear + penalty.ridge * coef
        gram = np.array(hessian, order="C")
        gram.flat[:: len(coef) + 1] += penalty.ridge + damping
        if gram.diagonal().min() <= 0:
            # A column may vary only on rows that tell nothing, such as those censored first.
            top = gram.diagonal().max()
            idle = np.flatnonzero((gram.diagonal() <= 0) & (gradient**2 < 1e-24 * top * scale))
            gram[idle, idle] = top
        trial = coef.copy()
        status = minimize_quadratic(
            gram, gradient, trial, penalty.starts, penalty.levels, penalty.positive
        )
        if loss.quadratic:
            if status == SOLVED:
                return trial
            step = trial
            break
        if status != SOLVED:
            # A loss with flat pieces, like Huber's, can lack the curvature for a Newton step.
            damping = max(100 * damping, 1e-4 * gram.diagonal().mean(), 1e-8)
            step = np.nan_to_num(trial)
            continue
        step = trial - coef
        fall = step @ gram @ step
        # A loss can be near 0 because its terms cancel, and its rounding error is then theirs.
        scale = max(scale, fall, 0.01 * coef @ gram @ coef)
        if fall <= max(tolerance, _FLAT) * scale and not damping:
            # Under separation the loss flattens too, but the fit goes on moving by whole units.
            settled = block.moved(step).max() <= 0.01 * max(1.0, block.moved(coef).max() / 100)
            if settled and fall <= tolerance * scale:
                return trial
            falls += not settled and fall <= _FLAT * scale
            if falls == 2:
                status = UNBOUNDED
                break
        damping = 0.0
        for _ in range(60):
            reached = block.value(trial) + penalty.value(trial)
            if reached <= value + 1e-13 * scale:
                coef, value = trial, reached
                break
            trial = 0.5 * (trial + coef)
    else:
        status = UNBOUNDED if block.moved(coef).max() > 20 else status
    raise _failure(loss, block, coef, step, penalty, status)


def _failure(
    loss: Loss, block: Block, coef: Floats, step: Floats, penalty: _Restricted, status: int
) -> Exception:
    if status != UNBOUNDED or (loss.quadratic and not penalty.linear.any()):
        advice = "Look for nearly collinear columns, or try a larger lam."
        if penalty.linear.any() and not penalty.ridge.any():
            advice = "The randomized objective may be unbounded: give it a positive ridge."
        return ConvergenceError(f"The solver did not converge. {advice}")
    step = np.nan_to_num(step / max(np.abs(np.nan_to_num(step)).max(), 1e-300), nan=1.0)
    count = len(block.columns)
    sizes = np.array([block.moved(step * unit).max() for unit in np.eye(count, len(step))])
    runaway = block.columns[sizes >= 0.01 * sizes.max(initial=0.0)]
    names = listing(loss.names[column] for column in runaway)
    if penalty.linear.any():
        message = (
            f"The randomized objective is unbounded along {names}: the noise outweighs the "
            "penalty there. Give the problem a positive ridge, a larger lam or less noise."
        )
    else:
        message = f"The fit has no finite optimum, because {loss.runaway_cause.format(names)}"
    return NoMinimumError(message, coef, runaway)
