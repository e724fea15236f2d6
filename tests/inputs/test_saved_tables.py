"""Tables that went through a file, or through another library."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from selinf.inputs.features import Features
from selinf.inputs.read import read_dataset

N = 40
rng = np.random.default_rng(0)
table = pd.DataFrame(
    {
        "y": rng.normal(size=N),
        "a": rng.normal(size=N),
        "t": rng.random(N) < 0.5,
        "dose": np.resize(["low", "mid", "high", "low"], N),
    }
)
clean = read_dataset(table, "y")


def saved(frame, read=pd.read_csv):
    return read(io.BytesIO(frame.to_csv().encode()))


def parquet(frame):
    file = io.BytesIO()
    pq.write_table(pa.table(frame), file, row_group_size=15)
    return pq.read_table(pa.BufferReader(file.getvalue()))


@pytest.mark.parametrize(
    "data",
    [
        saved(table),
        saved(saved(table)),
        saved(table, pl.read_csv),
        saved(table.set_axis(np.arange(N)[::-1] // 2)),
        saved(table.set_axis([f"row {k}" for k in range(N)])),
        saved(table.set_index([np.arange(N) % 2, np.arange(N)])),
        saved(table).assign(**{"Unnamed: 5": np.nan}),
        parquet(table.set_axis(rng.permutation(N))),
        table.reset_index(),
    ],
)
def test_a_saved_index_is_set_aside(data):
    for dataset in read_dataset(data, "y"), read_dataset("y ~ .", data=data):
        assert dataset.names == clean.names
        np.testing.assert_allclose(dataset.X, clean.X)
        assert "saved row index" in dataset.notes[0]


def test_a_column_that_only_has_an_index_s_name_stays():
    for name, values in ("Unnamed: 0", table.a**2), ("index", np.arange(N) % 7):
        assert name in read_dataset(table.assign(**{name: values}), "y").names
    assert read_dataset("y ~ a + `Unnamed: 0`", data=saved(table)).notes == []


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    "convert",
    [
        parquet,
        lambda frame: pa.table(frame).to_batches()[0],
        lambda frame: parquet(frame).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_arrow_dictionaries_keep_their_nulls_and_order(convert, ordered):
    levels = ["low", "mid", "high"] if ordered else None
    frame = table.assign(dose=pd.Categorical(table.dose.where(table.index > 4), levels, ordered))
    with pytest.raises(ValueError, match="5 in column 'dose'"):
        read_dataset(convert(frame), "y")
    dataset, expected = (read_dataset(d, "y", missing="drop") for d in (convert(frame), frame))
    assert dataset.names == expected.names
    assert_array_equal(dataset.X, expected.X)
    assert dataset.given()[0].shape == (N - 5, 3)


def test_an_arrow_column_as_the_response():
    labels = pa.chunked_array([pa.array([None, *np.where(table.t, "yes", "no")[1:].tolist()])])
    dataset = read_dataset(table.a, labels.dictionary_encode(), family="binomial", missing="drop")
    assert_array_equal(dataset.y, table.t[1:])


def test_a_sparse_frame_stays_sparse_and_keeps_its_names():
    matrix = sparse.random_array((N, 3), density=0.3, rng=0)
    frame = pd.DataFrame.sparse.from_spmatrix(matrix, columns=list("abc"))
    dataset = read_dataset(frame, table.y)
    assert dataset.names == list("abc")
    assert_array_equal(dataset.X.toarray(), matrix.toarray())
    with pytest.raises(ValueError, match="missing values"):
        read_dataset(frame.sparse.to_dense().replace(0, np.nan).astype("Sparse[float]"), table.y)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("options", [{}, {"sparse": True}, {"dummy_na": True}])
def test_a_full_set_of_dummies_is_a_factor(options, intercept):
    data = table.assign(sex=np.resize(["f", "m", "m"], N))
    dataset, expected = (
        read_dataset(frame, "y", intercept=intercept)
        for frame in (pd.get_dummies(data, **options), data)
    )
    assert_array_equal(np.delete(dataset.X, list(dataset.set_aside), axis=1), expected.X)
    for name in "dose", "sex":
        assert dataset.terms[name][1:] == expected.terms[name][1:]
    features = Features(dataset.names, dataset.factors, dataset.set_aside)
    assert features.usable(["sex_f", "sex_m"], "keep") == dataset.factors["sex"]
    assert dataset.given()[1]["sex_f"] == dataset.factors["sex"]


def test_dummies_that_are_not_a_full_set_are_left_alone():
    dummies = pd.get_dummies(table, drop_first=True)
    shuffled = pd.get_dummies(table).assign(dose_low=lambda d: d.dose_low[::-1].to_numpy())
    for frame in dummies, shuffled.assign(dose_mid=rng.permutation(shuffled.dose_mid)):
        dataset = read_dataset(frame, "y")
        assert (dataset.factors, dataset.set_aside) == ({}, {})


@pytest.mark.parametrize("summarize", [pd.DataFrame.corr, pd.DataFrame.cov])
def test_a_graph_refuses_a_covariance_matrix(summarize):
    rows = pd.DataFrame(rng.normal(size=(N, 6))).add_prefix("v")
    matrix = summarize(rows)
    for form in matrix, matrix.round(2).to_numpy(), saved(matrix), sparse.csr_array(matrix):
        with pytest.raises(ValueError, match=r"covariance or correlation matrix.*rows"):
            read_dataset(form, family="graph")
    assert read_dataset(rows[:6], family="graph").X.shape == (6, 6)


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_logic_on_a_boolean_column(dtype):
    data = table.astype({"t": dtype})
    dataset = read_dataset("y ~ I(t & (a > 0)) + I(~t) + t:a", data=data)
    assert_array_equal(dataset.X, np.c_[table.t & (table.a > 0), ~table.t, table.t * table.a])


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("dose", "C(dose)"),
        ("bs(a,df=4)", "bs(a, df=4)"),
        ("a", "bs(a, df=4)"),
        ("t : C(dose)", "C(dose):t"),
    ],
)
def test_a_term_is_found_as_people_write_it(name, term):
    dataset = read_dataset("y ~ C(dose) * t + bs(a, df=4)", data=table)
    features = Features(dataset.names, dataset.factors, dataset.set_aside)
    assert features.resolve([name], "keep") == dataset.factors[term]
    with pytest.raises(ValueError, match="not a feature"):
        features.resolve(["bs(a,df=5)"], "keep")
