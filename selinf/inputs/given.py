"""The predictors in the form that the user gave them, for a selector of the user's own."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selinf._support.arrays import Bools
from selinf.inputs.dummies import stand_ins
from selinf.inputs.factors import Coded
from selinf.inputs.tables import arrow_table, is_arrow, is_table

type Given = tuple[Any, dict[Hashable, list[int]]]


def as_given(
    original: Any,
    table: pd.DataFrame | None,
    rows: Bools | None,
    coded: Coded,
    set_aside: dict[int, str],
) -> Callable[[], Given] | None:
    """Return a function that rebuilds the predictors; it holds nothing that the user can edit.

    ``table`` has the predictors' tidied columns in all rows, and ``rows`` says which are used.
    """
    names: Any = coded.names
    if isinstance(original, str):
        rebuild = partial(pd.DataFrame, coded.X, columns=names, copy=True)
    elif sparse.issparse(original):
        rebuild = partial(type(original), coded.X, copy=True)
    elif table is None:
        return None
    elif isinstance(original, pd.DataFrame | pd.Series | pd.Index) or not is_table(original):
        # pandas copies on write, so a shallow copy is safe from the user's edits.
        rebuild, names = partial(_pandas_frame, table.copy(deep=False), rows), table.columns
    else:
        rebuild, names = partial(_native_frame, _snapshot(original), table, rows), table.columns
    return partial(_given, rebuild, names, coded.factors, set_aside)


def _given(
    rebuild: Callable[[], Any],
    names: Any,
    factors: dict[Hashable, list[int]],
    set_aside: dict[int, str],
) -> Given:
    columns, start = {}, 0
    references = stand_ins(factors, set_aside)
    for name in names:
        own = factors.get(name, [start])
        columns[name] = list(factors[references[start]] if start in references else own)
        start += len(own)
    return rebuild(), columns


def _pandas_frame(table: pd.DataFrame, rows: Bools | None) -> pd.DataFrame:
    return (table if rows is None else table.loc[rows]).copy()


def _snapshot(original: Any) -> Any:
    import narwhals as nw

    if is_arrow(original):  # which cannot be edited
        return arrow_table(original)
    frame = nw.from_native(original, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.alias(frame.name or "0").to_frame()
    return frame.clone().to_native()


def _native_frame(native: Any, table: pd.DataFrame, rows: Bools | None) -> Any:
    import narwhals as nw

    frame = nw.from_native(native)[:, table.columns.tolist()]
    tidied = [
        nw.new_series(name, _listed(table[name]), backend=frame.implementation)
        for name, dtype in frame.schema.items()
        if dtype == nw.String
    ]
    frame = frame.with_columns(tidied) if tidied else frame
    return (frame if rows is None else frame[np.flatnonzero(rows)]).clone().to_native()


def _listed(values: pd.Series) -> list[Any]:
    return list(values.to_numpy(dtype=object, na_value=None))
