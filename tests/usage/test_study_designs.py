"""Clusters, fixed effects, strata and delayed entry, through the public interface."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.tree import DecisionTreeRegressor

import selinf
from tests.cases import PROBLEMS, assert_usable, every_family, respond

ALL = [0, 1, 2]


def panel(family, rng, count=60, p=3, size=0.5):
    """Return clusters of unequal size, which share a part of each column and of the error."""
    cluster = rng.permutation(np.repeat(np.arange(count), rng.integers(2, 12, count)))
    X = rng.normal(size=(count, p))[cluster] + 0.3 * rng.normal(size=(len(cluster), p))
    return X, respond(family, size * X[:, 0] + rng.normal(size=count)[cluster], rng), cluster


def assert_matches(fit, result, rows=slice(None)):
    np.testing.assert_allclose(fit.table.naive_estimate, result.params[rows], rtol=1e-5)
    np.testing.assert_allclose(fit.naive_std_error, result.bse[rows], rtol=1e-5)


@every_family
def test_with_no_query_errors_are_those_of_statsmodels(family):
    X, y, cluster = panel(family, np.random.default_rng(0))
    if family == "cox":  # statsmodels gives NaN if a row leaves before the first event.
        y[y[:, 0].argmin(), 1] = 1
    fit = selinf.Analysis(X, y, family, cluster=cluster).infer(ALL)
    if family == "cox":
        result = sm.PHReg(y[:, 0], X, y[:, 1]).fit(groups=cluster)
    else:
        Z, kind = sm.add_constant(X, prepend=False), getattr(sm.families, family.title())
        model = sm.OLS(y, Z) if family == "gaussian" else sm.GLM(y, Z, kind())
        result = model.fit(cov_type="cluster", cov_kwds={"groups": cluster})
    assert_matches(fit, result, ALL)
    np.testing.assert_allclose(fit.table.pvalue, result.pvalues[ALL], rtol=1e-3)


def stump(X, y, sample_weight=None):
    tree = DecisionTreeRegressor(max_depth=1, random_state=0)
    return tree.fit(X, y if y.ndim == 1 else y[:, 0], sample_weight).feature_importances_ > 0


SELECTORS = PROBLEMS | {
    "cv": lambda X, y, **options: selinf.lasso(X, y, "cv", **options),
    "aic": selinf.stepwise,
    "slope": selinf.slope,
    "adaptive": selinf.adaptive_lasso,
    "sqrt": selinf.sqrt_lasso,
    "lar": lambda X, y, **options: selinf.lar(X, y, 2, **options),
    "after": lambda X, y, **options: selinf.after(stump, X, y, **options),
}


@pytest.mark.parametrize(
    ("name", "family"),
    [
        (name, family)
        for name in SELECTORS
        for family in ["gaussian", "binomial", "poisson", "cox"]
        if family == "gaussian" or name not in ("sqrt", "lar")
    ],
)
def test_every_selector_takes_clusters(name, family):
    X, y, cluster = panel(family, np.random.default_rng(1), count=120, p=4, size=1.0)
    fit = SELECTORS[name](X, y, family=family, cluster=cluster)
    assert_usable(fit)
    assert 0 in fit.selected
    plain = selinf.Analysis(X, y, family).infer(fit.selected, target=fit.target, model="saturated")
    assert fit.naive_std_error[0] > plain.naive_std_error[0]


@every_family
def test_selected_noise_is_rejected_at_the_nominal_rate(family):
    rng, aware, unaware = np.random.default_rng(2), [], []
    while len(aware) < 200:
        X, y, cluster = panel(family, rng, count=90, p=8, size=0.0)
        for found, given in [(aware, cluster), (unaware, None)]:
            fit = selinf.marginal_screening(X, y, 2, family=family, cluster=given)
            found.extend(fit.table.pvalue < 0.1)
    assert abs(np.mean(aware) - 0.1) < 3 * 0.3 / np.sqrt(len(aware)) < np.mean(unaware) - 0.1


def test_the_default_level_allows_for_clusters():
    rng, counts = np.random.default_rng(3), []
    for _ in range(40):
        X, y, cluster = panel("gaussian", rng, count=90, p=30, size=0.0)
        analyses = selinf.Analysis(X, y, cluster=cluster), selinf.Analysis(X, y)
        counts.append([len(each.select(selinf.Lasso()).active) for each in analyses])
    aware, unaware = np.mean(counts, axis=0)
    assert 0.4 < aware < 1.6 < 3 < unaware


def test_splits_keep_clusters_whole():
    X, y, cluster = panel("binomial", np.random.default_rng(4))
    analysis = selinf.Analysis(X, y, "binomial", cluster=cluster)
    for rows in analysis.select(selinf.Lasso()).draw, analysis.explore().rows:
        assert 0 < len(rows) == np.isin(cluster, cluster[rows]).sum() < len(y)
    with pytest.raises(ValueError, match="splits a cluster"):
        analysis.select(selinf.Lasso(), draw=np.arange(100))


def test_folds_keep_clusters_whole():
    """Copies of a row in other folds would reward a model that learns the noise by heart."""
    rng, counts = np.random.default_rng(5), []
    for _ in range(5):
        cluster = np.repeat(np.arange(50), 6)
        X, y = rng.normal(size=(50, 30))[cluster], rng.normal(size=50)[cluster]
        analyses = selinf.Analysis(X, y, cluster=cluster), selinf.Analysis(X, y)
        counts.append([len(each.select(selinf.Lasso("cv")).active) for each in analyses])
    aware, unaware = np.median(counts, axis=0)
    assert aware < 10 < 20 < unaware


@pytest.mark.parametrize("sets", [1, 2])
def test_absorbing_matches_the_fit_with_dummies(sets):
    rng = np.random.default_rng(6)
    X, y, cluster = panel("gaussian", rng)
    labels = [cluster, rng.integers(5, size=len(y))][:sets]
    dummies = [pd.get_dummies(some, drop_first=True, dtype=float) for some in labels]
    Z = np.column_stack([X, *dummies, np.ones(len(y))])
    result = sm.OLS(y, Z).fit()
    fit = selinf.Analysis(X, y, absorb=labels).infer(ALL, model="saturated")
    assert_matches(fit, result, ALL)
    np.testing.assert_allclose(fit.table.naive_pvalue, result.pvalues[ALL], rtol=1e-4)
    assert fit.sigma == pytest.approx(np.sqrt(result.scale))
    robust = sm.OLS(y, Z).fit(cov_type="cluster", cov_kwds={"groups": cluster})
    fit = selinf.Analysis(X, y, absorb=labels, cluster=cluster).infer(ALL)
    assert_matches(fit, robust, ALL)


def test_selection_after_absorbing_matches_keeping_the_dummies():
    rng = np.random.default_rng(7)
    X, y, cluster = panel("gaussian", rng, count=20, p=5, size=1.0)
    Z = np.column_stack([X, pd.get_dummies(cluster, drop_first=True, dtype=float)])
    options = {"lam": 0.01, "standardize": False, "sigma": 1.0, "tol": 0.001}
    options["draw"] = rng.normal(size=len(y)) / 2
    absorbed = selinf.lasso(X, y, absorb=cluster, **options)
    kept = selinf.lasso(Z, y, keep=list(range(5, 24)), **options)
    assert absorbed.selected == [j for j in kept.selected if j < 5]
    np.testing.assert_allclose(
        absorbed.table.pvalue, kept.table.pvalue[absorbed.selected], atol=0.01
    )


@pytest.mark.parametrize("roles", [["strata"], ["entry"], ["strata", "entry"]])
def test_strata_and_entry_match_statsmodels(roles):
    rng = np.random.default_rng(8)
    X, y, cluster = panel("cox", rng)
    design = {"strata": cluster % 4, "entry": y[:, 0] * rng.random(len(y))}
    design = {role: design[role] for role in roles}
    fit = selinf.Analysis(X, y, "cox", **design).infer(ALL)
    assert_matches(fit, sm.PHReg(y[:, 0], X, y[:, 1], **design).fit())
    assert_usable(selinf.lasso(X, y, family="cox", cluster=cluster, **design))


@pytest.mark.parametrize(
    ("family", "option", "change", "message"),
    [
        ("gaussian", "cluster", np.zeros_like, "only 1 cluster"),
        ("binomial", "cluster", lambda labels: labels % 3, "too few"),
        ("gaussian", "cluster", lambda labels: np.where(labels, labels, np.nan), "missing"),
        ("cox", "strata", lambda labels: np.where(labels, labels % 3, np.nan), "missing"),
        ("cox", "entry", lambda labels: labels + 100.0, "after the exit"),
        ("binomial", "absorb", np.array, "belongs to least squares"),
        ("gaussian", "strata", np.array, 'belongs to family="cox"'),
    ],
)
def test_bad_designs_are_refused(family, option, change, message):
    X, y, cluster = panel(family, np.random.default_rng(9))
    with pytest.raises(ValueError, match=message):
        selinf.lasso(X, y, family=family, **{option: change(cluster)})
