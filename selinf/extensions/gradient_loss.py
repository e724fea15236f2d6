"""Row losses from libraries that give first derivatives alone."""

import numpy as np

from selinf._support.arrays import Floats
from selinf.losses.families import RowLoss


class GradientLoss(RowLoss):
    """A row loss whose second derivative is a central difference of ``slopes``."""

    def slopes(self, eta: Floats, y: Floats) -> Floats:
        """Return each row's first derivative."""
        raise NotImplementedError

    def derivatives(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        step = difference_step(eta, y)
        below, above = eta - step, eta + step
        second = (self.slopes(above, y) - self.slopes(below, y)) / (above - below)
        return self.slopes(eta, y), np.maximum(second, 0.0)

    def start(self, y: Floats) -> float:
        # The link is unknown, so try the starts that suit the identity, the logit and the log.
        starts = [float(np.median(y)), 0.0, float(np.log(y.mean())) if y.mean() > 0 else 1.0]
        with np.errstate(all="ignore"):
            totals = [np.ones(len(y)) @ self.value(np.full(len(y), start), y) for start in starts]
        return starts[int(np.argmin(np.where(np.isfinite(totals), totals, np.inf)))]


def spread(y: Floats) -> float:
    """Return the size of a typical deviation in y, which a few outliers do not move."""
    deviations = np.abs(y - np.median(y))
    return float(np.median(deviations[deviations > 0])) if deviations.any() else 1.0


def difference_step(eta: Floats, y: Floats) -> Floats:
    """Return a step in η that is small on y's scale and on a link's, yet survives rounding."""
    return np.asarray(1e-5 * min(1.0, spread(y)) + 1e-9 * np.abs(eta))
