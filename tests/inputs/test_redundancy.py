"""Constant and copied columns."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from selinf.inputs.read import read_dataset
from selinf.inputs.redundancy import find_redundant
from selinf.losses.design import summarize_columns

rng = np.random.default_rng(4)
a, b, y = rng.normal(size=(3, 25))


def by_brute_force(X, intercept):
    X = X - X[0] if intercept else X
    reasons = {}
    for j, column in enumerate(X.T):
        earlier = (k for k in range(j) if k not in reasons)
        like = [k for k in earlier if np.linalg.matrix_rank(X[:, [k, j]], tol=1e-9) == 1]
        if not column.any():
            reasons[j] = "constant"
        elif like:
            reasons[j] = f"a copy of {like[0]}"
    return reasons


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csc_array])
@given(seed=st.integers(0, 1000), intercept=st.booleans(), weighted=st.booleans())
def test_against_brute_force(store, seed, intercept, weighted):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 2, size=(4, 16)) * rng.choice([-3, 0.1, 1], 16) + rng.choice([0, 0, 2], 16)
    weights = rng.uniform(0.1, 3, 4) if weighted else None
    dataset = read_dataset(store(X), y[:4], intercept=intercept, sample_weight=weights)
    assert dataset.set_aside == by_brute_force(X, intercept)
    assert dataset.X.shape == X.shape


def test_units_and_rounding():
    X = np.c_[a, b, 1e4 * a + 5, 1e3 - 1e-3 * b, a + 1e-5 * b, (a + 1) - a]
    dataset = read_dataset(X, y)
    assert dataset.set_aside == {2: "a copy of 0", 3: "a copy of 1", 5: "constant"}
    assert "2 (a copy of 0), 3 (a copy of 1), 5 (constant)" in dataset.notes[0]


def test_equal_fingerprints_are_not_enough():
    X = np.c_[a, b, 2 * b, 3 * a]
    summary = summarize_columns(X)
    colliding = summary._replace(fingerprint=summary.sd)
    assert find_redundant(X, list("abcd"), colliding, True) == {
        2: "a copy of 'b'",
        3: "a copy of 'a'",
    }


def test_thousands_get_a_short_note():
    dataset = read_dataset(np.outer(a, np.arange(1, 30_001)), y)
    assert list(dataset.set_aside) == list(range(1, 30_000))
    assert len(dataset.notes[0]) < 300
    assert "29989 more" in dataset.notes[0]


def test_nothing_but_constants():
    with pytest.raises(ValueError, match="Every predictor is constant"):
        read_dataset(np.ones((25, 2)), y)
