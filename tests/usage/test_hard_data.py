"""Redundant columns, extreme penalties, rare dummies and rare events."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import lars_path

import selinf
from tests.cases import (
    PROBLEMS,
    assert_same,
    assert_usable,
    every_family,
    every_penalty,
    every_problem,
    make,
    make_graph,
    respond,
    words,
)


@every_problem
@every_family
def test_copies_and_constants_are_set_aside(select, family):
    X, y = make(family)
    fit = select(X.assign(twin=X.x0, turned=3 - 2 * X.x1, one=1.0), y, family=family)
    assert "'twin' (a copy of 'x0'), 'turned' (a copy of 'x1'), 'one' (constant)" in words(fit)
    assert_same(fit, select(X, y, family=family))


def test_a_column_that_was_set_aside_cannot_be_asked_for():
    X, y = make()
    for argument in "keep", "features":
        with pytest.raises(ValueError, match=f"{argument} names 'twin'.*a copy of 'x0'"):
            selinf.lasso(X.assign(twin=X.x0), y, **{argument: ["twin"]})
    with pytest.raises(ValueError, match="Drop 'twin'"):
        selinf.graphical_lasso(X.assign(twin=X.x0))


@every_problem
@every_family
@pytest.mark.parametrize("effects", [(0, 0, 0), (1, 0, 0), (1, 0, -1)], ids=str)
def test_all_dummies_of_a_factor(select, family, effects):
    X, _ = make(n=300, p=4)
    dummies = pd.get_dummies(np.resize(list("abc"), 300)).astype(float)
    y = respond(family, X.x0 + dummies @ effects, np.random.default_rng(1))
    if select is PROBLEMS["group"]:
        select = selinf.group_lasso
    fit = select(X.join(dummies), y, family=family)
    assert not fit.not_estimable
    assert_usable(fit)
    assert_same(fit, select(X.assign(arm=np.resize(list("abc"), 300)), y, family=family))


@every_family
@pytest.mark.parametrize("problem", ["lasso", "group", "threshold"])
def test_from_nothing_to_everything_selected(problem, family):
    X, y = make(family)
    counts = []
    for level in 100, 0.2, 0.05, 1e-3, 1e-9, 0:
        option = {"threshold" if problem == "threshold" else "lam": level}
        fit = PROBLEMS[problem](X, y, family=family, **option)
        assert not fit.not_estimable
        assert_usable(fit)
        counts.append(len(fit.selected))
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == (0, 8)


def test_from_no_edge_to_every_edge():
    fits = [selinf.graphical_lasso(make_graph(p=5), lam) for lam in (2, 0.1, 1e-6, 0)]
    assert [len(fit.selected) for fit in fits[::3]] == [0, 10]
    for fit in fits:
        assert_usable(fit)


@every_problem
@every_family
def test_far_more_columns_than_rows(select, family):
    fit = select(*make(family, n=120, p=2400), family=family, keep=["x0", "x1"])
    assert_usable(fit)


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("lam", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("seed", range(3))
def test_a_lasso_that_fills_the_rank(copies, lam, seed):
    X, y = make(n=25, p=60, seed=seed)
    X = X.to_numpy()
    coef = lars_path(X - X.mean(axis=0), y - y.mean(), method="lasso", alpha_min=lam)[2][:, -1]
    analysis = selinf.Analysis(np.tile(X, (copies, 1)), np.tile(y, copies), standardize=False)
    query = analysis.select(selinf.Lasso(lam), None)
    np.testing.assert_allclose(query.coef, coef[np.abs(coef) > 1e-12], atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_tied_survival_times_with_a_tiny_penalty(seed):
    X, y = make("cox", n=25, p=60, seed=seed)
    analysis = selinf.Analysis(np.tile(X, (2, 1)), np.tile(y, (2, 1)), "cox")
    query = analysis.select(selinf.Lasso(1e-4))
    assert np.abs(query.subgradient).max() <= 1e-4 * (1 + 1e-6)


@every_family
def test_about_one_noise_column_passes_the_default_threshold(family):
    counts = []
    for seed in range(40):
        X, _ = make(p=200, seed=seed)
        y = respond(family, 2 * X.x0, np.random.default_rng([1, seed]))
        query = selinf.Analysis(X, y, family).select(selinf.MarginalScreening())
        counts.append(len(set(query.active) - {"x0"}))
    assert np.mean(counts) == pytest.approx(1, abs=3.5 / np.sqrt(40))


@pytest.mark.parametrize("size", [1e3, 1e6, 1e9])
def test_an_enormous_effect(size):
    X, y = make()
    fit = selinf.lasso(X, y + size * X.x0, sigma=1, among=["x0"])
    assert fit.table.pvalue["x0"] == 0
    np.testing.assert_allclose(
        fit.conf_int().loc["x0"] - size, fit.conf_int(naive=True).loc["x0"] - size, atol=1e-3
    )
    assert_usable(fit)


def test_more_selected_than_rows_says_what_to_do():
    with pytest.raises(ValueError, match=r"30 features are collinear on 20 rows.*smaller k"):
        selinf.marginal_screening(*make(n=20, p=60), k=30)


def with_rare_dummy(family, rows):
    """Put three ones at any rows, at rows with events, or at rows without."""
    X, y = make(family, n=500)
    events = y.reshape(500, -1)[:, -1] > 0
    where = {"any": np.arange(500), "events": np.flatnonzero(events)}.get(
        rows, np.flatnonzero(~events)
    )
    return X.assign(rare=np.isin(np.arange(500), where[:3])), y


@every_problem
@every_family
@pytest.mark.parametrize("rows", ["any", "events", "quiet"])
def test_a_rare_dummy_spoils_only_its_own_row(select, family, rows):
    X, y = with_rare_dummy(family, rows)
    fit = select(X, y, family=family, keep=["rare"])
    assert_usable(fit)
    events = np.sum(y.reshape(500, -1)[X.rare, -1] > 0)
    separates = family != "gaussian" and (events == 0 or (family == "binomial" and events == 3))
    assert ("under five rows: 'rare'" in words(fit)) == (family != "gaussian" and not separates)
    assert list(fit.not_estimable) == (["rare"] if separates else [])
    assert fit.table.ci_low["x0"] > 0


@every_penalty
@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("options", [{"lam": "cv", "keep": ["rare"]}, {"lam": 0}], ids=str)
def test_a_separating_dummy_at_other_penalties(select, family, options):
    fit = select(*with_rare_dummy(family, "quiet"), family=family, **options)
    assert fit.not_estimable == {"rare": "it separates some rows perfectly"}
    assert_usable(fit)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_a_separating_dummy_is_like_dropping_its_rows(family):
    X, y = with_rare_dummy(family, "quiet")
    rest, shown = ~X.rare.to_numpy(), np.arange(500) < 400
    whole, part = (
        selinf.Analysis(X[at], y[at], family, standardize=False) for at in (slice(None), rest)
    )
    query = whole.select(selinf.Lasso(0.02, keep=["rare"]), draw=shown)
    dropped = part.select(selinf.Lasso(0.02 * 400 / 397), draw=shown[rest])
    assert query.active == [*dropped.active, "rare"]
    np.testing.assert_allclose(query.coef[:-1], dropped.coef, atol=1e-3)
    naive = ["naive_estimate", "naive_pvalue"]
    np.testing.assert_allclose(whole.infer().table[naive][:-1], part.infer().table[naive], 1e-4)


@every_problem
@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_five_percent_events(select, family):
    X, y = make(family, n=500, shift={"binomial": -3.5, "poisson": -3.6, "cox": -4.2}[family])
    assert 0.03 < np.mean(y.reshape(500, -1)[:, -1] > 0) < 0.07
    fit = select(X, y, family=family)
    assert "x0" in fit.selected
    assert "events are too few" in words(fit)
    assert_usable(fit)


@pytest.mark.parametrize(("tested", "warns"), [(8, False), (12, True)])
def test_fewer_than_ten_events_a_feature_bring_a_warning(tested, warns):
    X, y = make("binomial", n=200, p=12)
    assert 80 <= min(y.sum(), len(y) - y.sum()) < 120
    fit = selinf.Analysis(X, y, "binomial").infer(features=X.columns[:tested])
    assert ("events are too few" in words(fit)) == warns


@every_problem
def test_tied_times_with_heavy_censoring(select):
    X, y = make("cox", n=400, shift=-1.9)
    y[:, 0] = np.minimum(np.floor(y[:, 0]), 4)
    assert 0.65 < 1 - y[:, 1].mean() < 0.8
    fit = select(X, y, family="cox")
    assert fit.table.ci_low["x0"] > 0 > fit.table.ci_high["x1"]
    assert_usable(fit)
