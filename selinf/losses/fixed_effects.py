"""Weighted least squares on the dummies of one or two sets of labels."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled

_LARGEST_DENSE = 1500  # groups in the smaller set
_MOST_STEPS = 150
_TOLERANCE = 1e-11


@compiled
def _subtract_means(codes: Ints, shares: Floats, groups: int, vectors: Floats) -> None:
    means = np.empty(groups)
    for vector in vectors:
        means[:] = 0.0
        for i in range(len(codes)):
            means[codes[i]] += shares[i] * vector[i]
        for i in range(len(codes)):
            vector[i] -= means[codes[i]]


class FixedEffects:
    """One or two sets of groups, each given by a code 0, 1, … for every row.

    The larger set comes first, and is removed by subtracting means. That leaves the second set's
    effects to solve a system whose matrix is the Laplacian of a graph, which links two of its
    groups when they share one of the first set (Abowd, Creecy and Kramarz 2002).
    """

    def __init__(self, labels: tuple[Ints, ...], weights: Floats) -> None:
        if len(labels) not in (1, 2):
            raise ValueError(f"absorb takes one or two sets of fixed effects, not {len(labels)}.")
        codes = sorted((np.array(some, dtype=np.int64) for some in labels), key=np.max)[::-1]
        self.weights, self.first = weights / weights.sum(), codes[0]
        # A single set is crossed with the intercept, which then has no effect to solve for.
        self.second = codes[1] if len(codes) == 2 else np.zeros(len(weights), dtype=np.int64)
        totals = np.bincount(self.first, self.weights)
        self._inverse_totals = np.divide(1, totals, out=0 * totals, where=totals > 0)
        self._shares = self.weights * self._inverse_totals[self.first]
        self._cross = self.cross_table(self.weights)
        self._mixes = sparse.diags_array(self._inverse_totals) @ self._cross
        self.sizes = self._cross.shape

        # In each connected part of the graph, one group's effect is fixed at 0.
        self.free = np.empty(0, dtype=np.int64)
        if len(codes) == 2:
            links = sparse.block_array([[None, self._cross.T], [self._cross, None]], format="csr")
            parts = csgraph.connected_components(links, connection="strong")[1][: self.sizes[1]]
            heaviest_first = np.argsort(-self._cross.sum(axis=0), kind="stable")
            fixed = np.unique(parts[heaviest_first], return_index=True)[1]
            self.free = np.sort(np.delete(heaviest_first, fixed))
        self.rank = int(np.count_nonzero(totals)) + len(self.free)

    def cross_table(self, weights: Floats) -> Any:
        """Return the total weight in each pair of groups, as a sparse matrix."""
        table = sparse.csr_array((weights, (self.first, self.second)))
        table.eliminate_zeros()
        return table

    def subtract_means(self, vectors: Floats) -> None:
        """Centre each row of a C-ordered matrix within the first set's groups, in place."""
        _subtract_means(self.first, self._shares, self.sizes[0], vectors)

    def subtract_means_transposed(self, vector: Floats) -> Floats:
        """Apply the transpose of that linear map to one vector."""
        return vector - self._shares * np.bincount(self.first, vector)[self.first]

    def first_effects(self, first_sums: Floats, second_effects: Floats) -> Floats:
        """Return the first set's effects, from its weighted sums of some columns."""
        effects = self._inverse_totals[:, None] * first_sums
        if len(self.free):
            effects -= self._mixes @ second_effects
        return effects

    def second_effects(self, first_sums: Floats, second_sums: Floats) -> Floats:
        """Return the second set's effects, from both sets' weighted sums of some columns."""
        effects = np.zeros(second_sums.shape)
        if len(self.free):
            effects[self.free] = self._solve((second_sums - self._mixes.T @ first_sums)[self.free])
        return effects

    def residual(self, vectors: Floats) -> Floats:
        """Return the residual of a vector, or of each column of a matrix."""
        rows = np.array(np.atleast_2d(vectors.T), dtype=float, order="C")
        self.subtract_means(rows)
        if len(self.free):
            sums = np.array([np.bincount(self.second, self.weights * row) for row in rows]).T
            rows -= self.second_effects(np.zeros((self.sizes[0], len(rows))), sums)[self.second].T
            self.subtract_means(rows)
        return rows.T.reshape(vectors.shape)

    @cached_property
    def _degrees(self) -> Floats:
        """The Laplacian's diagonal."""
        return (self._cross.sum(axis=0) - (self._cross * self._mixes).sum(axis=0)).clip(1e-300)

    def _laplacian(self) -> Any:
        cross, mixes = self._cross[:, self.free], self._mixes[:, self.free]
        return sparse.diags_array(cross.sum(axis=0)) - cross.T @ mixes

    @cached_property
    def _dense_factor(self) -> Any:
        return linalg.cho_factor(self._laplacian().toarray(order="F"), overwrite_a=True)

    def _solve(self, right: Floats) -> Floats:
        if len(self.free) <= _LARGEST_DENSE:
            return linalg.cho_solve(self._dense_factor, right)
        if "_sparse_factor" not in vars(self) and (found := self._iterate(right)) is not None:
            return found
        return self._sparse_factor.solve(right)

    @cached_property
    def _sparse_factor(self) -> Any:
        """Conjugate gradients are slow only on thinly linked graphs, whose factors stay sparse."""
        return splu(self._laplacian().tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0)

    def _iterate(self, right: Floats) -> Floats | None:
        """Run preconditioned conjugate gradients on all columns at once, or give up."""
        cross, mixes = self._cross[:, self.free], self._mixes[:, self.free]
        totals, degrees = cross.sum(axis=0)[:, None], self._degrees[self.free, None]
        solution, residual, direction = 0 * right, right.copy(), right / degrees
        size = np.einsum("ij,ij->j", residual, direction)
        goal = _TOLERANCE**2 * size
        for _ in range(_MOST_STEPS):
            if np.all(size <= goal):
                return solution
            image = totals * direction - cross.T @ (mixes @ direction)
            curvature = np.einsum("ij,ij->j", direction, image)
            step = np.divide(size, curvature, out=0 * size, where=size > goal)
            solution += step * direction
            residual -= step * image
            scaled = residual / degrees
            before, size = size, np.einsum("ij,ij->j", residual, scaled)
            direction = scaled + size / np.maximum(before, 1e-300) * direction
        return None

    @cached_property
    def leverage(self) -> Floats:
        """Each row's leverage; for a second set, with the Laplacian replaced by its diagonal."""
        if not len(self.free):
            return self._shares
        linked = self._degrees > 1e-12 * self._cross.sum(axis=0)
        inverse = np.where(linked, 1 / self._degrees, 0.0)
        own = self._mixes[self.first, self.second]
        spread = (self._mixes.power(2) @ inverse)[self.first]
        more = self.weights * ((1 - 2 * own) * inverse[self.second] + spread).clip(0.0)
        return np.minimum(self._shares + more * (len(self.free) / more.sum()), 1.0)
