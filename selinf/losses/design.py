"""The design matrix, centred and scaled on the fly so that X is never copied whole."""

from typing import Any, NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled

_RADIAN = 0x28BE60DB9391054A  # in units of 2⁻⁶⁴ of a turn
_GRAM_ROWS = 1024  # at a time, so that they stay in the cache


class ColumnSummary(NamedTuple):
    """What one pass over X learns about each column; not finite where the column is not."""

    mean: Floats
    sd: Floats  # exactly 0 for a constant column
    # The centred column's product with a fixed irregular vector. Divided by sd, it is equal up to
    # sign for columns that are copies up to units, and its sign gives the column an orientation.
    fingerprint: Floats


@compiled
def _sums_by_row(X: Floats, weights: Floats, probe: Floats, sums: Floats) -> None:
    first, linear, square, probed = X[0], sums[0], sums[1], sums[2]
    for i in range(X.shape[0]):
        row, weight, along = X[i], weights[i], probe[i]
        for j in range(X.shape[1]):
            shifted = row[j] - first[j]
            linear[j] += weight * shifted
            square[j] += weight * shifted * shifted
            probed[j] += along * shifted


@compiled
def _sums_by_column(columns: Floats, weights: Floats, probe: Floats, sums: Floats) -> None:
    for j in range(columns.shape[0]):
        column = columns[j]
        linear = square = probed = 0.0
        for i in range(len(column)):
            shifted = column[i] - column[0]
            linear += weights[i] * shifted
            square += weights[i] * shifted * shifted
            probed += probe[i] * shifted
        sums[0, j], sums[1, j], sums[2, j] = linear, square, probed


def summarize_columns(X: Any, weights: Floats | None = None) -> ColumnSummary:
    """Summarize a float64 matrix that is C-ordered, Fortran-ordered or sparse CSC."""
    n, p = X.shape
    weights = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    # This is sin(i²). Whole turns drop out as the integers wrap, since sin is slow on huge angles.
    turns = np.arange(1, n + 1) ** 2 * _RADIAN
    probe = np.sin(turns * (2 * np.pi / 2**64))
    probe = (probe - probe.mean()) / np.sqrt(n)
    # Shifting by the first row keeps the variance accurate for columns far from 0.
    if isinstance(X, np.ndarray):
        first, sums = X[0], np.zeros((3, p))
        if X.flags.c_contiguous:
            _sums_by_row(X, weights, probe, sums)
        else:
            _sums_by_column(X.T, weights, probe, sums)
    else:
        counts = np.diff(X.indptr)
        first = np.where(counts == n, X[[0]].toarray()[0], 0.0)
        shifted = X.copy()
        shifted.data -= np.repeat(first, counts)
        sums = np.array([weights @ shifted, weights @ shifted.power(2), probe @ shifted])
    with np.errstate(invalid="ignore", over="ignore"):
        sd = np.sqrt(np.maximum(sums[1] - sums[0] ** 2, 0.0))
        return ColumnSummary(first + sums[0], sd, sums[2])


def weighted_gram(Z: Floats, weights: Floats) -> Floats:
    """Return Zᵀ diag(weights) Z, with no temporary as large as Z."""
    gram = np.zeros((Z.shape[1], Z.shape[1]))
    for start in range(0, len(Z), 8 * _GRAM_ROWS):
        some = slice(start, start + 8 * _GRAM_ROWS)
        rows = Z[some] * np.sqrt(weights[some, None])
        gram += rows.T @ rows
    return gram


