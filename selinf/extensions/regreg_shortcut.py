"""One call from a regreg problem to a result."""

from typing import Any

import numpy as np
from scipy import sparse

from selinf.extensions.extras import require
from selinf.extensions.regreg_loss import RegregLoss
from selinf.extensions.regreg_penalty import RegregPenalty
from selinf.results.fit import Fit
from selinf.shortcuts import select_and_infer


def from_regreg(loss: Any, penalty: Any, **options: Any) -> Fit:
    """Select by regreg's ``simple_problem(loss, penalty)``, randomized, and test the selection.

    Parameters
    ----------
    loss : regreg ``glm``
        It supplies X, y and the `RegregLoss`.
    penalty : regreg atom
        As for `RegregPenalty`, on regreg's own scale.
    **options
        As in `lasso`. To match regreg, ``intercept`` and ``standardize`` default to False.

    Examples
    --------
    >>> import numpy as np, regreg.api as rr, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> loss = rr.glm.huber(X, X[:, 2] + rng.standard_t(3, size=200), 1.345)
    >>> selinf.from_regreg(loss, rr.l1norm(5, lagrange=40)).selected
    [2]
    """
    if not isinstance(loss, require("regreg.api").glm):
        raise TypeError(
            f"loss must be a regreg glm, such as glm.huber(X, y, 1.0), not {type(loss).__name__}."
        )
    family, X = RegregLoss(loss), loss.data[0]
    if not (sparse.issparse(X) or np.ndim(X) == 2):
        raise TypeError(f"The regreg loss's X must be a matrix, not {type(X).__name__}.")
    for name in options.keys() & {"family", "atom"}:
        raise TypeError(f"There is no option {name!r}: it comes from the regreg objects.")
    usual = {"intercept": False, "standardize": False, "family": family, "atom": penalty}
    return select_and_infer(RegregPenalty, X, family.y, usual | options)
