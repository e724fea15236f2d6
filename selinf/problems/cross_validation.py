"""Choosing the penalty level by cross-validation, as a randomized query of its own.

The level is drawn with a chance that falls as exp(−excess held-out loss), in log-likelihood units.
That chance is a smooth function of the data, and joins the reference measure as a further factor.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from selinf._support.arrays import Floats, Ints
from selinf._support.errors import ConvergenceError
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Solution
from selinf.problems.solver import NoMinimumError, Penalty, null_solution, solve

_FOLDS = 5
_PATH_RATIO = 0.88
_PATIENCE = 6  # The path stops after this many levels in a row have failed to improve.
_TEMPERATURE = 1.0  # in units of log likelihood
_UNLIKELY = 0.003
_NOISE = 0.2  # the share of a score's variance that is the randomizer's, at the default holdout


class Choice(NamedTuple):
    """A level, and its chance exp(−½‖values + rates @ s‖²) if the rows' scores move by s."""

    lam: float
    values: Floats
    rates: Floats


class _Fit(NamedTuple):
    """A fold's solution at one level."""

    columns: Ints
    coef: Floats  # for those columns, then any intercept
    held_out_loss: float


def cross_validate(
    loss: LinearLoss, unit: Penalty, ridge: Floats, rule: str, rng: np.random.Generator
) -> Choice:
    """Draw a level near the one of least held-out loss, or the largest within a standard error.

    ``unit`` is the penalty at level 1, and ``ridge`` the part that does not grow with the level.
    """
    penalized = (unit.level > 0) & np.isfinite(unit.level)
    if not penalized.any():
        return Choice(0.0, np.empty(0), np.empty((0, len(loss.y))))
    # A rare kept dummy may be constant on a fold, or separate it, and needs a ridge to stay finite.
    ridge = ridge + (unit.level == 0) * 0.1 * loss.design.rms**2 / np.count_nonzero(loss.weights)
    unpenalized = unit._replace(level=np.where(penalized, np.inf, unit.level), ridge=ridge)
    top = float(unit.pressure(solve(loss, unpenalized).gradient)[penalized].max()) * (1 + 1e-6)
    wide = penalized.sum() >= np.count_nonzero(loss.weights)
    levels = top * _PATH_RATIO ** np.arange(np.log(1e-2 if wide else 1e-3) / np.log(_PATH_RATIO))
    folds = _deal(loss, rng)
    trainings = [loss.on_rows(folds != fold) for fold in range(folds.max() + 1)]

    def penalty(step: int) -> Penalty:
        return unit._replace(
            level=levels[step] * unit.level, ridge=levels[step] * unit.ridge + ridge
        )

    path = _path(loss, trainings, map(penalty, range(len(levels))))
    losses = np.array([[fit.held_out_loss for fit in fits] for fits in path])
    curve, best = losses.sum(axis=1), int(losses.sum(axis=1).argmin())
    shares = np.array([1 - training.total_weight / loss.total_weight for training in trainings])
    spread = shares @ (losses[best] / shares - curve[best]) ** 2 / (len(shares) - 1)
    by_curve, allowance = _excess(curve, best, np.sqrt(spread) if rule == "cv_1se" else None)
    temperature = _TEMPERATURE * _dispersion(loss, path[best][0])
    chances = np.exp(-(by_curve @ curve + allowance) / temperature)
    chances = np.where(chances > _UNLIKELY * chances.sum(), chances, 0.0)
    chances /= chances.sum()
    chosen = min(
        int(np.searchsorted(np.cumsum(chances), rng.random())), np.flatnonzero(chances)[-1]
    )

    likely = np.flatnonzero(chances)
    variance = np.mean((loss.design.rms[penalized] / unit.level[penalized]) ** 2) * temperature
    by_curve = by_curve @ _blur(levels[: len(path)], _NOISE * variance / loss.total_weight)
    involved = np.flatnonzero(np.abs(by_curve[likely]).max(axis=0) > _UNLIKELY)
    slopes = np.zeros((len(involved), len(loss.y)))
    for row, step in zip(slopes, involved.tolist(), strict=True):
        for training, fit in zip(trainings, path[step], strict=True):
            row += _held_out_slope(loss, training, penalty(step), fit)
    rates = by_curve[np.ix_(likely, involved)] @ slopes / temperature
    # To second order, the log chance is linear, less half the variance of the levels' exponents.
    root = np.sqrt(chances[likely])
    rates = root[:, None] * (rates - chances[likely] @ rates)
    return Choice(float(levels[chosen]), (likely == chosen) / root, rates)


