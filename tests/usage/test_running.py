"""Repeatable randomness, threads, the progress bar and Ctrl-C."""

import itertools
import signal
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import selinf
import selinf._support.progress
from tests.cases import every_family, every_problem, make, make_graph


def assert_identical(fit, other):
    pd.testing.assert_frame_equal(fit.table, other.table, check_exact=True)
    pd.testing.assert_frame_equal(fit.group_table, other.group_table, check_exact=True)


def first_draw(X, y, **options):
    return selinf.Analysis(X, y, sigma=1, **options).select(selinf.Lasso()).draw


@every_problem
@every_family
def test_a_rerun_repeats(select, family):
    X, y = make(family)
    assert_identical(select(X, y, family=family), select(X, y, family=family))


def test_a_rerun_of_a_graph_repeats():
    assert_identical(*(selinf.graphical_lasso(make_graph()) for _ in range(2)))


@pytest.mark.parametrize(
    "form",
    [np.int64, np.random.default_rng, np.random.SeedSequence, np.random.PCG64, np.atleast_1d],
)
def test_forms_of_rng(form):
    X, y = make()
    assert_identical(selinf.lasso(X, y, rng=form(3)), selinf.lasso(X, y, rng=3))


def test_noise_is_fresh_for_each_seed_response_and_query():
    X, y = make(n=1000)
    generator, analysis = np.random.default_rng(0), selinf.Analysis(X, y, sigma=1)
    draws = [first_draw(X, y, rng=rng) for rng in (5, 6, generator, generator)]
    draws += [first_draw(X, y[::-1], rng=5), np.random.default_rng(5).normal(size=1000)]
    draws += [analysis.select(selinf.Lasso()).draw for _ in range(2)]
    assert np.abs(np.triu(np.corrcoef(draws), 1)).max() < 0.15


def test_the_rng_of_infer_moves_only_the_monte_carlo_error():
    analysis = selinf.Analysis(*make(p=20))
    analysis.select(selinf.Lasso(0.03))
    first, second = (analysis.infer(rng=rng).table for rng in (1, 2))
    assert 0 < (first.pvalue - second.pvalue).abs().max() < 5 * np.sqrt(2) * 2 * 0.005


@pytest.mark.parametrize(
    "run",
    [
        lambda X, y: selinf.lasso(X, y, 0.01),
        lambda X, y: selinf.group_lasso(X, y, np.arange(60) // 2, 0.06),
        lambda X, y: selinf.marginal_screening(X, y, 26, tol=0.02),
    ],
    ids=["lasso", "group", "top"],
)
def test_threads_do_not_change_results(run, monkeypatch):
    X, y = make(p=60)
    alone = run(X, y)
    assert len(alone.selected) > 24  # Fewer make one piece of work.
    monkeypatch.setattr(selinf.config, "threads", 2)
    assert_identical(alone, run(X, y))


def set_clock(monkeypatch, read):
    monkeypatch.setattr(selinf._support.progress, "time", SimpleNamespace(monotonic=read))


@pytest.mark.parametrize("run", [lambda a: a.infer(), lambda a: a.sample("x0", draws=8)])
@pytest.mark.parametrize(
    ("step", "switch", "shown"), [(3, True, True), (3, False, False), (0, True, False)]
)
def test_long_runs_show_a_bar(run, step, switch, shown, monkeypatch, capsys):
    analysis = selinf.Analysis(*make())
    analysis.select(selinf.Lasso())
    set_clock(monkeypatch, itertools.count(0, step).__next__)
    monkeypatch.setattr(selinf.config, "progress", switch)
    run(analysis)
    printed = capsys.readouterr()
    assert ("sampling" in printed.err) == shown
    assert printed.out == ""


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_run_and_spoils_nothing(threads, monkeypatch):
    analysis = selinf.Analysis(*make(p=48))  # two pieces of work, both under way at the signal
    analysis.select(selinf.Lasso(0.005))
    monkeypatch.setattr(selinf.config, "threads", threads)
    looks, heard = [], threading.Event()

    def interrupt(*_):
        heard.set()
        raise KeyboardInterrupt

    def clock():
        """The sampler looks at the clock after each piece of work."""
        looks.append(None)
        if len(looks) == 2 and not heard.is_set():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            heard.wait()
        return 0.0

    set_clock(monkeypatch, clock)
    running, handler = set(threading.enumerate()), signal.signal(signal.SIGINT, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            analysis.infer(tol=0.0005)
    finally:
        signal.signal(signal.SIGINT, handler)
    for thread in set(threading.enumerate()) - running:
        thread.join(60)  # The pool cannot wait for a thread whose start was interrupted.
    assert set(threading.enumerate()) <= running
    assert "Results have been shown" not in str(analysis)
    interrupted = len(looks)
    assert analysis.infer(tol=0.0005).selected
    assert interrupted < (len(looks) - interrupted) / 2
