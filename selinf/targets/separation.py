"""A finite refit, where some columns separate rows and so have infinite estimates."""

from typing import Any, cast

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.losses.linear import LinearLoss
from selinf.problems.solver import embed, null_solution
from selinf.targets.refit import SEPARATES, Refit

_STEPS, _HALVINGS = 200, 30
_LONGEST_MOVE = 4.0  # of any row's linear predictor, in one step
_NUDGE = 1e-3  # likewise, for a second difference


def separating_columns(fit: Refit) -> dict[int, float]:
    """Return the columns whose estimates are infinite, each with its sign."""
    signs = zip(fit.columns.tolist(), np.sign(fit.coef).tolist(), strict=True)
    return {column: sign for column, sign in signs if fit.lost.get(column) == SEPARATES}


def firth_refit(fit: Refit) -> Refit:
    """Penalize the likelihood by half the log determinant of those columns' information.

    That is Firth's (1993) penalty, as Heinze and Schemper (2002) use it, with the other columns
    profiled out of it. For one dummy it adds about half an event and half a non-event.
    """
    loss, k = cast(LinearLoss, fit.loss), len(fit.columns)
    block: Any = loss.block(fit.columns)
    places = np.flatnonzero(np.isin(fit.columns, list(separating_columns(fit))))
    weight = 0.5 / np.count_nonzero(loss.weights)

    def at(coef: Floats) -> tuple[float, Floats, Floats]:
        gradient, hessian = block.derivatives(coef)
        inverse = np.linalg.inv(hessian)
        sign, log_variance = np.linalg.slogdet(inverse[np.ix_(places, places)])
        return (
            block.value(coef) + (weight * log_variance if sign > 0 else np.inf),
            gradient,
            inverse,
        )

    coef = np.append(np.zeros(k), null_solution(loss).point[loss.size :])
    value, gradient, inverse = at(coef)
    for _ in range(_STEPS):
        gradient = gradient - weight * _log_information_slope(block, coef, inverse, places)
        step = -inverse @ gradient
        if -gradient @ step < 1e-10 * weight:
            break
        step /= max(block.moved(step).max() / _LONGEST_MOVE, 1.0)
        for _ in range(_HALVINGS):
            if (trial := at(coef + step))[0] <= value + 0.3 * gradient @ step:
                break
            step /= 2
        else:
            break
        coef, (value, gradient, inverse) = coef + step, trial
    point = embed(loss, fit.columns, coef)
    return fit._replace(
        coef=coef[:k], inverse=inverse[:k, :k], point=point, expansion=loss.expand(point)
    )


def _log_information_slope(block: Any, coef: Floats, inverse: Floats, places: Ints) -> Floats:
    """Add up the gradient's second differences along the coefficients' whitened directions."""
    root = np.linalg.cholesky(inverse[np.ix_(places, places)])
    eta, derivatives = block.predictor(coef), block.loss.likelihood.derivatives
    total, middle = np.zeros(len(eta)), derivatives(eta).gradient
    for move in np.linalg.solve(root, inverse[places]) @ block.Z.T:
        nudge = _NUDGE / np.abs(move).max()
        ends = derivatives(eta + nudge * move).gradient + derivatives(eta - nudge * move).gradient
        total += (ends - 2 * middle) / nudge**2
    return total @ block.Z
