"""Sorting out what the caller passed: which columns are predictors, and do the rows line up."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from selinf._support.checks import listing, suggestion
from selinf.inputs.columns import (
    NUMBER_KINDS,
    Column,
    as_array,
    label_column,
    one_column,
    split_columns,
    tidy_column,
)
from selinf.inputs.designs import is_labels
from selinf.inputs.factors import non_numeric, tidy_frame
from selinf.inputs.given import Table, frozen, frozen_values
from selinf.inputs.matrices import dense_matrix, sparse_matrix, to_dense
from selinf.inputs.notes import Notes
from selinf.inputs.saved_index import note_saved_index, saved_index
from selinf.inputs.spelling import Spellings
from selinf.inputs.tables import check_same_index, is_structured, is_table, to_pandas

if TYPE_CHECKING:
    from selinf.inputs.formulas import Model

_SURVIVAL_FORMS = (
    'For family="cox", y must have two columns, the time and then a 0/1 event: an array, a frame, '
    'a pair (time, event), or "time + event ~ ." in a formula.'
)


class Arguments(NamedTuple):
    """The caller's data with equal numbers of rows, some of them perhaps incomplete."""

    X: Any  # a matrix; or a frame, if there are factors or a formula to code
    names: list[Hashable]
    model: Model | None
    # Keyed by "y" (or "time" and "event"), "sample_weight", "offset" and the design's roles.
    columns: dict[str, Column]
    table: Table | None  # the tidied predictors, if they came with names or text


def gather(X: Any, y: Any, data: Any, family: str, notes: Notes, **others: Any) -> Arguments:
    """Resolve column names and the formula, and check that all arguments describe the same rows."""
    given = _response_parts(y, family) | {k: v for k, v in others.items() if v is not None}
    named = {role: name for role, name in given.items() if isinstance(name, str)}
    is_formula = isinstance(X, str)
    _check_combination(is_formula, data is not None, bool(named), family, given)
    every = {"X": X, "data": data, "y": y, **given}
    check_same_index((_label(role), value) for role, value in every.items())
    if data is not None:
        data = to_pandas(data)
    if sparse.issparse(X):  # first, because one sparse format is also a dict
        X = sparse_matrix(X)
    elif is_table(X) or is_structured(X) or isinstance(X, dict):
        X = to_pandas(X, "X")

    frames = [frame for frame in (data, X) if isinstance(frame, pd.DataFrame)]
    spellings = Spellings()
    columns = {
        role: tidy_column(_column(role, value, frames), spellings) for role, value in given.items()
    }
    model = None
    if is_formula:
        from selinf.inputs.formulas import parse_formula

        data = data.rename(columns=str)
        known = data.columns.tolist()
        index = [name for name in saved_index(data, known) if name not in named.values()]
        model = parse_formula(X, known, [*named.values(), *index])
        note_saved_index([name for name in index if model.dot and name not in model.columns], notes)
        X = tidy_frame(data[model.columns], spellings, model.only_in_calls)
    elif named and isinstance(X, pd.DataFrame):
        X = X.drop(columns=[name for name in named.values() if name in X.columns])
    _check_response(len(model.responses) if model else 0, y is not None, family)

    X, names, table = (X, X.columns.tolist(), None) if model else _predictors(X, spellings, notes)
    spellings.note(notes)
    if not (model.terms if model else names):
        raise ValueError("X has no columns to select from. Give at least one predictor.")
    if family == "graph":
        _check_nodes(X)
    for label, values in columns.values():
        if len(values) != X.shape[0]:
            raise ValueError(
                f"{'data' if model else 'X'} has {X.shape[0]} rows but {label} has {len(values)}. "
                "They must have the same length, with one row for each observation."
            )
    return Arguments(X, names, model, columns, table)


def _response_parts(y: Any, family: str) -> dict[str, Any]:
    if y is None or family != "cox":
        return {} if y is None else {"y": y}
    if isinstance(y, tuple | list) and len(y) == 2:
        parts = list(y)
    else:
        parts = [y] if isinstance(y, str) else split_columns(y, "y")
    if len(parts) != 2:
        raise ValueError(_SURVIVAL_FORMS)
    if is_structured(y) and parts[0].dtype == bool:  # scikit-survival puts the event first
        parts.reverse()
    return dict(zip(("time", "event"), parts, strict=True))


def _label(role: str) -> str:
    return f"y's {role} column" if role in ("time", "event") else role


