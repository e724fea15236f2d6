"""Stepwise selection by AIC and BIC, against R and a search that refits with statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import selinf
from selinf import Stepwise
from selinf.problems.reruns import HAS_FEATURE
from tests.cases import FAMILIES, make, respond
from tests.problems.moving import compare, selection

R_STEP = json.loads((Path(__file__).parents[1] / "data" / "r_step.json").read_text())


def terms_of(analysis, problem, randomizer=None):
    """Return the selected terms, which must be whole."""
    analysis.select(problem, randomizer)
    chosen = analysis._selections[-1]
    variables = chosen.data.features.variables()
    terms = [name for name, own in variables.items() if own[0] in chosen.columns]
    assert sorted(j for name in terms for j in variables[name]) == chosen.columns
    return sorted(terms)


@pytest.mark.parametrize("rule", ["aic_both", "bic_both", "aic_forward"])
@pytest.mark.parametrize("case", R_STEP, ids=[case["data"] for case in R_STEP])
def test_it_keeps_the_terms_that_r_does(case, rule, real_data):
    data = real_data(case["data"].removesuffix(".csv"))
    analysis = selinf.Analysis(case["formula"], family=case["family"], data=data, missing="drop")
    assert terms_of(analysis, Stepwise(*rule.split("_"))) == case[rule]


def deviance(family, Z, y):
    if family == "cox":
        model = sm.PHReg(y[:, 0], Z if Z.size else y[:, :1], y[:, 1], ties="efron")
        return -2 * (model.fit().llf if Z.size else model.loglike(np.zeros(1)))
    Z = np.column_stack([np.ones(len(y)), Z])
    if family == "gaussian":
        return len(y) * np.log(sm.OLS(y, Z).fit().ssr)
    return sm.GLM(y, Z, getattr(sm.families, family.title())()).fit().deviance


def slow_search(family, Z, y, terms, problem, margins=()):
    n = y[:, 1].sum() if family == "cox" else len(y)
    cost = 2 if problem.criterion == "aic" else np.log(n)

    def criterion(model):
        columns = [j for name in model for j in terms[name]]
        return deviance(family, Z[:, columns], y) + cost * len(columns)

    model = set() if problem.direction == "forward" else set(terms)
    while True:
        movable = {"both": set(terms), "forward": set(terms) - model, "backward": model}
        near = [model ^ {name} for name in movable[problem.direction]]
        near = [m for m in near if all(low in m or high not in m for low, high in margins)]
        best = min([model, *near], key=criterion)
        if best == model:
            return sorted(model)
        model = best


def frame(family, seed, n=120):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)) + rng.normal(size=(n, 1)), columns=list("abcd"))
    X = X.assign(d=np.exp(X.d / 2), f=rng.choice(list("pqrs"), n), g=rng.choice(list("uvw"), n))
    eta = 0.3 * (X.a - X.b) + 0.7 * (X.f == "q") + 0.25 * X.a * X.c
    return X, respond(family, eta, rng)


@pytest.mark.parametrize("rule", ["aic both", "bic both", "aic forward", "aic backward"])
@pytest.mark.parametrize("family", FAMILIES)
def test_it_matches_a_search_that_refits_each_model(family, rule):
    X, y = frame(family, seed=len(rule), n=80 if family == "cox" else 120)
    analysis, problem = selinf.Analysis(X, y, family), Stepwise(*rule.split())
    data = analysis._data
    Z, terms = data.loss.design.columns(np.arange(data.loss.size)), data.features.variables()
    assert terms_of(analysis, problem) == slow_search(family, Z, y, terms, problem)


@pytest.mark.parametrize("direction", ["both", "forward"])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_an_interaction_comes_only_with_its_main_effects(family, direction):
    X, _ = frame(family, 2, n=200)
    y = respond(family, 0.3 * X.a + 0.2 * X.a * X.c + 0.2 * X.d, np.random.default_rng(0))
    analysis = selinf.Analysis("y ~ a * c + b * g + d", data=X.assign(y=y), family=family)
    data, problem = analysis._data, Stepwise("bic", direction)
    Z, terms = data.loss.design.columns(np.arange(data.loss.size)), data.features.variables()
    margins = [("a", "a:c"), ("c", "a:c"), ("b", "b:g"), ("g", "b:g")]
    found = terms_of(analysis, problem)
    assert found == slow_search(family, Z, y, terms, problem, margins)
    assert found != slow_search(family, Z, y, terms, problem)


def test_a_square_does_not_need_its_variable():
    X, _ = frame("gaussian", 0)
    y = respond("gaussian", X.a**2, np.random.default_rng(0))
    analysis = selinf.Analysis("y ~ a + I(a ** 2)", data=X.assign(y=y))
    assert terms_of(analysis, Stepwise("bic")) == ["I(a ** 2)"]


def test_reruns_move_factors_whole():
    analysis = selinf.Analysis(*frame("gaussian", 1))
    assert "f" in terms_of(analysis, Stepwise())
    chosen = analysis._selections[-1]
    np.testing.assert_array_equal(*compare(chosen, HAS_FEATURE))
    assert chosen.outcome.groups == {"f": [4, 5, 6], "g": [7, 8]}


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_level_that_the_query_never_saw_stays_with_its_factor(family):
    X, _ = frame(family, 0)
    X.loc[:5, "f"] = "t"
    y = respond(family, 3 * (X.f == "q") - 1, np.random.default_rng(0))
    query = selinf.Analysis(X, y, family).select(Stepwise(), selinf.RowSplit(), draw=X.index > 5)
    assert sum(name.startswith("f") for name in query.active) == 4


@pytest.mark.parametrize("direction", ["both", "forward", "backward"])
@pytest.mark.parametrize("family", FAMILIES)
def test_it_never_selects_collinear_columns(family, direction):
    X, y = make(family, p=4)
    X = X.assign(total=X.x0 + X.x1)
    active = selinf.Analysis(X, y, family).select(Stepwise("aic", direction)).active
    assert len({"x0", "x1", "total"} & set(active)) == 2


@pytest.mark.parametrize("family", FAMILIES)
def test_with_too_many_columns_it_starts_from_the_empty_model(family):
    chosen = selection(Stepwise("bic"), "wide", family, n=40)
    assert 0 < len(chosen.columns) <= 20
    with pytest.raises(ValueError, match="direction='forward'"):
        selection(Stepwise(direction="backward"), "wide", family)


@pytest.mark.parametrize("direction", ["both", "forward"])
def test_a_perfect_predictor_is_selected_alone(direction):
    X, _ = make()
    problem = Stepwise(direction=direction)
    assert terms_of(selinf.Analysis(X, X.x3 > 0, "binomial"), problem) == ["x3"]
    assert terms_of(selinf.Analysis(X, 2 * X.x3 - X.x5, sigma=1), problem) == ["x3", "x5"]


def test_a_kept_column_is_never_dropped():
    X, y = make("poisson")
    assert terms_of(selinf.Analysis(X, y, "poisson"), Stepwise("bic", keep="x5")) == [
        "x0",
        "x1",
        "x5",
    ]


def test_bad_arguments_are_refused():
    class Squares(selinf.RowLoss):
        def value(self, eta, y):
            return (eta - y) ** 2

        def derivatives(self, eta, y):
            return 2 * (eta - y), np.full(len(y), 2.0)

    X, y = make()
    with pytest.raises(ValueError, match="criterion must be one of"):
        Stepwise("AIC")
    with pytest.raises(ValueError, match="direction must be one of"):
        Stepwise(direction="up")
    with pytest.raises(ValueError, match="need a likelihood"):
        selinf.Analysis(X, y, Squares()).select(Stepwise())
    with pytest.raises(ValueError, match="collinear"):
        selinf.Analysis(X.assign(x2=X.x0 + X.x1), y).select(Stepwise(keep=["x0", "x1", "x2"]))
