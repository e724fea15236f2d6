"""How much a logistic or Cox refit with many features for each event overstates its effects."""

from typing import Any, NamedTuple

import numpy as np

from selinf.losses.cox import Cox
from selinf.losses.families import Binomial
from selinf.targets.refit import Refit

_LEAST_LEFT = 0.1  # Nearer to a perfect fit, no correction means anything.


class Overfit(NamedTuple):
    """The refit is normal around θ/shrinkage, with ``dispersion`` times its usual variance."""

    shrinkage: float = 1.0
    dispersion: float = 1.0


def overfit(fit: Refit) -> Overfit:
    """Estimate both from ζ, the mean leverage of the rows when weighted by their curvature.

    Residuals fall short of the errors by their leverage, so the variance is 1/(1 − ζ) times the
    inverse Hessian (Bellec 2022). To first order in ζ, logistic effects are too large by that same
    factor (Cordeiro and McCullagh 1991). Cox's are effects over the scale of the errors in time,
    and so are too large by its root.
    """
    family = getattr(fit.loss, "family", None)
    if not isinstance(family, Binomial | Cox) or not len(fit.columns):
        return Overfit()
    around: Any = fit.expansion
    basis, curvature = fit.hat_basis(), around.derivatives.diagonal
    left = float(max(1 - curvature @ np.vecdot(basis, basis) / curvature.sum(), _LEAST_LEFT))
    return Overfit(left**0.5 if isinstance(family, Cox) else left, 1 / left)
