"""Losses of the linear predictor η that are sums over rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from selinf._support.arrays import Floats


class Family:
    """A kind of loss of the linear predictor, and what the other layers must know of it."""

    shift_invariant = False  # whether adding a constant to every row's η changes nothing
    is_likelihood = False  # whether its Hessian is also the variance of its gradient

    def likelihood(self, y: Floats, weights: Floats) -> Any:
        """Return the loss of a response, with a ``value`` and ``derivatives`` at each η."""
        raise NotImplementedError

    def start(self, y: Floats) -> float:
        """Return a rough intercept for the solver to start from."""
        return float(np.median(y))

    def lacks(self, y: Floats) -> str | None:
        """Say what is wrong with some rows, if nothing can be fitted to them."""
        return None


class RowLoss(Family):
    """A convex loss of one row's linear predictor; subclass it and pass it as ``family``.

    Inference then concerns the population minimizer of this loss, with sandwich covariance.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> class LogCosh(selinf.RowLoss):
    ...     def value(self, eta, y):
    ...         return np.logaddexp(eta - y, y - eta)
    ...     def derivatives(self, eta, y):
    ...         return np.tanh(eta - y), 1 - np.tanh(eta - y) ** 2
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> 0 in selinf.lasso(X, X[:, 0] + rng.normal(size=200), family=LogCosh()).selected
    True
    """

    def value(self, eta: Floats, y: Floats) -> Floats:
        """Return each row's loss."""
        raise NotImplementedError

    def derivatives(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return each row's first and second derivative with respect to ``eta``."""
        raise NotImplementedError

    def likelihood(self, y: Floats, weights: Floats) -> RowSum:
        return RowSum(self, y, weights)


class Gaussian(RowLoss):
    """Least squares."""

    def value(self, eta: Floats, y: Floats) -> Floats:
        return 0.5 * (y - eta) ** 2

    def derivatives(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        return eta - y, np.ones(len(y))


class Binomial(RowLoss):
    """Logistic regression of a 0/1 response."""

    is_likelihood = True

    def lacks(self, y: Floats) -> str | None:
        return "hold only one of the two classes" if y.min() == y.max() else None

    def value(self, eta: Floats, y: Floats) -> Floats:
        return np.log1p(np.exp(-np.abs(eta))) + np.maximum(eta, 0) - y * eta

    def derivatives(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        # Working with the chance of the other class keeps the digits of well-fitted rows.
        sign = 1 - 2 * y
        other = special.expit(sign * eta)
        return sign * other, other * (1 - other)

    def start(self, y: Floats) -> float:
        return float(special.logit(y.mean()))


class Poisson(RowLoss):
    """Log-linear regression of counts."""

    is_likelihood = True

    def lacks(self, y: Floats) -> str | None:
        return None if y.any() else "hold only zero counts"

    def value(self, eta: Floats, y: Floats) -> Floats:
        return np.exp(eta) - y * eta

    def derivatives(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(eta)
        return mean - y, mean

    def start(self, y: Floats) -> float:
        return float(np.log(y.mean()))


class RowDerivatives(NamedTuple):
    """The derivatives in η of a weighted sum over rows."""

    gradient: Floats
    diagonal: Floats

    def hessian_times(self, Z: Floats) -> Floats:
        """Multiply columns by the Hessian."""
        return self.diagonal[:, None] * Z

    def shares(self, Z: Floats) -> Floats:
        """Return each row's share in the gradient along the columns of Z."""
        return self.gradient[:, None] * Z

    def shares_transposed(self, R: Floats) -> Floats:
        """Apply the transpose of the linear map ``shares``."""
        return self.shares(R)


class RowSum(NamedTuple):
    """A row loss summed with weights that add to 1."""

    family: RowLoss
    y: Floats
    weights: Floats

    def value(self, eta: Floats) -> float:
        return float(self.weights @ self.family.value(eta, self.y))

    def derivatives(self, eta: Floats) -> RowDerivatives:
        first, second = self.family.derivatives(eta, self.y)
        # Sharing the weights spares a copy, and a Gram matrix.
        flat = type(self.family) is Gaussian
        return RowDerivatives(self.weights * first, self.weights if flat else self.weights * second)
