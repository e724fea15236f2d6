"""Coverage of the 90% intervals of `selinf.winners`; `CASES` suit `simulation.run`.

python benchmarks/calibration_winners.py [--replicates 4000]
"""

import argparse
from dataclasses import dataclass
from functools import partial

import numpy as np
from timing import exit_with_verdict, expect, print_header, print_row

import selinf
from selinf.simulation import run


@dataclass(frozen=True)
class Summaries:
    """Normal estimates of fixed effects, with errors of 1 or 2 and correlated neighbours."""

    effects: tuple
    correlation: float = 0.0

    def __call__(self, rng):
        truth, places = np.array(self.effects), np.arange(len(self.effects))
        errors = 1.0 + places % 2
        cov = np.outer(errors, errors) * self.correlation ** np.abs(places[:, None] - places)
        return rng.multivariate_normal(truth, cov, method="cholesky"), cov, truth


def method(instance, rng, **options):
    estimates, cov, truth = instance
    fit = selinf.winners(estimates, cov=cov, confidence_level=0.9, **options)
    return fit, truth[fit.selected]


TIED, GRADED = (0.0,) * 10, tuple(np.linspace(0, 2, 10))
SCAN = (3.0, -4.0, 2.0, 6.0, -3.0, 5.0) + (0.0,) * 44
CASES = [
    (name, design, partial(method, **options))
    for name, design, options in [
        ("best of 10 tied", Summaries(TIED), {"top": 1}),
        ("top 3 of 10, correlated", Summaries(GRADED, 0.7), {"top": 3}),
        ("threshold 2, of 50", Summaries(SCAN), {"threshold": 2.0}),
        ("FDR 0.2, of 50", Summaries(SCAN), {"fdr": 0.2}),
        ("FDR 0.2, of 50, correlated", Summaries(SCAN, 0.7), {"fdr": 0.2}),
        ("best of 10 tied, hybrid", Summaries(TIED), {"top": 1, "hybrid": True}),
        ("top 3 of 10, correlated, hybrid", Summaries(GRADED, 0.7), {"top": 3, "hybrid": True}),
        ("FDR 0.2, of 50, hybrid", Summaries(SCAN), {"fdr": 0.2, "hybrid": True}),
    ]
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=4000)
    replicates = parser.parse_args().replicates
    print_header("Winners", "Coverage, %", "Naive, %", "Median length", "95th percentile")
    for seed, (name, design, case) in enumerate(CASES):
        study = run(design, case, replicates, seed=seed, raise_errors=True)
        own, naive = (line for _, line in study.summary().iterrows())
        lengths = (study.rows["length"] / study.rows["naive_length"]).quantile([0.5, 0.95])
        coverage = f"{100 * own.coverage:.1f} ± {100 * own.coverage_se:.1f}"
        print_row(name, coverage, f"{100 * naive.coverage:.1f}", *lengths)
        expect(name, 0.885 <= own.coverage <= 0.92)
    exit_with_verdict()


if __name__ == "__main__":
    main()
