"""The curve of a spline or polynomial."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import selinf
from tests.cases import make
from tests.results.test_storage import released


def curved(family="gaussian"):
    X, y = make(family, n=300, p=3)
    return X.assign(y=y)


def test_without_selection_the_band_is_that_of_least_squares():
    data = curved()
    analysis = selinf.Analysis("y ~ poly(x0, 3) + x1", data=data, sigma=1)
    curve = analysis.infer(features=["poly(x0, 3)", "x1"]).curve("x0", 0.9)
    powers = np.vander(data.x0, 4)
    plain = sm.OLS(data.y, np.column_stack([powers, data.x1])).fit()
    rows = np.pad(np.vander(curve.index, 4) - powers.mean(axis=0), ((0, 0), (0, 1)))
    half = stats.norm.ppf(0.95) * np.sqrt(np.diag(rows @ plain.normalized_cov_params @ rows.T))
    expected = (rows @ plain.params)[:, None] + half[:, None] * [0, -1, 1]
    np.testing.assert_allclose(curve, expected, atol=1e-6)
    assert curve.index[[0, -1]].tolist() == [data.x0.min(), data.x0.max()]


def test_the_band_covers_a_flat_curve_that_was_selected_by_chance():
    rng, data = np.random.default_rng(0), make(n=60, p=1)[0]
    selective, naive = [], []
    while len(selective) < 100:
        data["y"] = rng.normal(size=60)
        # This is the lasso's own rule for the linear column, which saves the other calls.
        if abs(np.mean(stats.zscore(data.x0) * data.y)) < 0.25:
            continue
        options = {"keep": ["poly(x0, 2)[2]"], "sigma": 1, "randomizer": None}
        fit = selinf.lasso("y ~ poly(x0, 2)", data=data, lam=0.25, **options)
        low, high = fit.curve("x0", 0.8)[["ci_low", "ci_high"]].to_numpy().T
        selective.append(np.mean((low < 0) & (high > 0)))
        (pivots,) = fit._curves.values()
        naive.append(np.mean(np.abs(pivots.observed / pivots.scale) < stats.norm.ppf(0.9)))
    assert np.mean(selective) == pytest.approx(0.8, abs=3 * stats.sem(selective))
    assert np.mean(naive) < 0.6


def test_ratios_names_and_storage():
    fit = selinf.group_lasso("y ~ poly(x0, 2) + x1", data=curved("binomial"), family="binomial")
    ratios = pickle.loads(pickle.dumps(fit)).curve("poly(x0,2)", ratios=True)
    assert ratios.columns.tolist() == ["odds_ratio", "ci_low", "ci_high"]
    np.testing.assert_allclose(np.log(ratios), fit.curve("x0"))
    assert fit.plot_curve("x0", ratios=True).get_yscale() == "log"


def test_a_missing_curve_is_explained():
    analysis = selinf.Analysis("y ~ poly(x0, 3) + x1", data=curved())
    whole = analysis.infer(features=["poly(x0, 3)", "x1"])
    part = analysis.infer(features=["poly(x0, 3)[1]", "x1"], prespecified=True)
    for fit, term, message in [
        (whole, "x1", "not a tested spline"),
        (part, "x0", "only 1 of its 3 columns"),
        (replace(whole, _curves=None, method="mle"), "x0", "'mle' gives none"),
        (released("lasso"), "x0", "This fit has no curve"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.curve(term)
