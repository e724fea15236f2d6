"""A user's own selector: its forms, its rows, its coverage and its bad input."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import (
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
    f_regression,
)
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import selinf
from tests.cases import assert_same, assert_usable, every_family, make, respond

X, Y = make(n=80, p=5)
X = X.iloc[:, ::-1]  # so that no name is its column's number
BINARY = make("binomial", n=150, p=6)
BEST = SelectKBest(f_regression, k=2)


def best(X, y, sample_weight=None, count=2):
    X, y = np.asarray(X), np.asarray(y if y.ndim == 1 else y[:, 1] - y[:, 0])
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    return np.argsort(-np.abs(weights * (y - np.average(y, weights=weights)) @ X))[:count]


@pytest.mark.parametrize(
    "answer",
    [
        lambda X, y: X.columns[best(X, y)],
        lambda X, y: set(X.columns[best(X, y)]),
        lambda X, y: np.isin(range(5), best(X, y)),
        lambda X, y: np.where(np.isin(range(5), best(X, y))),
        lambda X, y: pd.Series(np.isin(range(5), best(X, y)), X.columns).sort_index(),
    ],
    ids=["names", "set", "mask", "where", "labelled mask"],
)
def test_every_form_of_answer_gives_the_same_fit(answer):
    fit = selinf.after(answer, X, Y)
    assert (fit.selected, fit.target, fit.given) == (["x1", "x0"], "full", "feature")
    assert_same(fit, selinf.after(best, X, Y))


@given(mask=st.lists(st.booleans(), min_size=5, max_size=5))
def test_a_fixed_selection_gets_its_rows_and_the_naive_answers(mask):
    fit = selinf.after(lambda X, y: mask, X, Y, sigma=1.0)
    assert fit.selected == X.columns[mask].tolist()
    np.testing.assert_allclose(fit.table.pvalue, fit.table.naive_pvalue, rtol=1e-4)


@pytest.mark.parametrize(
    ("estimator", "read"),
    [
        (LassoCV(alphas=[0.3, 0.7], cv=2), lambda fitted: fitted.coef_),
        (DecisionTreeRegressor(max_depth=1, random_state=0), lambda f: f.feature_importances_),
        (SelectFromModel(Lasso(0.3)), lambda fitted: fitted.get_support()),
        (make_pipeline(StandardScaler(), Lasso(0.3)), lambda fitted: fitted[-1].coef_),
        (GridSearchCV(Lasso(), {"alpha": [0.7]}, cv=2), lambda f: f.best_estimator_.coef_),
    ],
    ids=["cv", "tree", "selector", "pipeline", "search"],
)
def test_rows_are_the_estimators_own_and_it_is_left_alone(estimator, read):
    before = pickle.dumps(estimator)
    fit = selinf.after(estimator, X.to_numpy(), Y)
    assert pickle.dumps(estimator) == before
    assert fit.selected == np.flatnonzero(read(estimator.fit(X.to_numpy(), Y))).tolist()
    assert_usable(fit)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.from_pandas, np.asarray, sparse.csr_array, sparse.csc_matrix]
)
def test_the_selector_gets_the_form_that_was_given(convert):
    kinds, given = set(), convert(X)

    def select(X, y):
        kinds.add(type(X))
        return best(X.toarray() if sparse.issparse(X) else X, y)

    assert_same(selinf.after(select, given, Y), selinf.after(best, X, Y))
    assert kinds == {type(given)}


def test_a_formula_hands_over_its_columns():
    frame = X.assign(y=Y + 2 * (np.arange(80) % 3 == 1), g=np.resize(list("abc"), 80))
    fit = selinf.after(BEST, "y ~ x0 + x4 + g", data=frame)
    assert fit.selected == ["x0", "g[T.b]"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_level_of_a_text_column_brings_its_factor_and_not_a_namesake(convert):
    frame = X.assign(g=np.resize(list("abc"), 80), g_b=X.x2 * X.x3)
    coding = make_column_transformer((OneHotEncoder(), ["g"]), (StandardScaler(), ["x4", "g_b"]))
    pipeline = make_pipeline(coding, SelectKBest(f_regression, k=1))
    fit = selinf.after(pipeline, convert(frame), Y + 3 * (frame.g == "b"), randomizer="auto")
    assert fit.selected == ["g[T.b]", "g[T.c]"]


def test_steps_that_reorder_or_drop_columns_are_followed():
    reverse = FunctionTransformer(lambda X: X.iloc[:, ::-1])
    pipeline = make_pipeline(reverse, SelectKBest(f_regression, k=3), Lasso(0.4))
    assert selinf.after(pipeline, X, Y, randomizer="auto").selected == ["x1", "x0"]


def test_among_limits_what_it_sees_and_keep_is_tested():
    assert selinf.after(BEST, X, Y, among=["x1", "x2"], keep=["x4"]).selected[0] == "x4"
    assert selinf.after(lambda X, y: X.shape[1] - 1, X.to_numpy(), Y, among=[1, 3]).selected == [3]


def test_n_jobs_changes_nothing():
    filters = list(warnings.filters)
    with joblib.parallel_config("threading"):
        assert selinf.after(best, X, Y, n_jobs=2).table.equals(selinf.after(best, X, Y).table)
    assert warnings.filters == filters


@every_family
@pytest.mark.parametrize("randomizer", [None, "auto"])
def test_the_best_noise_column_is_rejected_at_the_nominal_rate(family, randomizer):
    rng, rejected = np.random.default_rng(0), []

    def select(X, y, sample_weight=None):
        return best(X, y, sample_weight, 1)

    for _ in range(100):
        X, y = rng.normal(size=(200, 8)), respond(family, np.zeros(200), rng)
        table = selinf.after(select, X, y, family=family, randomizer=randomizer).table
        rejected.append(table[["pvalue", "naive_pvalue"]].iloc[0] < 0.2)
    ours, naive = np.mean(rejected, axis=0)
    assert abs(ours - 0.2) < 3 * 0.4 / np.sqrt(100) < naive - 0.2


def test_a_classifier_by_weights_agrees_with_our_own_lasso():
    X, y = make("binomial", n=1000, p=4)
    X = X.assign(x2=X.x2 + 0.25 * (y - 0.5), x0=X.x0 - 0.5 * (y - 0.5), x1=X.x1 + 0.5 * (y - 0.5))
    options = {"family": "binomial", "standardize": False, "randomizer": None, "target": "full"}
    classifier = LogisticRegression(l1_ratio=1, alpha=0.03 * len(y), tol=1e-8)
    theirs = selinf.after(classifier, X, np.where(y, "yes", "no"), **options)
    ours = selinf.lasso(X, y, 0.03, **options)
    assert theirs.selected == ours.selected
    np.testing.assert_allclose(
        theirs.conf_int(), ours.conf_int(), atol=0.2 * ours.naive_std_error.min()
    )


def test_a_forest_whose_samples_follow_the_weights_is_served_with_a_split():
    forest = RandomForestClassifier(1, max_depth=2, random_state=0)
    with pytest.raises(ValueError, match=r"Weights of 1 change.*randomizer='auto'"):
        selinf.after(forest, *BINARY, family="binomial")
    assert_usable(selinf.after(forest, *BINARY, family="binomial", randomizer="auto"))


def test_weights_that_have_no_default_are_passed():
    fit = selinf.after(
        lambda X, y, sample_weight: best(X, y, sample_weight), *BINARY, family="binomial"
    )
    assert_same(fit, selinf.after(best, *BINARY, family="binomial"))


@pytest.mark.parametrize(
    "selector",
    [
        lambda X, y: best(X, y),
        lambda X, y, **options: best(X, y),
        SelectKBest(k=1),
        make_pipeline(SelectKBest(k=2), LogisticRegression()),
        SequentialFeatureSelector(LogisticRegression(), n_features_to_select=1, cv=2),
    ],
    ids=["no weights", "ignored", "selector", "one step", "not passed on"],
)
def test_outside_least_squares_it_must_use_weights(selector):
    with pytest.raises(TypeError, match=r"must use sample_weight.*explore"):
        selinf.after(selector, *BINARY, family="binomial")


@pytest.mark.parametrize("size", [100.0, 0.05])
def test_a_random_selector_is_refused(size):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="Fix its seed"):
        selinf.after(lambda X, y: best(X, y + size * rng.normal(size=80)), X, Y)


def fails_later(X, y):
    if not np.array_equal(y, Y):
        raise KeyError("lost")
    return [0]


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (fails_later, "raised KeyError when rerun"),
        (lambda X, y: 1 / 0, "raised ZeroDivisionError on the data"),
        (lambda X, y: ["x00"], "not a feature. Did you mean 'x0'"),
        (lambda X, y: [0] if np.array_equal(y, Y) else [5], "5, which is not a feature"),
        (lambda X, y: [-1], "not a feature"),
        (lambda X, y: [0.3, 0.0], "not a feature"),
        (lambda X, y: [True, False], "2 entries for 5 columns"),
        (lambda X, y: [0, 1, 0, 0, 1], "return booleans"),
        (lambda X, y: None, "names, numbers or a mask"),
        (Lasso, "must be a function"),
        ("lasso", "must be a function"),
        (KNeighborsRegressor(), "what it selected is unknown"),
        (make_pipeline(PCA(3), BEST), "not one of the columns"),
        (make_pipeline(FunctionTransformer(lambda X: X.values[:, :3]), BEST), "3 columns in place"),
    ],
)
def test_bad_selectors_are_refused(selector, message):
    with pytest.raises((TypeError, ValueError), match=message):
        selinf.after(selector, X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": "feature", "target": "partial"}, "needs target='full'"),
        ({"randomizer": selinf.GaussianNoise()}, "no objective to add noise to"),
        ({"method": "mcmc"}, "method='rerun'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        selinf.after(best, X, Y, **options)


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, np.array])
def test_a_selector_that_changes_its_arguments_gets_copies(convert):
    def careless(X, y):
        found = best(X, y)
        X *= 0
        y *= 0
        return found

    given, y = convert(X), Y.copy()
    assert_same(selinf.after(careless, given, y), selinf.after(best, X, Y))
    np.testing.assert_array_equal(np.column_stack([given, y]), np.column_stack([X, Y]))


def test_reruns_do_not_repeat_its_warnings():
    def noisy(X, y):
        warnings.warn("slow", stacklevel=1)
        return best(X, y)

    with pytest.warns(UserWarning, match="slow") as shown:
        selinf.after(noisy, X, Y)
    assert len(shown) == 2


def test_the_fit_pickles_without_the_selector_or_the_data():
    X, y = make(n=20_000)
    fit = selinf.after(lambda X, y: best(X, y), X, y, randomizer="auto")
    stored = pickle.dumps(fit)
    assert len(stored) < y.nbytes / 2
    assert pickle.loads(stored).adjusted_pvalues().equals(fit.adjusted_pvalues())


def test_a_copy_that_the_selector_picks_is_named_as_one():
    X, y = make()
    fit = selinf.after(lambda X, y: ["x0", "again"], X.assign(again=X.x1), y)
    assert fit.not_estimable == {"again": "it was set aside (a copy of 'x1')"}
