"""Inference does not depend on the units of the columns or of the response."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import selinf
from tests.cases import assert_same, every_family, every_problem, make, make_graph

NAMES = [f"x{j}" for j in range(8)]
sizes = st.floats(-3, 4).map(lambda power: 10**power)
scales = st.lists(sizes | sizes.map(np.negative), min_size=8, max_size=8)
shifts = st.lists(st.floats(-1e4, 1e4), min_size=8, max_size=8)
SCALES = pd.Series([1e-3, -1e4, 3, -0.02, 1, 50, -1, 7], NAMES)
SHIFTS = [5, 1e5, -3, 0, 1e4, 0, 2, 1]


@every_problem
@every_family
@settings(max_examples=5)
@given(scales=scales, shifts=shifts, seed=st.integers(0, 99))
def test_columns_in_other_units(select, family, scales, shifts, seed):
    X, y = make(family, seed=seed)
    fit, other = select(X, y, family=family), select(X * scales + shifts, y, family=family)
    assert other.selected == fit.selected
    assert_same(fit, other, pd.Series(scales, NAMES)[fit.selected].to_numpy())


@every_family
@pytest.mark.parametrize(
    "options",
    [
        {"randomizer": None},
        {"randomizer": selinf.GaussianNoise()},
        {"lam": "cv"},
        {"method": "split"},
        {"model": "nonparametric"},
        {"target": "full"},
        {"keep": ["x3"], "l1_ratio": 0.5},
    ],
    ids=str,
)
def test_columns_in_other_units_under_other_options(family, options):
    X, y = make(family)
    fit, other = (selinf.lasso(Z, y, family=family, **options) for Z in (X, X * SCALES + SHIFTS))
    assert other.selected == fit.selected
    assert_same(fit, other, SCALES[fit.selected].to_numpy())


@settings(max_examples=10)
@given(scales=scales, shifts=shifts)
def test_nodes_in_other_units(scales, shifts):
    X, units = make_graph(), pd.Series(scales, NAMES)
    fit, other = selinf.graphical_lasso(X), selinf.graphical_lasso(X * scales + shifts)
    assert other.selected == fit.selected
    assert_same(fit, other, np.array([units[a] * units[b] for a, b in fit.selected]))


@every_problem
@pytest.mark.parametrize("p", [8, 300])
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_response_in_other_units(select, p, scale):
    X, y = make(p=p)
    fit, other = select(X, y), select(X, scale * (y + 1000))
    assert other.selected == fit.selected
    assert other.sigma == pytest.approx(scale * fit.sigma)
    assert_same(fit, other, 1 / scale)


@every_problem
def test_only_the_order_of_survival_times_matters(select):
    X, y = make("cox")
    assert_same(select(X, y, family="cox"), select(X, y ** [3, 1] * [365, 1], family="cox"))
