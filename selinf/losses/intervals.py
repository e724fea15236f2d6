"""Sums over the intervals that cover each point, in linear time and with no subtraction.

A running sum that adds an interval at its start and subtracts it at its end loses every digit
once a large term has passed through. Here the sums are a fixed list of additions between cells,
laid out as a disjoint sparse table over chunks of points. Run backward, it gives the transpose.
"""

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled

_CHUNK = 16  # about the log of the number of points, so that the table is no larger than they are


@compiled
def _add(sources: Ints, targets: Ints, cells: Floats) -> None:
    for step in range(len(sources)):
        source, target = sources[step], targets[step]
        for j in range(cells.shape[1]):
            cells[target, j] += cells[source, j]


class Intervals:
    """Intervals of the points 0, 1, …, each from ``first`` to ``last``, or empty if reversed."""

    def __init__(self, first: Ints, last: Ints, points: int) -> None:
        self._size = 0
        self._steps: list[tuple[Ints, Ints]] = []
        intervals, each_point = self._new_cells(len(first)), self._new_cells(points)
        self._intervals, self._points = slice(len(first)), slice(len(first), self._size)

        long = last // _CHUNK > first // _CHUNK
        self._cover_ends(intervals[long], first[long], last[long], each_point, _CHUNK)
        short = np.flatnonzero(~long)
        for offset in range(_CHUNK):
            short = short[first[short] + offset <= last[short]]
            self._steps.append((intervals[short], each_point[first[short] + offset]))

        # What remains of a long interval is whole chunks, which are cut once at a round number.
        chunks = self._new_cells(points // _CHUNK + 1)
        first, last = first // _CHUNK + 1, last // _CHUNK - 1
        levels = np.where(first <= last, np.frexp(first ^ last)[1], -1)
        self._steps.append((intervals[levels == 0], chunks[first[levels == 0]]))
        for level in range(1, levels.max(initial=0) + 1):
            cut = levels == level
            self._cover_ends(intervals[cut], first[cut], last[cut], chunks, 2 ** (level - 1))
        self._steps.append((chunks[np.arange(points) // _CHUNK], each_point))
        self._sources, self._targets = map(np.concatenate, zip(*self._steps, strict=True))
        self._steps.clear()

    def _new_cells(self, count: int) -> Ints:
        self._size += count
        return np.arange(self._size - count, self._size)

    def _cover_ends(self, sources: Ints, first: Ints, last: Ints, cells: Ints, width: int) -> None:
        """Add each source from ``first`` up, and from ``last`` down, to a multiple of ``width``."""
        up, down = self._new_cells(len(cells)), self._new_cells(len(cells))
        inner = np.flatnonzero(np.arange(len(cells)) % width)
        self._steps += [(sources, up[first]), (up[inner - 1], up[inner]), (up, cells)]
        inner = inner[::-1]
        self._steps += [(sources, down[last]), (down[inner], down[inner - 1]), (down, cells)]

    def covering(self, values: Floats) -> Floats:
        """Return for each point the sum of the rows of ``values`` whose intervals cover it."""
        cells = np.zeros((self._size, values.shape[1]))
        cells[self._intervals] = values
        _add(self._sources, self._targets, cells)
        return cells[self._points]

    def covered(self, values: Floats) -> Floats:
        """Return for each interval the sum of the rows of ``values`` at its points."""
        cells = np.zeros((self._size, values.shape[1]))
        cells[self._points] = values
        _add(self._targets[::-1], self._sources[::-1], cells)
        return cells[self._intervals]
