"""The response of each family."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from selinf.inputs.binary import encode_binary
from selinf.inputs.read import read_dataset

rng = np.random.default_rng(2)
X = rng.normal(size=(12, 3))
time = np.arange(1.0, 13)
event = np.array([1, 0, 0] * 4)


def labels(zero, one):
    return [one if e else zero for e in event]


@pytest.mark.parametrize(
    "y",
    [
        time.tolist(),
        time[:, None],
        time.astype(object),
        pd.Series(time, dtype="Int64"),
        pd.Series(time, dtype="category"),
        pd.DataFrame({"y": time}),
        pd.Index(time),
        pl.Series(time),
        pl.DataFrame({"y": time}),
    ],
)
def test_forms_of_y(y):
    assert_array_equal(read_dataset(X, y).y, time, strict=True)


@pytest.mark.parametrize(
    ("y", "one", "noted"),
    [
        (event, 1, False),
        (event == 1, True, False),
        (pd.Series(event == 1, dtype="boolean"), 1, False),
        (pd.Categorical(event, categories=[1, 0]), 1, False),
        (labels(1, 2), 2, True),
        (labels(-1.0, 1.0), 1, True),
        (labels(9, 10), 10, True),
        (labels("no", "yes"), "yes", True),
        (labels("Control", "Case"), "Case", True),
        (labels("b", "c"), "c", True),
        (pl.Series(labels("no", "yes")), "yes", True),
        (pd.Categorical(labels("no", "yes"), categories=["yes", "maybe", "no"]), "yes", True),
        (pd.Categorical(labels("mild", "bad"), categories=["mild", "bad"]), "bad", True),
    ],
)
def test_two_classes(y, one, noted):
    dataset = read_dataset(X, y, family="binomial")
    assert_array_equal(dataset.y, event.astype(float), strict=True)
    assert dataset.notes == ([f"In y, {one!r} counts as 1."] if noted else [])
    assert encode_binary(y, "y")[1] == one


def test_encode_binary_refuses_missing_values():
    with pytest.raises(ValueError, match="treatment has 1 missing"):
        encode_binary(["a", None, "b"], "treatment")


@pytest.mark.parametrize(
    "y",
    [
        np.c_[time, event],
        np.c_[time, event].tolist(),
        (time, event == 1),
        [pd.Series(time), pd.Series(event)],
        pd.DataFrame({"t": time, "e": event == 1}),
        pl.DataFrame({"t": time, "e": event}),
        np.rec.fromarrays([time, event]),
        np.rec.fromarrays([event == 1, time]),
        ("t", "e"),
    ],
)
def test_forms_of_survival(y):
    data = {"t": time, "e": event} if isinstance(y, tuple) and isinstance(y[0], str) else None
    assert_array_equal(read_dataset(X, y, data=data, family="cox").y, np.c_[time, event])


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("gaussian", None, "y is missing"),
        ("gaussian", np.ones(12), "y is constant"),
        ("gaussian", np.c_[time, event], "y must be a single column"),
        ("gaussian", labels("no", "yes"), 'y must hold numbers.*family="binomial"'),
        ("gaussian", labels("1", "inf"), "y has infinite"),
        ("gaussian", pd.Series(pd.date_range("2020", periods=12, tz="UTC")), "y must hold numbers"),
        ("binomial", ["yes"] * 12, "y has only one class, 'yes'"),
        ("binomial", time % 3, "y must have two classes, but has 3"),
        ("poisson", time - 2, r"y has negative values \(-1\)"),
        ("poisson", time / 2, "y has values that are not whole"),
        ("poisson", 0 * time, "y is constant"),
        ("cox", time, "y must have two columns"),
        ("cox", (time - 2, event), "y's time column has negative times"),
        ("cox", (time, event + 1), r"y's event column has event codes other than 0 and 1 \(2\)"),
        ("cox", (event, time), "time first"),
        ("cox", (time, 0 * event), "no events"),
        ("cox", (time, event[1:]), "y's event column has 11"),
    ],
)
def test_bad_responses(family, y, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(X, y, family=family)


def test_a_custom_response_is_any_finite_numbers():
    assert_array_equal(read_dataset(X, -np.ones(12), family="custom").y, -1)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("weights", [None, time])
@pytest.mark.parametrize(
    ("family", "y", "column"),
    [
        ("gaussian", time - time.mean(), time - time.mean()),
        ("binomial", labels("no", "yes"), 1 - event),
        ("binomial", event + 1, event + 1),
        ("cox", (time, event), time),
        ("cox", (time, event), event),
    ],
)
def test_the_response_among_the_columns(family, y, column, weights, store):
    centred = X - X.mean(axis=0)
    with pytest.raises(ValueError, match="column 3 is a copy of the response"):
        read_dataset(store(np.c_[centred, column]), y, family=family, sample_weight=weights)
    shuffled = store(np.c_[centred, np.roll(column, 1)])
    assert read_dataset(shuffled, y, family=family, sample_weight=weights).set_aside == {}
