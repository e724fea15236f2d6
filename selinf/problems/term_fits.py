"""Maximum likelihood fits of a model and of its neighbours, which differ from it by one term."""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import lapack

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.numerics import cholesky
from selinf.losses.cox import Cox
from selinf.losses.families import Poisson
from selinf.losses.linear import LinearLoss

EXACT, ROUGH = 1e-9, 1e-2  # the deviance that a last Newton step may still promise


class Fitted(NamedTuple):
    """A model's columns, their coefficients followed by any intercept, and its deviance."""

    columns: Ints
    coef: Floats
    deviance: float

    @property
    def is_perfect(self) -> bool:
        return self.deviance < 10 * ROUGH


class Neighbourhood:
    """Fits the neighbours of a model, by Newton steps that reuse its Hessian while that serves."""

    def __init__(self, loss: LinearLoss, columns: Ints, coef: Floats | None = None) -> None:
        self._loss, self._scale = loss, 2 * np.count_nonzero(loss.weights)
        self._saturated = _saturated(loss)
        self._Z = np.ones((len(loss.y), len(columns) + loss.intercept), order="F")
        self._Z[:, : len(columns)] = loss.design.columns(columns)
        self._null = self._deviance(loss.offset + loss.start().sum())
        self.fitted = self._fit(columns, self._Z, coef, None, EXACT)
        self._rows = loss.likelihood.derivatives(self._Z @ self.fitted.coef + loss.offset)
        self._hessian = self._Z.T @ self._rows.hessian_times(self._Z)

    def adding(self, columns: Ints, tolerance: float) -> Fitted:
        """Fit the model with some more columns."""
        k, new = len(columns), self._loss.design.columns(columns)
        Z = np.empty((len(new), k + len(self._hessian)), order="F")
        Z[:, :k], Z[:, k:] = new, self._Z
        hessian = np.empty((Z.shape[1], Z.shape[1]))
        hessian[:, :k], hessian[k:, k:] = Z.T @ self._rows.hessian_times(new), self._hessian
        coef, factor = np.append(np.zeros(k), self.fitted.coef), _factorize(hessian)
        return self._fit(np.append(columns, self.fitted.columns), Z, coef, factor, tolerance)

    def dropping(self, columns: Ints, tolerance: float) -> Fitted:
        """Fit the model without some of its columns."""
        own, coef, _ = self.fitted
        stays: Bools = np.ones(len(coef), dtype=bool)
        stays[: len(own)] = (own != columns[:, None]).all(axis=0)
        rows = self._hessian[stays]
        factor = _factorize(rows[:, stays])
        coef = coef[stays] + _solve(factor, rows @ (coef * ~stays))
        return self._fit(own[stays[: len(own)]], self._Z[:, stays], coef, factor, tolerance)

    def _deviance(self, eta: Floats) -> float:
        return float(self._scale * (self._loss.likelihood.value(eta) - self._saturated))

    @np.errstate(all="ignore")  # A trial step may overflow, and is then shortened or given up.
    def _fit(
        self, columns: Ints, Z: Floats, coef: Floats | None, factor: Floats | None, tolerance: float
    ) -> Fitted:
        """Under separation there is no maximum, but the deviance still settles at its limit."""
        loss, value, promised = self._loss, np.inf, 0.0
        if coef is not None:
            value = self._deviance(eta := Z @ coef + loss.offset)
        if coef is None or not value <= self._null + 1:
            coef, factor, value = np.append(np.zeros(len(columns)), loss.start()), None, self._null
            eta = Z @ coef + loss.offset
        rounding = 1e-13 * (abs(value) + self._scale * abs(self._saturated))
        for attempt in range(200):
            rows, last = loss.likelihood.derivatives(eta), promised
            gradient = rows.gradient @ Z
            if factor is not None:
                step = _solve(factor, gradient)
                promised = 0.5 * self._scale * (gradient @ step)
            if factor is None or (attempt and promised > 0.05 * last):
                factor = _factorize(Z.T @ rows.hessian_times(Z))
                step = _solve(factor, gradient)
                promised = 0.5 * self._scale * (gradient @ step)
            if promised <= (tolerance if promised <= 0.05 * last else EXACT):
                return Fitted(columns, coef, value - promised)
            move = Z @ step
            for _ in range(60):
                if (reached := self._deviance(eta - move)) <= value + rounding:
                    break
                step, move = step / 2, move / 2
            else:
                break
            coef, eta, value = coef - step, eta - move, reached
        return Fitted(columns, coef, value)


def _saturated(loss: LinearLoss) -> float:
    """Return the loss of a perfect fit; tied times keep a Cox model above it."""
    if isinstance(loss.family, Poisson):
        return float(loss.shares @ (loss.y - special.xlogy(loss.y, loss.y)))
    if isinstance(loss.family, Cox):
        return float(special.xlogy(loss.shares, loss.shares) @ loss.y[:, 1])
    return 0.0


def _factorize(hessian: Floats) -> Floats:
    """Return the Cholesky factor from the lower triangle, damped for collinear columns."""
    factor = np.array(hessian, order="C")
    factor.flat[:: len(factor) + 1] += 1e-11 * factor.diagonal() + 1e-20 * factor.trace()
    cholesky(factor)
    return factor


def _solve(factor: Floats, vector: Floats) -> Floats:
    return lapack.dpotrs(factor.T, vector)[0] if len(vector) else vector
