"""A randomizer's noise along the targets' lines, with all the rest of it held fixed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats
from selinf.samplers.measure import GAUSSIAN, LAPLACE

_LEAST_PRECISION = 1e-6  # of a query that does not notice a target at all


class LineNoise(NamedTuple):
    """The query saw U = T + noise, in standard errors of T."""

    sd: Floats
    observed: Floats  # U − T
    # Where the law is not normal, the two above are those of a normal one of equal variance. For a
    # line and a reach, this then tabulates d and the log density of U − T = observed + d.
    other_law: Callable[[int, float], Floats] | None = None


def along_entries(
    entries: Floats, rates: Floats, law: int = GAUSSIAN, variance: float = 1.0
) -> LineNoise:
    """Return the law of d, where the independent entries are ``entries + d·rates[:, line]``."""
    precision = np.maximum(np.vecdot(rates.T, rates.T), _LEAST_PRECISION)
    normal = LineNoise(np.sqrt(variance / precision), entries @ rates / precision)
    if law == GAUSSIAN:
        return normal

    def table(line: int, reach: float) -> Floats:
        # Both laws have straight tails, so a table that thins out will do.
        reach = max(reach / normal.sd[line], 30.0)
        steps = np.append(np.arange(0.0, 12.0, 1 / 32), np.geomspace(12.0, reach, 40))
        grid = normal.sd[line] * np.append(-steps[:0:-1], steps)
        sizes = np.abs(entries + np.outer(grid, rates[:, line]))
        if law != LAPLACE:
            sizes += 2 * np.log1p(np.exp(-sizes))
        return np.array([grid, -sizes.sum(axis=1)])

    return normal._replace(other_law=table)
