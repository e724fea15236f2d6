"""Each built-in target against R's tmle, or against its definition worked out with statsmodels."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeRegressor

from selinf import adaptive
from tests.adaptive.designs import OUTCOME, TREATMENT, LeastSquares, Logistic, draw

ROOT = Path(__file__).parents[2]
R_CASES = json.loads((ROOT / "tests" / "data" / "r_tmle.json").read_text())
FOLD = np.arange(900) % 3


@pytest.mark.parametrize("case", R_CASES, ids=lambda case: f"cross_fitted={case['cross_fitted']}")
def test_average_effect_matches_r(case, real_data):
    men = real_data("wcgs_complete")
    men["high"] = men["chol"] > case["cholesterol_above"]
    model = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10)
    r = adaptive.average_effect(
        men,
        "chd",
        "high",
        men.columns[:8],
        outcome_model=model,
        propensity_model=model,
        folds="fold" if case["cross_fitted"] else None,
    )
    assert r.estimate == pytest.approx(case["estimate"], rel=1e-5)
    assert r.std_error == pytest.approx(case["std_error"], rel=1e-5)


def cross_fit(data, family):
    """Return held-out predictions of Q(0, W), Q(1, W) and g(W)."""
    W, a, y = sm.add_constant(data[:, :3]), data[:, TREATMENT], data[:, OUTCOME]
    q0, q1, g = np.empty((3, len(y)))
    for fold in range(3):
        train, test = fold != FOLD, fold == FOLD
        outcome = sm.GLM(y[train], np.c_[W, a][train], family).fit()
        q0[test], q1[test] = (outcome.predict(np.c_[W, 0 * a + arm][test]) for arm in (0, 1))
        g[test] = sm.GLM(a[train], W[train], sm.families.Binomial()).fit().predict(W[test])
    return a, y, q0, q1, g


def fluctuate(q, y, covariate, weights):
    low, span = y.min(), np.ptp(y)
    offset, used = logit((q - low) / span), weights > 0
    model = sm.GLM(
        (y[used] - low) / span,
        covariate[used],
        sm.families.Binomial(),
        offset=offset[used],
        var_weights=weights[used],
    )
    return low + span * expit(offset + model.fit(tol=1e-12).params[0] * covariate)


def causal(target, data, binary, **options):
    models = {"outcome_model": Logistic() if binary else LeastSquares()}
    models["propensity_model"] = Logistic()
    return target(data, OUTCOME, TREATMENT, folds=FOLD, clip=1e-6, **models, **options)


def over_folds(statistic, values, members=True):
    return np.array([statistic(values[(fold == FOLD) & members]) for fold in range(3)])


def positive_third(train):
    return lambda sample: sample[:, 2] > 0


@pytest.fixture(params=[True, False], ids=["binary", "continuous"])
def case(request):
    data = draw(np.random.default_rng(0), len(FOLD), binary=request.param)
    family = sm.families.Binomial() if request.param else sm.families.Gaussian()
    return data, request.param, cross_fit(data, family)


def test_average_effect_is_the_targeted_plug_in(case):
    data, binary, (a, y, q0, q1, g) = case
    untargeted = np.mean(q1 - q0)
    q0, q1 = fluctuate(q0, y, 1 / (1 - g), 1 - a), fluctuate(q1, y, 1 / g, a)
    curve = (a / g - (1 - a) / (1 - g)) * (y - np.where(a, q1, q0)) + q1 - q0
    r = causal(adaptive.average_effect, data, binary)
    assert r.estimate == pytest.approx(np.mean(q1 - q0), rel=1e-7)
    assert r.estimate != pytest.approx(untargeted, rel=1e-4)
    assert r.std_error == pytest.approx(curve.std(ddof=1) / np.sqrt(len(y)), rel=1e-7)


def test_subgroup_effect_follows_its_influence_curve(case):
    data, binary, (a, y, q0, q1, g) = case
    inside = data[:, 2] > 0
    weights = inside / over_folds(np.mean, inside)[FOLD]
    q0, q1 = fluctuate(q0, y, 1 / (1 - g), weights * (1 - a)), fluctuate(q1, y, 1 / g, weights * a)
    scores = (a / g - (1 - a) / (1 - g)) * (y - np.where(a, q1, q0)) + q1 - q0
    curve = weights * (scores - over_folds(np.mean, scores, inside)[FOLD])
    r = causal(adaptive.subgroup_effect, data, binary, finder=positive_third, scheme="cross")
    assert r.estimate == pytest.approx(over_folds(np.mean, q1 - q0, inside).mean(), rel=1e-7)
    assert r.std_error == pytest.approx(curve.std() / np.sqrt(len(y)), rel=1e-7)
    np.testing.assert_allclose(r.folds["share"], over_folds(np.mean, inside))


def test_the_difference_follows_its_influence_curve(case):
    data, binary, (a, y, untreated, treated, g) = case
    estimates, curves = [], []
    for inside in data[:, 2] > 0, data[:, 2] <= 0:
        weights = inside / over_folds(np.mean, inside)[FOLD]
        q0 = fluctuate(untreated, y, 1 / (1 - g), weights * (1 - a))
        q1 = fluctuate(treated, y, 1 / g, weights * a)
        scores = (a / g - (1 - a) / (1 - g)) * (y - np.where(a, q1, q0)) + q1 - q0
        curves.append(weights * (scores - over_folds(np.mean, scores, inside)[FOLD]))
        estimates.append(over_folds(np.mean, q1 - q0, inside).mean())
    r = causal(adaptive.subgroup_effect, data, binary, finder=positive_third, scheme="cross")
    errors = np.std([curves[0] - curves[1], *curves], axis=1) / np.sqrt(len(y))
    assert r.table.index.tolist() == ["difference", "subgroup", "rest"]
    np.testing.assert_allclose(r.table["estimate"], [estimates[0] - estimates[1], *estimates], 1e-6)
    np.testing.assert_allclose(r.table["std_error"], errors, 1e-6)


def test_a_small_subgroup_has_the_jackknifes_standard_error():
    # With even odds, no covariate and a range that bends nothing, TMLE is a difference of means.
    rng = np.random.default_rng(0)
    y, a = np.append(rng.normal(size=12), [-1e4, 1e4] * 2), np.repeat([0, 1, 0, 1], [6, 6, 2, 2])
    r = adaptive.subgroup_effect(
        np.c_[np.arange(16) < 12, a, y],
        2,
        1,
        finder=lambda train: lambda sample: sample[:, 0] == 1,
        outcome_model=DummyRegressor(),
        propensity_model=DummyClassifier(),
        scheme="whole",
    )
    fit = sm.OLS(y[:12], sm.add_constant(a[:12])).fit()
    assert (r.estimate, r.std_error) == pytest.approx((fit.params[1], fit.HC3_se[1]))


def test_rule_effect_follows_its_influence_curve(case):
    data, binary, (a, y, q0, _, g) = case
    chosen, odds = data[:, 2] > 0, g / (1 - g)
    q0 = fluctuate(q0, y, odds, chosen * (1 - a))
    curve = chosen * (a - (1 - a) * odds) * (y - q0)
    r = causal(adaptive.rule_effect, data, binary, finder=positive_third, scheme="cross")
    assert r.estimate == pytest.approx(np.mean(chosen * a * (y - q0)), rel=1e-7)
    assert r.std_error**2 == pytest.approx(over_folds(np.var, curve).mean() / len(y), rel=1e-7)


def test_clipped_propensities_are_counted(case):
    data, _, (*_, g) = case
    options = {"propensity_model": Logistic(), "folds": FOLD, "clip": 0.3}
    r = adaptive.average_effect(data, OUTCOME, TREATMENT, **options)
    assert r.clipped == np.sum((g < 0.3) | (g > 0.7)) > 90
    assert f"[0.3, 0.7]: {r.clipped} of 900 rows. With so many" in " ".join(r.notes)


@pytest.mark.parametrize(
    ("loss", "metric"),
    [
        ("squared", metrics.brier_score_loss),
        ("absolute", metrics.mean_absolute_error),
        ("log", metrics.log_loss),
        (lambda y, p: y != (p > 0.5), lambda y, p: metrics.zero_one_loss(y, p > 0.5)),
    ],
)
def test_risks_match_scikit_learn(loss, metric):
    data = draw(np.random.default_rng(0), 300, binary=True)
    models, cv = [LogisticRegression(), DummyClassifier()], KFold(3)
    scorer = metrics.make_scorer(metric, response_method="predict_proba")
    first, second = (
        cross_val_score(model, data[:, :OUTCOME], data[:, OUTCOME], cv=cv, scoring=scorer)
        for model in models
    )
    options = {"learner": models[0], "loss": loss, "scheme": "cross", "folds": cv}
    alone = adaptive.prediction_risk(data, OUTCOME, **options)
    np.testing.assert_allclose(alone.folds["estimate"], first)
    paired = adaptive.prediction_risk(data, OUTCOME, baseline=models[1], **options)
    assert paired.estimate == pytest.approx(np.mean(first - second))
    np.testing.assert_allclose(paired.folds["baseline_risk"], second)


def test_model_effect_is_the_mean_difference_of_predictions():
    data = draw(np.random.default_rng(0), 600)
    tree = DecisionTreeRegressor(max_depth=5, random_state=0)
    r = adaptive.model_effect(data, OUTCOME, TREATMENT, learner=tree, folds=np.arange(600) // 300)
    tree.fit(data[:300, :OUTCOME], data[:300, OUTCOME])
    untreated, treated = (tree.predict(np.c_[data[300:, :3], [a] * 300]) for a in (0, 1))
    assert r.estimate == pytest.approx(np.mean(treated - untreated))
    assert r.std_error == pytest.approx(np.std(treated - untreated) / np.sqrt(300))


def test_an_additive_model_implies_its_coefficient_with_no_pvalue():
    data = draw(np.random.default_rng(0), 600)
    r = adaptive.model_effect(data, OUTCOME, TREATMENT, learner=LeastSquares(), scheme="whole")
    fit = sm.OLS(data[:, OUTCOME], sm.add_constant(data[:, :OUTCOME])).fit()
    assert r.estimate == pytest.approx(fit.params[-1])
    assert r.std_error == 0
    assert np.isnan(r.pvalue)
