"""A row loss that is written as a cvxpy expression."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from selinf._support.arrays import Floats
from selinf.extensions.errors import InvalidProblemError
from selinf.extensions.extras import require
from selinf.extensions.gradient_loss import GradientLoss
from selinf.extensions.loss_checks import check_shape


class CvxpyLoss(GradientLoss):
    """A smooth convex loss in cvxpy's language, to pass as ``family``.

    cvxpy evaluates and differentiates it, and selinf's own solver minimizes its mean.

    Parameters
    ----------
    function : callable
        ``function(eta, y)`` takes a cvxpy variable and an array, each with an entry for each row,
        and returns the expression for every row's loss, not for their sum.

    Examples
    --------
    >>> import cvxpy as cp, numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> y = X[:, 2] + rng.standard_t(3, size=200)
    >>> huber = selinf.CvxpyLoss(lambda eta, y: cp.huber(y - eta, 1.345) / 2)
    >>> selinf.lasso(X, y, lam=0.3, family=huber).selected
    [2]
    """

    def __init__(self, function: Callable[[Any, Floats], Any]) -> None:
        require("cvxpy")
        if not callable(function):
            raise TypeError(
                "CvxpyLoss takes a function such as lambda eta, y: cvxpy.huber(y - eta), "
                f"not {type(function).__name__}."
            )
        self.function = function
        self._built: tuple[Floats, Any, Any] | None = None  # y, η and the loss, for the latest y

    def _at(self, eta: Floats, y: Floats) -> tuple[Any, Any]:
        if self._built is None or not np.array_equal(self._built[0], y):
            self._build(y.copy())
        assert self._built is not None
        _, variable, expression = self._built
        variable.save_value(eta)  # Unlike assignment, this takes a trial step that overflowed.
        return variable, expression

    def _build(self, y: Floats) -> None:
        cvxpy = require("cvxpy")
        variable = cvxpy.Variable(len(y), name="eta")
        expression = self.function(variable, y)
        if not isinstance(expression, cvxpy.Expression):
            raise TypeError(
                f"The loss must be a cvxpy expression, not {type(expression).__name__}."
            )
        if [other.id for other in expression.variables()] != [variable.id]:
            raise InvalidProblemError("The loss must depend on eta, and on no other variable.")
        if any(parameter.value is None for parameter in expression.parameters()):
            raise InvalidProblemError("The loss has a cvxpy parameter with no value. Set it.")
        if expression.shape != y.shape:
            raise InvalidProblemError(
                f"The loss must be a sum over rows, given as an entry for each row, but it has "
                f"shape {expression.shape}. Use elementwise atoms, and leave the sum out."
            )
        if not expression.is_convex():
            raise InvalidProblemError("The loss is not convex in eta by cvxpy's rules (DCP).")
        self._built = y, variable, expression
        try:
            check_shape(lambda eta: self.slopes(eta, y), y, self.start(y))
        except BaseException:
            self._built = None
            raise

    def value(self, eta: Floats, y: Floats) -> Floats:
        expression = self._at(eta, y)[1]
        # Outside its domain an atom such as 1/η still has a value, which the solver must not see.
        inside = all(np.all(limit.residual <= 0) for limit in expression.domain)
        return np.asarray(expression.value, dtype=float) if inside else np.full(len(y), np.nan)

    def slopes(self, eta: Floats, y: Floats) -> Floats:
        variable, expression = self._at(eta, y)
        jacobian = expression.grad[variable]
        if jacobian is None:
            return np.full(len(y), np.nan)
        jacobian = sparse.csc_array(jacobian)
        slopes = np.asarray(jacobian.diagonal(), dtype=float)
        if jacobian.count_nonzero() > np.count_nonzero(slopes):
            raise InvalidProblemError(
                "The loss is not a sum over rows: an entry depends on another row's eta. "
                "Use elementwise atoms."
            )
        return slopes
