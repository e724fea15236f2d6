"""The selected graph, with its nodes on a circle."""

from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from scipy.sparse import csgraph

from selinf._support.arrays import Ints
from selinf.results.plots.canvas import (
    LETTER_WIDTH,
    PLAIN,
    axes,
    font_size,
    ink,
    label,
    legend_above,
    room,
)

if TYPE_CHECKING:
    from selinf.results.fit import Fit

_MOST_UPRIGHT = 12  # With more nodes than this, their names point outwards.


def plot_graph(fit: Fit, ax: Axes | None) -> Axes:
    """Draw the tested edges: coloured by sign, and solid where the interval excludes 0."""
    if fit._nodes is None:
        raise ValueError("plot_graph needs the fit of a graph, as from graphical_lasso. Use plot.")
    numbers = {node: number for number, node in enumerate(fit._nodes)}
    edges: list[Any] = fit.selected
    if not all(isinstance(edge, tuple) and set(edge) <= numbers.keys() for edge in edges):
        raise ValueError("These rows are contrasts, which are not edges of a graph. Use plot.")
    ends = np.array([[numbers[node] for node in edge] for edge in edges], dtype=int).reshape(-1, 2)
    count, size = len(numbers), font_size()
    names = [label(node, 24) for node in numbers]
    letters = LETTER_WIDTH * max(map(len, names)) + 1.5
    # The circle's diameter and the margins for names, across and up, are in font sizes.
    margins = 2 * np.array([letters, letters if count > _MOST_UPRIGHT else 2.0])
    diameter = max(2.4 * count / np.pi, 16)
    ax = axes(ax, *1.25 * size * (diameter + margins))

    angles = np.pi / 2 - 2 * np.pi * np.argsort(_order(count, ends)) / count
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    _draw_edges(ax, fit, points[ends])
    space = np.array(room(ax))
    size = min(size, *space / (diameter + margins))
    ax.plot(*points.T, marker="o", linestyle="", color=ink(), markersize=0.5 * size, zorder=3)
    for name, point, angle in zip(names, points, np.degrees(angles), strict=True):
        left, turned = point[0] < -1e-9, count > _MOST_UPRIGHT
        central = not turned and abs(point[0]) < 0.1
        ax.annotate(
            name,
            point,
            1.1 * size * point,
            textcoords="offset points",
            ha="center" if central else "right" if left else "left",
            va="center",
            rotation=angle + 180 * left if turned else 0,
            rotation_mode="anchor",
            size=size,
            **PLAIN,
        )
    across, up = 1 + margins * size / np.min(space - margins * size)
    ax.set(xlim=(-across, across), ylim=(-up, up), aspect="equal")
    ax.set_axis_off()
    return ax


def _order(count: int, ends: Ints) -> list[int]:
    """Walk each component depth first, so that neighbours tend to sit side by side."""
    joined = np.zeros((count, count))
    joined[ends[:, 0], ends[:, 1]] = 1
    order: list[int] = []
    for node in range(count):
        if node not in order:
            order += csgraph.depth_first_order(joined, node, directed=False)[0].tolist()
    return order


def _draw_edges(ax: Axes, fit: Fit, segments: Any) -> None:
    low, estimate, high = fit.table[["ci_low", "estimate", "ci_high"]].to_numpy().T
    clear, width = (low > 0) | (high < 0), plt.rcParams["lines.linewidth"]
    level = f"{100 * fit.confidence_level:g}% interval"
    handles = []
    for which, name, color, line, weight in [
        (clear & (estimate > 0), f"entry > 0, {level} excludes 0", "C0", "-", 1.5),
        (clear & (estimate < 0), f"entry < 0, {level} excludes 0", "C1", "-", 1.5),
        (~clear & (estimate >= 0), "entry > 0, not significant", "C0", "--", 0.6),
        (~clear & (estimate < 0), "entry < 0, not significant", "C1", "--", 0.6),
        (np.isnan(estimate), "not estimable", ink(), ":", 0.6),
    ]:
        if which.any():
            style = {"color": color, "linestyle": line, "linewidth": weight * width, "label": name}
            ax.add_collection(LineCollection(segments[which], **style))
            handles.append(Line2D([], [], **style))
    if handles:
        legend_above(ax, handles, 1 if len(handles) < 3 else 2)
    else:
        ax.text(0, 0, "No edge was selected", ha="center", va="center")
