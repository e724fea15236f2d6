"""The traces of a sampler's chains."""

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from selinf._support.checks import suggestion
from selinf.results.plots.canvas import PLAIN, axes, ink, label, legend_above

if TYPE_CHECKING:
    from selinf.results.draws import Draws

_MOST_NAMED = 8  # chains in the legend


def plot_traces(draws: Draws, coordinate: str | None, ax: Axes | None) -> Axes:
    """Draw a line for each chain, and for the target its observed value."""
    free = draws.free_coordinates()
    if not free:
        raise ValueError("Every coordinate is held fixed, so there is no trace to draw.")
    coordinate = next(iter(free)) if coordinate is None else coordinate
    if coordinate not in free:
        raise ValueError(f"{coordinate!r} is not a free coordinate. {suggestion(coordinate, free)}")
    ax, chains = axes(ax), free[coordinate]
    width = 0.4 * plt.rcParams["lines.linewidth"]
    lines = [
        ax.plot(chain, linewidth=width, alpha=0.7, label=f"chain {number}")[0]
        for number, chain in enumerate(chains)
    ]
    handles = lines if len(lines) <= _MOST_NAMED else []
    name = label(coordinate)
    if coordinate == "target" and draws.observed is not None:
        handles.append(ax.axhline(draws.observed, color=ink(), linestyle=":", label="observed"))
        name = f"estimate of {label(draws.feature, 28)}"
    ax.set(xlabel="draw", xlim=(0, chains.shape[1] - 1))
    ax.set_ylabel(name, **PLAIN)
    if handles:
        legend_above(ax, handles, 5)
    return ax
