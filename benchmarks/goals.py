"""The solver, cross-validation, the sampler, growth, slow cases, threads and start-up.

Usage: python benchmarks/goals.py [names of sections]
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn import linear_model
from timing import cpu_time, exit_with_verdict, expect, peak_memory, print_header, print_row

import selinf
from selinf.losses.design import Design
from selinf.problems.solver import Penalty, solve
from selinf.simulation import Binomial, Linear, workload

PLAIN = {"intercept": False, "standardize": False}


def draw(design, seed=3):
    return design(np.random.default_rng(seed))


def violation(data, lam, coef):
    """Return the largest KKT residual, relative to lam."""
    eta = data.X @ coef
    mean = eta if data.family == "gaussian" else 1 / (1 + np.exp(-eta))
    score = data.X.T @ (data.y - mean) / len(eta) / lam
    return np.where(coef != 0, np.abs(score - np.sign(coef)), np.abs(score) - 1).max()


def solver():
    import skglm

    print_header(
        "Solver, to a KKT residual of 1e-8 lam",
        "Ours, ms",
        "With input checks",
        "scikit-learn",
        "skglm",
    )
    cases = {name: (draw(workload(name)), workload(name).lam) for name in "SMLC"}
    for n, p in [(200, 100), (1000, 500), (2000, 1000)]:
        cases[f"logistic {n} × {p}"] = (
            draw(Binomial(n=n, p=p, signals=10, size=0.5)),
            1.3 / np.sqrt(n),
        )
    for name, (data, lam) in cases.items():

        def checked(data=data, lam=lam):
            analysis = selinf.Analysis(data.X, data.y, data.family, **PLAIN)
            return analysis, analysis.select(selinf.Lasso(lam), None)

        with_checks, (analysis, _) = cpu_time(checked)

        def ours(loss=analysis._data.loss, lam=lam):
            design = Design(loss.design.X, loss.design.center, loss.design.scale, loss.design.rms)
            zeros = np.zeros(loss.size)
            return solve(replace(loss, design=design), Penalty(zeros + lam, zeros, zeros)).point

        if data.family == "gaussian":
            peers = [partial(linear_model.Lasso, lam, max_iter=10**6), partial(skglm.Lasso, lam)]
        else:
            peers = [
                partial(linear_model.LogisticRegression, l1_ratio=1, alpha=lam * len(data.y)),
                partial(skglm.SparseLogisticRegression, lam),
            ]
        spent, coef = cpu_time(ours)
        assert violation(data, lam, coef) < 1e-8
        theirs = [fastest_accurate(peer, data, lam) for peer in peers]
        print_row(name, spent, with_checks, *theirs)
        expect(f"solver on {name}", spent <= min(theirs))


def fastest_accurate(peer, data, lam):
    for tol in 10.0 ** -np.arange(6, 13):
        fit = partial(peer(tol=tol, fit_intercept=False).fit, data.X, data.y)
        if violation(data, lam, fit().coef_.ravel()) < 1e-8:
            return cpu_time(fit)[0]
    return np.inf


def cross_validation():
    print_header("Workload", 'lam="cv", ms', "LassoCV + our fixed lam")
    for name in "SMLC":
        data = draw(workload(name))
        spent, fit = cpu_time(partial(selinf.lasso, data.X, data.y, lam="cv"), 2)
        peer = cpu_time(partial(linear_model.LassoCV().fit, data.X, data.y), 1)[0]
        peer += cpu_time(partial(selinf.lasso, data.X, data.y, lam=fit.lam))[0]
        print_row(name, spent, peer)
        expect(f"cross-validation on {name}", spent <= peer)


def standard_analysis(name):
    data = draw(workload(name))
    analysis = selinf.Analysis(data.X, data.y, sigma=1.0, **PLAIN)
    return analysis, analysis.select(selinf.Lasso(workload(name).lam))


def sampler():
    print_header("Workload", "Effective draws a second, worst coordinate")
    for name in "SC":
        analysis, query = standard_analysis(name)
        spent, draws = cpu_time(partial(analysis.sample, query.active[-1], draws=10_000))
        rate = 1e3 * draws.ess.min() / spent
        print_row(name, rate)
        expect(f"sampler on {name}", rate >= 50_000)


def growth():
    print_header("n × p", "Selected", "ms", "Peak memory, MB", "X, MB")
    shapes = [(3000, 1000, 30), (3000, 1000, 300), (1000, 1000, 10), (10_000, 1000, 10)]
    times = []
    for n, p, signals in [*shapes, (1000, 10_000, 10), (1000, 100_000, 10)]:
        data = draw(Linear(n=n, p=p, signals=signals, size=6 / np.sqrt(n)))
        call = partial(selinf.lasso, data.X, data.y, sigma=None if p == 100_000 else 1.0)
        spent, fit = cpu_time(call, 2)
        memory, size = peak_memory(call), data.X.nbytes / 2**20
        print_row(f"{n} × {p}", len(fit.selected), spent, memory, size)
        times.append(spent)
    expect("300 selected against 30", times[1] < 100 * times[0])
    expect("ten times n or p", max(times[3:5]) <= 10 * times[2])
    expect("memory at p = 100,000", memory <= size)


def queries():
    print_header("Queries", "ms", "Peak memory, MB")
    data = draw(Linear(n=1000, p=500, signals=10, size=0.2))

    def analyse(count):
        analysis = selinf.Analysis(data.X, data.y, sigma=1.0)
        for _ in range(count):
            analysis.select(selinf.Lasso(), selinf.ResponseNoise(0.5))
        return analysis.infer()

    analyse(2)
    peaks = []
    for count in [1, 2, 5, 10, 20]:
        call = partial(analyse, count)
        peaks.append(peak_memory(call))
        print_row(count, cpu_time(call)[0], peaks[-1])
    expect("memory linear in the queries", peaks[-1] <= 20 * peaks[0])


def slow_cases():
    print_header("Slow case", "ms")
    wide = Linear(n=120, p=2400, signals=5, size=0.5)
    plain = Linear(n=300, p=100, signals=8, size=0.4, places="random")
    noisy = partial(selinf.lasso, randomizer=selinf.GaussianNoise())
    for name, (design, function) in {
        "Top 20 of 120 × 2400": (wide, partial(selinf.marginal_screening, k=20)),
        "GaussianNoise, 300 × 100, correlation 0.99": (replace(plain, correlation=0.99), noisy),
        'GaussianNoise, 300 × 100, model="selected"': (plain, partial(noisy, model="selected")),
        "The same on the sphere: σ unknown, lam and scale given": (
            plain,
            partial(noisy, lam=0.15, randomizer=selinf.GaussianNoise(0.03), model="selected"),
        ),
    }.items():
        data = draw(design)
        print_row(name, cpu_time(partial(function, data.X, data.y), 2)[0])


def clock_time(call, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def threads():
    print_header("L's inference, tol", "One thread, ms", "Two threads", "Speed-up", "Identical")
    analysis, _ = standard_analysis("L")
    for tol in [0.005, 0.0005, 0.0001]:
        runs = []
        for selinf.config.threads in (2, 1):
            runs.append(clock_time(partial(analysis.infer, tol=tol), 7))
        (two, second), (one, first) = runs
        identical = first.table.equals(second.table)
        print_row(str(tol), 1e3 * one, 1e3 * two, one / two, identical)
        expect(f"the same table on two threads at tol = {tol}", identical)


def start_up():
    print_header("First run, s", "Later runs", "Importing numba, pandas and scikit-learn")
    with tempfile.TemporaryDirectory() as cache:
        options = {
            "env": os.environ | {"NUMBA_CACHE_DIR": cache},
            "check": True,
            "capture_output": True,
        }
        demo = partial(subprocess.run, [sys.executable, "-m", "selinf"], **options)
        imports = partial(
            subprocess.run, [sys.executable, "-c", "import numba, pandas, sklearn"], **options
        )
        first, later, floor = (clock_time(*run)[0] for run in [(demo, 1), (demo, 3), (imports, 3)])
    print_row(first, later, floor)
    expect("first run", first <= 15)
    expect("later runs", later < 2 * floor)


SECTIONS = [solver, cross_validation, sampler, growth, queries, slow_cases, threads, start_up]

if __name__ == "__main__":
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
    exit_with_verdict()
