"""An exposure's effect, and coefficients of the whole model, by double selection."""

import numpy as np
import pandas as pd
import pytest

import selinf
from tests.cases import assert_same, assert_usable, every_family, make, respond, words

TRUTH = 0.3


def confounded(rng, family="gaussian", n=300, p=30):
    """Return data in which columns 1 to 3 drive column 0, and barely predict y besides it."""
    X = rng.normal(size=(n, p))
    X[:, 0] = X[:, 1:4].sum(axis=1) + 0.7 * X[:, 0]
    weak = 0.25 if family == "binomial" else 0.12
    return X, respond(family, TRUTH * X[:, 0] - weak * X[:, 1:4].sum(axis=1) + 0.5 * X[:, 5], rng)


def covers(fit, row=0, truth=TRUTH):
    low, high = fit.conf_int(0.9).loc[row]
    return low <= truth <= high


@every_family
def test_effect_covers_and_keep_does_not(family):
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        X, y = confounded(rng, family)
        fits = selinf.effect(X, y, 0, family=family), selinf.lasso(X, y, keep=[0], family=family)
        found.append([covers(fit) for fit in fits])
    ours, kept = np.mean(found, axis=0)
    assert abs(ours - 0.9) < 3 * 0.3 / np.sqrt(150) < 0.9 - kept


def test_effect_covers_with_clusters_only_if_they_are_given():
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        cluster = np.repeat(np.arange(60), rng.integers(2, 12, 60))
        X, y = confounded(rng, n=60, p=10)
        X, y = X[cluster], y[cluster] + rng.normal(size=len(cluster)) / 2
        found.append([covers(selinf.effect(X, y, 0, cluster=given)) for given in (cluster, None)])
    aware, unaware = np.mean(found, axis=0)
    assert abs(aware - 0.9) < 3 * 0.3 / np.sqrt(150) < 0.9 - unaware


@every_family
def test_several_exposures_each_bring_their_predictors(family):
    X, y = make(family, n=300)
    X = X.assign(a=X.x2 + X.x6, b=X.x3 - X.x7).drop(columns=["x2", "x3"])
    fit = selinf.effect(X, y, ["b", "a"], family=family, keep=["x4"])
    assert_usable(fit)
    assert fit.selected == ["b", "a"]
    assert {"x0", "x1", "x4", "x6", "x7"} <= set(fit.controls) <= set(X) - {"a", "b"}
    assert "x6" in words(fit)


def test_the_naive_row_is_least_squares_on_the_listed_controls():
    X, y = confounded(np.random.default_rng(1))
    fit = selinf.effect(X, y, 0)
    Z = np.column_stack([X[:, [0, *fit.controls]], np.ones(len(y))])
    assert fit.table.naive_estimate[0] == pytest.approx(np.linalg.lstsq(Z, y)[0][0])


def test_a_factor_has_a_row_for_each_level_by_formula_or_frame():
    X, y = make(n=300)
    arm = pd.cut(X.x5 + X.pop("x6"), [-np.inf, -0.6, 0.6, np.inf], labels=list("abc")).astype(str)
    frame = X.assign(arm=arm, y=y + (arm == "c"))
    fit = selinf.effect(frame, "y", "arm")
    assert fit.selected == ["arm[T.b]", "arm[T.c]"]
    assert "x5" in fit.controls
    assert fit.group_table.pvalue["arm"] < 0.01
    assert_same(fit, selinf.effect("y ~ .", data=frame, exposure="arm"))


@pytest.mark.parametrize(
    ("exposure", "options", "message"),
    [
        (None, {}, "needs exposure"),
        ([], {}, "exposure is empty"),
        ("x9", {}, "x9"),
        ("copy", {}, "x2"),
        ("x2", {}, "determined by the controls 'copy'"),
        ("total", {}, "determined by the controls"),
        ("flat", {}, "constant"),
        ("level", {"absorb": np.arange(200) // 5}, "fixed effects determine"),
        ("x0", {"target": "full"}, "no option 'target'"),
        ("x0", {"strata": np.arange(200) // 5}, "cox"),
    ],
)
def test_bad_exposures_are_refused(exposure, options, message):
    X, y = make()
    X = X.assign(copy=X.x2, total=X.x3 + X.x4, flat=1.0, level=np.arange(200) // 5)
    with pytest.raises((TypeError, ValueError), match=message):
        selinf.effect(X, y, exposure, **options)


def test_keep_names_effect():
    assert "selinf.effect" in words(selinf.lasso(*make(), keep=["x3"]))


def test_a_full_target_covers_selected_coefficients_with_more_columns_than_rows():
    design = selinf.simulation.Linear(n=100, p=200, signals=4, size=0.4, correlation=0.3)
    rng, ours, naive = np.random.default_rng(0), [], []
    while len(ours) < 300:
        data = design(rng)
        fit = selinf.lasso(data.X, data.y, target="full")
        truth = data.coef[fit.selected]
        for found, plain in [(ours, False), (naive, True)]:
            ends = fit.conf_int(0.9, naive=plain)
            found.extend((ends.ci_low <= truth) & (truth <= ends.ci_high))
    assert "few features are taken to matter" in words(fit)
    assert abs(np.mean(ours) - 0.9) < 3 * 0.3 / np.sqrt(len(ours)) < 0.9 - np.mean(naive)


def test_a_simulation_scores_an_effect_against_the_full_coefficient():
    data = selinf.simulation.Linear(n=200, p=10, signals=4, correlation=0.7)(
        np.random.default_rng(0)
    )
    assert data.truth(selinf.effect(data.X, data.y, 0)) == pytest.approx(data.coef[:1])
