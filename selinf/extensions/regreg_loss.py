"""A row loss that is given as a regreg object."""

import copy
import inspect
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf.extensions.errors import InvalidProblemError
from selinf.extensions.extras import require
from selinf.extensions.gradient_loss import GradientLoss
from selinf.extensions.loss_checks import check_shape


def refuse_extra_terms(atom: Any, name: str, *, offset: bool = True) -> None:
    """Refuse what regreg can attach to any object, and that would otherwise be dropped."""
    quadratic = atom.quadratic
    if quadratic is not None and (quadratic.coef or np.any(quadratic.linear_term)):
        raise ValueError(
            f"The regreg {name} has a quadratic attached. Remove it: a ridge is the option ridge, "
            "and a linear term is the draw of a randomizer."
        )
    if offset and np.any(atom.offset):
        raise ValueError(
            f"The regreg {name} has an offset, which shifts the coefficients. Remove it."
        )


class RegregLoss(GradientLoss):
    """A smooth convex regreg loss, to pass as ``family``.

    regreg's losses are sums over rows; as everywhere in selinf, ``lam`` goes with their mean.

    Parameters
    ----------
    loss : regreg ``glm``, or a saturated loss that one could hold
        Its scale, case weights, trials and saturated offset are honoured. It is copied.

    Attributes
    ----------
    y : ndarray
        The response that the loss holds, which the analysis must be given too.

    Examples
    --------
    >>> import numpy as np, regreg.api as rr, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 5))
    >>> y = 1.0 * (X[:, 2] + rng.normal(size=300) > 0)
    >>> selinf.lasso(X, y, lam=0.2, family=selinf.RegregLoss(rr.glm.probit(X, y))).selected
    [2]
    """

    def __init__(self, loss: Any) -> None:
        regreg = require("regreg.api")
        self._weights = 1.0
        if isinstance(loss, regreg.glm):
            refuse_extra_terms(loss, "loss")
            loss, self._weights = loss.saturated_loss, loss.coef * np.array(loss.case_weights)
        if isinstance(loss, regreg.cox_loglike):
            raise InvalidProblemError(
                "Cox's loss is not a sum over rows. Use family='cox', which RegregPenalty suits."
            )
        if not (
            isinstance(loss, regreg.smooth_atom)
            and "case_weights" in inspect.signature(loss.smooth_objective).parameters
            and len(loss.shape) == 1
            and np.shape(getattr(loss, "data", ())) == loss.shape
        ):
            raise TypeError(
                "RegregLoss takes a regreg glm, or a saturated loss that is a sum over rows, holds "
                f"its response as data and accepts case_weights. {type(loss).__name__} is neither."
            )
        refuse_extra_terms(loss, "loss", offset=False)
        self._loss, self.y = copy.deepcopy(loss), np.array(loss.data, dtype=float)
        check_shape(lambda eta: self.slopes(eta, self.y), self.y, self.start(self.y))

    def _evaluate(self, mode: str, eta: Floats, y: Floats, weights: Floats) -> Any:
        if not np.array_equal(y, self.y):
            raise ValueError(
                "y differs from the response that the regreg loss holds. Give both the same rows; "
                "drop missing values and rows of weight 0 before making the loss."
            )
        return self._loss.smooth_objective(eta, mode, case_weights=self._weights * weights)

    def value(self, eta: Floats, y: Floats) -> Any:
        return _RowValues(self, eta, y)

    def slopes(self, eta: Floats, y: Floats) -> Floats:
        return np.array(self._evaluate("grad", eta, y, np.ones(len(y))), dtype=float)


class _RowValues:
    """Each row's loss, on demand: regreg gives only weighted sums, and the solver needs no more."""

    __array_ufunc__ = None  # makes ``weights @ values`` call __rmatmul__

    def __init__(self, loss: RegregLoss, eta: Floats, y: Floats) -> None:
        self._loss, self._eta, self._y = loss, eta, y

    def __rmatmul__(self, weights: Floats) -> float:
        return float(self._loss._evaluate("func", self._eta, self._y, weights))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        rows = np.arange(len(self._y))
        return np.array([1.0 * (rows == row) @ self for row in rows], dtype=dtype)
