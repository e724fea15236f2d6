"""The forms that lam may take, and its default."""

from typing import Any

import numpy as np
from scipy import special

from selinf._support.arrays import Floats
from selinf._support.checks import check_positive
from selinf.losses.cox import Cox
from selinf.losses.families import Binomial
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Loss

CROSS_VALIDATED = ("cv", "cv_1se")
MOST_FEATURES = 1000  # that can be tested together


def check_lam(lam: Any) -> None:
    """Refuse anything but None, a cross-validation rule or a number that is not negative."""
    if isinstance(lam, str):
        if lam not in CROSS_VALIDATED:
            raise ValueError(f"lam must be a number, None, 'cv' or 'cv_1se', not {lam!r}.")
    elif lam is not None:
        check_positive("lam", lam, zero=True)


def noise_level(sd: Floats, freedom: Any = 1.0, share: float = 1.0) -> float:
    """Return the level that about one of some variables sd·χ(freedom) is expected to pass.

    The expected number is m / (m + 1) for m variables, which leaves a positive level for m = 1.
    ``share`` is the chance that a passing variable counts, ½ if only one sign does.
    """
    if len(sd) == 0:
        return 0.0
    chance = 1 / (len(sd) + 1) / (share if len(sd) > 1 else 1.0)
    if np.ptp(sd) <= 1e-9 * sd[0] and np.ptp(freedom) == 0:
        return float(sd[0] * np.sqrt(special.chdtri(np.max(freedom), chance)))
    from scipy.optimize import brentq

    def excess(level: float) -> float:
        return float(np.mean(special.chdtrc(freedom, (level / sd) ** 2)) - chance)

    highest = sd.max() * np.sqrt(special.chdtri(np.max(freedom), chance))
    return float(brentq(excess, 0.0, 1.01 * highest, xtol=1e-300, rtol=1e-12))


def most_testable(loss: Loss) -> int:
    """Return the most features that a default level may select.

    A fit of them leaves a residual. Short of two events for each, it would be all but separated.
    """
    if not isinstance(loss, LinearLoss):
        return MOST_FEATURES
    room = len(loss.y) - loss.centred - loss.absorbed - 1
    if isinstance(loss.family, Binomial | Cox):
        seen = loss.y[loss.weights > 0]
        rate = seen[:, 1].mean() if seen.ndim == 2 else min(seen.mean(), 1 - seen.mean())
        room = min(room, max(int(rate * len(loss.y) / 2), 2))
    return min(MOST_FEATURES, max(room, 1))
