"""The super learner against a general optimizer, and scikit-learn's own checks."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from selinf import adaptive
from selinf.adaptive import SuperLearnerClassifier, SuperLearnerRegressor
from tests.adaptive.designs import OUTCOME, TREATMENT, LeastSquares, draw

REGRESSORS = [("line", Ridge()), ("tree", DecisionTreeRegressor(max_depth=3, random_state=0))]
CLASSIFIERS = [
    ("line", LogisticRegression()),
    ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
]


@parametrize_with_checks(
    [SuperLearnerRegressor(REGRESSORS, cv=2), SuperLearnerClassifier(CLASSIFIERS, cv=2)]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def check_against_optimizer(model, X, y, target, method):
    candidates = [candidate for _, candidate in model.estimators]
    held_out = [cross_val_predict(each, X, y, cv=model.cv, method=method) for each in candidates]

    def risk(weights):
        return np.mean((np.tensordot(weights, held_out, 1) - target) ** 2)

    best = minimize(
        risk,
        np.full(len(candidates), 1 / len(candidates)),
        bounds=[(0, 1)] * len(candidates),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    assert model.weights_.min() >= 0
    assert model.weights_.sum() == pytest.approx(1)
    assert risk(model.weights_) == pytest.approx(best.fun, rel=1e-7)
    refitted = [getattr(each, method)(X) for each in model.estimators_]
    np.testing.assert_allclose(getattr(model, method)(X), np.tensordot(model.weights_, refitted, 1))
    return [risk(corner) for corner in np.eye(len(candidates))]


@given(st.integers(0, 1000))
def test_regression_weights_minimize_the_cross_validated_risk(seed):
    X, y = np.hsplit(draw(np.random.default_rng(seed), 80), [OUTCOME])
    library = [*REGRESSORS, ("mean", DummyRegressor()), ("line again", Ridge())]
    model = SuperLearnerRegressor(library, cv=KFold(2)).fit(X, y[:, 0])
    risks = check_against_optimizer(model, X, y[:, 0], y[:, 0], "predict")
    np.testing.assert_allclose(model.cv_risks_, risks)


@pytest.mark.parametrize("classes", [2, 3])
def test_class_weights_minimize_the_cross_validated_brier_score(classes):
    X, y = make_classification(300, n_informative=4, n_classes=classes, random_state=0)
    library = [*CLASSIFIERS, ("bayes", GaussianNB()), ("prior", DummyClassifier())]
    model = SuperLearnerClassifier(library, cv=KFold(3)).fit(X, y)
    risks = check_against_optimizer(model, X, y, np.eye(classes)[y], "predict_proba")
    np.testing.assert_allclose(model.cv_risks_, np.multiply(risks, classes / 2))


def test_sorted_rows_do_not_mislead_it():
    x = np.linspace(-3, 3, 300)
    default, in_order = (
        SuperLearnerRegressor(REGRESSORS, cv=cv).fit(x[:, None], np.floor(x))
        for cv in (5, KFold(5))
    )
    assert default.weights_[1] > 0.5 > in_order.weights_[1]


def test_no_candidate_is_fitted_twice_on_the_same_rows():
    fits = Counter()

    class Counting(LeastSquares):
        def fit(self, X, y):
            fits[X.tobytes()] += 1
            return super().fit(X, y)

    model = SuperLearnerRegressor([("counted", Counting()), *REGRESSORS], cv=3)
    data = draw(np.random.default_rng(0), 300)
    r = adaptive.model_effect(data, OUTCOME, TREATMENT, learner=model, folds=3)
    assert list(fits.values()) == [1] * (3 + 1) * len(r.folds)
    assert r.folds["learned"].str.match(r"SuperLearnerRegressor\(counted=.*, tree=[\d.]+\)").all()
