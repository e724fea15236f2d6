"""Paths on which one column enters at each step, as in forward stepwise and least angles."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.checks import check_count
from selinf.losses.linear import LinearLoss
from selinf.problems.gram import Gram, mean_products
from selinf.problems.reruns import DIFFERS, HAS_FEATURE, SAME_SET, Lines
from selinf.problems.sweeps import NEGLIGIBLE, Sweeps, no_sweeps

MOST_STEPS = 1000
TIE = 1e-9  # Twin columns tie whatever the data are, and rounding must not decide between them.


def check_steps(steps: Any) -> None:
    """Refuse anything but a whole number within the limit."""
    if check_count("steps", steps) > MOST_STEPS:
        raise ValueError(f"steps must be at most {MOST_STEPS:,}, not {steps:,}.")


def out_of_columns(steps: int, taken: int) -> ValueError:
    """Return the error for more steps than the columns allow."""
    return ValueError(
        f"steps={steps} is more than the rank of the columns allows: "
        f"none is left after {taken} steps."
    )


class Path(NamedTuple):
    """What a compiled path reads, and where it writes."""

    order: Ints  # the kept columns, then those that entered; −1 for a step that was not taken
    kept: int
    variances: Floats
    least_variances: Floats  # infinite for a column that may not enter
    allowed: Bools  # The path stops at the first column outside these.
    sweeps: Sweeps


class Entries:
    """Follows a compiled path, and fetches the columns of the Gram matrix that it asks for."""

    def __init__(
        self, loss: LinearLoss, variances: Floats, candidates: Ints, kept: list[int], steps: int
    ) -> None:
        self.gram = Gram(loss.size, partial(mean_products, loss, None))
        least = np.full(loss.size, np.inf)
        least[candidates] = NEGLIGIBLE * loss.design.rms[candidates] ** 2
        self.path = Path(
            np.array([*kept, *[-1] * steps]),
            len(kept),
            variances,
            least,
            np.ones(loss.size, dtype=bool),
            no_sweeps(len(kept) + steps, loss.size),
        )

    def follow(self, kernel: Callable[..., int], scores: Floats, *arguments: Any) -> Ints:
        """Return the order of entry. The kernel uses up its scores, and names a missing column."""
        gram, path = self.gram, self.path
        while True:
            path.order[path.kept :] = -1
            left = scores.copy()
            missing = kernel(path, gram.rows, gram.slots, left, *arguments)
            if missing < 0:
                return path.order[path.kept :]
            gram.fetch_with_rivals(missing, left, path.least_variances < np.inf)

    def expect(self, observed: Ints, lines: Lines) -> Callable[[Ints, int], int]:
        """Prepare for reruns; return a function of an order and a line that compares the sets."""
        kept = self.path.order[: self.path.kept].tolist()
        self.gram.fetch(np.array([*kept, *observed]))
        if lines.least >= SAME_SET:
            self.path.allowed[:] = False
            self.path.allowed[observed] = True
        expected = set(observed.tolist())

        def compare(order: Ints, line: int) -> int:
            found, feature = set(order.tolist()), int(lines.features[line])
            if found == expected:
                return SAME_SET
            return HAS_FEATURE if feature in kept or feature in found - {-1} else DIFFERS

        return compare
