"""The protocol for solving a problem again, with the data moved along each target's line."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints

# How far a rerun agrees with the observed selection. Each implies the ones before it.
DIFFERS, HAS_FEATURE, SAME_SET, SAME_OUTCOME = range(4)


class Lines(NamedTuple):
    """How a shift s along each line, in standard errors, moves what the query sees.

    The three descriptions agree to first order, and a problem uses whichever suits it.
    """

    scores: Floats  # (loss.size, line): ω becomes ω − s·scores
    response: Floats | None  # (row, line), in least squares: y becomes y + s·response
    influence: Floats  # (row, line): each row's weight is multiplied by 1 + s·influence
    features: Ints  # by line, the column that HAS_FEATURE is about; −1 if that is not asked
    # The least agreement that is asked about. Anything less may be reported as DIFFERS, which
    # lets a rerun stop at the first sign of another selection.
    least: int


# Takes lines' numbers and a shift for each, and returns each agreement. Those of one line are
# adjacent and in order, so each makes a warm start for the next. An objective with no minimum
# DIFFERS. It is called many times, and must not keep anything that grows with their number.
type Rerun = Callable[[Ints, Floats], Ints]


def agreement(found: Bools, observed: Bools, feature: int, same_details: bool = True) -> int:
    """Compare two masks of selected columns; the details are any signs or order."""
    if (found == observed).all():
        return SAME_OUTCOME if same_details else SAME_SET
    return HAS_FEATURE if feature >= 0 and found[feature] else DIFFERS


def outwards(lines: Ints, shifts: Floats) -> list[tuple[int, Ints]]:
    """Return each line with the places of its shifts, from 0 outwards on each side."""
    order = np.lexsort((np.abs(shifts), shifts > 0, lines))
    cuts = [0, *(np.flatnonzero(np.diff(lines[order])) + 1).tolist(), len(order)]
    return [(int(lines[order[start]]), order[start:stop]) for start, stop in pairwise(cuts)]