class Design:
    """The matrix (X − center) / scale, whose columns have root mean square ``rms``."""

    _last_gram: tuple[dict[int, int], Floats, Floats] | None = None  # places, weights, matrix

    def __init__(self, X: Any, center: Floats, scale: Floats, rms: Floats) -> None:
        self.X, self.center, self.scale, self.rms = X, center, scale, rms
        # Gathering columns from a row-major X is slow, and the same few are asked for repeatedly.
        self._recent = b"", np.full(X.shape[1], -1), np.empty((0, X.shape[0]))

    def shared_columns(self, columns: Ints) -> Floats:
        """Return some columns as a dense array, which is read-only if it is shared."""
        key, (known, places, recent) = np.asarray(columns, np.int64).tobytes(), self._recent
        if known.startswith(key):
            return recent[: len(columns)].T
        held = places[columns].min() >= 0
        if held and 2 * len(columns) < len(recent):
            return recent[places[columns]].T
        block = recent[places[columns]] if held else self._read(columns)
        block.flags.writeable = False
        places = np.full(len(places), -1)
        places[columns] = np.arange(len(columns))
        self._recent = key, places, block
        return block.T

    def columns(self, columns: Ints) -> Floats:
        """Return some columns as a dense array that the caller may change."""
        shared = self.shared_columns(columns)
        return shared if shared.flags.writeable else shared.copy(order="K")

    def shared_gram(self, columns: Ints, weights: Floats) -> Floats:
        """Return the weighted inner products of a few columns, which are asked for repeatedly."""
        wanted = columns.tolist()
        if self._last_gram is not None:
            places, known, gram = self._last_gram
            if all(j in places for j in wanted) and (known is weights or (known == weights).all()):
                at = np.array([places[j] for j in wanted], dtype=np.int64)
                return gram.take(at, axis=0).take(at, axis=1)
        gram = weighted_gram(self.shared_columns(columns), weights)
        self._last_gram = {j: place for place, j in enumerate(wanted)}, weights, gram
        return gram.copy()

    def _read(self, columns: Ints) -> Floats:
        """Return some columns, fresh from X, as the rows of a new array."""
        center, factor = self.center[columns], 1 / self.scale[columns]
        if isinstance(self.X, np.ndarray):
            block = np.empty((len(columns), self.X.shape[0]))
            _gather(self.X, columns, center, factor, block)
        else:
            block = self.X[:, columns].T.toarray(order="C")
            block -= center[:, None]
            block *= factor[:, None]
        return block

    def products(self, vectors: Floats) -> Floats:
        """Return every column's inner product with a vector, or with each column of a matrix."""
        raw = vectors.T @ self.X
        raw -= vectors.sum(axis=0)[..., None] * self.center
        raw /= self.scale
        return raw.T

    def times(self, coef: Floats) -> Floats:
        """Return the combination of all the columns."""
        if not coef.any():
            return np.zeros(self.X.shape[0])
        coef = coef / self.scale
        return self.X @ coef - self.center @ coef

    def gram(self, weights: Floats, columns: Ints) -> Floats:
        """Return the weighted inner products of many columns."""
        center, scale = self.center[columns], self.scale[columns]
        if isinstance(self.X, np.ndarray):
            gram = np.zeros((len(columns), len(columns)))
            room = np.empty((_GRAM_ROWS, len(columns)))
            for start in range(0, len(weights), _GRAM_ROWS):
                rows = room[: len(weights) - start]
                _weighted_rows(self.X, start, columns, center, weights, rows)
                gram += rows.T @ rows
        else:
            part = self.X[:, columns]
            cross = np.outer(center, weights @ part - weights.sum() * center / 2)
            gram = (part.T @ part.multiply(weights[:, None])).toarray() - cross - cross.T
        return gram / scale / scale[:, None]

    def variances(self, weights: Floats, centred: bool) -> Floats:
        """Return the columns' mean squares under other weights, around their means if centred."""
        mean, sd, _ = summarize_columns(self.X, weights)
        return (sd**2 + (0.0 if centred else mean**2)) / self.scale**2


@compiled
def _gather(X: Floats, columns: Ints, center: Floats, factor: Floats, block: Floats) -> None:
    step = 32 if X.flags.c_contiguous else len(X)  # rows that stay in the cache meanwhile
    if X.flags.c_contiguous and len(columns) <= 16:  # So few can all be written at once.
        for i in range(len(X)):
            for j in range(len(columns)):
                block[j, i] = (X[i, columns[j]] - center[j]) * factor[j]
        return
    for start in range(0, len(X), step):
        for j in range(len(columns)):
            source, target = X[start : start + step, columns[j]], block[j, start : start + step]
            for i in range(len(source)):
                target[i] = (source[i] - center[j]) * factor[j]


@compiled
def _weighted_rows(
    X: Floats, start: int, columns: Ints, center: Floats, weights: Floats, rows: Floats
) -> None:
    for i in range(len(rows)):
        root, source, target = np.sqrt(weights[start + i]), X[start + i], rows[i]
        for j in range(len(columns)):
            target[j] = (source[np.uint64(columns[j])] - center[j]) * root


class MixedDesign(Design):
    """A design in which some groups of columns are made orthonormal: Z becomes Z @ mixing.T."""

    def __init__(self, plain: Design, groups: list[list[int]], weights: Floats) -> None:
        from scipy import sparse

        self.plain, self.rms = plain, plain.rms.copy()
        mixing = sparse.lil_array(sparse.eye_array(len(plain.rms)))
        for columns in groups:
            Z = plain.columns(np.array(columns))
            values, vectors = np.linalg.eigh(Z.T @ (weights[:, None] * Z))
            # A level with no row on this side of a split leaves a direction that is not scaled up.
            values = np.where(values > 1e-10 * values[-1], values, values[-1])
            mixing[np.ix_(columns, columns)] = (vectors / np.sqrt(values)) @ vectors.T
            self.rms[columns] = 1.0
        self.mixing = sparse.csr_array(mixing)

    def shared_columns(self, columns: Ints) -> Floats:
        rows = self.mixing[columns]
        support = np.unique(rows.indices).astype(np.int64)
        return self.plain.columns(support) @ rows[:, support].toarray().T

    def products(self, vectors: Floats) -> Floats:
        return self.mixing @ self.plain.products(vectors)
