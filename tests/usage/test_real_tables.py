"""Real tables, as people hold them, give the clean table's result."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import selinf
from tests.cases import assert_same, words


def test_slips_in_a_label(real_data):
    table = real_data("saheart")
    slips = np.resize([str] * 7 + [str.lower, "{} ".format, " {}".format], len(table))
    typed = table.assign(famhist=[slip(a) for slip, a in zip(slips, table.famhist, strict=True)])
    fit, clean = (selinf.lasso(data, "chd", family="binomial") for data in (typed, table))
    assert "famhist[T.Present]" in fit.selected
    pd.testing.assert_frame_equal(fit.table, clean.table)
    assert "'Present ' as 'Present'" in words(fit)


def test_a_saved_index(real_data):
    table = real_data("gbsg").drop(columns="pid")
    saved = pd.read_csv(io.StringIO(table.to_csv()))
    fit, clean = (selinf.lasso(d, ("rfstime", "status"), family="cox") for d in (saved, table))
    pd.testing.assert_frame_equal(fit.table, clean.table)


@pytest.mark.parametrize(
    "select", [selinf.group_lasso, lambda *data: selinf.lasso(*data, l1_ratio=0.5)]
)
def test_all_dummies_give_contrasts_with_the_first(select, real_data):
    table = real_data("birthwt")[["bwt", "lwt", "smoke", "ht", "ui", "race"]].astype({"race": str})
    fit = select(pd.get_dummies(table), "bwt")
    assert "race_3" in fit.selected
    assert_same(fit, select(table, "bwt"))
    design = sm.add_constant(pd.get_dummies(table)[fit.selected].astype(float))
    expected = sm.OLS(table.bwt, design).fit().params[fit.selected]
    np.testing.assert_allclose(fit.table.naive_estimate, expected)
