"""Formulas and factors."""

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from selinf.inputs.read import read_dataset

rng = np.random.default_rng(1)
N = 36
table = pd.DataFrame(
    {
        "y": rng.normal(size=N),
        "age": rng.integers(20, 120, N).astype(np.int8),
        "arm": ["b", "a", "c"] * 12,
        "alk.phos": rng.uniform(1, 9, N),
        "sex": ["m", "f"] * 18,
    }
)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.booleans())
def test_frames_and_formulas_agree_with_formulaic(seed, intercept):
    rng = np.random.default_rng(seed)
    data = table[rng.permutation(table.columns)].copy()
    data["arm"] = pd.Categorical(data["arm"], categories=rng.permutation(list("abc")))
    expected = formulaic.model_matrix("y ~ ." if intercept else "y ~ . - 1", data).rhs
    expected = expected.iloc[:, int(intercept) :]
    for dataset in [
        read_dataset(data, "y", intercept=intercept),
        read_dataset("y ~ .", data=data, intercept=intercept),
    ]:
        assert dataset.names == list(expected.columns)
        assert_array_equal(dataset.X, expected)
        assert dataset.factors == {
            term: [j for j, name in enumerate(dataset.names) if name.startswith(term)]
            for term in ["arm", "sex"]
        }


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ arm * age + log(alk.phos) + sex"])
def test_storage_does_not_matter(formula):
    clean = read_dataset(formula, data=table)
    polars = pl.DataFrame(table.to_dict("list"))
    for data in [
        table.astype(object),
        table.convert_dtypes(),
        table.set_axis([7] * N),
        table.assign(arm=pd.Categorical(table["arm"], categories=["unused", "a", "b", "c"])),
        polars,
        polars.cast({"arm": pl.Categorical, "sex": pl.Enum(["f", "m"])}),
    ]:
        dataset = read_dataset(formula, data=data)
        assert (dataset.names, dataset.factors) == (clean.names, clean.factors)
        assert_array_equal(dataset.X, clean.X)


def test_transforms_and_interactions():
    before = table.copy()
    formula = "y ~ log(alk.phos) + I(age ** 2) + poly(age, 2) + C(age // 60) + sex + sex:age"
    dataset = read_dataset(formula, data=table)
    assert dataset.names[:2] == ["log(alk.phos)", "I(age ** 2)"]
    assert_allclose(dataset.X[:, 0], np.log(table["alk.phos"]))
    assert_allclose(dataset.X[:, 1], table["age"].astype(float) ** 2)  # int8 would overflow
    groups = {"poly(age, 2)": [2, 3], "C(age // 60)": [4], "sex": [5], "sex:age": [6, 7]}
    assert dataset.factors == groups
    assert dataset.names[4] == "C(age // 60)[T.1]"
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("left", ["alk.phos", "log(alk.phos)", "`alk.phos`", "Q('alk.phos')"])
def test_the_dot_leaves_out_the_response(left):
    dataset = read_dataset(f"{left} ~ . - arm - sex", data=table)
    assert dataset.names == ["y", "age"]
    assert_allclose(np.exp(dataset.y) if "log" in left else dataset.y, table["alk.phos"])


@pytest.mark.parametrize("right", ["sex", "sex + log(age)"])
def test_intercept(right):
    for suffix, asked in [(" - 1", True), (" + 0", True), ("", False)]:
        dataset = read_dataset(f"y ~ {right}{suffix}", data=table, intercept=asked)
        assert (dataset.intercept, dataset.names[:2]) == (False, ["sex[f]", "sex[m]"])
    cox = read_dataset(f"alk.phos + I(y > 0) ~ {right} - 1", data=table, family="cox")
    assert (cox.intercept, cox.names[0]) == (True, "sex[T.m]")
    assert_array_equal(cox.y, np.c_[table["alk.phos"], table["y"] > 0])


