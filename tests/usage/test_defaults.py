"""What the defaults do on awkward data: aliasing, separation, rare dummies, units and strata."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import selinf
from tests.cases import assert_same, assert_usable, every_problem, make, respond, separating, words

HIV = Path(os.environ.get("SELINF_DATA", Path(__file__).parents[3] / "shared/data"), "hiv_nrti.tsv")


def test_a_skewed_spline_is_tested(real_data):
    data = real_data("gbsg")
    formula = "rfstime + status ~ hormon + age + bs(nodes, df=3)"
    fit = selinf.group_lasso(formula, data=data, family="cox")
    assert not fit.not_estimable
    assert fit.selected[0] == "hormon"
    X = np.column_stack([data.hormon, np.vander(data.nodes / 50, 4)[:, :3]])
    plain = sm.PHReg(data.rfstime, X, status=data.status, ties="efron").fit()
    wald = plain.params[1:] @ np.linalg.solve(plain.cov_params()[1:, 1:], plain.params[1:])
    term = fit.group_table.loc["bs(nodes, df=3)"]
    assert term.statistic**2 == pytest.approx(wald, rel=0.02)  # It is shrunk for overfitting.
    assert term.pvalue < 1e-15


def test_mutations_that_always_resist_cost_only_their_rows():
    if not HIV.exists():
        pytest.skip("hiv_nrti.tsv is not in SELINF_DATA")
    data = pd.read_table(HIV).dropna(subset="sir_3TC")
    mutations = [(41, "L"), (65, "R"), (67, "N"), (184, "V"), (215, "Y")]
    X = pd.DataFrame({f"p{at}{to}": data[f"p{at}"] == to for at, to in mutations}).astype(float)
    y, rest = (data.sir_3TC > 0).astype(float), X.p184V + X.p65R == 0
    assert y[~rest].all()
    fit = selinf.lasso(X, y, family="binomial")
    assert separating(fit) == ["p65R", "p184V"]
    assert fit.table.ci_low["p184V"] > 3
    assert_usable(fit)
    others = [name for name in fit.selected if name not in separating(fit)]
    assert len(others) >= 2
    plain = sm.Logit(y[rest], sm.add_constant(X.loc[rest, others])).fit(disp=0)
    np.testing.assert_allclose(fit.table.naive_estimate[others], plain.params[others], rtol=1e-5)
    np.testing.assert_allclose(fit.table.naive_pvalue[others], plain.pvalues[others], rtol=1e-4)
    assert not {"drop", "leave"} & set(words(fit).lower().split())


@pytest.mark.parametrize(("family", "plain"), [("gaussian", sm.OLS), ("binomial", sm.Logit)])
def test_the_last_of_some_collinear_columns_is_aliased(family, plain):
    X, y = make(family, p=4)
    fit = selinf.lasso(X.assign(total=X.x0 + X.x1), y, family=family, features=[*X, "total"])
    assert list(fit.not_estimable) == ["total"]
    assert "'total' is a combination of 'x0', 'x1', and is left out" in words(fit)
    expected = plain(y, sm.add_constant(X)).fit(disp=0)
    np.testing.assert_allclose(fit.table.naive_estimate[:4], expected.params[1:], rtol=1e-6)
    np.testing.assert_allclose(fit.table.naive_pvalue[:4], expected.pvalues[1:], rtol=1e-4)


def test_default_screening_keeps_what_can_be_tested(real_data):
    fit = selinf.marginal_screening(real_data("riboflavin"), "y")
    assert len(fit.selected) == (71 - 2) // 2
    assert not fit.not_estimable
    assert_usable(fit)


def test_default_screening_leaves_two_events_for_each_feature():
    X, _ = make(n=120, p=80)
    shared = np.random.default_rng(1).normal(size=120)
    y = respond("binomial", 2 * shared, np.random.default_rng(2))
    fit = selinf.marginal_screening(X.add(2 * shared, axis=0), y, family="binomial")
    assert 10 <= len(fit.selected) <= 15
    assert not fit.not_estimable


@pytest.mark.parametrize("ones", [2, 4])
def test_a_rare_dummy_is_widened(ones):
    X = pd.DataFrame({"rare": np.arange(100) < ones})
    fit = selinf.Analysis(X, np.arange(100) % 2, "binomial").infer(["rare"])
    rows = (1 / ones + 1 / (100 - ones)) ** 2 / (1 / ones**3 + 1 / (100 - ones) ** 3)
    expected = fit.conf_int(naive=True) * (1 + 7 / 6 / rows)
    np.testing.assert_allclose(fit.conf_int(), expected, rtol=1e-3)


def test_a_column_that_varies_only_before_the_first_event():
    X, y = make("cox")
    y[:3] = 0.0
    fit = selinf.lasso(X.assign(early=np.arange(200) < 3), y, family="cox", keep=["early"])
    assert fit.not_estimable == {"early": "it is constant on the rows that count"}
    assert fit.table.ci_low["x0"] > 0


@pytest.mark.parametrize("lam", [None, "cv"])
def test_the_elastic_net_ignores_the_units_of_y(real_data, lam):
    data = real_data("riboflavin")
    first, *others = (
        selinf.Analysis(data.assign(y=data.y * unit), "y").select(selinf.Lasso(lam, 0.5))
        for unit in (1, 10, 1000)
    )
    for other, unit in zip(others, (10, 1000), strict=True):
        assert other.active == first.active
        np.testing.assert_allclose(other.coef, unit * first.coef, rtol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_sigma_with_large_effects_that_cancel(seed):
    rng = np.random.default_rng(seed)
    lags = np.abs(np.subtract.outer(np.arange(15), np.arange(15)))
    X = rng.multivariate_normal(np.zeros(15), 0.99**lags, 95)
    y = X[:, :3] @ [100, -100, 100] + rng.normal(size=95)
    expected = np.sqrt(sm.OLS(y, sm.add_constant(X)).fit().scale)
    assert selinf.Analysis(X, y).infer([0]).sigma == pytest.approx(expected)


@pytest.mark.parametrize("swap", [False, True])
def test_a_changed_large_x_is_noticed(swap):
    X, y = make(n=2000, p=60)
    X = X.to_numpy(copy=True)
    analysis = selinf.Analysis(X, y)
    analysis.select(selinf.Lasso())
    X[[7, 901, 1502], 13] = X[[901, 1502, 7], 13] if swap else 0.0
    with pytest.raises(ValueError, match="X was changed in place"):
        analysis.infer()


def test_without_a_query_nothing_is_called_selective():
    text = words(selinf.Analysis(*make()).infer(["x0"]))
    assert text.startswith("Ordinary inference")
    assert "no selection is accounted for" in text


def test_kept_columns_are_counted_apart_and_explained():
    text = words(selinf.lasso(*make(p=20), 0.4, keep=["x5", "x6", "x7"]))
    assert "selected 2 of 17, besides 3 kept" in text
    assert "adjusted only for the other tested features" in text
    assert "selinf.effect" in text


def test_interactions_bring_their_main_effects(real_data):
    options = {"data": real_data("wcgs"), "family": "binomial", "missing": "drop"}
    fit = selinf.lasso("chd ~ (dibep + age + chol + sdp + cigs)**2", **options)
    parts = {part for name in fit.selected if ":" in name for part in name.split(":")}
    assert set() < parts <= set(fit.selected)
    assert_usable(fit)


def test_a_spline_is_tested_whole(real_data):
    options = {"data": real_data("wcgs"), "family": "binomial", "missing": "drop"}
    analysis = selinf.Analysis("chd ~ bs(age, df=4) + chol", **options)
    spline = [f"bs(age, df=4)[{j}]" for j in range(1, 5)]
    assert set() < set(analysis.select(selinf.Lasso(0.02)).active) & set(spline) < set(spline)
    fit = analysis.infer()
    assert fit.groups == {"bs(age, df=4)": spline}
    assert fit.group_table.pvalue.item() < 1e-4


def test_some_levels_are_compared_with_the_rest(real_data):
    analysis = selinf.Analysis("chd ~ behave", data=real_data("wcgs"), family="binomial")
    text = words(analysis.infer(["behave[T.B3]"]))
    assert "compared with the rest pooled: 'behave' with 'A1', 'A2', 'B4'" in text


STRATA = np.arange(200) % 5


@every_problem
def test_a_column_that_is_constant_within_strata_costs_only_its_row(select):
    X, y = make("cox")
    fit = select(X.assign(site=STRATA), y, family="cox", strata=STRATA, keep=["site"])
    assert fit.not_estimable == {"site": "it is constant within strata"}
    others = [name for name in fit.selected if name != "site"]
    plain = sm.PHReg(y[:, 0], X[others], status=y[:, 1], strata=STRATA).fit()
    np.testing.assert_allclose(fit.table.naive_estimate[others], plain.params, rtol=1e-5)
    assert_usable(fit)


def test_differences_between_strata_do_not_move_the_default_level():
    X, y = make("cox")
    options = {"family": "cox", "strata": STRATA, "standardize": False}
    fit, shifted = (selinf.lasso(Z, y, **options) for Z in (X, X.add(10 * STRATA, axis=0)))
    assert shifted.lam == pytest.approx(fit.lam)
    assert_same(fit, shifted)
