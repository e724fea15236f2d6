"""Time, default levels and coverage of the selectors that inference reruns.

Usage: python benchmarks/rerun_selectors.py [time | levels | coverage] [part of a name]
"""

import sys
from functools import partial

import numpy as np
from timing import cpu_time, exit_with_verdict, expect, peak_memory, print_header, print_row

import selinf
from selinf import AdaptiveLasso, Lar, Slope, SqrtLasso, Stepwise
from selinf.simulation import Binomial, Cox, Linear, Poisson

LARGE, SMALL = {"n": 1000, "p": 500, "signals": 20}, {"n": 200, "p": 20, "signals": 4}
DESIGNS = {
    "1000 × 500": (Linear(**LARGE, size=0.18), "gaussian"),
    "1000 × 500, logistic": (Binomial(**LARGE, size=0.5), "binomial"),
    "1300 × 120": (Linear(n=1300, p=120, signals=40, size=0.18), "gaussian"),
    "200 × 20": (Linear(**SMALL, size=0.25), "gaussian"),
    "200 × 20, logistic": (Binomial(**SMALL, size=0.5), "binomial"),
    "200 × 20, Poisson": (Poisson(**SMALL, size=0.25), "poisson"),
    "200 × 20, Cox": (Cox(**SMALL, size=0.3), "cox"),
}
# problem, design, randomizer, the most that the time should be over the least-squares lasso's
TIMED = [
    (selinf.ForwardStepwise(20), "1000 × 500", "auto", 15),
    (selinf.ForwardStepwise(40), "1300 × 120", "auto", 35),
    *((p, "1000 × 500", "auto", 30) for p in (Lar(20), SqrtLasso(), AdaptiveLasso(), Slope())),
    *((p, "1000 × 500, logistic", "auto", 30) for p in (AdaptiveLasso(), Slope())),
    *((Stepwise(), "200 × 20", noise, 10) for noise in ("auto", None)),
    *((Stepwise(), "200 × 20, logistic", noise, 100) for noise in ("auto", None)),
    *((Stepwise(), f"200 × 20, {name}", "auto", 100) for name in ("Poisson", "Cox")),
]


def analyse(problem, instance, family, randomizer="auto", **options):
    analysis = selinf.Analysis(instance.X, instance.y, family, instance.sigma)
    analysis.select(problem, randomizer)
    return analysis.infer(**options)


def median_time(problem, design, family, randomizer="auto"):
    instances = [design(np.random.default_rng(seed)) for seed in range(3)]
    calls = [partial(analyse, problem, one, family, randomizer) for one in instances]
    runs = [cpu_time(call, 2) for call in calls]
    return *np.median([(len(fit.selected), spent) for spent, fit in runs], axis=0), calls[0]


def time(only):
    """With σ known, since its estimate would be most of the lasso's time."""
    print_header("Problem", "Design", "Noise", "Selected", "ms", "× the lasso", "Goal", "Peak MB")
    for problem, design, randomizer, goal in TIMED:
        if only in (name := type(problem).__name__):
            baseline = median_time(selinf.Lasso(), *DESIGNS[design.partition(",")[0]])[1]
            selected, spent, call = median_time(problem, *DESIGNS[design], randomizer)
            noise, ratio = "default" if randomizer else "none", spent / baseline
            print_row(name, design, noise, selected, spent, ratio, goal, peak_memory(call))
            expect(f"{name}, {design}", ratio <= goal)


def levels(only):
    designs = {
        "200 × 20, no signal": (Linear(n=200, p=20, signals=0), "gaussian"),
        "100 × 1000, no signal": (Linear(n=100, p=1000, signals=0), "gaussian"),
        "500 × 200, 10 signals": (Linear(n=500, p=200, signals=10, size=0.25), "gaussian"),
        "The same, logistic": (Binomial(n=500, p=200, signals=10, size=0.6), "binomial"),
    }
    problems = [selinf.Lasso(), SqrtLasso(), AdaptiveLasso(), Slope()]
    problems = [problem for problem in problems if only in type(problem).__name__]
    print_header("Noise features selected", *(type(problem).__name__ for problem in problems))
    for name, (design, family) in designs.items():
        counts = np.full((100, len(problems)), np.nan)
        for seed, row in enumerate(counts):
            instance = design(np.random.default_rng(seed))
            analysis = selinf.Analysis(instance.X, instance.y, family)
            for place, problem in enumerate(problems):
                if family == "gaussian" or not isinstance(problem, SqrtLasso):
                    row[place] = np.sum(instance.coef[analysis.select(problem).active] == 0)
        print_row(name, *counts.mean(axis=0))


def coverage(only, replicates=200):
    size = {"n": 200, "p": 20, "signals": 4, "correlation": 0.3}
    linear, logistic = Linear(**size, size=0.15), Binomial(**size, size=0.35)
    least_squares = selinf.ForwardStepwise(5), Lar(5), SqrtLasso(), AdaptiveLasso(), Slope()
    others = logistic, Poisson(**size, size=0.15), Cox(**size, size=0.2)
    cases = [
        *((problem, linear, "auto", "partial") for problem in (*least_squares, Stepwise())),
        *((Stepwise(), linear, None, target) for target in ("partial", "full")),
        *((p, logistic, "auto", "partial") for p in (selinf.Lasso(), AdaptiveLasso(), Slope())),
        (Stepwise(), logistic, "auto", "partial"),
        *((Stepwise(), design, None, "full") for design in others),
    ]
    print_header("Problem", "Family", "Noise", "Target", "Rows", "Covers, %", "Naive, %", "Length")
    for problem, design, randomizer, target in cases:
        if only in (name := type(problem).__name__):
            rows, options = [], {"target": target, "confidence_level": 0.9}
            for seed in range(replicates):
                instance = design(np.random.default_rng(seed))
                fit = analyse(problem, instance, instance.family, randomizer, **options)
                table, truth = fit.table, instance.truth(fit)
                covers = (table.ci_low <= truth) & (truth <= table.ci_high)
                half = 1.645 * fit.naive_std_error
                naive = abs(table.naive_estimate - truth) <= half
                rows += zip(covers, naive, (table.ci_high - table.ci_low) / (2 * half), strict=True)
            covers, naive, lengths = np.transpose(rows)
            cells = len(rows), 100 * covers.mean(), 100 * naive.mean(), np.median(lengths)
            print_row(name, instance.family, "default" if randomizer else "none", target, *cells)
            expect(f"{name} covers", abs(covers.mean() - 0.9) < 3 * 0.3 / len(rows) ** 0.5)


if __name__ == "__main__":
    which, only = [*sys.argv[1:], "", ""][:2]
    for table in (time, levels, coverage):
        if which in ("", table.__name__):
            table(only)
    exit_with_verdict()
