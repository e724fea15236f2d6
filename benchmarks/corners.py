"""Inputs that strain the sampler or the solver, each beside an easy case, with its goal.

Usage: SELINF_DATA=folder python benchmarks/corners.py [names of sections]
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import covariance
from timing import cpu_time, exit_with_verdict, expect, peak_memory, print_header, print_row

import selinf
from selinf.simulation import Linear, workload

DATA = Path(__file__).parents[1] / "tests" / "data"


def draw(design):
    data = design(np.random.default_rng(3))
    return data.X, data.y


def chain(n, nodes, correlation):
    X = np.random.default_rng(0).normal(size=(n, nodes))
    for j in range(1, nodes):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X


def report(name, figure, unit, goal, detail=""):
    print_row(name, float(figure), unit, goal, detail)
    expect(name, figure <= goal)


def compare(name, hard, easy, goal):
    reference, (spent, fit) = cpu_time(easy, 2)[0], cpu_time(hard, 1)
    detail = f"{len(fit.selected)} selected; {spent:,.0f} ms against {reference:,.0f}"
    report(name, spent / reference, "×", goal, detail)
    return fit


def long_chain():
    X = chain(1000, 300, 0.4)
    selinf.graphical_lasso(X[:, :40])
    lam = selinf.Analysis(X).select(selinf.GraphicalLasso()).lam
    call = partial(selinf.graphical_lasso, X)
    with warnings.catch_warnings(action="ignore"):  # scikit-learn's may stop at its last step.
        peer = partial(covariance.graphical_lasso, np.corrcoef(X.T), lam)
        compare("Chain of 300 nodes, beside scikit-learn's fit", call, peer, 50)
    report("Its peak memory", peak_memory(call), "MB", 500)


def correlated_graph():
    frame = pd.read_csv(DATA / "correlated_graph.csv")
    hard, easy = (partial(selinf.graphical_lasso, X) for X in (frame, chain(*frame.shape, 0.3)))
    hard()
    compare("18 nodes at correlation 0.99, beside 0.3", hard, easy, 100)


def top_fifty():
    screen = partial(selinf.marginal_screening, *draw(Linear(n=120, p=2400, signals=5, size=0.5)))
    compare("Top 50 of 120 × 2400, beside the top 5", partial(screen, 50), partial(screen, 5), 20)


def ames():
    if "SELINF_DATA" not in os.environ:
        return
    X = pd.read_csv(Path(os.environ["SELINF_DATA"], "ames.csv")).drop(columns=["Order", "PID"])
    y = np.log(X.pop("SalePrice"))
    X = X.fillna(dict.fromkeys(X.select_dtypes("number"), 0)).fillna("None")
    hard, easy = partial(selinf.group_lasso, X, y), partial(selinf.lasso, X, y)
    hard()
    compare("Group lasso on the Ames houses, beside the lasso", hard, easy, 10)


def many_selected():
    def lasso(n, p, signals, lam=None):
        X, y = draw(Linear(n=n, p=p, signals=signals, size=6 / np.sqrt(n)))
        return partial(selinf.lasso, X, y, lam, sigma=1.0)

    easy = lasso(3000, 1000, 300)
    compare("Lasso at 3000 × 1000, beside 283 selected", lasso(3000, 1000, 1000, 0.03), easy, 30)
    compare("Lasso at 6000 × 1500, beside the same", lasso(6000, 1500, 1280), easy, 30)


def million_rows():
    for signals in (5, 10):
        X, y = draw(Linear(n=10**6, p=50, signals=signals, size=0.1))
        name, call = f"Lasso at 1,000,000 × 50, {signals} signals", partial(selinf.lasso, X, y)
        call()
        compare(f"{name}, beside XᵀX", call, partial(np.matmul, X.T, X), 8)
        report(f"{name}: peak memory", peak_memory(call) / (X.nbytes / 2**20), "of X", 0.5)


def beside_lassoinf():
    import peer

    for name, goal in {"S": 50, "M": 45, "L": 40, "C": 20}.items():
        design, ratios = workload(name), []
        for rng in map(np.random.default_rng, range(peer.DATA_SETS[name])):
            data = design(rng)
            given = data.X, data.y, 0.5 * rng.standard_normal(len(data.y)), design.lam
            theirs = cpu_time(partial(peer.peer, *given), 2)[0]
            ratios.append(theirs / cpu_time(partial(peer.ours, *given, "auto"), 2)[0])
        print_row(f"Workload {name}", np.median(ratios), "× faster than lassoinf", goal, "")
        expect(f"workload {name}", np.median(ratios) >= goal)


def too_many_edges():
    analysis = selinf.Analysis(chain(1000, 300, 0.4))
    analysis.select(selinf.GraphicalLasso(0.3))

    def refused(lam):
        try:
            analysis.select(selinf.GraphicalLasso(lam))
        except ValueError:
            return True
        return False

    for lam in [0.05, 0.02]:
        spent, was_refused = cpu_time(partial(refused, lam), 1)
        assert was_refused
        report(f"Refusing 300 nodes at lam = {lam}", spent, "ms", 1000)


def first_run():
    def spent(cache):
        before = sum(os.times()[2:4])
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": cache}, "capture_output": True}
        subprocess.run([sys.executable, "-m", "selinf"], check=True, **options)
        return sum(os.times()[2:4]) - before

    with tempfile.TemporaryDirectory() as cache:
        report("Compiling on the first run", spent(cache) - spent(cache), "s", 10)


INTERRUPTED = {
    "top 50": "marginal_screening(X[:120], y[:120], 50, method='mcmc', tol=tol)",
    "groups": "group_lasso(X, y, np.arange(2400) // 10, lam=lam, method='mcmc', tol=tol)",
    "Laplace noise": "lasso(X, y, lam, randomizer=LaplaceNoise(), tol=tol)",
    "a graph": "graphical_lasso(X[:, :300], 3 * lam, tol=tol)",
}
SCRIPT = """
import signal, sys, time, numpy as np
from selinf import *
signal.signal(signal.SIGINT, signal.default_int_handler)
config.threads, rng = 2, np.random.default_rng(0)
X = rng.normal(size=(1000, 2400))
y = X[:, :5].sum(axis=1) + rng.normal(size=1000)
def call(lam, tol): {}
call(0.1, 0.05)
print(flush=True)
try:
    call(0.04, 0.0005)
except KeyboardInterrupt:
    print(time.time())
"""


def interrupts():
    for name, call in INTERRUPTED.items():
        command = [sys.executable, "-c", SCRIPT.format(call)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            child.stdout.readline()
            time.sleep(2)
            sent = time.time()
            child.send_signal(signal.SIGINT)
            delay = float(child.communicate()[0]) - sent
        report(f"Ctrl-C in {name}", delay, "s", 1, f"exits after {time.time() - sent:.1f} s")


SECTIONS = [
    *(long_chain, correlated_graph, top_fifty, ames, many_selected),
    *(million_rows, beside_lassoinf, too_many_edges, first_run, interrupts),
]

if __name__ == "__main__":
    print_header("Corner", "Figure", "Unit", "Goal", "Detail")
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
    exit_with_verdict()
