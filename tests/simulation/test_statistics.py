"""Standard errors and the test of uniformity hold under dependence within a replicate."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from selinf.simulation import clustered_mean, uniformity_pvalue
from selinf.simulation.statistics import clustered_median


def dependent_normals(rng, replicates, correlation):
    clusters = np.repeat(np.arange(replicates), rng.integers(1, 20, replicates))
    common, own = rng.standard_normal(replicates)[clusters], rng.standard_normal(len(clusters))
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own, clusters


@given(seed=st.integers(0, 2**32), replicates=st.integers(2, 30))
def test_clustered_mean_agrees_with_statsmodels(seed, replicates):
    values, clusters = dependent_normals(np.random.default_rng(seed), replicates, 0.5)
    fit = sm.OLS(values, np.ones(len(values))).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}
    )
    assert clustered_mean(values, 7 * clusters) == pytest.approx((fit.params[0], fit.bse[0]))


def test_the_standard_error_of_the_median_is_its_spread():
    rng = np.random.default_rng(0)
    results = np.array([clustered_median(*dependent_normals(rng, 200, 0.7)) for _ in range(500)])
    assert results[:, 1].mean() == pytest.approx(results[:, 0].std(), rel=4 / np.sqrt(2 * 500))


@pytest.mark.parametrize("correlation", [0.0, 0.5, 1.0])
def test_uniformity_keeps_its_level(correlation):
    rng = np.random.default_rng(0)
    samples = [dependent_normals(rng, 200, correlation) for _ in range(600)]
    rejected = [uniformity_pvalue(stats.norm.cdf(z), clusters) < 0.05 for z, clusters in samples]
    assert abs(np.mean(rejected) - 0.05) < 3.5 * np.sqrt(0.05 * 0.95 / 600)


@pytest.mark.parametrize(("shift", "scale"), [(0.2, 1), (0, 0.85), (0, 1.15), (0, 0), (50, 1)])
def test_uniformity_finds_bias_and_wrong_widths(shift, scale):
    z, clusters = dependent_normals(np.random.default_rng(0), 500, 0.2)
    assert uniformity_pvalue(stats.norm.cdf(shift + scale * z), clusters) < 1e-4


def test_too_little_to_go_on_gives_nan():
    assert np.isnan(uniformity_pvalue(np.linspace(0, 1, 100), np.arange(100) // 10))
    assert np.isnan(clustered_mean([1, 2], [0, 0])[1])
    assert np.isnan(clustered_mean([], [])).all()


@pytest.mark.parametrize(
    ("values", "message"),
    [([0.5], "one replicate for each"), ([0.5, np.nan], "NaN"), ([0, 2], "between 0 and 1")],
)
def test_bad_values_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        uniformity_pvalue(values, [0, 1])
