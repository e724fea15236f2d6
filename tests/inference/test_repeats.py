"""Repeats against their definition, and how they run, fail, print and draw."""

import itertools
import pickle
from dataclasses import replace

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import selinf
from selinf.inference.repeats import repeat
from selinf.inference.winning import winners
from tests.cases import words

_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.normal(size=(80, 12))).add_prefix("g")
Y = X["g0"] + 0.35 * X["g1"] + _rng.normal(size=80)


def noisy_hits(z, rng):
    """A quick stand-in for a randomized analysis."""
    return winners(z + np.random.default_rng(rng).normal(size=len(z)), 1.0, threshold=1.5)


@given(st.integers(2, 30), st.integers(0, 1000))
def test_the_pvalue_is_the_least_level_that_three_runs_in_ten_reach(times, seed):
    fits = []

    def recorded(z, rng):
        fits.append(noisy_hits(z, rng))
        return fits[-1]

    table = repeat(recorded, np.linspace(0, 5, 6), times=times, rng=seed).table
    assert table["pvalue"].is_monotonic_increasing
    for name, (share, pvalue) in table.iterrows():
        found = [len(f.selected) * f.table.pvalue[name] for f in fits if name in f.selected]
        reached = [p / 0.3 for p in found if 10 * sum(q <= p for q in found) >= 3 * times]
        assert (share, pvalue) == pytest.approx((len(found) / times, min([1, *reached])))


def test_the_family_wise_error_holds_where_the_best_run_fails():
    rng, count, errors = np.random.default_rng(0), 150, []

    def split(rows, rng):
        first, second = np.random.default_rng(rng).permutation(rows).reshape(2, 16, -1)
        tested = np.argsort(first.mean(axis=0))[-3:]
        return winners(pd.Series(second.mean(axis=0))[tested], 0.25, top=3)

    for _ in range(count):
        r = repeat(split, rng.normal(size=(32, 20)), times=10, rng=rng)
        errors.append([r.table["pvalue"].min() < 0.2, 3 * r.runs.min(axis=None) < 0.2])
    combined, best = np.mean(errors, axis=0)
    assert combined < 0.2 + 3 * np.sqrt(0.16 / count) < best


def test_rows_given_their_feature_use_the_pvalues_given_the_set():
    fit = winners([3.0, 1.0, 0.0], cov=0.6 + 0.4 * np.eye(3), threshold=2)
    given_set = fit.adjusted_pvalues().item()
    assert given_set > 1.01 * fit.table["pvalue"].item()
    r = repeat(lambda X, rng: fit, None, times=3)
    assert r.table["pvalue"].item() == pytest.approx(given_set / 0.3)
    assert "Every run gave the same answer" in words(r)


def test_columns_that_were_never_selected_have_a_row():
    fit = replace(winners({"b": 9.0}, 1.0, top=1), _column_names=[*"abc"], _column_sd=np.ones(1))
    table = repeat(lambda X, rng: fit, None, times=2).table
    assert table.loc[["a", "c"]].to_numpy().tolist() == [[0, 1], [0, 1]]


@pytest.fixture(scope="module")
def result():
    return repeat(selinf.lasso, X, Y, times=12)


def test_runs_differ_and_a_rerun_or_a_formula_repeats_them(result):
    assert len(result.runs.drop_duplicates()) == 12
    assert result.table.index[0] == "g0"
    by_formula = repeat(selinf.lasso, "y ~ .", data=X.assign(y=Y), times=12)
    pd.testing.assert_frame_equal(by_formula.table, result.table)
    assert not repeat(selinf.lasso, X, Y, times=12, rng=1).runs.equals(result.runs)


def test_options_reach_the_function_and_edges_are_features():
    assert set(repeat(selinf.forward_stepwise, X, Y, times=3, steps=2).runs.count(axis=1)) == {2}
    graph = repeat(selinf.graphical_lasso, X.iloc[:, :3].assign(y=Y), times=4, lam=0.3)
    assert graph.table.index[0] == ("g0", "y")
    assert "g0" in words(graph)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_workers_change_nothing(backend):
    z = np.arange(5.0)
    with joblib.parallel_config(backend=backend):
        shared = repeat(lambda z, rng: noisy_hits(z, rng), z, times=20, n_jobs=2)
    pd.testing.assert_frame_equal(shared.runs, repeat(noisy_hits, z, times=20).runs)


def test_a_failed_run_counts_as_selecting_nothing():
    numbers = itertools.count()

    def unlucky(z, rng):
        if next(numbers) % 4:
            raise selinf.ConvergenceError("stuck")
        return noisy_hits(z, rng)

    with pytest.warns(UserWarning, match="15 of 20 runs failed.*ConvergenceError: stuck"):
        r = repeat(unlucky, np.array([30.0]), times=20)
    assert r.table.to_numpy().tolist() == [[0.25, 1.0]]
    assert len(r.failures) == 15
    assert "15 of 20 runs failed" in words(r)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((selinf.Lasso(), X, Y), {}, "a function such as selinf.lasso"),
        ((selinf.lasso, X, Y), {"times": 1}, "times must be"),
        ((selinf.lasso, X, Y), {"rng": "a"}, "rng must be"),
        ((selinf.lasso, X, Y), {"draw": np.zeros(80)}, "the same draw"),
        ((selinf.lasso, X, Y), {"lamb": 1}, "no option 'lamb'"),
        ((selinf.lasso, X, Y * np.nan), {"times": 10**6}, "(?s)missing.*first 10 runs failed"),
        ((lambda X, y, rng: 0.05, X, Y), {}, "must return a Fit"),
    ],
)
def test_bad_input_is_refused(arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        repeat(*arguments, **options)


def test_it_is_stored_and_users_text_stays_text():
    r = repeat(noisy_hits, pd.Series({"<b>$\\x$": 9.0, "b": 1.0}), times=5)
    assert str(pickle.loads(pickle.dumps(r))) == str(r)
    assert "&lt;b&gt;" in r._repr_html_()
    assert "<b>" not in r._repr_html_()
    r.plot().figure.draw_without_rendering()
    plt.close()


def test_the_plot_shows_each_share_and_pvalue(result):
    ax, shown = result.plot(top=3), result.table[:3]
    plt.close()
    assert [bar.get_width() for bar in ax.patches] == shown["share_selected"].tolist()
    assert [text.get_text() for text in ax.get_yticklabels()] == shown.index.tolist()
    pvalues = [float(text.get_text()) for text in ax.child_axes[0].get_yticklabels()]
    np.testing.assert_allclose(pvalues, shown["pvalue"], rtol=0.05)


def test_nothing_selected_says_so():
    r = repeat(selinf.lasso, X, Y, times=3, lam=100.0)
    assert not r.table["share_selected"].any()
    assert "No run selected anything" in words(r)
    assert r.plot().texts[0].get_text() == "Nothing was selected"
    plt.close()
