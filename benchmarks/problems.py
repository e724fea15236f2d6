"""Each problem's time over the least-squares lasso's: n = 1000, p = 500, about 20 selected.

Usage: python benchmarks/problems.py [part of a name] [first seed]
"""

import sys
from functools import partial

import numpy as np
from timing import cpu_time, exit_with_verdict, expect, peak_memory, print_header, print_row

import selinf
from selinf.simulation import Binomial, Cox, Graph, Linear, Poisson

SIZE = {"n": 1000, "p": 500, "signals": 20}
LINEAR = Linear(**SIZE, size=0.18)
SEEDS = 3

# name: design, function, options, the most that the ratio should be
CASES = {
    "lasso": (LINEAR, selinf.lasso, {}, 1),
    "logistic lasso": (Binomial(**SIZE, size=0.5), selinf.lasso, {"family": "binomial"}, 15),
    "Poisson lasso": (Poisson(**SIZE, size=0.17), selinf.lasso, {"family": "poisson"}, 15),
    "Cox lasso": (Cox(**SIZE, size=0.3), selinf.lasso, {"family": "cox"}, 15),
    "elastic net": (LINEAR, selinf.lasso, {"l1_ratio": 0.5}, 15),
    "group lasso": (LINEAR, selinf.group_lasso, {"groups": np.arange(500) // 4}, 15),
    "forward stepwise": (LINEAR, selinf.forward_stepwise, {"steps": 20}, 15),
    "top-k screening": (LINEAR, selinf.marginal_screening, {"k": 20}, 15),
    "threshold screening": (LINEAR, selinf.marginal_screening, {"threshold": 0.13}, 15),
    "lasso, GaussianNoise": (LINEAR, selinf.lasso, {"randomizer": selinf.GaussianNoise()}, 15),
    "lasso, LaplaceNoise": (LINEAR, selinf.lasso, {"randomizer": selinf.LaplaceNoise()}, 100),
    "lasso, LogisticNoise": (LINEAR, selinf.lasso, {"randomizer": selinf.LogisticNoise()}, 100),
    "graph, 50 nodes": (Graph(n=1000, p=50, edges=60, size=0.2), selinf.graphical_lasso, {}, 200),
}


def measure(design, function, options, seed):
    instance = design(np.random.default_rng(seed))
    call = partial(function, instance.X, *[instance.y][: instance.y is not None], **options)
    spent, fit = cpu_time(call, 2)
    known = cpu_time(partial(call, sigma=instance.sigma), 2)[0] if instance.sigma else spent
    return len(fit.selected), spent, known, call


def main(only="", first_seed=0):
    print_header(
        "Problem", "Selected", "ms", "× the lasso", "ms, σ given", "× the lasso", "Goal", "Peak MB"
    )
    for name, (design, function, options, goal) in CASES.items():
        if name == "lasso" or only in name:
            seeds = range(int(first_seed), int(first_seed) + SEEDS)
            runs = [measure(design, function, options, seed) for seed in seeds]
            selected, *times = np.median([run[:3] for run in runs], axis=0)
            if name == "lasso":
                baseline = times
            cells = np.column_stack([times, np.divide(times, baseline)]).ravel()
            print_row(name, selected, *cells, goal, peak_memory(runs[0][3]))
            expect(name, np.all(np.divide(times, baseline) <= goal))
    exit_with_verdict()


if __name__ == "__main__":
    main(*sys.argv[1:])
