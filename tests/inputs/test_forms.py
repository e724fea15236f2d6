"""However the same numbers are stored, they give the same Dataset."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from selinf.inputs import read
from selinf.inputs.matrices import to_dense
from selinf.inputs.read import read_dataset
from selinf.inputs.tables import to_pandas

rng = np.random.default_rng(0)
X = rng.integers(0, 5, size=(30, 4)).astype(float)
y = rng.normal(size=30)
NAMES = list("abcd")
frame = pd.DataFrame(X, columns=NAMES)

UNNAMED = {
    "lists": X.tolist(),
    "int8": X.astype(np.int8),
    "float32": X.astype(np.float32),
    "big-endian": X.astype(">f8"),
    "object": X.astype(object),
    "decimals": [[Decimal(v) if v else 0 for v in row] for row in X],
    "fortran": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "masked": np.ma.masked_array(X, mask=False),
    "csr_matrix": sparse.csr_matrix(X.astype(int)),
    **{f: sparse.coo_array(X).asformat(f) for f in ["coo", "csc", "csr", "bsr", "dok", "lil"]},
}
NAMED = {
    "pandas": frame,
    "nullable": frame.convert_dtypes(),
    "object frame": frame.astype(object),
    "mixed": frame.astype({"a": "int8", "b": "Float32", "c": object}),
    "dict": frame.to_dict("list"),
    "records": frame.to_records(index=False),
    "polars": pl.DataFrame(X, schema=NAMES),
    "polars mixed": pl.DataFrame(X, schema=NAMES).cast({"a": pl.UInt8, "b": pl.Decimal(5, 2)}),
}


@pytest.mark.parametrize("form", [*UNNAMED, *NAMED])
def test_forms_of_X(form):
    given = (UNNAMED | NAMED)[form]
    dataset = read_dataset(given, y)
    assert_array_equal(to_dense(dataset.X), X)
    assert dataset.X.dtype == np.float64
    assert repr(dataset.names) == repr(NAMES if form in NAMED else [0, 1, 2, 3])
    assert_allclose(dataset.summary.sd, X.std(axis=0))
    assert (dataset.notes, dataset.factors, dataset.set_aside) == ([], {}, {})
    if sparse.issparse(given):
        assert type(dataset.X) is sparse.csc_array
    else:
        assert dataset.X.flags.forc
        assert not dataset.X.flags.writeable


@pytest.mark.parametrize(
    ("column", "name"),
    [
        (X[:, 0], 0),
        (frame["a"], "a"),
        (pl.Series("a", X[:, 0]), "a"),
        (sparse.coo_array(X[:, 0]), 0),
    ],
)
def test_one_column(column, name):
    dataset = read_dataset(column, y)
    assert_array_equal(to_dense(dataset.X), X[:, :1])
    assert dataset.names == [name]


def test_booleans_are_numbers():
    for given in [X > 1, frame > 1, (frame > 1).astype("boolean"), (frame > 1).astype(object)]:
        assert_array_equal(read_dataset(given, y).X, X > 1)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("wrap", [lambda a: a, lambda a: pd.DataFrame(a, copy=False)])
def test_floats_are_not_copied_and_are_passed_over_once(order, wrap, monkeypatch):
    passes, summarize = [], read.summarize_columns
    monkeypatch.setattr(read, "summarize_columns", lambda *a: passes.append(1) or summarize(*a))
    monkeypatch.setattr(read, "usable_rows", None)
    mine = X.copy(order=order)
    assert np.shares_memory(read_dataset(wrap(mine), y, sample_weight=y**2).X, mine)
    assert passes == [1]
    assert mine.flags.writeable


def test_sparse_input_is_tidied_in_a_copy():
    untidy = sparse.csc_array(([1.0, 2, 3, 0, 5], [2, 0, 2, 1, 3], [0, 3, 5]), shape=(4, 2))
    tidy = read_dataset(untidy, y[:4]).X
    assert (tidy.data.tolist(), tidy.indices.tolist()) == ([2, 4, 5], [0, 2, 3])
    assert (untidy.data.tolist(), untidy.indices.tolist()) == ([1, 2, 3, 0, 5], [2, 0, 2, 1, 3])


def test_arrays_and_pandas_import_neither_formulaic_nor_narwhals():
    code = (
        "import sys, pandas; from selinf.inputs.read import read_dataset;"
        "read_dataset([1, 2, 4], [1, 0, 2]); read_dataset(pandas.Series([1, 2, 4]), [1, 0, 2]);"
        "print(sorted({'formulaic', 'narwhals'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_named_columns_are_not_predictors():
    table = frame.assign(y=y, w=y**2, o=y + 1)
    named = {"sample_weight": "w", "offset": "o"}
    for dataset in [
        read_dataset(table, "y", **named),
        read_dataset(pl.DataFrame(table.to_dict("list")), "y", **named),
        read_dataset(frame, "y", data=table, **named),
        read_dataset("y ~ .", data=table, **named),
        read_dataset("~ .", "y", data=table, **named),
    ]:
        assert dataset.names == NAMES
        assert_array_equal([dataset.y, dataset.weights, dataset.offset], [y, y**2, y + 1])
    assert list(table) == [*NAMES, "y", "w", "o"]


def test_polars_keeps_missing_values_and_level_order():
    grade = pl.Series(["low", None, "high"], dtype=pl.Enum(["low", "high"]))
    table = to_pandas(pl.DataFrame({"n": [1, None, 3], "b": [True, None, False], "grade": grade}))
    assert table.isna().sum().tolist() == [1, 1, 1]
    assert table["grade"].cat.categories.tolist() == ["low", "high"]


@pytest.mark.parametrize(
    ("given", "options", "error", "message"),
    [
        (None, {}, TypeError, "X must be an array"),
        (X[:, :, None], {}, ValueError, "one or two dimensions"),
        ([[1, 2], [3]], {}, ValueError, "same length"),
        (X[:, :0], {}, ValueError, "no columns"),
        (X[1:], {}, ValueError, "X has 29 rows but y has 30"),
        (X + 1j, {}, TypeError, "complex"),
        (sparse.csr_array(X + 1j), {}, TypeError, "complex"),
        (X * 1e200, {}, ValueError, "Rescale"),
        (X * 1e-200, {}, ValueError, "Rescale"),
        (frame.set_axis(list("abca"), axis=1), {}, ValueError, "duplicate column names: 'a'"),
        (NAMED["polars"].lazy(), {}, TypeError, "lazy.*collect"),
        (frame, {"offset": "A"}, ValueError, "offset is 'A'.*Did you mean 'a'"),
        (X, {"offset": "a"}, TypeError, "no column names"),
        (X, {"data": frame}, ValueError, "data is not used"),
        (X, {"family": "logit"}, ValueError, "family must be"),
        (X, {"missing": "omit"}, ValueError, "missing must be"),
        (X, {"intercept": "no"}, TypeError, "intercept must be"),
        (X, {"family": "graph"}, ValueError, "no formula, y or offset"),
    ],
)
def test_refusals(given, options, error, message):
    with pytest.raises(error, match=message):
        read_dataset(given, y, **options)


def test_graphs():
    dataset = read_dataset(frame, family="graph", intercept=False)
    assert (dataset.y, dataset.names, dataset.intercept) == (None, NAMES, True)
    for extra in [1.0, 2 - frame["a"], ["u", "v"] * 15]:
        with pytest.raises(ValueError, match=r"A graph .*'extra'"):
            read_dataset(frame.assign(extra=extra), family="graph")
    with pytest.raises(ValueError, match="two columns"):
        read_dataset(X[:, 0], family="graph")
