"""Which rows are independent of each other."""

from functools import cached_property
from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints


class Clusters:
    """Each row is independent of the others."""

    def __init__(self, n: int) -> None:
        self.count = n

    @cached_property
    def codes(self) -> Ints:
        """Each row's cluster."""
        return np.arange(self.count)

    def totals(self, rows: Floats) -> Floats:
        """Sum a matrix over each cluster's rows."""
        return rows

    def pooled(self, rows: Floats) -> Floats:
        """Share each total among its rows, so that products of columns are those of the totals.

        The map is symmetric, and lets all that is written for independent rows serve clusters.
        """
        return rows

    def totals_by_row(self, pooled: Floats) -> Floats:
        """Return for each row its cluster's total, given the pooled values."""
        return pooled

    def spread(self, values: Floats) -> Floats:
        """Return a vector whose product with pooled rows is that of ``values`` with totals."""
        return values


class LabelledClusters(Clusters):
    """Rows are independent unless they share a label."""

    def __init__(self, codes: Ints) -> None:
        from scipy import sparse

        self.codes, self.count = codes, int(codes.max()) + 1
        self._members: Any = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
        self._roots = np.sqrt(np.bincount(codes))[codes]

    def totals(self, rows: Floats) -> Floats:
        return self._members @ rows

    def pooled(self, rows: Floats) -> Floats:
        return self.totals(rows)[self.codes] / self._roots[:, None]

    def totals_by_row(self, pooled: Floats) -> Floats:
        return pooled * self._roots[:, None]

    def spread(self, values: Floats) -> Floats:
        return values[self.codes] / self._roots
