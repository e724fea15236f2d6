"""Clean data, as every function of the package receives it."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from selinf._support.arrays import Floats
from selinf.losses.design import ColumnSummary


class Dataset(NamedTuple):
    """Finite, aligned, numeric data, and what was done to get it."""

    X: Any  # float64: a C- or Fortran-ordered array (perhaps the caller's), or a sparse CSC array
    y: Floats | None  # (n,); for Cox (n, 2), time and event; None for a graph
    names: list[Hashable]  # one for each column of X; column numbers for an array
    factors: dict[Hashable, list[int]]  # the columns that code each factor or multi-column term
    weights: Floats | None  # positive, on the caller's scale
    offset: Floats | None
    summary: ColumnSummary  # weighted
    set_aside: dict[int, str]  # columns that no query may select, each with the reason
    notes: list[str]  # sentences for the summary: rows dropped, labels counted as 1, set aside
    intercept: bool = True  # as asked, unless the formula removes it; True for Cox and graphs
