"""Factors enter whole, and their tests do not depend on how they are coded."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

import selinf
from tests.cases import assert_same, assert_usable, every_family, make, respond, words

SITES = ["site[T.b]", "site[T.c]", "site[T.d]"]


def with_factor(family, effect=1.5):
    X, _ = make(n=300, p=4)
    rng = np.random.default_rng(1)
    X.insert(1, "site", rng.choice(list("abcd"), 300, p=[0.4, 0.3, 0.2, 0.1]))
    return X, respond(family, X.x0 + effect * (X.site == "b"), rng)


@every_family
def test_the_group_lasso_takes_a_factor_whole(family):
    X, y = with_factor(family)
    counts = set()
    for lam in np.geomspace(10, 0.003, 16):
        active = selinf.Analysis(X, y, family).select(selinf.GroupLasso(lam=lam)).active
        counts.add(len(set(SITES) & set(active)))
    assert counts == {0, 3}


@every_family
@pytest.mark.parametrize("lam", [None, "cv"])
@pytest.mark.parametrize("model", ["auto", "saturated"])
@settings(max_examples=4)
@given(levels=st.permutations("abcd"))
@example(levels=list("dbca"))
@example(levels=list("bacd"))
def test_the_order_of_levels_does_not_matter(family, lam, model, levels):
    X, y = with_factor(family)
    recoded = X.assign(site=pd.Categorical(X.site, levels))
    fit, other = (
        selinf.group_lasso(Z, y, lam=lam, family=family, model=model) for Z in (X, recoded)
    )
    assert other.lam == pytest.approx(fit.lam)
    assert list(other.groups) == list(fit.groups)
    first, second = fit.group_table.loc["site"], other.group_table.loc["site"]
    assert second.statistic == pytest.approx(first.statistic)
    # The sampler's error is promised on the scale of log p.
    assert np.log(second.pvalue) == pytest.approx(np.log(first.pvalue), rel=0.05, abs=0.1)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("lam", [None, "cv"])
def test_a_kept_factor_with_rare_levels(family, lam):
    for seed in range(13):
        X, _ = make(p=4, seed=seed)
        rng = np.random.default_rng(seed)
        X["site"] = rng.choice(list("abcde"), 200, p=[0.02, 0.5, 0.3, 0.17, 0.01])
        y = respond(family, X.x0 + (X.site == "c"), rng)
        fit = selinf.lasso(X, y, lam, family=family, keep=["site"])
        assert all(name.startswith("site") for name in fit.not_estimable)
        assert_usable(fit)


def test_without_selection_a_factor_gets_the_wald_test():
    X, y = with_factor("binomial")
    fit = selinf.Analysis(X, y, "binomial").infer(["site", "x0"])
    design = sm.add_constant(pd.get_dummies(X[["x0", "site"]], drop_first=True, dtype=float))
    wald = sm.Logit(y, design).fit(disp=0).wald_test(np.eye(5)[2:], scalar=True).statistic
    assert fit.groups == {"site": SITES}
    assert fit.group_table.pvalue["site"] == pytest.approx(stats.chi2.sf(wald, 3), rel=1e-4)


def test_the_larger_of_two_variances_ignores_the_order_of_levels():
    X, y = with_factor("poisson")
    recoded = X.assign(site=pd.Categorical(X.site, list("dbca")))
    fit, other = (selinf.Analysis(Z, y, "poisson").infer(["site"]) for Z in (X, recoded))
    assert other.group_table.statistic.item() == pytest.approx(fit.group_table.statistic.item())


def test_a_factor_is_one_column_in_arguments():
    X, y = with_factor("gaussian")
    assert selinf.lasso(X, y, 50, keep=["site"]).selected == SITES
    by_name = selinf.lasso(X, y, penalty_factor={"site": 0.1})
    assert_same(by_name, selinf.lasso(X, y, penalty_factor=[1, 0.1, 1, 1, 1]))
    assert_same(by_name, selinf.lasso(X, y, penalty_factor=[1, 0.1, 0.1, 0.1, 1, 1, 1]))
    assert selinf.group_lasso(X, y, list("uvuww")).groups["v"] == SITES


def test_groups_of_one_are_not_printed_twice():
    fit = selinf.group_lasso(*with_factor("gaussian"))
    assert {"x0", "site"} <= set(fit.group_table.index)
    second_table = words(fit).split("size statistic")[1]
    assert "site" in second_table
    assert "x0" not in second_table
    assert "second table" not in words(selinf.group_lasso(*make()))
