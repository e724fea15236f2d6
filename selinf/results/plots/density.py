"""One estimate's law, with and without the selection."""

import math
from collections.abc import Callable, Hashable
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from selinf._support.arrays import Floats
from selinf.results.plots.canvas import PLAIN, axes, ink, label, legend_above
from selinf.weights.base_law import log_density

if TYPE_CHECKING:
    from selinf.results.fit import Fit

_POINTS = 400
_NEGLIGIBLE, _INVISIBLE = 14.0, 6.0  # drops in log density from the peak


def plot_density(fit: Fit, feature: Hashable, value: float, ax: Axes | None) -> Axes:
    """Draw both densities of an estimate whose target is ``value``, and mark the observed one."""
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise ValueError(f"value must be a finite number, not {value!r}.")
    pivots = fit._pivots
    place = np.searchsorted(pivots.covered, fit._row(feature))
    observed, sd = pivots.observed[place], abs(pivots.scale[place])
    law: Any = pivots.law

    def unadjusted(t: Floats) -> Floats:
        return log_density(law.base, (t - value) / sd)

    def selective(t: Floats) -> Floats:
        return np.asarray(fit.log_weight(feature, t) + unadjusted(t))

    # The selection may confine the estimate to a sliver around the observed one.
    near = sd * np.geomspace(1e-9, 12, _POINTS // 2)
    first = np.linspace(min(value, observed) - 12 * sd, max(value, observed) + 12 * sd, _POINTS)
    first = np.unique(np.concatenate([first, observed - near, [observed, value], observed + near]))
    curves = [_curve(selective, first), _curve(unadjusted, first)]

    ax = axes(ax)
    handles = [
        *ax.plot(*curves[0], color="C0", label="given the selection"),
        *ax.plot(*curves[1], color="C1", linestyle="--", label="unadjusted"),
        ax.axvline(observed, color=ink(), linestyle=":", label="observed"),
    ]
    ax.fill_between(*curves[0], color="C0", alpha=0.2, linewidth=0)
    visible = [t[height > height.max() * math.exp(-_INVISIBLE)] for t, height in curves]
    shown = np.concatenate([*visible, [observed]])
    margin = 0.05 * np.ptp(shown)
    ax.set(xlim=(shown.min() - margin, shown.max() + margin), ylim=(0, None), ylabel="density")
    ax.set_xlabel(f"estimate of {label(feature)}, if its target is {value:g}", **PLAIN)
    legend_above(ax, handles, 3)
    return ax


def _curve(log_height: Callable[[Floats], Floats], t: Floats) -> tuple[Floats, Floats]:
    """Add points where a density has its mass and where that ends, and normalize it."""
    for _ in range(2):
        height = log_height(t)
        bulk = np.flatnonzero(height > height.max() - _NEGLIGIBLE)
        before, after = t[max(bulk[0] - 1, 0)], t[min(bulk[-1] + 1, len(t) - 1)]
        t = np.union1d(
            t, np.linspace([before, before, t[bulk[-1]]], [after, t[bulk[0]], after], _POINTS)
        )
    height = log_height(t)
    height = np.exp(height - height.max())
    return t, height / np.trapezoid(height, t)
