"""Each correction of a covariance, against the same formula worked out from statsmodels' fit.

A lasso that keeps every column selects nothing, so its table shows the corrected normal law.
"""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import selinf
from selinf.targets.refit import refit
from selinf.targets.variance_models import variances_along_columns
from tests.cases import make, words

Z95 = stats.norm.ppf(0.975)


def unselected(X, y, **options):
    table = selinf.lasso(X, y, keep=list(X), tol=1e-4, **options).table
    return table.estimate.to_numpy(), (table.ci_high - table.ci_low).to_numpy() / (2 * Z95)


def widened(shares):
    """The root of the sum of squares, with Satterthwaite's and Hall's terms."""
    size = np.sqrt(np.sum(shares**2, axis=0))
    u = shares / size
    return size * (1 + np.sum(u**4, axis=0) / 2 + np.sum(u**3, axis=0) ** 2 * 2 / 3)


def test_the_sandwich_is_hc2_with_two_higher_order_terms():
    X, y = make(n=60, p=4)
    X, y = np.exp(X), y * np.exp(X.x0)
    peer = sm.OLS(y, sm.add_constant(X)).fit()
    errors = peer.resid / np.sqrt(1 - peer.get_influence().hat_matrix_diag)
    shares = (np.linalg.pinv(peer.model.exog)[1:] * np.asarray(errors)).T
    np.testing.assert_allclose(np.sqrt(np.sum(shares**2, axis=0)), peer.HC2_se[1:])
    _estimate, std_error = unselected(X, y, model="nonparametric")
    np.testing.assert_allclose(std_error, widened(shares), rtol=5e-3)
    assert np.all(std_error > 1.1 * peer.HC0_se[1:])


def test_clusters_take_bell_and_mccaffreys_bias():
    X, y = make(n=90, p=3)
    labels = np.arange(90) ** 2 // 700
    design = sm.add_constant(X).to_numpy()
    weights = np.linalg.pinv(design)[1:].T
    residuals, shares = y - design @ np.linalg.lstsq(design, y)[0], []
    for label in np.unique(labels):
        rows = labels == label
        hat = (design @ np.linalg.pinv(design))[np.ix_(rows, rows)]
        left = 1 - np.diag(weights[rows].T @ hat @ weights[rows]) / np.sum(weights[rows] ** 2, 0)
        shares.append(residuals[rows] @ weights[rows] / np.sqrt(left))
    np.testing.assert_allclose(unselected(X, y, cluster=labels)[1], widened(np.array(shares)), 5e-3)


def test_a_logistic_refit_is_shrunk_by_its_mean_leverage():
    X, y = make("binomial", n=150, p=15)
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit()
    left = 1 - np.average(peer.get_hat_matrix_diag(), weights=peer.mu * (1 - peer.mu))
    estimate, std_error = unselected(X, y, family="binomial")
    assert left < 0.9
    np.testing.assert_allclose(estimate, left * peer.params[1:], atol=2e-3)
    np.testing.assert_allclose(std_error, np.sqrt(left) * peer.bse[1:], rtol=5e-3)


def test_a_cox_refit_is_shrunk_and_keeps_its_standard_errors():
    X, y = make("cox", n=120, p=20)
    peer = sm.PHReg(y[:, 0], X, y[:, 1]).fit()
    estimate, std_error = unselected(X, y, family="cox")
    shrinkage = estimate @ peer.params / (peer.params @ peer.params)
    # The weighted leverage lies between the features over the rows, and over the events.
    assert 20 / 120 < 1 - shrinkage**2 < 1.1 * 20 / y[:, 1].sum()
    np.testing.assert_allclose(estimate, shrinkage * peer.params, atol=2e-3)
    np.testing.assert_allclose(std_error, peer.bse, rtol=5e-3)


def test_counts_take_the_larger_variance_row_by_row():
    X, y = make("poisson", n=300, p=6)
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Poisson()).fit()
    errors = (y - peer.mu) / np.sqrt(1 - peer.get_hat_matrix_diag())
    sandwich = widened(peer.model.exog @ peer.cov_params().to_numpy() * errors[:, None])[1:]
    assert 0 < np.mean(sandwich > peer.bse[1:]) < 1
    larger = np.maximum(sandwich, peer.bse[1:])
    np.testing.assert_allclose(unselected(X, y, family="poisson")[1], larger, rtol=5e-3)


