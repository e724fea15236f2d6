"""A design with fixed effects absorbed, again without a copy of X."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf.losses.design import Design
from selinf.losses.fixed_effects import FixedEffects

_DETERMINED = 1e-12  # the share of a column's mean square below which nothing is left of it
_CANCELLED = 1e-3  # below this share, a difference of sums of squares has lost too many digits
_BATCH = 2**20  # entries of a temporary array


@compiled
def _group_sums(
    X: Floats, columns: Ints, center: Floats, weights: Floats, codes: Ints, sums: Floats
) -> Floats:
    """Add weighted, centred rows into their groups' rows of ``sums``; return sums of squares."""
    squares, row = np.zeros(len(columns)), np.empty(len(columns))
    for i in range(len(X)):
        for j in range(len(columns)):
            row[j] = X[i, np.uint64(columns[j])] - center[j]
        for j in range(len(columns)):
            squares[j] += weights[i] * row[j] ** 2
        for group in codes[i]:
            for j in range(len(columns)):
                sums[group, j] += weights[i] * row[j]
    return squares


def _batches(count: int, height: int) -> Iterator[slice]:
    width = max(_BATCH // height, 8)
    return (slice(start, start + width) for start in range(0, count, width))


def _column_products(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->j", left, right)


class AbsorbedDesign(Design):
    """The weighted residuals of a design's columns on one or two sets of fixed effects.

    ``labels`` has a code 0, 1, … for every row in each set. Only the smaller set's effects are
    kept, since subtracting the other's means is as quick as looking them up.

    Attributes
    ----------
    rank : int
        The degrees of freedom that the effects use, the intercept's included.
    determined : ndarray of bool
        The columns that the effects explain entirely. They are exactly 0 here, with ``rms`` 1.
    """

    def __init__(
        self, plain: Design, labels: tuple[Ints, ...], weights: Floats, standardize: bool = True
    ) -> None:
        p = len(plain.rms)
        super().__init__(plain.X, plain.center, np.ones(p), np.ones(p))
        self.effects = effects = FixedEffects(labels, weights)
        self.rank, self.determined = effects.rank, np.zeros(p, dtype=bool)
        self._second_effects = np.zeros((effects.sizes[1], p))  # in the units of X
        left, whole = np.empty(p), np.empty(p)
        for batch in _batches(p, sum(effects.sizes)):
            first, second, whole[batch] = self._sums(effects.weights, np.arange(p)[batch])
            self._second_effects[:, batch] = effects.second_effects(first, second)
            fitted = effects.first_effects(first, self._second_effects[:, batch])
            left[batch] = whole[batch] - _column_products(fitted, first)
            left[batch] -= _column_products(self._second_effects[:, batch], second)
        self._cancelled = left <= _CANCELLED * whole
        left[self._cancelled] = self._direct_variances(effects.weights, self._cancelled, False)
        self.determined = left <= _DETERMINED * whole
        rms = np.sqrt(np.where(self.determined, 1.0, left))
        if standardize:
            self.scale = rms
        self.rms = rms / self.scale

    @property
    def leverage(self) -> Floats:
        """Each row's leverage from the effects: exact for one set, and approximate for two."""
        return self.effects.leverage

    def residual(self, vectors: Floats) -> Floats:
        """Return the residual on the effects of a vector, or of each column of a matrix."""
        return self.effects.residual(vectors)

    def _sums(self, weights: Floats, columns: Ints) -> tuple[Floats, Floats, Floats]:
        """Return centred columns' weighted sums in each set's groups, and their sums of squares."""
        effects, center = self.effects, self.center[columns]
        codes = np.column_stack([effects.first, effects.sizes[0] + effects.second])
        if isinstance(self.X, np.ndarray):
            sums = np.zeros((sum(effects.sizes), len(columns)))
            squares = _group_sums(self.X, columns, center, weights, codes, sums)
        else:
            part = self.X[:, columns]
            dummies = sparse.csc_array(
                (weights.repeat(2), codes.ravel(), 2 * np.arange(len(codes) + 1))
            )
            sums = (dummies @ part).toarray() - np.outer(dummies.sum(axis=1), center)
            shift = center * (center * weights.sum() - 2 * (weights @ part))
            squares = weights @ part.power(2) + shift
            # Where that cancels, it is replaced by the sum over the column itself.
            for j in np.flatnonzero(squares < -_CANCELLED * shift):
                column = part[:, [j]].toarray()[:, 0] - center[j]
                sums[:, j], squares[j] = dummies @ column, weights @ column**2
        return sums[: effects.sizes[0]], sums[effects.sizes[0] :], squares

    def _read(self, columns: Ints) -> Floats:
        block = super()._read(columns)
        if len(self.effects.free):
            for row, column in zip(block, columns, strict=True):
                row -= (self._second_effects[:, column] / self.scale[column])[self.effects.second]
        self.effects.subtract_means(block)
        block[self.determined[columns]] = 0.0
        return block

    def products(self, vectors: Floats) -> Floats:
        rows = np.array(np.atleast_2d(vectors.T), dtype=float, order="C")
        sums = np.zeros((len(rows), self.effects.sizes[1]))
        for row, total in zip(rows, sums, strict=True):
            row[:] = self.effects.subtract_means_transposed(row)
            if len(self.effects.free):
                total[:] = np.bincount(self.effects.second, row)
        found = super().products(rows.T).T - sums @ self._second_effects / self.scale
        found[:, self.determined] = 0.0
        return found.T.reshape(len(self.scale), *vectors.shape[1:])

    def times(self, coef: Floats) -> Floats:
        coef = np.where(self.determined, 0.0, coef)
        fitted = super().times(coef)
        fitted -= (self._second_effects @ (coef / self.scale))[self.effects.second]
        self.effects.subtract_means(fitted[None])
        return fitted

    def gram(self, weights: Floats, columns: Ints) -> Floats:
        fitted, paired, _ = self._explained(weights, columns)
        explained = sum(C.T @ B for C, B in zip(fitted, paired, strict=True))
        explained = explained / self.scale[columns] / self.scale[columns, None]
        gram = super().gram(weights, columns) - (explained + explained.T) / 2
        cancelled = np.flatnonzero(self._cancelled[columns])
        for batch in _batches(len(cancelled), len(weights)):
            some = cancelled[batch]
            gram[:, some] = self.products((weights * self._read(columns[some])).T)[columns]
            gram[some] = gram[:, some].T
        return gram

    def variances(self, weights: Floats, centred: bool) -> Floats:
        weights, p = weights / weights.sum(), len(self.scale)
        left, whole = np.empty(p), np.empty(p)
        for batch in _batches(p, sum(self.effects.sizes)):
            fitted, paired, whole[batch] = self._explained(weights, np.arange(p)[batch])
            left[batch] = whole[batch] - sum(map(_column_products, fitted, paired, strict=True))
        found = left / self.scale**2 - (self.products(weights) ** 2 if centred else 0.0)
        cancelled = self._cancelled | (found * self.scale**2 <= _CANCELLED * whole)
        found[cancelled] = self._direct_variances(weights, cancelled, centred)
        return found

    def _explained(
        self, weights: Floats, columns: Ints
    ) -> tuple[list[Floats], list[Floats], Floats]:
        """Return C, B and the diagonal of XᵀWX, where (X − DC)ᵀW(X − DC) is XᵀWX − sym(CᵀB).

        D has the dummies, and C is their coefficients; so B = 2DᵀWX − DᵀWDC. Both come set by set.
        """
        effects, second = self.effects, self._second_effects[:, columns]
        *sums, squares = self._sums(effects.weights, columns)
        first = effects.first_effects(sums[0], second)
        if np.allclose(weights, effects.weights, rtol=1e-14, atol=0):  # Then DᵀWDC is DᵀWX.
            return [first, second], sums, squares
        *sums, squares = self._sums(weights, columns)
        cross = effects.cross_table(weights)
        paired = [
            2 * sums[0] - cross.sum(axis=1)[:, None] * first - cross @ second,
            2 * sums[1] - cross.sum(axis=0)[:, None] * second - cross.T @ first,
        ]
        return [first, second], paired, squares

    def _direct_variances(self, weights: Floats, wanted: np.ndarray, centred: bool) -> Floats:
        columns = np.flatnonzero(wanted)
        found = np.empty(len(columns))
        for batch in _batches(len(columns), len(weights)):
            block = self._read(columns[batch])
            if centred:
                block -= (block @ weights)[:, None]
            found[batch] = np.square(block, out=block) @ weights
        return found
