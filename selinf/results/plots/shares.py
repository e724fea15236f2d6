"""How often repeated runs selected each feature, beside its p-value."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from selinf.results.plots.canvas import PLAIN, axes_for_rows, label, legend_above, mark_null
from selinf.results.repeats import QUANTILE, Repeats

_LEVEL = 0.05


def plot_shares(repeats: Repeats, ax: Axes | None, top: int) -> Axes:
    """Draw a bar for each leading feature, and a line at the share that a p-value needs."""
    table, selected = repeats._leading(top), repeats.runs.shape[1]
    names = [label(name) for name in table.index]
    ax = axes_for_rows(ax, names)
    ax.set_xlabel(f"share of the {len(repeats.runs)} runs that selected it")
    if not names:
        ax.set(xticks=[], yticks=[])
        ax.text(0.5, 0.5, "Nothing was selected", ha="center", transform=ax.transAxes)
        return ax
    if len(names) < selected:
        ax.set_ylabel(f"the first {len(names)} of {selected:,} selected features")

    rows, significant = np.arange(len(names)), table["pvalue"] < _LEVEL
    ax.barh(rows, table["share_selected"], 0.7, color=np.where(significant, "C0", "0.7").tolist())
    mark_null(ax, QUANTILE)
    ax.set_yticks(rows, names, **PLAIN)
    ax.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(ticker.PercentFormatter(1.0))
    ax.grid(False, axis="y")
    right = ax.secondary_yaxis("right")
    right.set_yticks(rows, [f"{pvalue:.2g}" for pvalue in table["pvalue"]])
    right.set_ylabel("family-wise p-value")
    right.tick_params(length=0)
    handles = [
        Patch(color="C0", label=f"p < {_LEVEL}"),
        Patch(color="0.7", label=f"p ≥ {_LEVEL}"),
        ax.lines[-1],
    ]
    handles[-1].set_label("least share for p < 1")
    legend_above(ax, handles, 3)
    return ax
