"""Bad data and arguments are refused by name, with what to do."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import selinf
from tests.cases import (
    assert_usable,
    every_family,
    every_penalty,
    every_problem,
    make,
    make_graph,
    separating,
    words,
)


@every_problem
@every_family
def test_broken_data_are_refused(select, family):
    X, y = make(family)
    spoilt = np.arange(200) == 5
    for value, message in [(np.nan, "missing.*'x3'.*Fill"), (np.inf, "(?i)infinite.*'x3'")]:
        with pytest.raises(ValueError, match=message):
            select(X.assign(x3=X.x3.mask(spoilt, value)), y, family=family)
        with pytest.raises(ValueError, match=r"\by\b"):
            select(X, np.where(spoilt, value, y.T).T, family=family)
    with pytest.raises(ValueError, match=r"200 rows but y.* has 199.*same length"):
        select(X, y[1:], family=family)
    with pytest.raises(ValueError, match=r"\by\b.*(constant|one class|no events)"):
        select(X, 0 * y, family=family)
    with pytest.raises(ValueError, match="y is missing"):
        select(X, None, family=family)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lam": -0.1}, "lam must be zero or a positive"),
        ({"lam": np.nan}, "lam must be"),
        ({"lam": "CV"}, "lam must be.*'cv'"),
        *(({"confidence_level": v}, "confidence_level.*between 0 and 1") for v in (0, 1, 95)),
        ({"tol": 0}, "tol must be"),
        ({"holdout": 1}, "holdout must be"),
        ({"holdout": 0.3, "randomizer": None}, "holdout or randomizer"),
        ({"sigma": 0}, "sigma must be a positive"),
        ({"l1_ratio": 1.5}, "l1_ratio must be"),
        ({"ridge": -1}, "ridge must be"),
        ({"family": "logistic"}, "family must be one of.*'binomial'"),
        ({"method": "exact"}, "method must be one of"),
        ({"model": "full"}, "model must be one of"),
        ({"target": "selected"}, "target must be one of"),
        ({"missing": "omit"}, "missing must be one of"),
        ({"rng": -1}, "rng must be"),
        ({"penalty_factor": [1, 2]}, "penalty_factor has 2 entries for 8 columns"),
        ({"penalty_factor": [-1] * 8}, "penalty_factor.*0 or more"),
        ({"penalty_factor": ["a"] * 8}, "penalty_factor must hold numbers"),
        ({"sample_weight": -np.ones(200)}, "sample_weight.*negative"),
        ({"offset": np.ones(7)}, "offset has 7"),
        *(
            ({name: ["X3"]}, f"{name} names 'X3'.*mean 'x3'")
            for name in ("keep", "among", "features")
        ),
        ({"draw": np.zeros(8)}, r"draw has shape \(8,\), but needs \(200,\)"),
        ({"draw": np.full(200, np.nan)}, "draw holds NaN"),
        ({"draw": "noise"}, "draw must hold numbers"),
        ({"draw": np.zeros(3), "randomizer": selinf.LaplaceNoise()}, r"needs \(8,\)"),
        ({"draw": [1, 1, 2], "randomizer": selinf.RowSplit()}, "draw must hold different row"),
        ({"draw": [1, 200], "randomizer": selinf.RowSplit()}, "from 0 to 199"),
        ({"draw": np.zeros(200), "randomizer": None}, "draw needs a randomizer"),
        ({"contrasts": "x0 - x1"}, "contrasts must hold numbers"),
        ({"contrasts": {"x0": 1, "x1": -1}}, "dict from features to weights, as in"),
        ({"contrasts": {"gap": {"x0": 0}}}, "'gap'.*not all 0"),
        ({"contrasts": {"gap": {"x7": 1}}, "lam": 0.4}, "'x7'.*Add it to features"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_bad_values_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        selinf.lasso(*make(), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lamda": 1}, "no option 'lamda'.*'lam'"),
        ({"alpha": 1}, "no option 'alpha'.*'lam'"),
        ({"random_state": 1}, "no option 'random_state'.*'rng'"),
        *(
            ({name: "no"}, f"{name} must be True")
            for name in ("standardize", "positive", "intercept")
        ),
        ({"rng": "seed"}, "rng must be"),
        ({"randomizer": selinf.RowSplit}, "randomizer must be.*an instance"),
        ({"penalty_factor": 2}, "penalty_factor cannot be 2"),
        ({"keep": np.ones(8, dtype=bool)}, "keep.*not a boolean mask"),
        ({"keep": [{"x0": 1}]}, "keep takes names"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_bad_types_are_named(options, message):
    with pytest.raises(TypeError, match=message):
        selinf.lasso(*make(), **options)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"a": range(5), "b": range(4, 8)}, "overlap at 'x4'. Put each column in one"),
        ({"a": range(6)}, "incomplete: give 'x6', 'x7' a group"),
        ([*"aabbccd", None], "incomplete: give 'x7'"),
        (list("aabb"), "groups has 4 entries for 8 columns"),
        ([[j] for j in range(8)], "groups holds.*dict"),
        (0.1, "groups cannot be 0.1"),
    ],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises((ValueError, TypeError), match=message):
        selinf.group_lasso(*make(), groups)


def test_values_by_position_never_follow_among():
    with pytest.raises(ValueError, match="penalty_factor has 2 entries"):
        selinf.lasso(*make(), among=["x5", "x0"], penalty_factor=[0, 1])


@every_family
def test_asking_for_more_than_there_is(family):
    X, y = make(family, p=4)
    X = X.assign(total=X.x2 + X.x3)
    with pytest.raises(ValueError, match=r"steps=5 is more than the rank.*after 4 steps"):
        selinf.forward_stepwise(X, y, 5, family=family)
    with pytest.raises(ValueError, match="k=6 is more than the 5"):
        selinf.marginal_screening(X, y, 6, family=family)
    fit = selinf.lasso(X, y, family=family, features=X.columns)
    assert fit.not_estimable == {"total": "it is collinear with earlier columns"}
    assert "'total' is a combination of 'x2', 'x3'" in words(fit)
    assert_usable(fit)


@every_family
@pytest.mark.parametrize("p", [30, 60])
def test_full_targets_without_spare_rows_use_double_selection(family, p):
    fit = selinf.lasso(*make(family, n=30, p=p), family=family, target="full", keep=["x0"])
    assert "with every feature, by double selection" in words(fit)
    assert "x0" not in fit.not_estimable
    assert_usable(fit)


def test_full_targets_of_a_graph_need_more_rows_than_columns():
    with pytest.raises(ValueError, match=r"target='full'.*n = 12 and p = 12.*target='partial'"):
        selinf.graphical_lasso(make_graph(n=12, p=12), target="full")


@pytest.mark.parametrize(
    ("family", "spoil", "message"),
    [
        ("poisson", lambda y: y - 1, "negative values.*counts"),
        ("poisson", lambda y: y / 2, "not whole.*offset"),
        ("binomial", lambda y: np.arange(len(y)) % 3, "two"),
        ("cox", lambda y: y - [1, 0], "negative times"),
        ("cox", lambda y: y + np.array([0, 1]), r"event codes other than 0 and 1 \(2\)"),
        ("cox", lambda y: y[:, 0], "two columns"),
    ],
)
@every_problem
def test_responses_outside_the_family(select, family, spoil, message):
    X, y = make(family)
    with pytest.raises(ValueError, match=message):
        select(X, spoil(y), family=family)


@every_problem
@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_separation_is_named(select, family):
    X, y = make(family)
    X["sign"] = (X.x0 > 0).astype(float)
    if family == "binomial":
        y = X.x0 > 0.5
    else:  # Nothing ever happens to one half of the rows.
        y.reshape(200, -1)[X.sign == 0, -1] = 0
    fit = select(X, y, family=family, keep=["sign"])
    lost = fit.selected if family == "binomial" else ["sign"]  # There, every row is separated.
    assert fit.not_estimable == {"sign": "it separates some rows perfectly"}
    assert separating(fit) == [name for name in lost if name != "sign"]
    assert_usable(fit)


@every_problem
@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_a_split_without_events_is_named(select, family):
    X, y = make(family)
    quiet = np.flatnonzero(y.reshape(200, -1)[:, -1] == 0)
    with pytest.raises(ValueError, match="too few events to split"):
        select(X, y, family=family, draw=quiet)
    with pytest.raises(ValueError, match="too few events to split"):
        select(X, y, family=family, draw=np.delete(np.arange(200), quiet[:20]), method="split")


@every_penalty
def test_an_unbounded_objective_is_named(select):
    X, y = make(n=20, p=40)
    with pytest.raises((ValueError, selinf.ConvergenceError), match=r"unbounded.*positive ridge"):
        select(X, y, lam=0.01, ridge=0, randomizer=selinf.GaussianNoise(1.0))


def test_a_singular_graph_is_not_called_separated():
    with pytest.raises(ValueError, match=r"collinear, or the rows too few.*larger lam"):
        selinf.graphical_lasso(make_graph(n=6), lam=0)


def test_a_perfect_fit_asks_for_sigma():
    X, _ = make()
    with pytest.raises(ValueError, match="Give sigma"):
        selinf.lasso(X, 2 * X.x0 + 1)


def test_a_chain_that_cannot_reach_tol_gives_no_number():
    with pytest.raises(selinf.ConvergenceError, match="larger tol"):
        selinf.lasso(*make(), lam=0.02, tol=1e-9)


def test_a_solver_that_cannot_converge_gives_no_number():
    class Misleading(selinf.RowLoss):
        def value(self, eta, y):
            return (eta - y) ** 2 / 2

        def derivatives(self, eta, y):
            return eta - y, np.full(len(y), 1000.0)  # Newton's steps are then far too short.

    with pytest.raises(selinf.ConvergenceError, match="did not converge"):
        selinf.lasso(*make(), family=Misleading())


def test_limits_are_refused_before_any_sampling():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 1100)), rng.normal(size=20)
    with pytest.raises(ValueError, match=r"At most 1000 features.*not 1001"):
        selinf.Analysis(X, y, sigma=1).infer(range(1001))
    with pytest.raises(ValueError, match="selected 1001 features, and at most 1000"):
        selinf.marginal_screening(X, y, 1001, sigma=1, features=[0])
    with pytest.raises(ValueError, match="2 to 300 columns of X, not 301"):
        selinf.graphical_lasso(X[:, :301])
    with pytest.raises(ValueError, match="Ask for fewer draws"):
        selinf.Analysis(X, y, sigma=1).sample(0, features=[0], draws=10**9)


@every_problem
@every_family
@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, sparse.csc_array])
def test_arrays_of_the_caller_are_not_written_to(select, family, form):
    X, y = make(family)
    X, weights, offset = form(X.to_numpy() + 3), np.linspace(1, 2, 200), np.linspace(0, 1, 200)
    arrays = [X.data if sparse.issparse(X) else X, y, weights, offset]
    before = copy.deepcopy(arrays)
    for array in arrays:
        array.flags.writeable = False
    assert select(X, y, family=family, sample_weight=weights, offset=offset).selected
    for array, old in zip(arrays, before, strict=True):
        np.testing.assert_array_equal(array, old)


def test_frames_of_the_caller_are_unchanged():
    X, y = make()
    frame = X.assign(y=y, arm=np.resize(["a", "b", None], 200))
    before = frame.copy()
    selinf.group_lasso("y ~ .", data=frame, missing="drop")
    selinf.lasso(frame, "y", missing="drop")
    selinf.graphical_lasso(frame.iloc[:, :8])
    pd.testing.assert_frame_equal(frame, before)
