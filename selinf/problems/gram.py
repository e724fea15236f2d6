"""A Gram matrix that is computed as reruns come to need it, and the walk along each line."""

from collections.abc import Callable

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf.losses.linear import LinearLoss
from selinf.problems.reruns import Lines, Rerun

_SPARE_ENTRIES = 2**23  # how much of a Gram matrix is kept beyond what the first rerun needed
_BATCH = 16  # A pass over X costs about the same for this many columns as for one.


class Gram:
    """A symmetric matrix: column j is ``rows[slots[j]]``, or not yet known if its slot is −1."""

    def __init__(self, size: int, compute: Callable[[Ints], Floats]) -> None:
        self.rows, self.slots = np.empty((0, size)), np.full(size, -1)
        self._compute, self._count, self._essential = compute, 0, 0

    def fetch(self, columns: Ints) -> Ints:
        """Make sure that some columns are known, and return their slots."""
        missing = columns[self.slots[columns] < 0]
        if len(missing):
            size, count = len(self.slots), self._count + len(missing)
            if count > len(self.rows):
                grown = np.empty((min(2 * count, size), size))
                grown[: self._count] = self.rows[: self._count]
                self.rows = grown
            self.rows[self._count : count] = self._compute(missing).T
            self.slots[missing], self._count = np.arange(self._count, count), count
        return self.slots[columns]

    def fetch_with_rivals(self, column: int, scores: Floats, candidates: Bools) -> None:
        """Fetch a column, and with it the unknown candidates that have the largest scores."""
        promise = np.abs(scores) * (candidates & (self.slots < 0))
        promise[column] = np.inf
        best = np.argpartition(-promise, min(_BATCH, len(promise) - 1))[:_BATCH]
        self.fetch(best[promise[best] > 0])

    def trim(self) -> None:
        """Forget the later columns if there are too many."""
        self._essential = self._essential or self._count
        if (self._count - self._essential) * len(self.slots) > _SPARE_ENTRIES:
            self.slots[self.slots >= self._essential] = -1
            self._count = self._essential


def mean_products(loss: LinearLoss, rows: Ints | None, columns: Ints) -> Floats:
    """Return a block of the columns' mean products, which in least squares are the Hessian."""
    Z = loss.design.columns(columns)
    weighted = loss.shares[:, None] * (Z - loss.centred * (loss.shares @ Z))
    if rows is None:
        return loss.design.products(weighted)
    return loss.design.columns(rows).T @ weighted


def response_slopes(loss: LinearLoss, lines: Lines) -> Floats | None:
    """Return, by line, how the residual of the null model moves, if y itself does."""
    if lines.response is None or not loss.quadratic:
        return None
    return lines.response - loss.shares @ lines.response if loss.centred else lines.response


def score_slopes(loss: LinearLoss, lines: Lines) -> Floats:
    """Return, as (line, column), how much a unit shift adds to minus the gradient."""
    moves = response_slopes(loss, lines)
    slopes = lines.scores if moves is None else loss.design.products(loss.shares[:, None] * moves)
    return np.ascontiguousarray(slopes.T)


class ResponseSquares:
    """The mean squared residual of the null model in least squares, as y moves along a line."""

    def __init__(self, loss: LinearLoss) -> None:
        self._loss, self._residual = loss, loss.y - loss.offset
        self._residual -= loss.centred * (loss.shares @ self._residual)
        self.observed = float(loss.shares @ self._residual**2)

    def along(self, lines: Lines) -> Callable[[int, float], float]:
        """Return it as a function of a line and a shift."""
        moves, shares = response_slopes(self._loss, lines), self._loss.shares
        assert moves is not None
        cross, square = ((shares * self._residual) @ moves).tolist(), (shares @ moves**2).tolist()
        return lambda line, shift: self.observed + shift * (2 * cross[line] + shift * square[line])


def walk(agreement_at: Callable[[int, float], int], *grams: Gram) -> Rerun:
    """Make a `Rerun` of a function of one line and one shift."""

    def rerun(numbers: Ints, shifts: Floats) -> Ints:
        found = np.empty(len(numbers), dtype=np.int64)
        for place, (line, shift) in enumerate(zip(numbers.tolist(), shifts.tolist(), strict=True)):
            found[place] = agreement_at(line, shift)
            for gram in grams:
                gram.trim()
        return found

    return rerun
