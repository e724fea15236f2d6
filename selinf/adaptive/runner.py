"""Runs each fold's work through joblib, and names the fold in any error."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats
from selinf._support.parallel import in_parallel
from selinf.adaptive.folds import Plan, Split


class FoldError(ValueError):
    """One fold could not be learned or estimated. The message names the fold and the cause.

    Examples
    --------
    >>> import numpy as np
    >>> from selinf import adaptive
    >>> try:
    ...     adaptive.estimate(np.zeros((100, 2)), lambda train: 1 / 0)
    ... except adaptive.FoldError as error:
    ...     print(error)
    Fold 3: learn raised ZeroDivisionError: division by zero
    """


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Say whose code failed, for code that the user supplied."""
    try:
        yield
    except Exception as error:
        raise FoldError(f"{culprit} raised {type(error).__name__}: {error}") from error


def one_per_row(values: Any, rows: int, what: str) -> Floats:
    """Return what the user's code gave as one finite number for each row."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise FoldError(f"{what} must hold numbers, none of them missing ({error}).") from None
    if array.shape not in [(rows,), (rows, 1)]:
        found = f"length {len(array)}" if array.ndim == 1 else f"shape {array.shape}"
        raise FoldError(f"{what} has {found}, but needs one value for each of {rows} rows.")
    if bad := np.count_nonzero(~np.isfinite(array)):
        raise FoldError(f"{what} is NaN or infinite at {bad} of {rows} rows.")
    return array.reshape(rows)


def check_order(values: Any, sample: Any, what: str) -> None:
    """Refuse a series that holds the sample's rows in another order, as after a sort."""
    if isinstance(values, pd.Series) and isinstance(sample, pd.Series | pd.DataFrame):
        index = values.index
        labelled = not isinstance(index, pd.RangeIndex) and index.isin(sample.index).all()
        if labelled and not index.equals(sample.index):
            raise FoldError(f"{what} must be in the order of the sample's rows; its index is not.")


def run_folds[T](work: Callable[[Split], T], plan: Plan, n_jobs: int | None) -> list[T]:
    """Return ``work`` of every fold, in order."""
    return list(in_parallel(functools.partial(_run_fold, work), plan.splits, n_jobs, "folds"))


def _run_fold[T](work: Callable[[Split], T], split: Split) -> T:
    try:
        return work(split)
    except FoldError as error:
        raise FoldError(f"Fold {split.label!r}: {error}") from error.__cause__
