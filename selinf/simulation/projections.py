"""What a model converges to when it is fitted to a known mean or covariance, free of noise."""

from collections.abc import Callable

import numpy as np
from scipy import special

from selinf._support.arrays import Floats, Ints

INVERSE_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "gaussian": np.positive,
    "binomial": special.expit,
    "poisson": np.exp,
}


def _minimize(
    objective: Callable[[Floats], float],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    point: Floats,
) -> Floats:
    """Run Newton's method to rounding error, which lets a true zero be told from a small value."""
    value = objective(point)
    for _ in range(200):
        gradient, hessian = derivatives(point)
        step = np.linalg.solve(hessian, gradient)
        if np.abs(step).max() <= 1e-8 * (1 + np.abs(point).max()):
            return np.asarray(point - step)
        ceiling = value + 1e-12 * (1 + abs(value))
        while (value := objective(point - step)) > ceiling:
            step /= 2
        point = point - step
    raise ValueError("The true target has no finite value: the fit to the true mean diverges.")


def project_mean(
    X: Floats, mean: Floats, family: str, intercept: bool, weights: Floats | None = None
) -> Floats:
    """Return the slopes of the family's fit of the columns of ``X`` to ``mean``."""
    A = np.column_stack([np.ones(len(X)), X]) if intercept else X
    share = np.full(len(A), 1 / len(A)) if weights is None else weights
    least_squares, _, rank, _ = np.linalg.lstsq(A, mean)
    if rank < A.shape[1]:
        raise ValueError(
            f"The true target is not defined: the {X.shape[1]} columns of the model are collinear "
            f"on its {len(X)} rows."
        )
    if family == "gaussian":
        return np.asarray(least_squares[int(intercept) :])

    def objective(coef: Floats) -> float:
        eta = A @ coef
        with np.errstate(over="ignore"):
            cumulant = np.logaddexp(0, eta) if family == "binomial" else np.exp(eta)
            return float(share @ (cumulant - mean * eta))

    def derivatives(coef: Floats) -> tuple[Floats, Floats]:
        fitted = INVERSE_LINKS[family](A @ coef)
        variance = fitted * (1 - fitted) if family == "binomial" else fitted
        return A.T @ (share * (fitted - mean)), (A.T * (share * variance)) @ A

    return _minimize(objective, derivatives, np.zeros(A.shape[1]))[int(intercept) :]


def project_precision(precision: Floats, edges: Ints) -> Floats:
    """Return, at ``edges``, the nearest precision matrix that is zero at every other pair."""
    covariance = np.linalg.inv(precision)
    p = len(precision)
    i, j = (np.concatenate([np.arange(p), ends]) for ends in edges.T)
    copies = np.where(i == j, 1.0, 2.0)

    def matrix(entries: Floats) -> Floats:
        theta = np.zeros((p, p))
        theta[i, j] = theta[j, i] = entries
        return theta

    def objective(entries: Floats) -> float:
        try:
            root = np.linalg.cholesky(matrix(entries))
        except np.linalg.LinAlgError:
            return np.inf
        return float((copies * entries) @ covariance[i, j] - 2 * np.log(root.diagonal()).sum())

    def derivatives(entries: Floats) -> tuple[Floats, Floats]:
        fitted = np.linalg.inv(matrix(entries))
        first, second = fitted[i], fitted[j]
        products = first[:, i] * second[:, j] + first[:, j] * second[:, i]
        return copies * (covariance - fitted)[i, j], np.outer(copies, copies / 2) * products

    return _minimize(objective, derivatives, np.where(i == j, 1 / covariance[i, i], 0.0))[p:]
