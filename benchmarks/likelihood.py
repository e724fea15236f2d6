"""The selective MLE and posterior beside the default: coverage, length and time.

Prints the tables of docs/likelihood.md, and fails if a goal is missed.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
from calibration_cases import DESIGNS, LINEAR
from timing import cpu_time, exit_with_verdict, expect, print_header, print_row

import selinf
from selinf.simulation import run, workload

PLAIN = {"sigma": 1.0, "intercept": False, "standardize": False}


def lasso(instance, lam=None, randomizers=("auto",), **options):
    analysis, among = selinf.Analysis(instance.X, instance.y, instance.family, **options), None
    for randomizer in randomizers:
        among = analysis.select(selinf.Lasso(lam), randomizer, among=among).active
    return analysis


def on_workload(name):
    return workload(name), partial(lasso, lam=workload(name).lam, **PLAIN), {}


CASES = {
    "Workload S": on_workload("S"),
    "Workload C": on_workload("C"),
    "Least squares, σ estimated": (LINEAR, lasso, {}),
    "The same, with no signal": (replace(LINEAR, signals=0), lasso, {}),
    "The same, full target": (LINEAR, lasso, {"target": "full"}),
    "The same, sandwich": (LINEAR, lasso, {"model": "nonparametric"}),
    "The same, unequal variances": (
        replace(LINEAR, rows="lognormal", unequal_variances=True),
        lasso,
        {},
    ),
    "The same, two queries with `GaussianNoise`": (
        LINEAR,
        partial(lasso, randomizers=[selinf.GaussianNoise()] * 2),
        {},
    ),
    "Logistic": (DESIGNS["binomial"], lasso, {}),
    "Poisson": (DESIGNS["poisson"], lasso, {}),
    "Cox": (DESIGNS["cox"], lasso, {}),
}


def coverage(pivots):
    print_header(
        "Lasso on", "MLE covers, %", "Default covers, %", "MLE's length over the default's"
    )
    for name, (design, select, options) in CASES.items():

        def both(instance, rng, select=select, options=options):
            analysis = select(instance)
            return {method: analysis.infer(method=method, **options) for method in ("mle", "auto")}

        rngs = map(np.random.default_rng, range(30))
        selected = np.mean([len(select(design(rng)).queries[-1].active) for rng in rngs])
        summary = run(design, both, min(int(pivots / selected), 2000)).summary()
        mle, default = summary.loc["mle"], summary.loc["auto"]
        covers = [f"{100 * x.coverage:.1f} ± {100 * x.coverage_se:.1f}" for x in (mle, default)]
        print_row(name, *covers, f"{mle.mean_length / default.mean_length:.2f}")
        slack = 2.5 * mle.coverage_se
        expect(f"the MLE's coverage: {name}", 0.885 - slack <= mle.coverage <= 0.92 + slack)


def speed():
    from scipy import stats

    design, select, _ = CASES["Workload S"]
    instance = design(np.random.default_rng(3))
    default = cpu_time(lambda: select(instance).infer(), 10)[0]
    print_header("Workload S", "Multiples of the default call", "Least effective sample size")
    ratio = cpu_time(lambda: select(instance).infer(method="mle"), 10)[0] / default
    print_row("MLE", ratio, "")
    expect("the MLE in twice the default's time", ratio < 2)
    for name, prior in {"flat": None, "Laplace": stats.laplace(0, 2)}.items():
        time, post = cpu_time(lambda prior=prior: select(instance).posterior(prior, draws=1000))
        print_row(f"4 × 1,000 draws, {name} prior", time / default, round(post.ess.min()))
        expect(f"4,000 draws in 500 times the default's time, {name}", time < 500 * default)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pivots", type=int, default=4000)
    coverage(parser.parse_args().pivots)
    speed()
    exit_with_verdict()