@pytest.mark.parametrize("right", ["arm", "arm + log(age)"])
def test_only_used_columns_and_remaining_levels_count(right):
    data = table.assign(sex=None, arm=table["arm"].astype("category"))
    data.loc[data["arm"] == "a", "y"] = np.nan
    dataset = read_dataset(f"y ~ {right}", data=data, missing="drop")
    assert (len(dataset.y), dataset.factors, dataset.names[0]) == (24, {"arm": [0]}, "arm[T.c]")


@pytest.mark.parametrize("right", ["site + age", "site + log(age)"])
def test_a_single_level_is_set_aside(right):
    dataset = read_dataset(f"y ~ {right}", data=table.assign(site="here"))
    assert (dataset.names[0], dataset.set_aside) == ("site", {0: "constant"})


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ odd * age"])
@pytest.mark.parametrize(
    ("odd", "error", "message"),
    [
        (["?", *map(str, range(1, N))], ValueError, r"numbers as text, mixed with '\?'"),
        (["<5", *range(1, N)], ValueError, "numbers as text, mixed with '<5'"),
        (["0", "1", "NA"] * 12, ValueError, "numbers as text, mixed with 'NA'"),
        ([str(i / 2) for i in range(N)], ValueError, "numbers as text"),
        ([f"P{i}" for i in range(N)], ValueError, "identifier"),
        (pd.date_range("2020", periods=N), TypeError, "datetime"),
        (pd.date_range("2020", periods=N).date, TypeError, "date"),
        (np.arange(N) * 1j, TypeError, "complex"),
        ([[1, 2]] * N, TypeError, "lists"),
    ],
)
def test_columns_that_are_not_factors(formula, odd, error, message):
    with pytest.raises(error, match=f"'odd'.*{message}"):
        read_dataset(formula, data=table.assign(odd=odd))


def test_codes_as_text_are_factors_and_doubtful_labels_are_noted():
    data = table[["y"]].assign(stage=["1", "2", "3+"] * 12, arcus=["NA", "no", "no", "yes"] * 9)
    dataset = read_dataset(data, "y")
    assert dataset.factors == {"stage": [0, 1], "arcus": [2, 3]}
    assert dataset.notes == ["In column 'arcus', 'NA' counts as a label, not as a missing value."]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ agee", {}, "'agee'.*Did you mean 'age'"),
        ("y ~ . - agee", {}, "'agee'.*Did you mean 'age'"),
        ("y ~ log(agee)", {}, "agee"),
        ("y ~ log(nothing) + age", {}, "nothing"),
        ("y ~ log(arm)", {}, "cannot be evaluated"),
        ("y ~ log(age - 60)", {}, r"NaN.*log\(age - 60\)"),
        ("y ~ log(0 * age)", {}, r"infinite values in 'log\(0 \* age\)'"),
        ("y ~ C(age.where(age > 60))", {}, "NaN"),
        ("y ~ C(arm, levels=['a', 'b'])", {}, "outside of the nominated levels"),
        ("y ~ .", {"data": table.rename(columns={"age": 1})}, "column named 1"),
        ("log(y) ~ age", {}, r"NaN.*log\(y\)"),
        ("y ~ (age", {}, "cannot be read"),
        ("y ~ log(age", {}, "cannot be read"),
        ("y ~ `age", {}, "cannot be read"),
        ("y ~ age | sex", {}, "not supported"),
        ("y ~ 1", {}, "no columns"),
        ("y ~ y + age", {}, "copy of the response"),
        ("~ age", {}, "y is missing"),
        ("y ~ age", {"y": "alk.phos"}, "Leave one of them out"),
        ("y + age ~ .", {}, "2 responses"),
        ("Surv(age, y) ~ .", {"family": "cox"}, r"time \+ event"),
        ("y ~ .", {"data": None}, "data="),
    ],
)
def test_bad_formulas(formula, options, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(formula, **{"data": table} | options)
