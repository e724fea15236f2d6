"""The notes under a summary's title."""

from dataclasses import replace

import numpy as np
import pytest

import selinf
from selinf.inference.winning import winners
from selinf.results.pivot_rows import PivotRows
from tests.cases import make, words
from tests.results.test_plots import one_column


def test_a_hundred_thousand_rows_print_briefly():
    size, fit = 100_000, one_column(0.5, lam=0.2)
    reasons = dict.fromkeys(range(1, size), "it has no error") | {j: f"{j}" for j in range(2, 99)}
    fit = replace(
        fit,
        selected=list(range(size)),
        not_estimable=reasons,
        _pivots=PivotRows(size, *fit._pivots[1:]),
        _naive=np.tile(fit._naive, size),
        _column_sd=None,
        _terms=None,
    )
    assert words(fit).count("it has no error") == 1
    assert "reasons for 88 more" in words(fit)
    assert "100000 rows" in words(fit)
    assert len(str(fit).splitlines()) < 60
    assert fit._repr_html_().count("<tr") < 30
    assert len(fit.tidy()) == size
    assert fit.plot().get_ylabel() == "the 50 smallest p-values of 100,000"


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        ({}, "would have changed it", "target="),
        ({"method": "rerun", "given": "set"}, 'With target="full"', "left it out"),
        ({"method": "rerun", "given": "feature", "target": "full"}, "left it out", "target="),
        ({"method": "mle"}, "likelihood nearly flat", "would have"),
    ],
)
def test_advice_on_a_close_call_suits_the_method(settings, said, unsaid):
    text = words(replace(one_column(0.2001, lam=0.2), **settings))
    assert said in text
    assert unsaid not in text


def test_winners_are_not_told_to_randomize():
    fit = winners({"red": 2.0, "green": 2.01}, 1.0, top=1)
    assert "hybrid=True keeps intervals short" in words(fit)
    assert "randomiz" not in words(fit)
    assert fit.plot().get_xlabel() == "estimate"
    assert fit.tidy().estimate["green", ""] == fit.table.estimate["green"]


def test_a_close_call_is_explained_when_sigma_is_unknown():
    x = np.tile([-1.0, 1.0], 50)
    y = 0.2001 * x + np.tile([1, 1, -1, -1], 25)
    assert "close call" in words(selinf.lasso(x, y, lam=0.2, model="selected", randomizer=None))


def test_no_selection_is_blamed_where_there_was_none():
    fit = selinf.Analysis(*make()).infer(features=["x0", "x1"])
    # As when a robust error or a corrected estimate is far from the ordinary one.
    text = words(replace(fit, _naive=fit._naive * [[-1], [0.1], [1]]))
    assert "close call" not in text
    assert "Selection pushes" not in text
