"""Hard inputs end in an answer or a clear error, and Ctrl-C stops a long call."""

import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import selinf
from selinf.problems import quadratic
from selinf.samplers.measure import GAUSSIAN, LAPLACE, LOGISTIC
from selinf.samplers.noise_laws import truncated_draw
from selinf.weights.engines import GibbsEngine
from tests.cases import make

DATA = Path(__file__).parents[1] / "data"


def test_noise_a_million_times_too_small_is_named_as_the_cause():
    frame = pd.read_csv(DATA / "never_returns.csv")
    options = {"randomizer": selinf.GaussianNoise(), "model": "nonparametric", "method": "mcmc"}
    with pytest.raises(selinf.ConvergenceError, match="noise is too small"):
        selinf.forward_stepwise(frame, "y", steps=2, **options)


def test_groups_with_more_columns_than_the_query_saw_rows_get_an_answer():
    frame, groups = pd.read_csv(DATA / "sampler_breaks_down.csv"), np.arange(715) // 3
    options = {"lam": 5.8, "model": "saturated", "method": "mcmc", "tol": 0.02}
    fit = selinf.group_lasso(frame, "y", groups=groups, family="poisson", **options)
    assert len(fit.selected) > 22  # the rows that it saw
    table = fit.table.drop(list(fit.not_estimable))
    assert len(table) > 0
    assert np.isfinite(table.to_numpy()).all()


@pytest.mark.parametrize("law", [GAUSSIAN, LAPLACE, LOGISTIC])
def test_rejection_loops_end_whatever_the_limits(law):
    rng, ends = np.random.default_rng(0), [-np.inf, -1e300, -1e17, 0.0, 1e17, 1e300, np.inf, np.nan]
    for low in ends:
        for high in ends:
            draw = truncated_draw(rng, law, low, high)
            assert low <= draw <= high or not low < high


@pytest.fixture
def interrupt():
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job has none.
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, handler)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_does_not_wait_for_a_slow_kernel(threads, monkeypatch, interrupt):
    release, calls, finished = threading.Event(), [], []

    def stuck(engine, rng, jobs, states):
        calls.append(threading.current_thread())
        if len(calls) == 1:
            time.sleep(0.05)
            interrupt()
        release.wait(5)
        finished.append(True)
        return np.zeros((len(jobs.x), 3))

    monkeypatch.setattr(GibbsEngine, "slopes", stuck)
    monkeypatch.setattr(selinf.config, "threads", threads)
    with pytest.raises(KeyboardInterrupt):
        selinf.lasso(*make(n=800, p=300), lam=0.001, model="saturated", method="mcmc")
    assert not finished
    assert threading.main_thread() not in calls
    release.set()
    for worker in calls:
        worker.join()
    assert len(calls) <= threads  # Each worker stops after the call that it was in.


def test_the_solver_returns_to_python_between_newton_steps(monkeypatch):
    def newton(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(quadratic, "_newton", newton)
    with pytest.raises(KeyboardInterrupt):
        selinf.Analysis(*make(), sigma=1.0).select(selinf.Lasso(0.1))
