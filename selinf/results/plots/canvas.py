"""What the plots share: axes, the style's sizes, and names as plain text."""

from collections.abc import Hashable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties

from selinf._support.arrays import Floats

# Column names may hold dollar signs and underscores, which are not mathematics.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
LETTER_WIDTH = 0.6  # of an average letter, as a share of the font size
LARGEST_LOG = 200.0  # of a ratio on an axis, which keeps its ticks finite
_ROW_HEIGHT = 1.9  # in font sizes
_LARGEST = 60.0  # inches; beyond this the text shrinks instead


def axes(ax: Axes | None, width: float = 0.0, height: float = 0.0) -> Axes:
    """Return ``ax``, or new axes of the style's size, enlarged to hold so many points."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
        return ax
    usual = plt.rcParams["figure.figsize"]
    size = max(usual[0], min(width / 72, _LARGEST)), max(usual[1], min(height / 72, _LARGEST))
    return plt.subplots(figsize=size, layout="constrained")[1]


def axes_for_rows(ax: Axes | None, names: Sequence[str]) -> Axes:
    """Return axes for a row per name; long names get their own room, and squeeze no data."""
    size = font_size("ytick.labelsize")
    letters = max(map(len, names), default=0)
    return axes(ax, (32 + LETTER_WIDTH * letters) * size, (_ROW_HEIGHT * len(names) + 6) * size)


def room(ax: Axes) -> tuple[float, float]:
    """Return the width and height of some axes, in points."""
    return 72 * ax.bbox.width / ax.figure.dpi, 72 * ax.bbox.height / ax.figure.dpi


def font_size(setting: Any = "font.size") -> float:
    """Return one of the style's font sizes, in points."""
    return FontProperties(size=plt.rcParams[setting]).get_size_in_points()


def ink() -> Any:
    """Return the style's colour for marks that are not data, which shows on its background."""
    return plt.rcParams["text.color"]


def mark_null(ax: Axes, value: float) -> None:
    """Draw the vertical line of no effect."""
    ax.axvline(value, color=ink(), linewidth=0.8, linestyle=":")


def limits(selective: Floats, naive: Floats) -> Floats:
    """Return limits that hold 0 and the naive intervals, and selective values not far beyond."""
    anchors = np.append(naive[np.isfinite(naive)], 0.0)
    reach = np.ptp(anchors) or np.inf
    near = np.isfinite(selective) & (selective > anchors.min() - reach)
    near &= selective < anchors.max() + reach
    shown = np.append(anchors, selective[near])
    margin = 0.05 * np.ptp(shown) or 1.0
    return np.array([shown.min() - margin, shown.max() + margin])


def use_log_scale(axis: Axis, view: Floats) -> None:
    """Label ratios as plain numbers, with ticks between the powers of ten if there is room."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    decades = np.ptp(view) / np.log(10)
    if decades < 0.8:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif decades < 3:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def label(name: Hashable, longest: int = 40) -> str:
    """Return a name on one line; a long one loses its middle, as names often differ at the end."""
    text = " – ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    text = " ".join(text.split())
    if len(text) <= longest:
        return text
    tail = (longest - 1) // 2
    return f"{text[: longest - 1 - tail]}…{text[-tail:]}"


def legend_above(ax: Axes, handles: Sequence[Artist], columns: int) -> None:
    """Put a legend where it hides no data."""
    ax.legend(
        handles=handles,
        loc="lower center",
        bbox_to_anchor=(0.5, 1.0),
        ncols=columns,
        frameon=False,
        borderaxespad=0.2,
    )
