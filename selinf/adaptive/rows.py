"""Rows and columns of the user's data, whatever holds them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing  # Public and documented, despite its name.

from selinf._support.arrays import Ints
from selinf._support.checks import listing, suggestion
from selinf.inputs.columns import as_array
from selinf.inputs.spelling import Argument, Spellings, is_text
from selinf.inputs.tables import (
    arrow_table,
    check_same_index,
    is_arrow,
    is_structured,
    is_table,
    to_pandas,
)


def count_rows(data: Any) -> int:
    """Return the number of rows of an array or frame, or of a tuple of aligned ones."""
    parts = data if isinstance(data, tuple) else (data,)
    if not parts or not all(isinstance(part, list) or getattr(part, "shape", ()) for part in parts):
        raise TypeError(
            f"data must be an array, a data frame or a tuple of them, not {type(data).__name__}."
        )
    lengths = [len(part) if isinstance(part, list) else int(part.shape[0]) for part in parts]
    if len(set(lengths)) > 1:
        raise ValueError(f"The parts of data have different numbers of rows: {listing(lengths)}.")
    check_same_index(_named_parts(data))
    return lengths[0]


def take_rows(data: Any, rows: Ints) -> Any:
    """Return a copy of some rows, in the type that the user gave."""
    if isinstance(data, tuple):
        return tuple(take_rows(part, rows) for part in data)
    if is_arrow(data):  # A record batch becomes a table, which more libraries can read.
        return (arrow_table(data) if hasattr(data, "columns") else data).take(rows)
    return _safe_indexing(data, rows)


def as_table(data: Any) -> pd.DataFrame:
    """Return a pandas view of a frame or matrix; a matrix's columns are named by number."""
    if is_table(data) or is_structured(data):
        return to_pandas(data)
    if not isinstance(data, np.ndarray | list):
        raise TypeError(f"data must be a data frame or an array, not {type(data).__name__}.")
    return pd.DataFrame(as_array(data, "data"), copy=False)


def column(table: pd.DataFrame, name: Any, role: str) -> pd.Series:
    """Return the one column that ``name`` names."""
    if not isinstance(name, Hashable):
        raise TypeError(f"{role} must name a column of data, not be a {type(name).__name__}.")
    if name not in table.columns:
        raise ValueError(f"{role}: data has no column {name!r}. {suggestion(name, table.columns)}")
    return table[name]


def row_labels(data: Any, labels: Any, role: str) -> pd.Series:
    """Return a label for each row, given either as a column's name or one by one."""
    if np.isscalar(labels):
        values = column(as_table(data), labels, role)
    else:
        shape = labels.shape if hasattr(labels, "shape") else np.array(labels, dtype=object).shape
        if shape != (count_rows(data),):
            raise ValueError(
                f"{role} must have one label for each of the {count_rows(data)} rows, "
                f"but has shape {shape}."
            )
        check_same_index([*_named_parts(data), (role, labels)])
        values = labels if isinstance(labels, pd.Series) else pd.Series(labels)
    if is_text(values) and (tidied := Spellings().tidy(values, Argument(role))) is not values:
        values = pd.Series(tidied, values.index)
    if values.isna().any():
        raise ValueError(f"{role} has {values.isna().sum()} missing labels.")
    return values


def _named_parts(data: Any) -> list[tuple[str, Any]]:
    if isinstance(data, tuple):
        return [(f"data[{place}]", part) for place, part in enumerate(data)]
    return [("data", data)]
