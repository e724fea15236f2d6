"""Weights and offsets, with the naive columns checked against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm

import selinf
from tests.cases import assert_same, every_family, every_problem, make

GLM = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}
OFFSET = np.sin(np.arange(200.0))
WEIGHTS = 1.0 + np.arange(200) % 3


def assert_naive(fit, result):
    count = len(fit.selected)
    np.testing.assert_allclose(fit.table.naive_estimate, result.params[-count:], rtol=1e-5)
    np.testing.assert_allclose(fit.naive_std_error, result.bse[-count:], rtol=1e-4)
    np.testing.assert_allclose(fit.table.naive_pvalue, result.pvalues[-count:], rtol=1e-2)


@every_problem
@every_family
def test_offsets(select, family):
    X, y = make(family)
    if family == "cox":
        y[:, 0] = np.ceil(5 * y[:, 0])
    fit = select(X, y, family=family, offset=OFFSET)
    Z = X[fit.selected].to_numpy()
    if family == "gaussian":
        model = sm.OLS(y - OFFSET, sm.add_constant(Z))
    elif family == "cox":
        model = sm.PHReg(y[:, 0], Z, y[:, 1], offset=OFFSET, ties="efron")
    else:
        model = sm.GLM(y, sm.add_constant(Z), GLM[family], offset=OFFSET)
    assert_naive(fit, model.fit())


@every_problem
def test_weights_in_least_squares_are_precisions(select):
    X, y = make()
    fit = select(X, y, sample_weight=WEIGHTS)
    assert_naive(fit, sm.WLS(y, sm.add_constant(X[fit.selected].to_numpy()), WEIGHTS).fit())


@every_problem
@pytest.mark.parametrize("family", GLM)
def test_weights_in_other_families_get_the_sandwich(select, family):
    X, y = make(family)
    fit = select(X, y, family=family, sample_weight=WEIGHTS)
    model = sm.GLM(y, sm.add_constant(X[fit.selected].to_numpy()), GLM[family], var_weights=WEIGHTS)
    assert_naive(fit, model.fit(cov_type="HC0"))
    assert "sandwich" in str(fit)


def test_cox_weights_estimate_as_repeated_rows_do():
    X, y = make("cox")
    fit = selinf.lasso(X, y, family="cox", sample_weight=WEIGHTS)
    rows = np.repeat(np.arange(200), WEIGHTS.astype(int))
    model = sm.PHReg(y[rows, 0], X[fit.selected].to_numpy()[rows], y[rows, 1], ties="breslow")
    np.testing.assert_allclose(fit.table.naive_estimate, model.fit().params, rtol=1e-5)


@every_problem
@every_family
def test_the_scale_of_weights_does_not_matter(select, family):
    X, y = make(family)

    def weighted(weights):
        return select(X, y, family=family, sample_weight=weights)

    assert_same(weighted(WEIGHTS), weighted(1e-3 * WEIGHTS))
    assert_same(weighted(None), weighted(np.full(200, 7.0)))
    assert_same(weighted(np.arange(200) >= 10), select(X[10:], y[10:], family=family))


@every_family
def test_no_intercept(family):
    X, y = make(family)
    X += 0.5
    fit = selinf.lasso(X, y, family=family, intercept=False)
    Z = X[fit.selected].to_numpy()
    if family == "cox":
        model = sm.PHReg(y[:, 0], Z, y[:, 1])
    else:
        model = sm.GLM(y, Z, GLM[family]) if family in GLM else sm.OLS(y, Z)
    assert_naive(fit, model.fit())
