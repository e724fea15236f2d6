"""Data frames and series of any library, as pandas frames."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from selinf._support.checks import listing


def is_table(value: Any) -> bool:
    """Tell whether ``value`` is a data frame or a series, without importing its library."""
    return hasattr(type(value), "columns") or hasattr(type(value), "to_frame") or is_arrow(value)


def is_arrow(value: Any) -> bool:
    """Tell whether ``value`` is a pyarrow table, record batch or array."""
    return type(value).__module__.startswith("pyarrow") and hasattr(value, "drop_null")


def arrow_table(value: Any) -> Any:
    """Return a pyarrow table, record batch or array as a table."""
    import pyarrow as pa  # type: ignore[import-untyped]

    return pa.table(value if hasattr(value, "columns") else {"0": value})


def to_pandas(frame: Any, name: str = "data") -> pd.DataFrame:
    """Return a frame, series, dict of columns or structured array as a pandas frame.

    The result may share its memory with ``frame``, or be ``frame``: do not write to it.
    """
    if isinstance(frame, pd.DataFrame):
        table = frame
    elif isinstance(frame, pd.Series | pd.Index | dict) or is_structured(frame):
        table = pd.DataFrame(frame)
    elif is_arrow(frame):
        table = from_arrow(frame)
    elif is_table(frame):
        table = _through_narwhals(frame, name)
    else:
        raise TypeError(
            f"{name} must be a pandas, polars or pyarrow frame, not {type(frame).__name__}."
        )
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


def check_same_index(arguments: Iterable[tuple[str, Any]]) -> None:
    """Refuse named arguments of one length whose pandas indexes differ."""
    kinds = (pd.Series, pd.DataFrame)
    indexed = [(name, value.index) for name, value in arguments if isinstance(value, kinds)]
    for name, index in indexed[1:]:
        first, expected = indexed[0]
        # Unequal lengths have a plainer message of their own.
        if len(index) == len(expected) and not index.equals(expected):
            raise ValueError(
                f"{first} and {name} have different pandas indexes, so their rows may not match. "
                "Align them with .loc or .reindex; or, to match rows by position, pass .to_numpy()."
            )


def from_arrow(value: Any) -> pd.DataFrame:
    """Return a pyarrow table, record batch or array as a frame, with dictionaries as categories."""
    table = arrow_table(value)
    check_unique(table.column_names, "The table")
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True)
    if table.schema.pandas_metadata is None:  # else pandas chose each dictionary's order
        for place, field in enumerate(table.schema):
            if not getattr(field.type, "ordered", True):
                factor = frame.iloc[:, place].array
                frame.isetitem(place, factor.reorder_categories(factor.categories.sort_values()))
    return frame


def _through_narwhals(native: Any, name: str) -> pd.DataFrame:
    # Narwhals' own to_pandas needs pyarrow, so the values travel through NumPy.
    import narwhals as nw

    frame = nw.from_native(native, allow_series=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.Series):
        raise TypeError(
            f"{name} is a {type(native).__name__}, which is lazy or of an unknown kind. Load it "
            "into memory first, as with .collect(), .compute() or .to_pandas()."
        )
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
