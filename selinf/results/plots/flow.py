"""The graph of an analysis: a row for each query, running from the data to the target."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Rectangle

from selinf._support.arrays import Ints
from selinf.results.plots.canvas import PLAIN, axes, font_size, ink, label, legend_above, room
from selinf.selection.data import Data
from selinf.selection.record import Selection

# Each column's left and right edge, in font sizes.
_DATA, _NOISE, _SELECTION, _TARGET = (0.0, 8.0), (10.5, 20.5), (23.0, 37.0), (42.0, 50.0)
_ROW_HEIGHT = 4.4  # in font sizes
_HALF_BOX = 0.33  # in rows


def plot_flow(data: Data, queries: list[Selection], tested: Ints | None, ax: Axes | None) -> Axes:
    """Draw data, noise, selections and target, and which selections chose among which."""
    size = font_size()
    # The last row leads straight from the data to the target, which is estimated from them.
    last = len(queries)
    top, bottom = min(-_HALF_BOX, last - 1.0), max(last + _HALF_BOX, 1.0)
    span = max(bottom - top + 0.2, 5.0)
    ax = axes(ax, (_TARGET[1] + 2) * size, (_ROW_HEIGHT * span + 3) * size)
    width, height = room(ax)
    size = min(size, width / _TARGET[1], height / span / _ROW_HEIGHT)

    def box(sides: tuple[float, float], rows: tuple[float, float], text: str, color: Any) -> None:
        corner, extent = (sides[0], rows[0]), (sides[1] - sides[0], rows[1] - rows[0])
        ax.add_patch(Rectangle(corner, *extent, facecolor=to_rgba(color, 0.15), edgecolor=color))
        ax.text(sum(sides) / 2, sum(rows) / 2, text, ha="center", va="center", size=size, **PLAIN)

    def arrow(start: tuple[float, float], end: tuple[float, float], **style: Any) -> None:
        style = {"color": ink(), "shrinkA": 0, "shrinkB": 0, "linewidth": 1.0} | style
        ax.add_patch(FancyArrowPatch(start, end, arrowstyle="-|>", mutation_scale=size, **style))

    box(_DATA, (top, bottom), f"Data\n{data.n} rows\n{data.dataset.X.shape[1]} columns", ink())
    box(_TARGET, (top, bottom), _target_text(data, queries, tested), "C2")
    arrow((_DATA[1], last), (_TARGET[0], last))
    links = [(source, row) for row in range(last) for source in _sources(queries, row)]
    for row, query in enumerate(queries):
        rows, start = (row - _HALF_BOX, row + _HALF_BOX), _DATA[1]
        if query.randomizer is not None:
            box(_NOISE, rows, _noise_text(query.randomizer), "C1")
            arrow((start, row), (_NOISE[0], row))
            start = _NOISE[1]
        box(_SELECTION, rows, _selection_text(row, query, links), "C0")
        arrow((start, row), (_SELECTION[0], row))
        arrow((_SELECTION[1], row), (_TARGET[0], row))
    for source, row in links:
        # The bulge grows with the distance, so that arcs nest, and stays short of the target.
        bulge = (_TARGET[0] - _SELECTION[1]) * (1 - 1 / (1 + 0.5 * (row - source)))
        length = (row - source - _HALF_BOX) * height / span
        arrow(
            (_SELECTION[1], source + _HALF_BOX / 2),
            (_SELECTION[1], row - _HALF_BOX / 2),
            connectionstyle=f"arc3,rad={-2 * bulge * width / _TARGET[1] / length}",
            color="C0",
            linewidth=1.5,
            label=f"{row + 1} among {source + 1}",
        )
    if links:
        legend_above(ax, [Line2D([], [], color="C0", label="chose among that selection")], 1)
    middle = (top + bottom) / 2
    ax.set(xlim=(-0.2, _TARGET[1] + 0.2), ylim=(middle + span / 2, middle - span / 2))
    ax.set_axis_off()
    return ax


def _sources(queries: list[Selection], row: int) -> list[int]:
    """Return the earlier queries whose selections a query's candidates came from."""
    query = queries[row]
    candidates = set(query.candidates.tolist())
    if len(candidates) in (0, len(query.data.usable)):
        return []
    selections = [(source, set(queries[source].columns)) for source in reversed(range(row))]
    sources: list[int] = []
    left = set(candidates)
    # Whole selections, the largest first, explain a union; failing those, one may hold them all.
    for source, selection in sorted(selections, key=lambda pair: -len(pair[1])):
        if selection <= candidates and selection & left:
            sources.append(source)
            left -= selection
    holders = [source for source, selection in selections if candidates <= selection]
    return holders[:1] if left and holders else sources


def _noise_text(randomizer: Any) -> str:
    name = type(randomizer).__name__
    if hasattr(randomizer, "holdout"):
        return f"{name}\nholdout {randomizer.holdout:.3g}"
    return name if randomizer.scale is None else f"{name}\nscale {randomizer.scale:.3g}"


def _selection_text(row: int, query: Selection, links: list[tuple[int, int]]) -> str:
    if query.problem is None:
        return f"{row + 1}. Free exploration"
    offered = len({*query.candidates.tolist(), *query.columns})
    name = label(type(query.problem).__name__, 18)
    sources = ", ".join(str(source + 1) for source, later in sorted(links) if later == row)
    counts = f"{len(query.columns)} of {offered}" + (f" from {sources}" if sources else "")
    return f"{row + 1}. {name}\n{label(counts, 24)}"


def _target_text(data: Data, queries: list[Selection], tested: Ints | None) -> str:
    selecting = [query for query in queries if query.problem is not None]
    if tested is None and not selecting:
        return "Target\nnot chosen"
    count = len(selecting[-1].columns if tested is None else tested)
    noun = "edge" if data.family == "graph" else "feature"
    return f"Target\n{count} {noun}{'s' * (count != 1)}"
