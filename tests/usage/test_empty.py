"""Selecting nothing, and having next to nothing to select from."""

import pickle
import re

import pytest

import selinf
from tests.cases import (
    PROBLEMS,
    assert_usable,
    every_family,
    every_problem,
    make,
    make_graph,
    words,
)

COLUMNS = ["estimate", "ci_low", "ci_high", "pvalue", "mc_error", "naive_estimate", "naive_pvalue"]
STRICT = {"lasso": {"lam": 50}, "group": {"lam": 50}, "threshold": {"threshold": 50}}


def assert_empty(fit):
    for result in fit, pickle.loads(pickle.dumps(fit)):
        assert result.selected == []
        assert result.table.columns.tolist() == COLUMNS
        assert "Nothing was selected" in str(result)
        assert "Nothing was selected" in result._repr_html_()
        assert result.conf_int(0.9).columns.tolist() == ["ci_low", "ci_high"]
        assert "pvalue" in result.group_table
        parts = [result.table, result.group_table, result.conf_int(), result.conf_int(naive=True)]
        parts += [result.pivot(0.0), result.pivot([]), result.pvalues(1.0, "less")]
        parts += [result.adjusted_pvalues("holm"), result.adjusted_pvalues("by")]
        parts += [result.ratios()] if result.family in ("binomial", "poisson", "cox") else []
        assert [len(part) for part in parts] == [0] * len(parts)


@every_family
@pytest.mark.parametrize("problem", STRICT)
def test_nothing_selected(problem, family):
    X, y = make(family)
    assert_empty(PROBLEMS[problem](X, y, family=family, **STRICT[problem]))
    assert_empty(PROBLEMS[problem](X, y, family=family, among=[]))


@pytest.mark.parametrize("family", ["gaussian", "cox"])
@pytest.mark.parametrize("problem", STRICT)
@pytest.mark.parametrize(
    "options",
    [
        {"randomizer": None},
        {"randomizer": selinf.LaplaceNoise()},
        {"method": "ep"},
        {"method": "split"},
        {"model": "selected"},
        {"model": "nonparametric"},
        {"target": "full"},
    ],
    ids=str,
)
def test_nothing_selected_under_other_options(problem, family, options):
    X, y = make(family)
    if problem == "group" and options == {"method": "ep"}:
        with pytest.raises(ValueError, match="group lasso"):
            PROBLEMS[problem](X, y, family=family, **STRICT[problem], **options)
    else:
        assert_empty(PROBLEMS[problem](X, y, family=family, **STRICT[problem], **options))


def test_no_edge_selected():
    assert_empty(selinf.graphical_lasso(make_graph(), lam=5))
    assert_empty(selinf.graphical_lasso(make_graph(), among=[]))


@every_family
@pytest.mark.parametrize(
    "second", [selinf.Lasso(), selinf.Lasso("cv"), selinf.GroupLasso()], ids=repr
)
def test_an_empty_screen_can_be_followed(family, second):
    analysis = selinf.Analysis(*make(family), family)
    screen = analysis.select(selinf.MarginalScreening(threshold=50))
    assert analysis.select(second, among=screen.active).active == []
    fit = analysis.infer(["x0"])
    assert_usable(fit)
    # Selections that could not have gone otherwise leave the ordinary estimate.
    # Only the shrinkage for overfitting, which the summary states, parts it from the naive one.
    stated = re.search(r"shrunk by ([\d.]+) for", words(fit))
    assert bool(stated) == (family in ("binomial", "cox"))
    expected = fit.table.naive_estimate.item() * (float(stated[1]) if stated else 1.0)
    assert fit.table.estimate.item() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("problem", ["stepwise", "top"])
def test_a_fixed_number_cannot_come_from_no_candidates(problem):
    with pytest.raises(ValueError, match="=3 is more than"):
        PROBLEMS[problem](*make(), among=[])


@every_problem
@every_family
def test_one_column(select, family):
    fit = select(*make(family, p=1), family=family)
    assert fit.selected == ["x0"]
    assert fit.lam is None or fit.lam > 0
    assert_usable(fit)


def test_one_edge():
    fit = selinf.graphical_lasso(make_graph()[["x0", "x2"]])
    assert fit.selected == [("x0", "x2")]
    assert fit.table.ci_low.item() < -1 < fit.table.ci_high.item()
