"""A frame's columns become numbers, or factors in treatment coding."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.checks import listing
from selinf.inputs.columns import NUMBER_KINDS, Column, as_numbers, holds_numbers
from selinf.inputs.dataset import ModelTerm
from selinf.inputs.matrices import dense_matrix
from selinf.inputs.tables import check_unique

# With more levels than this, text that looks like measurements or identifiers is not a factor.
_FEW_LEVELS = 10
_MISSING_MARKS = {"", "-", "--", ".", "?", "#n/a", "missing", "n/a", "na", "nan", "null"}


class Coded(NamedTuple):
    """Predictors as a matrix."""

    X: Any
    names: list[Hashable]
    factors: dict[Hashable, list[int]]
    terms: dict[Hashable, ModelTerm] | None = None


def non_numeric(frame: pd.DataFrame) -> list[Hashable]:
    """Return the names of the columns whose dtype is not one of real numbers."""
    dtypes = frame.dtypes.tolist()
    odd = {dtype for dtype in set(dtypes) if dtype.kind not in NUMBER_KINDS}
    return list(frame.columns[[dtype in odd for dtype in dtypes]]) if odd else []


def with_columns(frame: pd.DataFrame, columns: dict[Hashable, Any]) -> pd.DataFrame:
    """Return a new frame with a fresh index, in which some columns are replaced by arrays."""
    values = (columns.get(name, series.array) for name, series in frame.items())
    return pd.DataFrame(dict(enumerate(values))).set_axis(frame.columns, axis=1)


def unbox_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Give a float dtype to the object columns that hold numbers."""
    columns = {name: frame[name].to_numpy() for name in non_numeric(frame)}
    numbers = {
        name: as_numbers(Column(f"Column {name!r}", values))
        for name, values in columns.items()
        if frame[name].dtype == object and holds_numbers(values)
    }
    return with_columns(frame, numbers) if numbers else frame


def as_factor(series: pd.Series) -> pd.Categorical:
    """Return a text or categorical column with just the levels that occur in it."""
    name = series.name
    if isinstance(series.dtype, pd.CategoricalDtype):
        factor = series.array.remove_unused_categories()
    elif (kind := pd.api.types.infer_dtype(series)) in ("string", "mixed-integer", "mixed"):
        if not series.map(np.isscalar).all():
            raise TypeError(f"Column {name!r} holds lists or other objects. Convert or drop it.")
        factor = pd.Categorical(series.astype(str))
        _refuse_numbers_as_text(name, factor.categories)
    else:
        raise TypeError(
            f"Column {name!r} holds {kind} values, which are neither real numbers nor labels. "
            "Convert it to numbers (for dates, days since some start), or drop it."
        )
    levels, n = len(factor.categories), len(factor)
    if levels == n or levels > max(_FEW_LEVELS, n / 2):
        raise ValueError(
            f"Column {name!r} has {levels} different labels in {n} rows, so it looks like an "
            "identifier and cannot serve as a factor. Drop it, or merge its levels."
        )
    return factor


def _refuse_numbers_as_text(name: Hashable, levels: pd.Index) -> None:
    stray = levels[pd.to_numeric(levels, errors="coerce").isna()].tolist()
    numbers = len(levels) - len(stray)
    marks = bool(stray) and all(level.strip().lower() in _MISSING_MARKS for level in stray)
    if (numbers and marks) or numbers > max(_FEW_LEVELS, len(stray)):
        mixed = f", mixed with {listing(stray, 3)}" if stray else ""
        raise ValueError(
            f"Column {name!r} holds numbers as text{mixed}. Convert it with "
            'pandas.to_numeric(column, errors="coerce"), which turns other text into missing '
            "values; or, if it is a factor, give it a categorical dtype."
        )


def doubtful_labels(frame: pd.DataFrame) -> list[str]:
    """Return a note for each label that may have been meant as a missing value."""
    return [
        f"In column {name!r}, {label!r} counts as a label, not as a missing value."
        for name in non_numeric(frame)
        for label in frame[name].astype(str).unique()
        if label.strip().lower() in _MISSING_MARKS
    ]


def code_frame(frame: pd.DataFrame, intercept: bool) -> Coded:
    """Code a frame that has no missing values just as the formula "." would."""
    labelled = set(non_numeric(frame))
    if not labelled:
        return Coded(dense_matrix(frame), frame.columns.tolist(), {})
    names: list[Hashable] = []
    columns: list[Any] = []
    factors: dict[Hashable, list[int]] = {}
    terms: dict[Hashable, ModelTerm] = {}
    for name, series in frame.items():
        factor = as_factor(series) if name in labelled else None
        if factor is None or len(factor.categories) == 1:
            # A factor with one level stays visible, as a constant column.
            terms[name] = ModelTerm([len(names)], "number")
            names.append(name)
            columns.append(series.to_numpy(np.float64) if factor is None else np.ones(len(frame)))
            continue
        # Without an intercept, the first factor keeps all its levels to stand in for one.
        first, mark = (1, "T.") if intercept or factors else (0, "")
        start = len(names)
        names += [f"{name}[{mark}{level}]" for level in factor.categories[first:]]
        columns += [factor.codes == code for code in range(first, len(factor.categories))]
        factors[name] = list(range(start, len(names)))
        levels = tuple(map(str, factor.categories))
        reference = levels[0] if first else None
        terms[name] = ModelTerm(factors[name], "factor", levels=levels[first:], reference=reference)
    check_unique(names, "X, once its factors are coded,")
    return Coded(dense_matrix(np.array(columns, dtype=np.float64).T), names, factors, terms)
