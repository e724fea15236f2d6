"""The forest plot: selective intervals beside naive ones."""

from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from selinf._support.arrays import Floats
from selinf.results.plots.canvas import (
    LARGEST_LOG,
    PLAIN,
    axes_for_rows,
    font_size,
    ink,
    legend_above,
    limits,
    mark_null,
    room,
    use_log_scale,
)
from selinf.results.plots.forest_rows import row_names, row_scales
from selinf.results.tidy import Labels
from selinf.results.units import Per

if TYPE_CHECKING:
    from selinf.results.fit import Fit

_MOST_ROWS, _ROWS_SHOWN = 1000, 50
_FAR = 4.0  # times the reach of nine rows in ten
_THIN = 0.05  # of the axis, for a typical interval
_SMALLEST_MARKER = 3.0  # points


def _far_out(naive: Floats) -> Any:
    """Mark the few rows, such as a rare level's, that would squeeze all the others."""
    reach = np.nan_to_num(np.abs(naive).max(axis=1))
    squeezed = np.median(np.nan_to_num(naive[:, 2] - naive[:, 0])) < _THIN * reach.max()
    return squeezed & (reach > _FAR * (np.quantile(reach, 0.9, method="higher") or np.inf))


def plot_forest(fit: Fit, ax: Axes | None, ratios: bool, per: Per, labels: Labels) -> Axes:
    """Draw a row for each tested feature; an interval that leaves the view ends in an arrow."""
    quantity = "precision entry" if fit.family == "graph" else "coefficient"
    if fit._of_winners:
        quantity = "estimate"
    if ratios:
        quantity = fit._ratio_name().replace("_", " ")
    factors, steps, scale = row_scales(fit, per, ratios)
    names, size = row_names(fit, steps, labels), font_size("ytick.labelsize")
    shown = np.arange(len(names))
    if len(names) > _MOST_ROWS:
        shown = np.argsort(fit.table["pvalue"].to_numpy(), kind="stable")[:_ROWS_SHOWN]
        names = [names[row] for row in shown]
    ax = axes_for_rows(ax, names)
    ax.set_xlabel(f"{quantity} {scale}".strip())
    if len(names) < len(fit.selected):
        ax.set_ylabel(f"the {len(names)} smallest p-values of {len(fit.selected):,}")
    if not names:
        ax.set(xticks=[], yticks=[])
        ax.text(0.5, 0.5, "Nothing was selected", ha="center", transform=ax.transAxes)
        return ax

    selective = fit.table[["ci_low", "estimate", "ci_high"]].to_numpy()
    naive = np.insert(fit.conf_int(naive=True).to_numpy(), 1, fit.table["naive_estimate"], axis=1)
    selective, naive = (values[shown] * factors[shown, None] for values in (selective, naive))
    far = _far_out(naive)
    view = limits(selective[~far], naive[~far])
    if ratios:
        view = np.clip(view, -LARGEST_LOG, LARGEST_LOG)
        use_log_scale(ax.xaxis, view)
    place: Any = np.exp if ratios else np.asarray
    rows, level = np.arange(len(names)), f"{100 * fit.confidence_level:g}%"
    pitch = room(ax)[1] / len(names)
    arrow_size = min(plt.rcParams["lines.markersize"], 0.3 * pitch)
    # Markers shrink so as not to hide the shortest interval.
    shortest = np.fmin.reduce(naive[:, 2] - naive[:, 0]) / (np.ptp(view) or 1.0) * room(ax)[0]
    marker_size = np.fmin(arrow_size, np.maximum(shortest / 3, _SMALLEST_MARKER))
    handles = []
    for values, heights, name, color, marker in [
        (selective, rows - 0.16, f"selective {level}", "C0", "o"),
        (naive, rows + 0.16, f"naive {level}", "C1", "s"),
    ]:
        low, middle, high = place(np.clip(values, *view)).T
        style: dict[str, Any] = {"color": color, "markersize": marker_size}
        ax.hlines(heights, low, high, color=color, label=name)
        seen = (values[:, 1] >= view[0]) & (values[:, 1] <= view[1])
        ax.plot(middle[seen], heights[seen], marker=marker, linestyle="", **style)
        for cut, end, arrow in [
            (values[:, 0] < view[0], low, "<"),
            (values[:, 2] > view[1], high, ">"),
        ]:
            if cut.any():
                tip: dict[str, Any] = style | {"markersize": 1.4 * arrow_size, "clip_on": False}
                ax.plot(end[cut], heights[cut], marker=arrow, linestyle="", zorder=3, **tip)
        handles.append(Line2D([], [], marker=marker, label=name, **style))

    size = min(size, 0.9 * pitch)
    note: dict[str, Any] = {"va": "center", "style": "italic", "size": 0.85 * size}
    note["transform"] = ax.get_yaxis_transform()
    backing = {"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 0.5}
    lost = np.isnan(selective[:, 1])
    for row in np.flatnonzero(lost).tolist():
        ax.text(0.01, row - 0.16, "not estimable", **note)
    for row in np.flatnonzero(far & ~lost).tolist():
        with np.errstate(over="ignore"):
            numbers = "{1:.3g} ({0:.3g}, {2:.3g})".format(*place(selective[row]))
        across, side = (0.03, "left") if selective[row, 1] < 0 else (0.97, "right")
        ax.text(across, row, numbers, ha=side, bbox=backing, **note)
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color=ink(), alpha=0.05, linewidth=0, zorder=0)
    mark_null(ax, float(place(0.0)))
    ax.set_yticks(rows, names, size=size, **PLAIN)
    ax.set(xlim=place(view), ylim=(len(names) - 0.5, -0.5))
    ax.grid(False, axis="y")
    legend_above(ax, handles, 2)
    return ax