def _column(role: str, value: Any, frames: list[pd.DataFrame]) -> Column:
    label = _label(role)
    read = label_column if is_labels(role) else one_column
    if not isinstance(value, str):
        return read(value, label)
    if not frames:
        raise TypeError(f"{label} is the name {value!r}, but X has no column names. Pass data=.")
    for frame in frames:
        if value in frame.columns:
            return read(frame[value], f"{label} ({value!r})")
    known = [name for frame in frames for name in frame.columns]
    raise ValueError(f"{label} is {value!r}, which is not a column. {suggestion(value, known)}")


def _predictors(
    X: Any, spellings: Spellings, notes: Notes
) -> tuple[Any, list[Hashable], Table | None]:
    """Return a matrix, or a frame if there are labels to code; its names; and any tidied frame."""
    if sparse.issparse(X):
        return X, list(range(X.shape[1])), None
    if not isinstance(X, pd.DataFrame):
        X = as_array(X, "X")
        if X.dtype.kind in NUMBER_KINDS:
            return dense_matrix(X), list(range(X.shape[1])), None
        X = pd.DataFrame(X)
    names = X.columns.tolist()
    if index := saved_index(X, names):
        note_saved_index(index, notes)
        X, names = X.drop(columns=index), [name for name in names if name not in index]
    dtypes = X.dtypes.tolist()
    kinds = set(dtypes)
    if any(dtype.kind not in NUMBER_KINDS for dtype in kinds):
        X = tidy_frame(X, spellings)
        return X if non_numeric(X) else dense_matrix(X), names, frozen(X)
    if kinds and all(map(_is_sparse, kinds)):
        return sparse_matrix(X.sparse.to_coo()), names, frozen(X)
    plain = all(isinstance(dtype, np.dtype) for dtype in kinds)  # and so free of pd.NA
    values = X.to_numpy(np.float64) if plain else X.to_numpy(np.float64, na_value=np.nan)
    # pandas marks a view as read-only. A copy can stand for the frame, which may have many blocks.
    table = frozen_values(values, X, dtypes) if values.flags.writeable else frozen(X)
    return dense_matrix(values), names, table


def _is_sparse(dtype: Any) -> bool:
    # To pandas, a fill value of NaN means missing, not 0.
    return isinstance(dtype, pd.SparseDtype) and dtype.fill_value in {0}


def _check_combination(
    is_formula: bool, has_data: bool, has_names: bool, family: str, given: dict[str, Any]
) -> None:
    if family == "graph" and (is_formula or "y" in given or "offset" in given):
        raise ValueError("A graph takes no formula, y or offset. Pass its numeric columns as X.")
    if is_formula and not has_data:
        raise ValueError("X is text, so it is read as a formula, which needs a frame as data=.")
    if has_data and not (is_formula or has_names):
        raise ValueError(
            'data is not used. Give a formula such as "y ~ ." as X, or leave data out.'
        )


def _check_response(in_formula: int, has_y: bool, family: str) -> None:
    if in_formula and has_y:
        raise ValueError("The formula has a response, and y is given too. Leave one of them out.")
    if not (in_formula or has_y or family == "graph"):
        raise ValueError('y is missing. Pass it, or name it in a formula such as "y ~ .".')
    if family == "cox" and in_formula not in (0, 2):
        raise ValueError(_SURVIVAL_FORMS)
    if family != "cox" and in_formula > 1:
        raise ValueError(
            f'The formula has {in_formula} responses. Give one, or use family="cox" for '
            '"time + event ~ .".'
        )


def _check_nodes(X: Any) -> None:
    if isinstance(X, pd.DataFrame):
        raise ValueError(
            f"A graph needs numeric columns, unlike {listing(non_numeric(X))}. "
            "Convert or drop those."
        )
    if np.shape(X)[1] < 2:
        raise ValueError("A graph needs at least two columns in X.")
    if X.shape[0] == X.shape[1] and _is_symmetric(X):
        raise ValueError(
            "X is square and symmetric, so it is a covariance or correlation matrix. P-values need "
            "the rows that it was computed from: pass those, one for each observation."
        )


def _is_symmetric(X: Any) -> bool:
    if not np.allclose(to_dense(X[[0]]), to_dense(X[:, [0]]).T):  # spares a large X the rest
        return False
    return bool(abs(X - X.T).max() <= 1e-5 * abs(X).max())
