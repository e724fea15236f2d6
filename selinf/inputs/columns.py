"""Arguments that hold one value for each row: the response, the weights and the offset."""

from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats
from selinf._support.checks import listing
from selinf.inputs.numbers_as_text import comma_advice
from selinf.inputs.spelling import Argument, Spellings, is_text
from selinf.inputs.tables import from_arrow, is_structured, is_table, to_pandas

NUMBER_KINDS = "biuf"


class Column(NamedTuple):
    """One value for each row, perhaps missing, and what messages call them."""

    label: str
    values: Any  # a 1-D NumPy array, or a pandas Categorical


def holds_numbers(values: Any) -> bool:
    """Tell whether a 1-D array or a series holds only real numbers and missing values."""
    if values.dtype != object:
        return values.dtype.kind in NUMBER_KINDS
    types = set(map(type, values[~pd.isna(values)]))
    return all(issubclass(kind, Real | Decimal | np.bool_) for kind in types)


def as_array(value: Any, name: str) -> Any:
    """Return an array or nested lists as a plain 2-D array, with NaN where it was masked."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error
    if array.ndim == 0:
        raise TypeError(
            f"{name} must be an array, list, series or data frame, not {type(value).__name__}."
        )
    if array.ndim > 2:
        raise ValueError(f"{name} must have one or two dimensions, but has shape {array.shape}.")
    if array.dtype.kind in "SU":  # NumPy would turn the numbers in a mixed list into text too
        array = np.asarray(value, dtype=object)
    if np.ma.is_masked(value):
        array = np.where(value.mask, np.nan, array)
    return array[:, None] if array.ndim == 1 else array


def without_arrow(series: pd.Series) -> pd.Series:
    """Return a pyarrow-backed column of labels or decimals in pandas' own dtype for those."""
    if not isinstance(series.dtype, pd.ArrowDtype) or series.dtype.kind in NUMBER_KINDS:
        return series
    import pyarrow as pa  # type: ignore[import-untyped]

    return from_arrow(pa.array(series))["0"].rename(series.name)


def series_values(series: pd.Series) -> Any:
    """Return a series' values, as floats with NaN if they are numbers of a pandas-only type."""
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy()
    series = without_arrow(series)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.array
    if holds_numbers(series):
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    return series.to_numpy(dtype=object)


def split_columns(value: Any, name: str) -> list[Any]:
    """Return the values in each column of an array, list, series or frame."""
    if isinstance(value, pd.Series | pd.Categorical):
        return [series_values(value) if isinstance(value, pd.Series) else value]
    if is_table(value) or is_structured(value):
        return [series_values(series) for _, series in to_pandas(value, name).items()]
    return list(as_array(value, name).T)


def one_column(value: Any, name: str) -> Column:
    """Return an argument that must be a single column."""
    columns = split_columns(value, name)
    if len(columns) != 1:
        raise ValueError(f"{name} must be a single column, but has {len(columns)} columns.")
    return Column(name, columns[0])


def label_column(value: Any, name: str) -> Column:
    """Return a column of labels; long integer identifiers would not survive as floats."""
    if isinstance(value, pd.Series) and not isinstance(value.dtype, np.dtype):
        value = value.astype("category") if value.dtype.kind in "iu" else value
    return one_column(value, name)


def tidy_column(column: Column, spellings: Spellings) -> Column:
    """Give each label in a column of text one spelling."""
    if not is_text(column.values):
        return column
    return Column(column.label, spellings.tidy(column.values, Argument(column.label)))


def as_numbers(column: Column, advice: str = "Convert them to numbers.") -> Floats:
    """Return a column as a new float64 array, with NaN for missing values."""
    values = np.asarray(column.values)
    if values.dtype.kind in NUMBER_KINDS:
        return values.astype(np.float64)
    if values.dtype != object:
        raise TypeError(f"{column.label} must hold real numbers, not {values.dtype}. {advice}")
    numbers = pd.to_numeric(values, errors="coerce")
    unread = values[(pd.isna(numbers) | np.iscomplex(numbers)) & ~pd.isna(values)]
    if len(unread):
        texts = list(dict.fromkeys(map(str, unread)))
        examples, advice = listing(texts, 3), comma_advice(texts) or advice
        raise ValueError(f"{column.label} must hold numbers, but has {examples}. {advice}")
    return np.array(numbers, dtype=np.float64)
