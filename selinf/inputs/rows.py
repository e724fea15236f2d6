"""Which rows are used: missing values, infinities and weights."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Bools, Floats, Ints
from selinf.inputs.columns import Column, as_numbers, holds_numbers
from selinf.inputs.factors import non_numeric, with_columns
from selinf.inputs.matrices import dense_matrix
from selinf.inputs.notes import Notes, count_of

_FEWEST_ROWS = 3
_MOST_LISTED = 20


def read_weights(column: Column | None) -> Floats | None:
    """Return weights that are not negative, with NaN where they are missing."""
    if column is None:
        return None
    weights = as_numbers(column)
    if (weights < 0).any():
        raise ValueError(
            f"{column.label} is negative in {count_of((weights < 0).sum())}. Weights must be "
            "positive, or 0 to leave a row out."
        )
    return weights


def check_enough_rows(n: int, notes: list[str]) -> None:
    """Refuse data with too few rows to estimate anything."""
    if n < _FEWEST_ROWS:
        problem = f"Too few rows: the data have {n}, and at least {_FEWEST_ROWS} are needed."
        raise ValueError(" ".join([problem, *notes]))


def is_complete(column: Column) -> bool:
    """Tell quickly that a column surely has neither missing nor infinite values."""
    if column.values.dtype.kind == "f":
        return bool(np.isfinite(column.values).all())
    return not (pd.isna(column.values).any() or _infinite(column).any())


def usable_rows(
    X: Any,
    names: list[Hashable],
    columns: list[Column],
    weights: Floats | None,
    missing: str,
    notes: Notes,
) -> Bools:
    """Return which rows are complete and carry weight, and note the others."""
    if isinstance(X, pd.DataFrame):
        marks = {name: np.where(X[name].isna(), np.nan, 0.0) for name in non_numeric(X)}
        X = dense_matrix(with_columns(X, marks))
    _, report, _ = _locate(X, names, np.isinf, {c.label: _infinite(c) for c in columns})
    if report:
        raise ValueError(f"The data have infinite values: {report}. Correct or drop those rows.")
    gaps, report, counts = _locate(
        X, names, np.isnan, {c.label: pd.isna(c.values) for c in columns}
    )
    if report:
        share = f"{gaps.sum()} of {count_of(len(gaps))}"
        if missing == "raise":
            raise ValueError(
                f"The data have missing values (NaN) in {share}: {report}. Fill them in, leave "
                'out those columns, or pass missing="drop" to drop the rows.'
            )
        notes.add(f"Dropped {share} for missing values: {report}.", missing=counts)
    usable = ~gaps
    if weights is not None and (weightless := usable & (weights == 0)).any():
        notes.add(f"Dropped {count_of(weightless.sum())} of zero weight.")
        usable &= ~weightless
    check_enough_rows(int(usable.sum()), notes.lines)
    return usable


def _infinite(column: Column) -> Bools:
    if holds_numbers(column.values):
        return np.isinf(as_numbers(column))
    return np.zeros(len(column.values), dtype=bool)


def _locate(
    X: Any, names: list[Hashable], test: Callable[[Floats], Bools], others: dict[str, Bools]
) -> tuple[Bools, str, dict[Hashable, int]]:
    """Return the rows in which X passes ``test`` or ``others`` are set, and counts by column."""
    counts: Ints
    if isinstance(X, np.ndarray):
        found = test(X)
        rows, counts = found.any(axis=1), found.sum(axis=0)
    else:
        entries = X.tocoo()
        found = test(entries.data)
        rows = np.bincount(entries.row[found], minlength=X.shape[0]) > 0
        counts = np.bincount(entries.col[found], minlength=X.shape[1])
    every: dict[Hashable, int] = {label: int(f.sum()) for label, f in others.items() if f.any()}
    parts = [f"{count} in {label}" for label, count in every.items()]
    affected = np.flatnonzero(counts)
    worst = affected[np.argsort(-counts[affected], kind="stable")[:_MOST_LISTED]]
    parts += [f"{counts[j]} in column {names[j]!r}" for j in worst]
    if len(affected) > len(worst):
        parts.append(f"and others in {len(affected) - len(worst)} more columns")
    every |= {names[j]: int(counts[j]) for j in affected}
    return np.logical_or.reduce([rows, *others.values()]), ", ".join(parts), every
