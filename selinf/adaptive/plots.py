"""The forest plot of a result's folds."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABEL_WIDTH = 70
_TITLE_WIDTH = 60


def plot_folds(folds: pd.DataFrame, overall: pd.DataFrame, label: str, ax: Axes | None) -> Axes:
    """Draw a row for each fold, and below them the rows of ``overall``."""
    # Imported here, so that estimating never loads matplotlib.
    from selinf.results.plots.canvas import PLAIN, axes_for_rows, mark_null

    names = [f"fold {name}" for name in folds.index]
    if "learned" in folds:
        names = [
            textwrap.shorten(f"{name}: {learned}", _LABEL_WIDTH, placeholder=" …")
            for name, learned in zip(names, folds["learned"], strict=True)
        ]
    names += list(overall.index)
    ax = axes_for_rows(ax, names)
    positions = np.append(np.arange(len(folds)), len(folds) + 0.4 + np.arange(len(overall)))
    parts = np.split(positions, [len(folds)])
    for table, heights, marker in zip([folds, overall], parts, "oD", strict=True):
        arms = [table["estimate"] - table["ci_low"], table["ci_high"] - table["estimate"]]
        drawn = ax.errorbar(table["estimate"], heights, xerr=np.array(arms), fmt=marker)
    # The band is the interval of what the folds above estimate.
    low, high = overall.loc["subgroup" if len(overall) > 1 else "overall", ["ci_low", "ci_high"]]
    ax.axvspan(low, high, color=drawn.lines[0].get_color(), alpha=0.15, linewidth=0)

    left, right = ax.get_xlim()
    if left < 0 < right:
        mark_null(ax, 0.0)
    ax.set_yticks(positions, names, **PLAIN)
    ax.set_ylim(positions[-1] + 0.7, -0.7)
    ax.set_xlabel(textwrap.fill(label, _TITLE_WIDTH), **PLAIN)
    return ax
