"""Winners against their definition: the rule rerun along each line, quadrature and simulation."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from selinf.inference.winning import winners
from selinf.inputs.summary_statistics import correlation_root
from selinf.weights.hybrid_law import correlated_reach
from tests.cases import words

RULES = [{"top": 1}, {"top": 3}, {"threshold": 1.5}, {"fdr": 0.3}]
LIFT = pd.Series({"red": 0.4, "green": 2.9, "blue": 2.1, "grey": -3.3})
ERRORS = pd.Series({"red": 0.5, "green": 1.0, "blue": 0.8, "grey": 1.2})


def who_wins(values, errors, top=None, threshold=None, fdr=None):
    """Apply a rule to each row of ``values``."""
    if top:
        return stats.rankdata(-values, axis=-1) <= top
    z = np.abs(values / errors)
    if fdr:
        return stats.false_discovery_control(2 * stats.norm.sf(z), axis=-1) <= fdr
    return z > threshold


def correlated(seed, count=7, rank=3):
    """Return estimates, their standard errors, and a covariance with both signs in it."""
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(count, rank)) * rng.uniform(0.5, 2, (count, 1))
    cov = root @ root.T + seed % 2 * np.eye(count)
    errors = np.sqrt(cov.diagonal())
    return rng.normal(scale=2 * errors), errors, cov


def along_line(values, cov, row, x):
    return values + np.outer(x, cov[row]) / np.sqrt(cov[row, row])


@pytest.mark.parametrize("rule", RULES, ids=str)
@given(seed=st.integers(0, 10_000), independent=st.booleans())
def test_the_events_are_where_the_rule_gives_the_same_answer(rule, seed, independent):
    values, errors, cov = correlated(seed)
    cov = np.diag(errors**2) if independent else cov
    fit, won = winners(values, cov=cov, **rule), who_wins(values, errors, **rule)
    assert sorted(fit.selected) == np.flatnonzero(won).tolist()
    x = np.linspace(-15, 15, 2000)
    for place, row in enumerate(fit.selected):
        moved = along_line(values, cov, row, x)
        again = who_wins(moved, errors, **rule)
        np.testing.assert_array_equal(fit.log_weight(row, moved[:, row]) == 0, again[:, row])
        given_set = (fit._set_pivots or fit._pivots).log_weight(place, moved[:, row])
        np.testing.assert_array_equal(given_set == 0, (again == won).all(axis=1))


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("rule", RULES, ids=str)
def test_intervals_match_a_sum_over_a_fine_grid(rule, hybrid):
    values, errors, cov = correlated(3)
    cov = np.diag(errors**2) if hybrid else cov
    fit = winners(values, cov=cov, hybrid=hybrid, confidence_level=0.9, **rule)
    beta = 0.01 * hybrid
    reach = stats.norm.isf((1 - (1 - beta) ** (1 / 7)) / 2)
    x = (np.arange(-40_000, 40_000) + 0.5) / 2000
    assert fit.selected
    for row, line in fit.table.iterrows():
        wins = who_wins(along_line(values, cov, row, x), errors, **rule)[:, row]

        def pivot(value, row=row, wins=wins):
            distance = x - (value - values[row]) / errors[row]
            mass = np.exp(-(distance**2) / 2) * wins * (np.abs(distance) < reach)
            return beta / 2 + (1 - beta) * mass[x < 0].sum() / mass.sum()

        found = [pivot(line[name]) for name in ["ci_low", "estimate", "ci_high"]]
        np.testing.assert_allclose(found, [0.95, 0.5, 0.05], atol=2e-3)
        if abs(values[row]) < reach * errors[row]:
            assert line["pvalue"] == pytest.approx(2 * min(pivot(0), 1 - pivot(0)), 0.01)


@pytest.mark.parametrize("gap", [1e-6, 0.01, 0.5, 30.0])
def test_a_race_at_forty_standard_errors_matches_quadrature(gap):
    fit = winners([80.0, 80.0 - 2 * gap, 0.0], 2.0, top=1)

    def log_upper_tail(mean):
        def log_mass(start):  # of N(mean, 1) beyond start, but for a constant
            rate = start - mean
            if rate < 1:
                return special.log_ndtr(-rate) + np.log(2 * np.pi) / 2 + (40 - mean) ** 2 / 2
            area = integrate.quad(lambda t: np.exp(-t - (t / rate) ** 2 / 2), 0, np.inf)[0] / rate
            return np.log(area) - (start - 40) * (start + 40 - 2 * mean) / 2

        return log_mass(40.0) - log_mass(40.0 - gap)

    line = fit.table.iloc[0]
    tails = [np.exp(log_upper_tail(line[name] / 2)) for name in ["ci_low", "estimate", "ci_high"]]
    np.testing.assert_allclose(tails, [0.025, 0.5, 0.975], rtol=1e-6)
    tail = np.exp(log_upper_tail(0.0))
    assert line["pvalue"] == pytest.approx(2 * min(tail, 1 - tail), rel=1e-6, abs=1e-300)


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("rule", [{"threshold": 5.45}, {"fdr": 0.05}], ids=str)
def test_a_huge_hit_needs_no_correction(rule, hybrid):
    fit = winners([40.0, -36.0, 0.1], 1.0, hybrid=hybrid, **rule)
    np.testing.assert_allclose(fit.table["estimate"], [40, -36])
    beta = 0.005 * hybrid
    reach = stats.norm.isf((1 - (1 - beta) ** (1 / 3)) / 2)
    half_length = stats.truncnorm(-reach, reach).isf((0.025 - beta / 2) / (1 - beta))
    np.testing.assert_allclose(fit.conf_int(), np.add.outer([40, -36], [-half_length, half_length]))
    chance = 1 / 3 if hybrid else 2 * stats.norm.sf(5.45) if "threshold" in rule else 0.05 * 2 / 3
    expected = [0, 2 * stats.norm.sf(36) / chance]
    np.testing.assert_allclose(fit.table["pvalue"], expected, rtol=1e-8)


@given(st.floats(1e-9, 5), st.sampled_from([0.5, 0.9, 0.995, 0.9999]))
def test_hybrid_intervals_stay_short_and_agree_with_their_pvalues(gap, level):
    fit = winners([1.0, 1.0 - gap, -1.0, 0.0], 1.0, top=1, hybrid=True)
    low, high = fit.conf_int(level).iloc[0]
    assert high - low <= 2 * stats.norm.isf(min(1 - level, 0.005) / 8)
    np.testing.assert_allclose([fit.pvalues(low), fit.pvalues(high)], 1 - level, rtol=1e-4)


@pytest.mark.parametrize("rho", [0.3, 0.9, 0.999])
def test_the_simultaneous_reach_matches_quadrature(rho):
    def chance(reach):
        def inside(shared):
            ends = (np.array([-reach, reach]) - np.sqrt(rho) * shared) / np.sqrt(1 - rho)
            return np.diff(special.ndtr(ends))[0] ** 10 * np.exp(-(shared**2) / 2)

        return 1 - integrate.quad(inside, -8, 8, limit=200)[0] / np.sqrt(2 * np.pi)

    correlation = rho + (1 - rho) * np.eye(10)
    exact = optimize.brentq(lambda reach: chance(reach) - 0.005, 2, 4)
    assert abs(correlated_reach(0.005, correlation, correlation_root(correlation)) - exact) < 0.015


@pytest.mark.parametrize(
    ("rule", "hybrid"), [({"top": 2}, False), ({"fdr": 0.3}, False), ({"top": 1}, True)], ids=str
)
def test_coverage_given_a_rare_win_or_on_average(rule, hybrid):
    rng, count = np.random.default_rng(0), 500
    _, errors, cov = correlated(1)
    cov = np.diag(errors**2) if hybrid else cov
    truth = np.linspace(0, 1, 7) * errors
    draws = rng.multivariate_normal(truth, cov, 50_000)
    draws = draws if hybrid else draws[who_wins(draws, errors, **rule)[:, 0]]
    covered = []
    for values in draws[:count]:
        fit = winners(values, cov=cov, hybrid=hybrid, confidence_level=0.8, **rule)
        row = fit.selected[0] if hybrid else 0
        ends = fit.table.loc[row, "ci_low":"ci_high"], fit.conf_int(naive=True).loc[row]
        covered.append([low < truth[row] < high for low, high in ends])
    selective, naive = (np.sum(covered, axis=0) - 0.8 * count) / np.sqrt(0.16 * count)
    assert abs(selective) < 3.3 < -naive


@pytest.mark.parametrize("hybrid", [False, True])
@given(scale=st.floats(1e-9, 1e9), seed=st.integers(0, 99), rule=st.sampled_from(RULES))
def test_units_and_order_change_nothing(hybrid, scale, seed, rule):
    order = np.random.default_rng(seed).permutation(4)
    before = winners(LIFT, ERRORS, hybrid=hybrid, **rule).table
    after = winners(scale * LIFT.iloc[order], scale * ERRORS, hybrid=hybrid, **rule).table
    np.testing.assert_allclose(after.iloc[:, :3] / scale, before.iloc[:, :3], 1e-6, 1e-7)
    pd.testing.assert_series_equal(after["pvalue"], before["pvalue"])


def test_every_form_of_the_input_gives_the_same_table():
    cov = pd.DataFrame(np.outer(ERRORS, ERRORS) * (1 + np.eye(4)) / 2, LIFT.index, LIFT.index)
    independent, dependent = (winners(LIFT, ERRORS, top=2, cov=c).table for c in (None, cov))
    assert independent.index.tolist() == ["green", "blue"]
    for arguments, given_cov, expected in [
        ((LIFT.to_dict(), ERRORS[::-1].to_dict()), None, independent),
        ((LIFT.astype("Float64"), pl.Series(ERRORS.to_numpy())), None, independent),
        ((LIFT.tolist(), ERRORS), np.diag(ERRORS**2), independent),
        ((LIFT,), cov.iloc[::-1, [1, 0, 3, 2]], dependent),
    ]:
        pd.testing.assert_frame_equal(winners(*arguments, top=2, cov=given_cov).table, expected)


@pytest.mark.parametrize("hybrid", [False, True])
def test_the_result_says_its_guarantee_plots_and_is_stored(hybrid):
    fit = winners(LIFT, ERRORS, fdr=0.1, hybrid=hybrid)
    assert ("on average over who wins" in words(fit)) == hybrid
    assert ("given that its own row won" in words(fit)) != hybrid
    loaded = pickle.loads(pickle.dumps(fit))
    assert loaded.conf_int(0.8).equals(fit.conf_int(0.8))
    assert (fit.adjusted_pvalues() >= fit.table["pvalue"]).all()
    assert len(fit.tidy()) == len(fit.plot().get_yticklabels()) == 3
    fit.plot_density("green")
    plt.close("all")


@pytest.mark.parametrize("options", [{}, {"hybrid": True}, {"cov": 0.5 + 0.5 * np.eye(4)}])
@pytest.mark.parametrize("rule", [{"threshold": 9}, {"fdr": 1e-9}], ids=str)
def test_no_winner_gives_an_empty_table_that_says_so(rule, options):
    fit = winners(LIFT, 1.0, **rule, **options)
    assert fit.table.shape == (0, 7)
    assert fit.conf_int(0.5).empty
    assert "There is no winner" in words(fit)


@pytest.mark.parametrize("cov", [None, 0.5 + 0.5 * np.eye(4)])
@pytest.mark.parametrize("rule", [{"top": 4}, {"threshold": 0}], ids=str)
def test_where_all_win_the_intervals_are_the_naive_ones(rule, cov):
    fit = winners(LIFT, 1.0, cov=cov, **rule)
    np.testing.assert_allclose(fit.conf_int(), fit.conf_int(naive=True), atol=1e-8)


def test_a_discovery_exactly_at_its_cutoff_is_not_estimable():
    fit = winners([9.0, stats.norm.isf(0.025)], 1.0, fdr=0.05)
    assert fit.table["pvalue"].isna().tolist() == [False, True]
    assert "exactly on the edge" in words(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": None}, "exactly one rule"),
        ({"fdr": 0.1}, "not top and fdr"),
        ({"top": 5}, "more than the 4 estimates"),
        ({"top": 0.5}, "top must be a whole number"),
        ({"top": None, "threshold": -1}, "threshold must be zero or a positive"),
        ({"top": None, "fdr": 5}, "fdr must be a fraction"),
        ({"hybrid": "yes"}, "hybrid must be True or False"),
        ({"confidence_level": 95}, "confidence_level must be"),
        ({"estimates": LIFT.replace(2.1, 2.9)}, "exact tie between 'green', 'blue'"),
        ({"estimates": LIFT.replace(2.1, np.nan)}, "must be finite.* 'blue'"),
        ({"estimates": np.ma.masked_less(LIFT.to_numpy(), 0)}, "none missing.* 'grey'"),
        ({"estimates": LIFT.to_frame()}, "one column"),
        ({"estimates": []}, "one or more numbers"),
        ({"estimates": list("abcd")}, "must hold numbers"),
        ({"estimates": LIFT.set_axis([*"abbc"]), "std_errors": 1, "top": 2}, "share a label: 'b'"),
        ({"std_errors": None}, "Give std_errors"),
        ({"std_errors": ERRORS.replace(0.8, 0)}, "must be positive.* 'blue'"),
        ({"std_errors": -ERRORS}, "must be positive"),
        ({"std_errors": 1e-320}, "within 1e100 standard errors"),
        ({"std_errors": [1, 1]}, r"shape \(2,\), but there are 4"),
        ({"std_errors": ERRORS.rename({"red": "pink"})}, "the estimates' labels.* 'red'"),
        ({"cov": np.eye(3)}, r"shape \(3, 3\)"),
        ({"cov": np.eye(4)}, "squares of std_errors"),
        ({"cov": -np.eye(4)}, "positive variances"),
        ({"cov": np.tri(4)}, "must be symmetric"),
        ({"cov": 1.5 * np.eye(4) - 0.5}, "not positive semidefinite"),
        ({"cov": np.full((4, 4), np.nan)}, "cov must be finite"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        winners(**{"estimates": LIFT, "std_errors": ERRORS, "top": 1} | options)
