"""The predictors in the form that the user gave them, for a selector of the user's own."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selinf._support.arrays import Bools, Floats
from selinf.inputs.dummies import stand_ins
from selinf.inputs.factors import Coded
from selinf.inputs.tables import arrow_table, is_arrow, is_table

type Given = tuple[Any, dict[Hashable, list[int]]]
type Table = Callable[[], pd.DataFrame]  # returns a new copy


def frozen(frame: pd.DataFrame) -> Table:
    """Keep a frame as it is now. pandas copies on write, so the user's edits cannot reach it."""
    return partial(pd.DataFrame.copy, frame.copy(deep=False))


def frozen_values(values: Floats, frame: pd.DataFrame, dtypes: Any) -> Table:
    """Keep a frame of numbers through a copy of its values that was made anyway."""
    return partial(_typed_frame, values, frame.index, frame.columns, dtypes)


def _typed_frame(values: Floats, index: pd.Index, columns: pd.Index, dtypes: Any) -> pd.DataFrame:
    others = {
        name: dtype for name, dtype in zip(columns, dtypes, strict=True) if dtype != "float64"
    }
    return pd.DataFrame(values, index, columns, copy=True).astype(others)


def as_given(
    original: Any,
    names: list[Hashable],
    table: Table | None,
    rows: Bools | None,
    coded: Coded,
    set_aside: dict[int, str],
) -> Callable[[], Given] | None:
    """Return a function that rebuilds the predictors; it holds nothing that the user can edit.

    ``table`` gives the predictors ``names`` in all rows, and ``rows`` says which are used.
    """
    if isinstance(original, str):
        names = coded.names
        rebuild = partial(pd.DataFrame, coded.X, columns=names, copy=True)
    elif table is None:
        if not sparse.issparse(original):
            return None
        kind: Any = type(original)
        rebuild = partial(kind, coded.X, copy=True)
    elif isinstance(original, pd.DataFrame | pd.Series | pd.Index) or not is_table(original):
        rebuild = partial(_pandas_frame, table, rows)
    else:
        rebuild = partial(_native_frame, _snapshot(original), table, rows)
    return partial(_given, rebuild, names, coded.factors, set_aside)


def _given(
    rebuild: Callable[[], Any],
    names: list[Hashable],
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


def _pandas_frame(table: Table, rows: Bools | None) -> pd.DataFrame:
    return table() if rows is None else table().loc[rows]


def _snapshot(original: Any) -> Any:
    import narwhals as nw

    if is_arrow(original):  # which cannot be edited
        return arrow_table(original)
    frame = nw.from_native(original, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.alias(frame.name or "0").to_frame()
    return frame.clone().to_native()


def _native_frame(native: Any, table: Table, rows: Bools | None) -> Any:
    import narwhals as nw

    tidy = table()
    frame = nw.from_native(native)[:, tidy.columns.tolist()]
    tidied = [
        nw.new_series(name, _listed(tidy[name]), backend=frame.implementation)
        for name, dtype in frame.schema.items()
        if dtype == nw.String
    ]
    frame = frame.with_columns(tidied) if tidied else frame
    return (frame if rows is None else frame[np.flatnonzero(rows)]).clone().to_native()


def _listed(values: pd.Series) -> list[Any]:
    return list(values.to_numpy(dtype=object, na_value=None))
