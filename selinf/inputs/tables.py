"""Data frames and series of any library, as pandas frames."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from selinf._support.checks import listing


def is_table(value: Any) -> bool:
    """Tell whether ``value`` is a data frame or a series, without importing its library."""
    return hasattr(type(value), "columns") or hasattr(type(value), "to_frame")


def to_pandas(frame: Any, name: str = "data") -> pd.DataFrame:
    """Return a frame, series, dict of columns or structured array as a pandas frame.

    The result may share its memory with ``frame``, or be ``frame``: do not write to it.
    """
    if isinstance(frame, pd.DataFrame):
        table = frame
    elif isinstance(frame, pd.Series | pd.Index | dict) or is_structured(frame):
        table = pd.DataFrame(frame)
    elif is_table(frame):
        table = _through_narwhals(frame)
    else:
        raise TypeError(f"{name} must be a pandas or polars frame, not {type(frame).__name__}.")
    if not table.columns.is_unique:
        check_unique(table.columns, name)
    return table


def is_structured(value: Any) -> bool:
    """Tell whether ``value`` is a NumPy array with named fields."""
    return isinstance(value, np.ndarray) and value.dtype.names is not None


def check_unique(names: Iterable[Hashable], name: str) -> None:
    """Refuse column names that occur more than once."""
    repeated = [column for column, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(
            f"{name} has duplicate column names: {listing(repeated)}. Rename or drop the repeats."
        )


def _through_narwhals(native: Any) -> pd.DataFrame:
    # Narwhals' own to_pandas needs pyarrow, so the values travel through NumPy.
    import narwhals as nw

    frame = nw.from_native(native, eager_only=True, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.to_frame() if frame.name else frame.alias("0").to_frame()
    schema = frame.schema
    dtypes = set(schema.values())
    if len(dtypes) == 1 and dtypes.pop().is_numeric():
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    columns = {}
    for column, dtype in zip(frame.iter_columns(), schema.values(), strict=True):
        values = column.to_numpy()
        if isinstance(dtype, nw.Enum):
            values = pd.Categorical(values, categories=dtype.categories)
        elif dtype == nw.Categorical:
            values = pd.Categorical(values)
        columns[column.name] = values
    return pd.DataFrame(columns)
