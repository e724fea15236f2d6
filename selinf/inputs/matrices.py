"""Numeric predictors become a float64 matrix, without a copy if they are one already."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selinf._support.arrays import Bools, Floats
from selinf.inputs.columns import NUMBER_KINDS


def dense_matrix(values: Any) -> Floats:
    """Return a numeric array or frame as a contiguous float64 array.

    It is always a read-only view: that protects the caller's data, and Numba then compiles for one
    type of array whether or not the source was writable.
    """
    if isinstance(values, pd.DataFrame):
        values = values.to_numpy(dtype=np.float64, na_value=np.nan)
    usable = values.flags.forc and values.flags.aligned
    matrix: Floats = np.array(values, dtype=np.float64, copy=None if usable else True).view()
    matrix.flags.writeable = False
    return matrix


def sparse_matrix(X: Any) -> Any:
    """Return a copy of a sparse matrix in canonical CSC form."""
    if X.dtype.kind not in NUMBER_KINDS:
        raise TypeError(f"X must hold real numbers, not {X.dtype}.")
    matrix = sparse.csc_array(X.reshape((-1, 1)) if X.ndim == 1 else X, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def take_rows(X: Any, rows: Bools) -> Any:
    """Return some rows of a dense or sparse matrix, or of a frame."""
    if rows.all():
        return X
    if isinstance(X, pd.DataFrame):
        return X.loc[rows]
    return dense_matrix(X[rows]) if isinstance(X, np.ndarray) else sparse_matrix(X[rows])


def to_dense(block: Any) -> Floats:
    """Return a small piece of a dense or sparse matrix as an array."""
    return np.asarray(block.toarray() if sparse.issparse(block) else block)
