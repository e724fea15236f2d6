import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from selinf.inputs.dataset import ModelTerm
from selinf.inputs.read import read_dataset

rng = np.random.default_rng(0)
table = pd.DataFrame(
    {
        "y": rng.normal(size=45),
        "arm": np.resize(["low", "mid", "top"], 45),
        "age": np.repeat(np.arange(20.0, 35), 3),
        "x": rng.normal(size=45),
        "grade": rng.integers(1, 4, 45),
    }
)


def terms(right):
    return read_dataset(f"y ~ {right}", data=table).terms


def test_a_frame_and_a_formula_describe_a_factor_alike():
    arm = ModelTerm([0, 1], "factor", levels=("mid", "top"), reference="low")
    assert read_dataset(table, "y").terms["arm"] == terms("arm + log(age)")["arm"] == arm
    assert read_dataset(table, "y").terms["x"] == ModelTerm([3], "number")
    assert terms("0 + arm + log(age)")["arm"] == terms("0 + arm")["arm"]
    assert read_dataset(table[["y", "x"]], "y").terms is None


def test_the_reference_follows_the_contrasts():
    (chosen,) = terms("C(grade, contr.treatment(2))").values()
    (summed,) = terms("C(grade, contr.sum)").values()
    assert (chosen.levels, chosen.reference, summed.reference) == (("1", "3"), "2", None)


def test_margins_are_the_lower_terms_in_the_formula():
    found = terms("arm * age * x - age:x + I(x**2) + I(x**3) + log(age)")
    assert found["arm:age:x"].margins == ("arm", "age", "x", "arm:age", "arm:x")
    assert found["I(x ** 3)"].margins == ("x", "I(x ** 2)")
    assert found["log(age)"].kind == "number"


@pytest.mark.parametrize("call", ["bs(age, df=4)", "cr(age, df=3)", "poly(age, 2)", "poly(age, 1)"])
def test_a_basis_on_its_grid_matches_the_rows_there(call):
    dataset = read_dataset(f"y ~ arm + {call}", data=table)
    term = dataset.terms[call]
    assert (term.kind, term.variable) == ("basis", "age")
    assert_allclose(term.grid, table.age[::3])
    columns = dataset.X[:, term.columns]
    assert_allclose(term.basis, (columns - columns.mean(axis=0))[::3], atol=1e-12)


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pl.from_pandas, pa.table])
def test_a_selector_gets_the_frame_in_its_own_type(convert):
    data = convert(table.assign(x=table.x.where(table.index > 0)))
    dataset = read_dataset(data, "y", cluster="age", missing="drop")
    if not isinstance(data, pa.Table):
        (data.loc if isinstance(data, pd.DataFrame) else data)[3, "grade"] = 99
    frame, columns = pickle.loads(pickle.dumps(dataset.given))()
    assert type(frame) is type(data)
    assert columns == {"arm": [0, 1], "x": [2], "grade": [3]}
    assert frame.shape == (44, 3)
    assert_array_equal(frame["arm"], table.arm[1:])
    assert_array_equal(frame["grade"], table.grade[1:])


@pytest.mark.parametrize("numbers", [table[["y", "x"]] * 1.0, table[["age", "grade"]]])
def test_a_frame_of_numbers_comes_back_with_its_dtypes_and_index(numbers):
    mine = numbers[::-1].copy()
    dataset = read_dataset(mine, np.arange(45))
    mine.iloc[0] = 0
    pd.testing.assert_frame_equal(dataset.given()[0], numbers[::-1])


def test_a_selector_gets_sparse_matrices_arrays_and_coded_formulas():
    X = table[["age", "x"]].to_numpy()
    assert read_dataset(X, table.y).given is None
    matrix, columns = read_dataset(sparse.csr_matrix(X), table.y).given()
    assert type(matrix) is sparse.csr_matrix
    assert columns == {0: [0], 1: [1]}
    assert_array_equal(matrix.toarray(), X)
    dataset = read_dataset("y ~ arm + log(age)", data=table)
    first, _ = dataset.given()
    first.iloc[:] = 0
    frame, columns = dataset.given()
    assert list(frame) == list(columns) == dataset.names
    assert_allclose(frame["log(age)"], np.log(table.age))
