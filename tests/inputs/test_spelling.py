"""Text as people type it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from selinf.inputs.binary import encode_binary
from selinf.inputs.read import read_dataset

N = 60
y = np.random.default_rng(0).normal(size=N)
CLEAN = np.resize(["Absent", "Present", "Not known"], N)
SLIPS = [str, str.lower, str.upper, "{} ".format, " {}".format, "\ufeff{}\xa0".format]
SLIPS += [lambda label: label.replace(" ", "  ")]


def read(labels, **options):
    return read_dataset(pd.DataFrame({"x": np.resize(np.array(labels, object), N)}), y, **options)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(SLIPS), min_size=N, max_size=N))
def test_spaces_and_case_in_words_make_no_level(slips):
    typed = [slip(label) for slip, label in zip(slips, CLEAN.tolist(), strict=True)]
    dataset, clean = read([*CLEAN[:3], *typed[3:]]), read(CLEAN)
    assert_array_equal(dataset.X, clean.X)
    assert [name.lower() for name in dataset.names] == [name.lower() for name in clean.names]
    assert len(dataset.notes) == (typed[3:] != CLEAN[3:].tolist())


@pytest.mark.parametrize("slip", ["Absent.", "\uff21bsent", "Absent\0"])
def test_other_slips_of_the_keyboard(slip):
    assert read([*["Absent", "Present"] * 5, slip]).names == ["x[T.Present]"]


def test_one_style_is_kept_even_where_the_slip_is_commoner():
    dataset = read(["absent", "absent", "Absent", "Present"])
    assert dataset.names == ["x[T.Present]"]
    assert dataset.details == {"respelled": {"x": {"absent": "Absent"}}}


@pytest.mark.parametrize(
    "codes", [["AA", "Aa", "aa"], ["M", "m", "F"], ["AABB", "AaBb", "aabb"], ["7Qx1", "7qX1", "b"]]
)
def test_short_codes_that_differ_in_case_are_ambiguous(codes):
    with pytest.raises(ValueError, match=rf"{codes[1]!r}.* in column 'x' differ only in letter"):
        read(codes)
    table = pd.DataFrame({"y": y, "x": np.resize(codes, N)})
    assert read_dataset(table.astype({"x": "category"}), "y").X.shape == (N, 2)
    assert read_dataset("y ~ C(x)", data=table).X.shape == (N, 2)


def test_a_categorical_is_taken_as_it_is():
    table = pd.DataFrame({"x": pd.Categorical(np.resize(["high", "High", "high "], N))})
    assert read_dataset(table, y).X.shape == (N, 2)


def test_blanks_are_missing_and_leave_numbers_as_numbers():
    with pytest.raises(ValueError, match=r"missing values .* 20 in column 'x'"):
        read(["a", " ", "b"])
    assert_array_equal(read(["1", " ", "2", "5"], missing="drop").X[:3, 0], [1, 2, 5])


def test_responses_clusters_and_selectors_get_the_same_tidying():
    table = pl.DataFrame(
        {
            "y": np.resize(["yes", "No", "YES ", "no"], N),
            "x": np.resize(["low", "high", "low "], N),
            "site": [f"{' ' * (row % 2)}site {row % 5}" for row in range(N)],
        }
    )
    dataset = read_dataset(table, "y", family="binomial", cluster="site")
    assert_array_equal(dataset.y, np.resize([1, 0], N))
    assert_array_equal(dataset.cluster, np.arange(N) % 5)
    assert set(dataset.given()[0]["x"]) == {"low", "high"}
    assert b"selinf" not in pickle.dumps(dataset.details)


@pytest.mark.parametrize(
    ("one", "zero"),
    [
        ("default", "no default"),
        ("Default", "NoDefault"),
        ("Responder", "non-responder"),
        ("responder", "NONRESPONDER"),
        ("churn", "not_churn"),
        ("responded", "didn't respond"),
        ("employed", "unemployed"),
        ("cancer", "cancer-free"),
        ("HER2+", "HER2-"),
        ("with pain", "without pain"),
        ("Malignant", "benign"),
        ("not alive", "alive"),
        ("AA", "A"),
    ],
)
def test_the_plain_label_counts_as_one(one, zero):
    for labels in [one, zero], [zero, one]:
        assert encode_binary(labels, "y")[1] == one


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([*"012345678" * 3, "unknown"], "mixed with 'unknown'"),
        ([*range(9), "unknown"], "mixed with 'unknown'"),
        ([*"012345678" * 3, "1O"], "mixed with '1O'"),
        (["1,5", "2", "2,25"], "with commas, such as '1,5', '2,25'.*decimal="),
        ([f"{k},{k}" for k in range(N)], "decimal commas"),
        ([f"1.{k:03},5" for k in range(N)], "decimal commas"),
        ([f"{k}.5%" for k in range(20)], "with a unit or separator, such as '0.5%'"),
        ([f"${k},200" for k in range(20)], "with a unit or separator"),
    ],
)
def test_numbers_read_as_text_are_refused_with_the_cause(labels, message):
    with pytest.raises(ValueError, match=message):
        read(labels)
    table = pd.DataFrame({"y": y, "x": np.resize(np.array(labels, object), N)})
    with pytest.raises(ValueError, match=message):
        read_dataset("y ~ I(2 * x)", data=table)


@pytest.mark.parametrize(
    "labels",
    [["0", "1", "2", "3+"], ["1", "2a", "2b"], ["5 mg", "10 mg"], [f"site {k}" for k in range(12)]],
)
def test_labels_with_digits_are_still_levels(labels):
    assert read(labels).X.shape[1] == len(labels) - 1


def test_a_response_with_decimal_commas_says_so():
    with pytest.raises(ValueError, match=r"'1,5'.*decimal commas"):
        read_dataset(y, np.resize(["1,5", "2"], N))


def test_many_doubtful_columns_get_one_line():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"p{k}": rng.choice(["-", ".", "K"], N) for k in range(40)})
    dataset = read_dataset(table, y)
    assert len(dataset.notes) == 1
    assert len(dataset.notes[0]) < 150
    assert set(dataset.details["doubtful_labels"]["p39"]) == {"-", "."}