def test_a_rough_sandwich_takes_residuals_without_the_doubtful_features():
    X, _ = make(n=80, p=8)
    rng = np.random.default_rng(1)
    y = rng.poisson(rng.gamma(1.0, 5.0, 80))
    selected = selinf.lasso(X, y, 1e-6, family="poisson")
    kept = selinf.lasso(X, y, keep=list(X), family="poisson")
    assert np.all(np.abs(selected._pivots.scale) >= np.abs(kept._pivots.scale))
    assert np.any(np.abs(selected._pivots.scale) > 1.05 * np.abs(kept._pivots.scale))


def test_unequal_variances_are_found_and_named_unless_sigma_is_given():
    X, y = make(n=400)
    uneven = X.x0 + (y - 0.9 * X.x0 + 0.7 * X.x1) * X.x3
    fit = selinf.lasso(X, uneven)
    assert fit.model == "nonparametric"
    assert "Unequal variances were found: the errors' spread changes with 'x3'" in words(fit)
    exact = selinf.lasso(X, uneven, sigma=1.0)
    assert (exact.model, exact.accuracy) == ("saturated", "exact")
    assert selinf.lasso(X, uneven, method="split").model == "nonparametric"
    analysis = selinf.Analysis(X, uneven)
    analysis.select(selinf.Lasso())
    assert analysis.sample("x0", draws=20).response.shape == (4, 20, 400)


def test_equal_variances_seldom_raise_the_alarm():
    fits = [selinf.lasso(*make(n=100, p=20, seed=seed)) for seed in range(200)]
    assert np.mean([fit.model != "saturated" for fit in fits]) < 0.1 + 3 * np.sqrt(0.09 / 200)


@pytest.mark.parametrize("kind", ["counts", "clusters"])
def test_about_one_noise_feature_passes_on_dependent_or_overdispersed_data(kind):
    passed, labels = [], np.arange(400) // 5
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, 40))
        if kind == "counts":
            y = rng.poisson(rng.gamma(0.7, np.exp(1.5 + 0.4 * X[:, 0]) / 0.7))
            analysis = selinf.Analysis(X, y, "poisson")
        else:
            X = X[labels]
            y = X[:, 0] + rng.normal(size=80)[labels] + rng.normal(size=400) / 2
            analysis = selinf.Analysis(X, y, cluster=labels)
        passed.append(len(set(analysis.select(selinf.Lasso()).active) - {0}))
    assert np.mean(passed) == pytest.approx(1, abs=4 * np.std(passed) / 10)


def test_noise_columns_beside_real_counts_are_not_significant():
    data, pvalues = sm.datasets.randhie.load_pandas(), []
    for seed in range(12):
        noise = np.random.default_rng(seed).normal(size=(20, len(data.endog)))
        X = data.exog.assign(**{f"noise{j}": column for j, column in enumerate(noise)})
        pvalues += list(
            selinf.lasso(X, data.endog, family="poisson").table.pvalue.filter(like="noise")
        )
    assert 3 <= len(pvalues) <= 24
    assert stats.binomtest(int(np.sum(np.array(pvalues) < 0.05)), len(pvalues), 0.05).pvalue > 0.01


def test_the_variance_model_finds_how_the_errors_grow_with_a_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3))
    truth = 0.5 + 2 * X[:, 1] ** 2
    loss = selinf.Analysis(X, np.sqrt(truth) * rng.normal(size=len(X)))._data.loss
    found = variances_along_columns(refit(loss, np.arange(3))) * len(X) ** 2
    assert np.median(np.abs(found / truth - 1)) < 0.03


def test_an_estimate_whose_deciding_row_looks_calm_takes_the_modelled_variance():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=399), 12.0)
    y = x * np.append(rng.normal(size=399), 0.0)
    fit = selinf.Analysis(x[:, None], y).infer([0])
    true_error = np.sqrt(np.sum(x**4)) / np.sum(x**2)
    assert sm.OLS(y, sm.add_constant(x)).fit().HC3_se[1] < 0.4 * true_error
    assert np.ptp(fit.conf_int(0.6827).to_numpy()) / 2 == pytest.approx(true_error, rel=0.2)
