"""The predictors in the form that the user gave them, for a selector of the user's own."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selinf._support.arrays import Bools
from selinf.inputs.factors import Coded
from selinf.inputs.tables import is_table

type Given = tuple[Any, dict[Hashable, list[int]]]


def as_given(
    original: Any, table: pd.DataFrame | None, rows: Bools | None, coded: Coded
) -> Callable[[], Given] | None:
    """Return a function that rebuilds the predictors; it holds nothing that the user can edit.

    ``table`` has the predictors' columns in all rows, and ``rows`` says which are used.
    """
    if isinstance(original, str):
        return partial(_coded_frame, coded)
    if sparse.issparse(original):
        return partial(_sparse, type(original), coded)
    if table is None:
        return None
    # pandas copies on write, so a shallow copy is safe from the user's edits.
    rebuild = partial(_pandas_frame, table.copy(deep=False), rows, coded.factors)
    if isinstance(original, pd.DataFrame | pd.Series | pd.Index) or not is_table(original):
        return rebuild
    import narwhals as nw

    frame = nw.from_native(original, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.alias(table.columns[0]).to_frame()
    return partial(_native_frame, frame.clone().to_native(), rows, rebuild)


def _one_each(names: list[Hashable]) -> dict[Hashable, list[int]]:
    return {name: [j] for j, name in enumerate(names)}


def _coded_frame(coded: Coded) -> Given:
    return pd.DataFrame(coded.X, columns=coded.names, copy=True), _one_each(coded.names)


def _sparse(kind: type, coded: Coded) -> Given:
    return kind(coded.X, copy=True), _one_each(coded.names)


def _pandas_frame(
    table: pd.DataFrame, rows: Bools | None, factors: dict[Hashable, list[int]]
) -> Given:
    columns, start = {}, 0
    for name in table.columns:
        columns[name] = list(factors.get(name, [start]))
        start += len(columns[name])
    return (table if rows is None else table.loc[rows]).copy(), columns


def _native_frame(native: Any, rows: Bools | None, rebuild: Callable[[], Given]) -> Given:
    import narwhals as nw

    _, columns = rebuild()
    frame = nw.from_native(native)[:, list(columns)]
    return (frame if rows is None else frame[np.flatnonzero(rows)]).clone().to_native(), columns