def _blur(levels: Floats, variance: float) -> Floats:
    """Return the weights on the path that average a slope at each level over the noise.

    A held-out loss's slope jumps where a column enters, so that at one point misleads. Noise in a
    score acts like the same noise in the level.
    """
    edges = np.concatenate([[np.inf], (levels[1:] + levels[:-1]) / 2, [-np.inf]])
    return -np.diff(special.ndtr((edges - levels[:, None]) / np.sqrt(variance + 1e-300)))


def _deal(loss: LinearLoss, rng: np.random.Generator) -> Ints:
    """Return each row's fold, spreading any events evenly, and −1 for rows that are not seen."""
    clusters, seen = loss.clusters, loss.weights > 0
    dealt = rng.permutation(np.unique(clusters.codes[seen]))
    if not loss.quadratic:
        events = np.bincount(clusters.codes, loss.y.reshape(len(loss.y), -1)[:, -1]) > 0
        dealt = dealt[np.argsort(events[dealt], kind="stable")]
    folds = np.full(clusters.count, -1)
    folds[dealt] = np.arange(len(dealt)) % _FOLDS
    return folds[clusters.codes]


def _path(
    loss: LinearLoss, trainings: list[LinearLoss], penalties: Iterator[Penalty]
) -> list[list[_Fit]]:
    """Fit each fold at falling levels, each from the last, until the held-out loss keeps rising."""
    solutions = [null_solution(training) for training in trainings]
    path: list[list[_Fit]] = []
    curve: list[float] = []
    for penalty in penalties:
        try:
            solutions = [
                solve(training, penalty, solution, tolerance=1e-4)
                for training, solution in zip(trainings, solutions, strict=True)
            ]
        except NoMinimumError, ConvergenceError:
            if not path:
                raise
            break  # The folds have begun to separate, so lower levels only overfit.
        path.append([_summarize(loss, solution) for solution in solutions])
        curve.append(sum(fit.held_out_loss for fit in path[-1]))
        if len(curve) - np.argmin(curve) > _PATIENCE:
            break
    return path


def _summarize(loss: LinearLoss, solution: Solution) -> _Fit:
    """The held-out loss is the total less the training rows', which suits a partial likelihood."""
    block: Any = solution.block
    coef = np.append(solution.point[block.columns], solution.point[loss.size :])
    eta = block.predictor(coef)
    with np.errstate(over="ignore", invalid="ignore"):
        whole, part = (
            some.total_weight * some.likelihood.value(eta) for some in (loss, block.loss)
        )
    used = np.append(coef[: len(block.columns)] != 0, np.ones(len(coef) - len(block.columns), bool))
    return _Fit(block.columns[used[: len(block.columns)]], coef[used], min(1e100, whole - part))


def _excess(curve: Floats, best: int, margin: float | None) -> tuple[Floats, Floats]:
    """Write how far each level is from the rule's choice as ``by_curve @ curve + constant``."""
    own, steps = np.eye(len(curve)), np.arange(len(curve))
    if margin is None:
        return own - own[best], np.zeros(len(curve))
    # A level misses by lying over the margin, or by a larger level lying within it.
    rivals = np.array([np.argmin(curve[: max(step, 1)]) for step in steps])
    over = curve > curve[best] + margin
    beaten = (steps > 0) & (curve[rivals] <= curve[best] + margin)
    by_curve = over[:, None] * (own - own[best]) + beaten[:, None] * (own[best] - own[rivals])
    return by_curve, margin * (beaten.astype(float) - over)


def _dispersion(loss: LinearLoss, fit: _Fit) -> float:
    """Return the total loss that counts as one unit of log likelihood."""
    derivatives = loss.likelihood.derivatives(loss.block(fit.columns).predictor(fit.coef))  # type: ignore[attr-defined]
    dispersion = derivatives.gradient @ derivatives.gradient / derivatives.diagonal.sum()
    return float(max(loss.total_weight * dispersion, 1e-300))


def _held_out_slope(loss: LinearLoss, training: LinearLoss, penalty: Penalty, fit: _Fit) -> Floats:
    """Differentiate a fold's held-out loss in each row's score, which is its weight times its y."""
    block: Any = training.block(fit.columns)
    k, eta = len(fit.columns), block.predictor(fit.coef)
    gradient, hessian = block.derivatives(fit.coef)
    hessian = hessian * (1 + 1e-8 * np.eye(len(hessian))) + 1e-300 * np.eye(len(hessian))
    hessian[:k, :k] += penalty.curvature(fit.columns, fit.coef[:k])
    whole = loss.likelihood.derivatives(eta).gradient @ block.Z
    pull = np.linalg.solve(hessian, whole * loss.total_weight / training.total_weight - gradient)
    return np.where(training.weights > 0, block.Z @ pull, loss.offset - eta)
