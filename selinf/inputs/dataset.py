"""Clean data, as every function of the package receives it."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from selinf._support.arrays import Floats, Ints
from selinf.losses.design import ColumnSummary


class ModelTerm(NamedTuple):
    """A variable of X, or a term of a formula."""

    columns: list[int]
    kind: str  # "number", "factor", "basis" (a spline or polynomial) or "interaction"
    margins: tuple[Hashable, ...] = ()  # the other terms that an interaction is made of
    levels: tuple[str, ...] = ()  # of a factor, one for each column
    reference: str | None = None  # a factor's level that has no column
    variable: Hashable | None = None  # the one column of the data that a basis is a function of
    grid: Floats | None = None  # values across that column's range
    basis: Floats | None = None  # (grid, column): the columns there, less their means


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
    terms: dict[Hashable, ModelTerm] | None = None  # in order; None if each column is a number
    # Each row's label, coded from 0 without gaps.
    cluster: Ints | None = None
    absorb: tuple[Ints, ...] = ()  # one for each set of fixed effects
    strata: Ints | None = None
    entry: Floats | None = None  # for Cox, when each row comes under observation
    # Returns a new copy of the predictors as the user gave them, less the dropped rows and the
    # columns in other roles, and the columns of X behind each of its own. None if that is X.
    given: Callable[[], tuple[Any, dict[Hashable, list[int]]]] | None = None
    details: dict[str, Any] | None = None  # by kind of note, the full list that it shortens
