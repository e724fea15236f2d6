"""The forest plot: selective intervals beside naive ones."""

from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from selinf._support.arrays import Floats
from selinf.results.plots.canvas import (
    PLAIN,
    axes_for_rows,
    font_size,
    ink,
    label,
    legend_above,
    mark_null,
    room,
)

if TYPE_CHECKING:
    from selinf.results.fit import Fit

_LARGEST_LOG = 200.0  # of a ratio on the axis, which keeps its ticks finite


def plot_forest(fit: Fit, ax: Axes | None, ratios: bool) -> Axes:
    """Draw a row for each tested feature; an interval that leaves the view ends in an arrow."""
    quantity = "precision entry" if fit.family == "graph" else "coefficient"
    if ratios:
        quantity = fit.ratios().columns[0].replace("_", " ")
    names, size = [label(name) for name in fit.selected], font_size("ytick.labelsize")
    ax = axes_for_rows(ax, names)
    ax.set_xlabel(quantity)
    if not names:
        ax.set(xticks=[], yticks=[])
        ax.text(0.5, 0.5, "Nothing was selected", ha="center", transform=ax.transAxes)
        return ax

    selective = fit.table[["ci_low", "estimate", "ci_high"]].to_numpy()
    naive = np.insert(fit.conf_int(naive=True).to_numpy(), 1, fit.table["naive_estimate"], axis=1)
    view = _view(selective, naive)
    if ratios:
        view = np.clip(view, -_LARGEST_LOG, _LARGEST_LOG)
        _use_log_axis(ax, view)
    place: Any = np.exp if ratios else np.asarray
    rows, level = np.arange(len(names)), f"{100 * fit.confidence_level:g}%"
    pitch = room(ax)[1] / len(names)
    marker_size = min(plt.rcParams["lines.markersize"], 0.3 * pitch)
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
                tip: dict[str, Any] = style | {"markersize": 1.4 * marker_size, "clip_on": False}
                ax.plot(end[cut], heights[cut], marker=arrow, linestyle="", zorder=3, **tip)
        handles.append(Line2D([], [], marker=marker, label=name, **style))

    size = min(size, 0.9 * pitch)
    for row in np.flatnonzero(np.isnan(selective[:, 1])):
        across = ax.get_yaxis_transform()
        note: dict[str, Any] = {"va": "center", "style": "italic", "size": 0.85 * size}
        ax.text(0.01, row - 0.16, "not estimable", transform=across, **note)
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color=ink(), alpha=0.05, linewidth=0, zorder=0)
    mark_null(ax, float(place(0.0)))
    ax.set_yticks(rows, names, size=size, **PLAIN)
    ax.set(xlim=place(view), ylim=(len(names) - 0.5, -0.5))
    ax.grid(False, axis="y")
    legend_above(ax, handles, 2)
    return ax


def _view(selective: Floats, naive: Floats) -> Floats:
    """Return limits that hold 0 and the naive intervals, and selective values not far beyond."""
    anchors = np.append(naive[np.isfinite(naive)], 0.0)
    reach = np.ptp(anchors) or np.inf
    near = np.isfinite(selective) & (selective > anchors.min() - reach)
    near &= selective < anchors.max() + reach
    shown = np.append(anchors, selective[near])
    margin = 0.05 * np.ptp(shown) or 1.0
    return np.array([shown.min() - margin, shown.max() + margin])


def _use_log_axis(ax: Axes, view: Floats) -> None:
    """Label ratios as plain numbers, with ticks between the powers of ten if there is room."""
    ax.set_xscale("log")
    decades = np.ptp(view) / np.log(10)
    if decades < 0.8:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif decades < 3:
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())
