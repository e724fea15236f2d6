"""Rows that separate, and counts that rest on few rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize

import selinf
from selinf.targets.refit import refit
from selinf.targets.separation import firth_refit
from tests.cases import make, respond, separating, words


def firth(X, y, family):
    data = selinf.Analysis(X, y, family, standardize=False)._data
    return firth_refit(refit(data.loss, np.arange(X.shape[1]))).coef


def test_one_dummy_gains_about_half_an_event_and_half_a_non_event():
    x, y = np.arange(4000) < 7, (np.arange(4000) < 7) | (np.arange(4000) % 4 == 0)
    expected = np.log(7.5 / 0.5) - np.log(y[~x].sum() / (~y[~x]).sum())
    assert firth(1.0 * x[:, None], y, "binomial") == pytest.approx([expected], rel=2e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_the_refit_maximizes_the_penalized_likelihood_of_statsmodels(family):
    X, y = make(family, n=80, p=2)
    X = X.assign(quiet=1.0 * (np.cumsum(y.reshape(80, -1)[:, -1] == 0) <= 6))
    X.loc[y.reshape(80, -1)[:, -1] > 0, "quiet"] = 0.0
    if family == "cox":
        model = sm.PHReg(y[:, 0], X, status=y[:, 1], ties="efron")
    else:
        model = (sm.Logit if family == "binomial" else sm.Poisson)(y, X.assign(one=1.0))

    def objective(coef):
        return 0.5 * np.log(np.linalg.inv(-model.hessian(coef))[2, 2]) - model.loglike(coef)

    best = optimize.minimize(objective, np.zeros(3 + (family != "cox"))).x
    np.testing.assert_allclose(firth(X, y, family), best[:3], atol=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_nothing_beyond_a_separating_estimate_is_rejected(sign):
    X, y = make("binomial")
    fit = selinf.lasso(X.assign(sure=sign * y * (X.x5 > 0.5)), y, family="binomial")
    near, far = sign * fit.conf_int().loc["sure"].to_numpy()[::sign]
    assert 0 < near < sign * fit.table.estimate["sure"] < far == np.inf
    assert fit.pvalues(sign * near)["sure"] == pytest.approx(0.05, abs=0.005)
    assert fit.pvalues(sign * 50.0)["sure"] == 1
    assert fit.table.pvalue["sure"] < 0.05
    assert "for separating some rows perfectly: 'sure'" in words(fit)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).conf_int(0.8), fit.conf_int(0.8))


def test_a_sandwich_has_no_residuals_to_test_a_separating_row_with():
    X, y = make("binomial")
    fit = selinf.lasso(X.assign(sure=y * (X.x5 > 0.5)), y, family="binomial", model="nonparametric")
    assert fit.not_estimable == {"sure": "it separates some rows perfectly"}


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_selected_noise_that_separates_is_not_rejected_too_often(family):
    rejected = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        X = np.argsort(rng.random((60, 40)), axis=0) < 5
        fit = selinf.forward_stepwise(X, respond(family, np.zeros(60), rng), 2, family=family)
        rejected += (fit.table.pvalue[separating(fit)] < 0.1).tolist()
    assert len(rejected) >= 20
    assert np.mean(rejected) <= 0.1 + 3 * np.sqrt(0.09 / len(rejected))


@pytest.mark.parametrize("ones", [1, 3, 6])
def test_rare_dummies_take_the_overdispersion_of_the_other_rows(ones):
    """These rows happen to agree, so their own sandwich is 0. The others have α = ½."""
    y = np.random.default_rng(0).negative_binomial(2, 0.2, 5000)
    y[:ones] = 8
    fit = selinf.Analysis(np.arange(5000)[:, None] < ones, y, "poisson").infer([0])
    expected = np.sqrt((1 / 8 + 0.5) / ones) * (1 + 7 / 6 / ones if ones < 5 else 1)
    assert np.ptp(fit.conf_int(0.6827).to_numpy()) / 2 == pytest.approx(expected, rel=0.05)
