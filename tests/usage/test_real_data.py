"""Public data sets, analysed as they come."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import selinf
from tests.cases import assert_usable, words


def test_saheart(real_data):
    data = real_data("saheart")
    fit = selinf.lasso("chd ~ .", data=data, family="binomial", lam="cv", keep=["age"])
    assert_usable(fit)
    assert (fit.ratios().ci_low[["age", "famhist[T.Present]"]] > 1).all()
    terms = " + ".join(name.split("[")[0] for name in fit.selected)
    plain = smf.logit(f"chd ~ {terms}", data).fit(disp=0)
    np.testing.assert_allclose(fit.table.naive_pvalue, plain.pvalues[fit.selected], rtol=1e-4)
    assert words(fit).count("famhist") == 1


def test_gbsg(real_data):
    data = real_data("gbsg").astype({"grade": "category"})
    fit = selinf.group_lasso("rfstime + status ~ . - pid", data=data, family="cox", keep=["hormon"])
    assert_usable(fit)
    assert "686 rows, 299 events" in words(fit)
    assert fit.groups["grade"] == ["grade[T.2]", "grade[T.3]"]
    assert fit.table.ci_low["nodes"] > 0 > fit.table.ci_high["pgr"]
    terms = " + ".join(dict.fromkeys(name.split("[")[0] for name in fit.selected))
    model = smf.phreg(f"rfstime ~ {terms}", data, status=data.status, ties="efron")
    plain = dict(zip(model.exog_names, model.fit().params, strict=True))
    assert fit.table.naive_estimate.to_dict() == pytest.approx(plain, rel=1e-4)


def test_pbc(real_data):
    options = {"data": real_data("pbc"), "family": "cox"}
    with pytest.raises(ValueError, match=r'142 of 418 rows.*missing="drop"'):
        selinf.lasso("time + status ~ . - id", **options)
    with pytest.raises(ValueError, match=r"I\(status == 2\)"):
        selinf.lasso("time + status ~ . - id", missing="drop", **options)
    formula = "time + I(status == 2) ~ . - id - bili + log(bili)"
    fit = selinf.lasso(formula, missing="drop", **options)
    assert_usable(fit)
    assert "276 rows, 111 events" in words(fit)
    assert fit.ratios().ci_low["log(bili)"] > 1


@pytest.mark.parametrize(
    "select",
    [
        lambda data: selinf.lasso(data, "y"),
        lambda data: selinf.lasso("y ~ .", data=data, lam="cv"),
        lambda data: selinf.forward_stepwise(data, "y", steps=3),
    ],
    ids=["default", "cv", "stepwise"],
)
def test_riboflavin(real_data, select):
    fit = select(real_data("riboflavin"))
    assert_usable(fit)
    assert fit.table.naive_estimate["YOAB_at"] < 0
    assert fit.table.pvalue.min() > fit.table.naive_pvalue.min()


def test_riboflavin_screened_first(real_data):
    data = real_data("riboflavin")
    analysis = selinf.Analysis(data, "y")
    screen = analysis.select(selinf.MarginalScreening(k=10))
    analysis.select(selinf.Lasso(), among=screen.active)
    fit = analysis.infer()
    assert set() < set(fit.selected) <= set(screen.active)
    assert_usable(fit)
