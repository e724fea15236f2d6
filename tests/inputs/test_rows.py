"""Alignment, missing values, infinities and weights."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from selinf.inputs.matrices import to_dense
from selinf.inputs.read import read_dataset

rng = np.random.default_rng(3)
X, y = rng.normal(size=(20, 3)), rng.normal(size=20)
frame = pd.DataFrame(X, columns=list("abc"))

STORES = [
    np.asarray,
    np.asfortranarray,
    sparse.coo_array,
    pd.DataFrame,
    lambda a: np.ma.masked_array(np.where(np.isnan(a), 7, a), np.isnan(a)),
    lambda a: np.where(np.isnan(a), None, a).tolist(),
    lambda a: pd.DataFrame(a).astype("Float64"),
    lambda a: pd.DataFrame(a).astype("Float64").astype(object),
    lambda a: pl.DataFrame(a).fill_nan(None),
]


@pytest.mark.parametrize("store", STORES)
@settings(max_examples=8)
@given(seed=st.integers(0, 1000))
def test_dropping_equals_reading_the_remaining_rows(store, seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(1, 2, size=(20, 6))
    values[rng.random(values.shape) < 0.04] = np.nan
    values[rng.random(20) < 0.1, 4] = 0
    kept = values[~np.isnan(values).any(axis=1) & (values[:, 4] > 0)]
    y, weights, offset = (store(values[:, [j]]) for j in (3, 4, 5))
    if sparse.issparse(y):
        y, weights, offset = values[:, 3:].T
    dataset = read_dataset(
        store(values[:, :3]), y, sample_weight=weights, offset=offset, missing="drop"
    )
    assert_array_equal(np.c_[to_dense(dataset.X), dataset.y, dataset.weights, dataset.offset], kept)
    assert_allclose(dataset.summary.mean, np.average(kept[:, :3], axis=0, weights=kept[:, 4]))
    assert bool(dataset.notes) == (len(kept) < 20)


def test_missing_values_are_counted_by_column():
    data = frame.assign(sex=["f", "m"] * 10)
    data.loc[[0, 1], "b"] = data.loc[1, "sex"] = np.nan
    response = [*y[:-1], None]
    counts = "1 in y, 2 in column 'b', 1 in column 'sex'"
    with pytest.raises(ValueError, match=f'in 3 of 20 rows: {counts}.*missing="drop"'):
        read_dataset(data, response)
    notes = read_dataset(data, response, missing="drop").notes
    assert notes == [f"Dropped 3 of 20 rows for missing values: {counts}."]


@pytest.mark.parametrize("store", STORES)
def test_infinity_is_an_error_even_in_a_dropped_row(store):
    broken = X.copy()
    broken[0, :2] = np.nan, -np.inf
    with pytest.raises(ValueError, match=r"infinite values: 1 in column \S*1"):
        read_dataset(store(broken), y, missing="drop")


@pytest.mark.parametrize("argument", ["y", "sample_weight", "offset"])
def test_each_vector_is_checked(argument):
    def attempt(values):
        return read_dataset(frame, **{"y": y, argument: values})

    with pytest.raises(ValueError, match=f"infinite values: 1 in {argument}"):
        attempt([np.inf, *y[1:] ** 2])
    with pytest.raises(ValueError, match=f"X has 20 rows but {argument} has 19"):
        attempt(pd.Series(y[1:] ** 2))
    with pytest.raises(ValueError, match=f"X and {argument} have different pandas indexes"):
        attempt(pd.Series(y**2)[::-1])
    with pytest.raises(TypeError, match=f"{argument} must be an array"):
        attempt(2.0)


def test_indexes_matter_only_between_pandas_objects():
    shifted = pd.Series(y, index=range(5, 25))
    assert_array_equal(read_dataset(pl.DataFrame(X), shifted).y, y)
    with pytest.raises(ValueError, match="y and offset have different pandas indexes"):
        read_dataset(X, shifted, offset=frame["a"])
    with pytest.raises(ValueError, match="data and offset have different pandas indexes"):
        read_dataset("a ~ .", data=frame, offset=shifted)
    with pytest.raises(ValueError, match="different pandas indexes"):
        read_dataset(X, (shifted**2, frame["a"] > 0), family="cox")


def test_weights():
    weights = np.arange(20.0)
    dataset = read_dataset(X, y, sample_weight=weights)
    assert_array_equal(dataset.weights, weights[1:])
    assert dataset.notes == ["Dropped 1 row of zero weight."]
    with pytest.raises(ValueError, match="sample_weight is negative in 2 rows"):
        read_dataset(X, y, sample_weight=weights - 2)
    with pytest.raises(ValueError, match=r"Too few rows.*20 rows of zero weight"):
        read_dataset(X, y, sample_weight=0 * weights)


@pytest.mark.parametrize("n", [0, 2])
def test_too_few_rows(n):
    with pytest.raises(ValueError, match=f"Too few rows: the data have {n}"):
        read_dataset(X[:n], y[:n])
