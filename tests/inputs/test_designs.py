import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from selinf.inputs.read import read_dataset

rng = np.random.default_rng(0)
N = 24
table = pd.DataFrame(
    {
        "y": rng.poisson(3, N),
        "a": rng.normal(size=N),
        "b": rng.normal(size=N),
        "firm": np.repeat(list("fedcba"), 4),
        "year": np.tile([2003, 2001, 2002, 2000], 6),
    }
)
X, y = table[["a", "b"]], table.y
FIRM, YEAR = np.repeat([5, 4, 3, 2, 1, 0], 4), np.tile([3, 1, 2, 0], 6)
survival = (np.arange(1.0, N + 1), (table.firm != "c").astype(int))


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((table, "y"), {"absorb": ["firm", "year"], "cluster": "firm"}),
        ((pl.from_pandas(table), "y"), {"absorb": ("firm", "year"), "cluster": "firm"}),
        (("y ~ . - 1",), {"absorb": ["firm", "year"], "cluster": "firm", "data": table}),
        ((X, y), {"absorb": ["firm", table.year], "cluster": ["firm"], "data": table}),
        ((X, y), {"absorb": table[["firm", "year"]], "cluster": table.firm.tolist()}),
        ((X, y), {"absorb": np.c_[FIRM, YEAR], "cluster": pd.Series(FIRM + 2**60, dtype="Int64")}),
    ],
)
def test_labels_come_by_name_or_as_arrays_and_are_not_predictors(arguments, options):
    dataset = read_dataset(*arguments, intercept=False, **options)
    assert dataset.names == ["a", "b"]
    assert dataset.intercept
    assert_array_equal(dataset.cluster, FIRM)
    assert_array_equal(dataset.absorb, [FIRM, YEAR])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, N - 1), min_size=1, max_size=6))
def test_rows_with_missing_labels_are_dropped_in_step(gone):
    kept = ~np.isin(np.arange(N), list(gone))
    data = table.assign(firm=table.firm.where(kept))
    with pytest.raises(ValueError, match=rf"missing.* {len(gone)} in cluster \('firm'\)"):
        read_dataset(data, "y", cluster="firm")
    dataset = read_dataset(data, "y", cluster="firm", absorb="year", missing="drop")
    assert_array_equal(dataset.X, X[kept])
    assert_array_equal(dataset.cluster, np.unique(FIRM[kept], return_inverse=True)[1])
    assert_array_equal(dataset.absorb[0], np.unique(YEAR[kept], return_inverse=True)[1])
    assert dataset.details["missing"] == {"cluster ('firm')": len(gone)}


def test_strata_entry_and_a_stratum_without_events():
    dataset = read_dataset(X, survival, family="cox", strata=table.firm, entry=survival[0] - 1)
    assert_array_equal(dataset.strata, FIRM)
    assert_array_equal(dataset.entry, np.arange(N))
    assert "No events in 1 of 6 strata ('c')" in dataset.notes[0]
    crossed = read_dataset(X, survival, family="cox", strata=[table.firm, YEAR % 2])
    assert_array_equal(crossed.strata, 2 * FIRM + YEAR % 2)


def test_exposure_becomes_the_offset():
    dataset = read_dataset(table, "y", family="poisson", exposure="year", offset="a")
    assert_allclose(dataset.offset, np.log(table.year) + table.a)
    assert "year" not in dataset.names


def test_a_graph_takes_clusters():
    assert_array_equal(read_dataset(table, family="graph", cluster="firm").cluster, FIRM)


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("gaussian", {"cluster": np.ones(N)}, "only 1 cluster"),
        ("gaussian", {"cluster": YEAR}, "only 4 clusters.*at least 5"),
        ("gaussian", {"cluster": [FIRM, YEAR]}, "at most 1 set"),
        ("gaussian", {"cluster": FIRM[1:]}, "24 rows but cluster has 23"),
        ("gaussian", {"cluster": table.firm[::-1]}, "different pandas indexes"),
        ("gaussian", {"absorb": ["a", "b", "c"]}, "at most 2 sets"),
        ("gaussian", {"absorb": np.arange(N)}, "different label in every row"),
        ("gaussian", {"strata": FIRM}, 'strata belongs to family="cox"'),
        ("poisson", {"entry": FIRM}, 'entry belongs to family="cox"'),
        ("poisson", {"absorb": FIRM}, "absorb belongs to least squares"),
        ("gaussian", {"exposure": FIRM}, 'exposure belongs to family="poisson"'),
        ("poisson", {"exposure": FIRM}, "zero or negative in 4 rows"),
        ("cox", {"entry": np.full(N, 2)}, "at or after the exit time in 2 rows"),
        ("cox", {"strata": np.arange(N)}, "different label in every row"),
    ],
)
def test_a_bad_design_names_the_cause(family, options, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(X, survival if family == "cox" else y, family=family, **options)
