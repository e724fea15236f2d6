"""Interval lengths given the outcome and given less, which only reruns can condition on.

Usage: python benchmarks/rerun_lengths.py [part of a name] [replicates]
"""

import sys

import numpy as np
from timing import exit_with_verdict, expect, print_header, print_row

import selinf
from selinf.simulation import Binomial, Linear

# name: design, function, options, the most that the mean length should be
CASES = {
    "Group lasso, 400 × 36": (
        Linear(n=400, p=36, signals=6, size=0.13),
        selinf.group_lasso,
        {"groups": np.arange(36) // 3},
        1.15,
    ),
    "The same, logistic, 400 × 18": (
        Binomial(n=400, p=18, signals=6, size=0.37),
        selinf.group_lasso,
        {"groups": np.arange(18) // 3},
        1.15,
    ),
    "Forward stepwise, 7 steps, 400 × 36": (
        Linear(n=400, p=36, signals=6, size=0.16),
        selinf.forward_stepwise,
        {"steps": 7},
        1.45,
    ),
    "Lasso, full target, 300 × 100": (
        Linear(n=300, p=100, signals=4, size=0.3),
        selinf.lasso,
        {"target": "full"},
        1.12,
    ),
    "AIC, no noise, full target, 200 × 20": (
        Linear(n=200, p=20, signals=4, size=0.25),
        selinf.stepwise,
        {"target": "full", "randomizer": None},
        1.15,
    ),
}


def figures(design, function, options, replicates):
    """Return the mean length over the naive one, the power, the coverage and the naive coverage."""
    rows = []
    for seed in range(replicates):
        data = design(np.random.default_rng(100 + seed))
        fit = function(
            data.X, data.y, family=data.family, sigma=data.sigma, confidence_level=0.9, **options
        )
        ours, naive, truth = fit.conf_int(), fit.conf_int(naive=True), data.truth(fit)
        rows += zip(
            (ours.ci_high - ours.ci_low) / (naive.ci_high - naive.ci_low),
            np.where(data.coef[fit.selected] != 0, fit.table.pvalue < 0.1, np.nan),
            *((ends.ci_low <= truth) & (truth <= ends.ci_high) for ends in (ours, naive)),
            strict=True,
        )
    return np.nanmean(rows, axis=0) * [1, 100, 100, 100]


def main(only="", replicates=150):
    print_header(
        "Design", "Length given the outcome", "Power, %", "Length by default", "Power, %",
        "Covers, %", "Naive, %", "Goal",
    )  # fmt: skip
    for name, (design, function, options, goal) in CASES.items():
        if only in name:
            before = ["", ""]
            if function is not selinf.stepwise:
                finest = options | {"given": "outcome"}
                before = figures(design, function, finest, int(replicates))[:2]
            length, *shares = figures(design, function, options, int(replicates))
            print_row(name, *before, length, *shares, goal)
            expect(name, length <= goal)
    exit_with_verdict()


if __name__ == "__main__":
    main(*sys.argv[1:])
