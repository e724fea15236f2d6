"""Data as people hold it gives the same answer as clean data, and bad input a clear error."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import model_selection as splitters
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from selinf import adaptive
from tests.adaptive.designs import LeastSquares, best_mean, draw

N = 600
ROWS = np.arange(N)
CLEAN = pd.DataFrame(draw(np.random.default_rng(0), N, binary=True), columns=[*"uvway"])
CLEAN["site"] = np.random.default_rng(1).choice(["east", "north", "west"], N)
CLEAN["count"] = ROWS % 7 * 1.0


def polars(frame):
    return pl.DataFrame({name: values.tolist() for name, values in frame.items()})


def labelled(values, zero, one):
    return np.where(values == 1, one, zero)


FORMS = {
    "repeated index": CLEAN.set_axis(ROWS[::-1] // 2),
    "two-level index": CLEAN.set_index([ROWS % 2, ROWS.astype(str)]),
    "booleans": CLEAN.astype({"a": bool, "y": bool}),
    "nullable": CLEAN.convert_dtypes().astype({"a": "boolean"}),
    "objects": CLEAN.astype(object),
    "categories": CLEAN.astype(
        {"site": pd.CategoricalDtype(["west", "unused", "north", "east"]), "a": "category"}
    ),
    "labels": CLEAN.assign(a=labelled(CLEAN.a, "placebo", "drug"), y=labelled(CLEAN.y, 1, 2)),
    "polars": polars(CLEAN.assign(y=labelled(CLEAN.y, "no", "yes"))),
    "polars categories": polars(CLEAN).cast({"site": pl.Categorical, "a": pl.Boolean}),
    "typed by hand": CLEAN.assign(
        site=CLEAN.site.where(
            ROWS % 5 > 0, CLEAN.site.replace({"west": "West ", "north": "NORTH"})
        ),
        a=np.where(
            ROWS % 4, labelled(CLEAN.a, "no drug", "drug"), labelled(CLEAN.a, "No drug", " Drug")
        ),
    ),
    "saved index": CLEAN.reset_index(names="Unnamed: 0"),
    "arrow": pa.table(CLEAN.astype({"site": "category"})),
    "record batch": pa.record_batch(CLEAN),
    "records": CLEAN.to_records(index=False),
}


def answers(data, **options):
    options["folds"] = options.get("folds", 3)
    results = [
        adaptive.average_effect(data, "y", "a", **options),
        adaptive.subgroup_effect(data, "y", "a", **options),
        adaptive.rule_effect(
            data,
            "y",
            "a",
            finder=lambda _: lambda rows: np.array(rows["site"]) != "east",
            **options,
        ),
        adaptive.prediction_risk(data, "y", ["u", "site"], learner=LeastSquares(), **options),
    ]
    return np.array([[r.estimate, r.std_error] for r in results])


@pytest.fixture(scope="module")
def clean_answers():
    return answers(CLEAN)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_data_gives_the_same_answers(form, clean_answers):
    np.testing.assert_allclose(answers(FORMS[form]), clean_answers, rtol=1e-9)


def test_text_covariates_are_indicators_unless_the_model_codes_them_itself():
    coded = pd.get_dummies(CLEAN, drop_first=True).to_numpy(float)
    encoder = (OneHotEncoder(drop="first"), ["site"])
    by_name = make_pipeline(make_column_transformer(encoder, remainder="passthrough"), Ridge())
    expected = adaptive.average_effect(coded, 4, 3, outcome_model=Ridge(), folds=3)
    for model in [Ridge(), by_name]:
        r = adaptive.average_effect(CLEAN, "y", "a", outcome_model=model, folds=3)
        assert r.estimate == pytest.approx(expected.estimate)


def test_what_was_learned_reads_new_labels_however_they_are_typed():
    rule = adaptive.subgroup_effect(CLEAN, "y", "a", ["site", "u"], finder=Ridge(), folds=3)
    effect = rule.learned[0].effect
    np.testing.assert_allclose(
        effect(CLEAN.assign(site=CLEAN.site.str.upper() + " ")), effect(CLEAN)
    )
    with pytest.raises(ValueError, match="new labels: 'south'"):
        effect(CLEAN.assign(site="south"))


def test_dropped_rows_leave_folds_and_groups_aligned():
    data = CLEAN.assign(fold=ROWS % 3, family=ROWS % 150, u=CLEAN.u.where(ROWS % 11 > 0))
    options = {"folds": "fold", "groups": "family"}
    complete = data.dropna()
    expected = answers(complete[CLEAN.columns], folds=complete.fold, groups=complete.family)
    np.testing.assert_allclose(answers(data, missing="drop", **options), expected)
    assert "Dropped 55 of 600 rows" in str(adaptive.rule_effect(data, "y", "a", missing="drop"))


@pytest.mark.parametrize(
    ("hold", "read"),
    [
        (lambda X: X.tolist(), np.array),
        (lambda X: pd.DataFrame(X, index=ROWS[::-1]), pd.DataFrame.to_numpy),
        (pl.DataFrame, pl.DataFrame.to_numpy),
        (sparse.csr_array, sparse.csr_array.toarray),
        (lambda X: (X[:, :2], X[:, 2]), np.column_stack),
    ],
)
def test_an_algorithm_gets_rows_in_the_type_given(hold, read):
    X = CLEAN[[*"uvw"]].to_numpy()

    def learn(train):
        assert type(train) is type(hold(X))
        estimator = best_mean(read(train))
        return lambda sample: estimator(read(sample))

    r, expected = adaptive.estimate(hold(X), learn), adaptive.estimate(X, best_mean)
    assert (r.estimate, r.std_error) == pytest.approx((expected.estimate, expected.std_error))


def test_nothing_of_the_users_is_changed():
    def vandal(train):
        train.iloc[:, 0] = 0.0
        return lambda sample: (sample["u"].mean(), sample["u"])

    data = CLEAN.copy()
    r = adaptive.estimate(data, vandal, scheme="whole")
    assert r.estimate == CLEAN["u"].mean()
    fitted = Ridge().fit(data[["u"]].to_numpy(), data["y"])
    models = {"learner": make_pipeline(Ridge(copy_X=False)), "baseline": FrozenEstimator(fitted)}
    adaptive.prediction_risk(data, "y", "u", **models)
    pd.testing.assert_frame_equal(data, CLEAN)
    assert fitted.random_state is models["learner"][0].random_state is None
    assert vars(models["baseline"]).keys() == {"estimator"}


def answering(answer):
    return {"learn": lambda train: answer}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learn": lambda train: train["age"]}, "learn raised KeyError: 'age'"),
        (answering(0.5), "learn must return a function of a sample, not float"),
        (answering(lambda s: 1 / 0), "the estimator raised ZeroDivisionError"),
        (answering(lambda s: s.u), r"must return \(value, influence curve\), not Series"),
        (answering(lambda s: (s.u, s.u)), "the estimate must be one number"),
        (answering(lambda s: (np.nan, s.u)), "the estimate is nan"),
        (answering(lambda s: (0, s.u[1:])), "curve has length 59, but needs .* 60 rows"),
        (answering(lambda s: (0, s.u * np.nan)), "curve is NaN or infinite at 60 of 60 rows"),
        (answering(lambda s: (0, s.site)), "curve must hold numbers"),
        (answering(lambda s: (0, s.u.sort_values())), "curve must be in the order of the sample"),
        ({"data": CLEAN.assign(u=np.nan)}, r"NaN .*\(Missing values in data: 600"),
        ({"groups": ROWS % 10}, "rests on a single group"),
    ],
)
def test_a_failed_algorithm_names_the_fold_and_the_cause(options, message):
    defaults = {"data": CLEAN} | answering(lambda sample: (sample.u.mean(), sample.u))
    with pytest.raises(adaptive.FoldError, match=f"^Fold 3: .*{message}"):
        adaptive.estimate(**defaults | options)


def test_the_users_exception_is_the_cause():
    with pytest.raises(adaptive.FoldError) as caught:
        adaptive.estimate(CLEAN, lambda train: train["age"])
    assert isinstance(caught.value.__cause__, KeyError)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": "men.csv"}, "data must be an array"),
        ({"data": (ROWS, ROWS[1:])}, "different numbers of rows: 600, 599"),
        ({"data": CLEAN[:0], "scheme": "whole"}, "Too few rows"),
        ({"learn": None}, "learn must be a function"),
        ({"scheme": "backward"}, "scheme must be one of"),
        ({"confidence_level": 95}, "confidence_level must be a fraction"),
        ({"folds": 1}, "folds must be a whole number of at least 2"),
        ({"folds": None}, "needs folds"),
        ({"folds": 400}, "400 folds are too many for 600 rows"),
        ({"folds": ROWS * 0}, "at least two different labels"),
        ({"folds": ROWS[1:] % 3}, "one label for each of the 600 rows"),
        ({"folds": [(ROWS[:9], ROWS[9:])]}, "one label for each of the 600 rows"),
        ({"folds": np.where(ROWS > 4, ROWS % 3, np.nan)}, "folds has 5 missing labels"),
        ({"folds": pd.Series(ROWS % 3, index=ROWS[::-1])}, "different pandas indexes"),
        ({"folds": splitters.KFold}, r"an instance, such as KFold\(\)"),
        ({"folds": splitters.RepeatedKFold()}, "Fold 6 shares a row with an earlier fold"),
        ({"folds": splitters.GroupKFold()}, "GroupKFold could not split"),
        ({"folds": splitters.PredefinedSplit(np.arange(700) % 3)}, "rows beyond the 600"),
        ({"folds": splitters.PredefinedSplit(ROWS * 0)}, "Fold 1 has no rows to train on"),
        ({"folds": ROWS % 3, "groups": ROWS // 2}, "Fold 0 shares a group with its own training"),
        ({"groups": "site"}, "folds=10 is more than the 3 groups"),
        ({"groups": ROWS * 0}, "same label in every row"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        adaptive.estimate(**{"data": CLEAN, "learn": best_mean} | options)


def marking(members):
    return {"finder": lambda train: members}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treatment": "site"}, "treatment 'site' must have two classes, but has 3"),
        ({"treatment": "count"}, "treatment 'count' must have two classes, but has 7"),
        ({"data": CLEAN.assign(a=1)}, "treatment 'a' has only one class"),
        ({"data": CLEAN.assign(y=2.5)}, "outcome 'y' is 2.5 in every row"),
        ({"data": CLEAN.assign(u=CLEAN.u.where(ROWS > 2))}, "missing values .* 3 in column 'u'"),
        ({"data": CLEAN.assign(a=CLEAN.a.where(ROWS > 0))}, "missing values .* 1 in treatment"),
        ({"data": CLEAN.assign(v=np.inf)}, "infinite values: 600 in column 'v'"),
        ({"data": CLEAN.assign(id=ROWS.astype(str) + "x")}, "'id' .* looks like an identifier"),
        ({"outcome": "site"}, "'site' must hold numbers or two labels, but has 3"),
        ({"outcome": "Y"}, "no column 'Y'. Did you mean 'y'"),
        ({"outcome": CLEAN.y}, "outcome must name a column"),
        ({"outcome": "a"}, "both the outcome and the treatment"),
        ({"covariates": ["u", "y"]}, "must not include the outcome"),
        ({"covariates": []}, "no covariates"),
        ({"outcome_model": Ridge}, "outcome_model must be a scikit-learn estimator"),
        ({"outcome": "w", "outcome_model": LogisticRegression()}, "is a classifier, but"),
        ({"propensity_model": RidgeClassifier()}, "propensity_model must give probabilities"),
        ({"outcome_model": Ridge(alpha=-1)}, "Fold 2: outcome_model raised InvalidParameter"),
        ({"folds": CLEAN.a}, "Fold 1.0: its .* training rows are all in one arm of 'a'"),
        ({"folds": CLEAN.y}, "Fold 1.0: outcome_model needs both classes"),
        ({"clip": 0.5}, "clip .* must be below 0.5"),
        ({"min_share": 20}, "min_share must be a fraction"),
        ({"direction": "up"}, "direction must be one of"),
        ({"finder": "u > 0"}, "finder must be a scikit-learn regressor or a function"),
        (marking(lambda s: s.u > 9), r"Fold 2: the subgroup \(.*\) is empty"),
        (marking(lambda s: CLEAN.a[s.index]), "Fold 2: the subgroup .* only one arm of 'a'"),
        (marking(lambda s: s["y"] > 0), "Fold 2: .* sees no outcome or treatment, raised KeyError"),
        (marking(lambda s: s.u), "Fold 2: membership must be True or False"),
        (marking(lambda s: s.u.sort_values() > 0), "Fold 2: membership must be in the order"),
        (
            {"groups": ROWS % 60} | marking(lambda s: s.index % 60 == s.index[0] % 60),
            "Fold 2: its estimate rests on a single group",
        ),
    ],
)
def test_bad_studies_are_refused(options, message):
    defaults = {"data": CLEAN, "outcome": "y", "treatment": "a", "folds": 3}
    with pytest.raises((TypeError, ValueError), match=message):
        adaptive.subgroup_effect(**defaults | options)


def test_a_rule_that_chooses_only_the_exposed_is_refused():
    with pytest.raises(adaptive.FoldError, match=r"Fold 3: the rule .* only one arm"):
        adaptive.rule_effect(CLEAN, "y", "a", **marking(lambda s: CLEAN.a[s.index]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "loss must be one of"),
        ({"loss": lambda y, p: np.mean(y - p)}, r"Fold 3: the loss has shape \(\)"),
        ({"loss": "log", "outcome": "w"}, "needs a binary outcome"),
        ({"loss": "log", "learner": RidgeClassifier()}, "learner must give probabilities"),
        ({"loss": "log"}, r"Fold \d+: .* needs predictions between 0 and 1"),
    ],
)
def test_bad_losses_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        adaptive.prediction_risk(**{"data": CLEAN, "outcome": "y", "learner": Ridge()} | options)
