"""A frame's columns become numbers, or factors in treatment coding."""

from collections.abc import Container, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.arrays import Bools
from selinf._support.checks import listing
from selinf.inputs.columns import NUMBER_KINDS, Column, as_numbers, holds_numbers, without_arrow
from selinf.inputs.dataset import ModelTerm
from selinf.inputs.matrices import dense_matrix
from selinf.inputs.numbers_as_text import FEW_LEVELS, refuse_numbers_as_text
from selinf.inputs.spelling import Spellings, is_text
from selinf.inputs.tables import check_unique

_LABEL_KINDS = ("string", "mixed-integer", "mixed")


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
    return frame.columns[[dtype in odd for dtype in dtypes]].tolist() if odd else []


def with_columns(frame: pd.DataFrame, columns: dict[Hashable, Any]) -> pd.DataFrame:
    """Return a new frame with a fresh index, in which some columns are replaced by arrays."""
    values = (columns.get(name, series.array) for name, series in frame.items())
    return pd.DataFrame(dict(enumerate(values))).set_axis(frame.columns, axis=1)


def tidy_frame(
    frame: pd.DataFrame, spellings: Spellings, exact_codes: Container[Hashable] = ()
) -> pd.DataFrame:
    """Give each label one spelling, and a numeric dtype to the object columns of numbers."""
    changed = {}
    for name in non_numeric(frame):
        series = frame[name]
        values = without_arrow(series)
        if values.dtype == object and holds_numbers(values):
            values = _unboxed(values)
        elif is_text(values):
            values = spellings.tidy(values, name, exact_codes=name in exact_codes)
        if values is not series:
            changed[name] = values.array if isinstance(values, pd.Series) else values
    return with_columns(frame, changed).set_axis(frame.index) if changed else frame


def _unboxed(series: pd.Series) -> Any:
    if pd.api.types.infer_dtype(series) == "boolean":
        return series.astype("boolean")
    return as_numbers(Column(f"Column {series.name!r}", series.to_numpy()))


def as_text(values: Any) -> pd.Categorical:
    """Return labels as a categorical of text, in alphabetical order."""
    codes, labels = pd.factorize(values, use_na_sentinel=False)
    levels, places = np.unique(
        np.array(list(map(str, labels.tolist())), object), return_inverse=True
    )
    return pd.Categorical.from_codes(places[codes], levels)


def as_factor(series: pd.Series) -> pd.Categorical:
    """Return a text or categorical column with just the levels that occur in it."""
    name = series.name
    if isinstance(series.dtype, pd.CategoricalDtype):
        factor = series.array.remove_unused_categories()
    elif (kind := pd.api.types.infer_dtype(series)) in _LABEL_KINDS:
        if kind != "string" and not series.map(np.isscalar).all():
            raise TypeError(f"Column {name!r} holds lists or other objects. Convert or drop it.")
        factor = as_text(series)
        refuse_numbers_as_text(name, factor)
    else:
        raise TypeError(
            f"Column {name!r} holds {kind} values, which are neither real numbers nor labels. "
            "Convert it to numbers (for dates, days since some start), or drop it."
        )
    levels, n = len(factor.categories), len(factor)
    if levels == n or levels > max(FEW_LEVELS, n / 2):
        raise ValueError(
            f"Column {name!r} has {levels} different labels in {n} rows, such as "
            f"{listing(factor.categories[:2].tolist())}, so it looks like an identifier "
            "and cannot serve as a factor. Drop it, or merge its levels."
        )
    return factor


def indicators(factor: pd.Categorical, levels: Any) -> Bools:
    """Return a row for each of ``levels``, which marks where the factor has it."""
    return np.equal.outer(factor.categories.get_indexer(levels), factor.codes)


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
        columns += list(indicators(factor, factor.categories[first:]))
        factors[name] = list(range(start, len(names)))
        levels = tuple(map(str, factor.categories))
        reference = levels[0] if first else None
        terms[name] = ModelTerm(factors[name], "factor", levels=levels[first:], reference=reference)
    check_unique(names, "X, once its factors are coded,")
    return Coded(dense_matrix(np.array(columns, dtype=np.float64).T), names, factors, terms)
