"""Models of the rows' variances, for an estimate whose own few rows may by chance look calm."""

from typing import Any

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats, Ints
from selinf.losses.design import weighted_gram
from selinf.targets.estimates import Targets
from selinf.targets.refit import Refit, refit

_ROUNDS = 6
_LEAST_VARIANCE = 0.02  # of the mean one, so that no row's weight in the fit is unbounded


def errors_given(variances: Floats, fit: Any, columns: Ints, pulls: Floats) -> Floats:
    """Return estimators' standard errors, given the variance of each row's gradient."""
    return np.sqrt(variances @ (fit.expansion.columns(columns) @ pulls) ** 2)


def variances_along_columns(fit: Any) -> Floats:
    """Fit a + Σ bⱼxⱼ², with no negative coefficient, to a least-squares fit's squared residuals.

    Each is weighted by its fitted variance to the power −2, as in a gamma regression. Dummies are
    left out, so that the result ignores how a factor is coded.
    """
    from scipy.optimize import nnls

    used, basis = fit.loss.weights > 0, fit.hat_basis()
    shares, left = fit.loss.shares[used], np.maximum(1 - np.vecdot(basis, basis)[used], 0.01)
    squares = fit.expansion.derivatives.gradient[used] ** 2 / shares / left
    Z = (fit.expansion.columns(fit.columns) / fit.loss.design.rms[fit.columns])[used]
    dummy = ((Z.min(axis=0) == Z) | (Z.max(axis=0) == Z)).all(axis=0)
    terms, fitted = np.column_stack([np.ones(len(Z)), Z[:, ~dummy] ** 2]), np.ones(len(Z))
    unit = max(squares.mean(), 1e-300)
    for _ in range(_ROUNDS):
        gram = weighted_gram(terms, fitted**-2)
        root = linalg.cholesky(gram + 1e-9 * np.diag(gram.diagonal()))
        wanted = linalg.solve_triangular(root, squares / unit / fitted**2 @ terms, trans="T")
        fitted = np.maximum(terms @ nnls(root, wanted, maxiter=50 * len(root))[0], _LEAST_VARIANCE)
    variances = np.zeros(len(used))
    variances[used] = unit * shares * fitted
    return variances


def count_errors(targets: Targets, rare: Ints) -> Floats:
    """Return the standard errors if each count's variance is μ + αμ², with one α for all rows.

    A ``rare`` column may have been selected for fitting an outlier. So α comes from the fit without
    those that do not stand out, by √(2 log p) standard errors, from the variation around it.
    """
    fit = targets.refit
    alpha = _dispersion(refit(fit.loss, np.setdiff1d(fit.columns, rare)))
    z = np.abs(fit.coef) / _with_alpha(fit, fit.columns, fit.inverse, alpha)
    doubtful = np.isin(fit.columns, rare) & (z < np.sqrt(2 * np.log(fit.loss.size + 1)))
    if doubtful.sum() < len(rare):
        alpha = _dispersion(refit(fit.loss, fit.columns[~doubtful]))
    return _with_alpha(fit, targets.columns, targets.pulls * targets.std_error, alpha)


def _dispersion(fit: Refit) -> float:
    """Return the α that makes the squared Pearson residuals add up to their expectation."""
    loss: Any = fit.loss
    used = loss.weights > 0
    mean, y = np.exp(loss.predictor(fit.point))[used] + 1e-300, loss.y[used]
    squares = (y - mean) ** 2 * len(y) / max(loss.freedom - len(fit.columns), 1)
    return max(float(np.sum(squares / mean - 1) / mean.sum()), 0.0)


def _with_alpha(fit: Any, columns: Ints, pulls: Floats, alpha: float) -> Floats:
    mean = np.exp(fit.loss.predictor(fit.point))
    return errors_given(fit.loss.shares**2 * mean * (1 + alpha * mean), fit, columns, pulls)
