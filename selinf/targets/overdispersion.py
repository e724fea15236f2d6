"""Errors for counts whose own rows are too few to show how much they vary."""

from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.targets.estimates import Targets
from selinf.targets.refit import Refit, refit


def count_errors(targets: Targets, rare: Ints) -> Floats:
    """Return the standard errors if each count's variance is μ + αμ², with one α for all rows.

    A ``rare`` column may have been selected for fitting an outlier. So α comes from the fit without
    those that do not stand out, by √(2 log p) standard errors, from the variation around it.
    """
    fit = targets.refit
    alpha = _dispersion(refit(fit.loss, np.setdiff1d(fit.columns, rare)))
    z = np.abs(fit.coef) / _errors(fit, fit.columns, fit.inverse, alpha)
    doubtful = np.isin(fit.columns, rare) & (z < np.sqrt(2 * np.log(fit.loss.size + 1)))
    if doubtful.sum() < len(rare):
        alpha = _dispersion(refit(fit.loss, fit.columns[~doubtful]))
    return _errors(fit, targets.columns, targets.pulls * targets.std_error, alpha)


def _dispersion(fit: Refit) -> float:
    """Return the α that makes the squared Pearson residuals add up to their expectation."""
    loss: Any = fit.loss
    used = loss.weights > 0
    mean, y = np.exp(loss.predictor(fit.point))[used] + 1e-300, loss.y[used]
    squares = (y - mean) ** 2 * len(y) / max(loss.freedom - len(fit.columns), 1)
    return max(float(np.sum(squares / mean - 1) / mean.sum()), 0.0)


def _errors(fit: Any, columns: Ints, pulls: Floats, alpha: float) -> Floats:
    mean, moves = np.exp(fit.loss.predictor(fit.point)), fit.expansion.columns(columns) @ pulls
    return np.sqrt((fit.loss.shares**2 * mean * (1 + alpha * mean)) @ moves**2)
