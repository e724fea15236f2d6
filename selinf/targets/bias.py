"""Removes the bias that many features for each event give a logistic or Cox refit."""

from typing import Any

import numpy as np

from selinf.losses.families import Binomial
from selinf.losses.linear import LinearLoss
from selinf.problems.solver import embed
from selinf.targets.refit import Refit

_STEPS = 100


def with_less_bias(fit: Refit) -> Refit:
    """Return the corrected refit, or the same one where there is no correction."""
    loss = fit.loss
    if not isinstance(loss, LinearLoss) or not len(fit.columns):
        return fit
    if isinstance(loss.family, Binomial) and fit.lost.keys() <= fit.aliased.keys():
        return _firth(fit, loss)
    return fit


def _firth(fit: Refit, loss: LinearLoss) -> Refit:
    """Solve Firth's (1993) equations, in which each row's y moves towards ½ by its leverage."""
    block: Any = loss.block(fit.columns)
    coef, k = np.append(fit.coef, fit.point[loss.size :]), len(fit.columns)
    Z, n = block.Z, np.count_nonzero(loss.weights)
    for _ in range(_STEPS):
        eta = block.predictor(coef)
        gradient, diagonal = loss.likelihood.derivatives(eta)
        inverse = np.linalg.inv(Z.T @ (diagonal[:, None] * Z))
        leverage = diagonal * np.vecdot(Z @ inverse, Z)
        step = inverse @ ((gradient + leverage * np.tanh(eta / 2) / (2 * n)) @ Z)
        if (size := np.abs(Z @ step).max()) < 1e-5:
            break
        coef -= step / max(1.0, size / 2)
    point = embed(loss, fit.columns, coef)
    return fit._replace(
        coef=coef[:k], inverse=inverse[:k, :k], point=point, expansion=loss.expand(point)
    )
