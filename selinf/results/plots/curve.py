"""A spline or polynomial, with its selective band."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from scipy.interpolate import Akima1DInterpolator

from selinf.results.curves import find_curve
from selinf.results.plots.canvas import (
    LARGEST_LOG,
    PLAIN,
    axes,
    ink,
    label,
    legend_above,
    limits,
    use_log_scale,
)

if TYPE_CHECKING:
    from selinf.results.fit import Fit

_STEPS_BETWEEN = 8
_EFFECTS = {"binomial": "log odds", "poisson": "log rate", "cox": "log hazard"}


def plot_curve(fit: Fit, term: Hashable, ax: Axes | None, ratios: bool) -> Axes:
    """Draw the median-unbiased curve in its pointwise band."""
    quantity = _EFFECTS.get(fit.family, "effect")
    if ratios:
        quantity = fit._ratio_name().replace("_", " ")
    curve = fit.curve(term)
    _, pivots = find_curve(fit, term)
    values = curve[["ci_low", "estimate", "ci_high"]].to_numpy()
    # A band may run far off where selection was close, or the data are thin.
    reach = np.median(np.abs(pivots.scale)) if len(pivots.scale) else 0.0
    view = limits(values, np.append(pivots.observed - 2 * reach, pivots.observed + 2 * reach))
    ax = axes(ax)
    if ratios:
        view = np.clip(view, -LARGEST_LOG, LARGEST_LOG)
        use_log_scale(ax.yaxis, view)
    place: Any = np.exp if ratios else np.asarray
    grid = curve.index.to_numpy()
    values = np.clip(values, *(view + np.ptp(view) * np.array([-1, 1])))
    if np.isfinite(values).all():
        fine = np.linspace(grid[0], grid[-1], _STEPS_BETWEEN * (len(grid) - 1) + 1)
        grid, values = fine, Akima1DInterpolator(grid, values, method="makima")(fine)
    low, middle, high = place(values).T
    name = f"selective {100 * fit.confidence_level:g}% band, pointwise"
    handles = [
        *ax.plot(grid, middle, color="C0", label="estimate"),
        ax.fill_between(grid, low, high, color="C0", alpha=0.2, linewidth=0, label=name),
    ]
    ax.axhline(float(place(0.0)), color=ink(), linewidth=0.8, linestyle=":")
    ax.set(xlim=grid[[0, -1]], ylim=place(view))
    ax.set_xlabel(label(curve.index.name), **PLAIN)
    ax.set_ylabel(f"{quantity}, against the average over the data")
    legend_above(ax, handles, 2)
    return ax
