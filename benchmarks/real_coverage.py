"""Coverage on real data, and the price of model="auto" where the variances are equal.

python benchmarks/real_coverage.py FOLDER   # which holds sachs.csv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import exit_with_verdict, expect, print_header, print_row

import selinf
from selinf.simulation import Linear, clustered_mean, run
from selinf.simulation.projections import project_precision


def sachs(folder, resamples=200):
    """Draw the rows with replacement, so that the file itself is the population."""
    X = pd.read_csv(Path(folder, "sachs.csv")).to_numpy()
    sd, precision = X.std(axis=0), np.linalg.inv(np.corrcoef(X.T))
    print_header("Rows of Sachs's data", "Coverage of 95% intervals", "Naive")
    for rows in [len(X), 1000]:
        covered, naive, runs = [], [], []
        for seed in range(resamples):
            fit = selinf.graphical_lasso(X[np.random.default_rng(seed).integers(len(X), size=rows)])
            edges = np.array(fit.selected)
            truth = project_precision(precision, edges) / sd[edges].prod(axis=1)
            for found, ends in [(covered, fit.conf_int()), (naive, fit.conf_int(naive=True))]:
                found += list((ends.ci_low < truth) & (truth < ends.ci_high))
            runs += [seed] * len(truth)
        mean, error = clustered_mean(covered, runs)
        print_row(rows, f"{100 * mean:.1f} ± {100 * error:.1f}", 100 * np.mean(naive))
        expect(f"Sachs, {rows} rows", mean >= 0.92 or rows < len(X))


def price_of_auto():
    def method(data, rng):
        return {model: selinf.lasso(data.X, data.y, model=model) for model in ["auto", "saturated"]}

    print_header("Equal variances", "Mean length of auto over saturated")
    for n, p, size in [(400, 30, 0.15), (60, 20, 0.45), (40, 10, 0.6), (100, 200, 0.4)]:
        lengths = run(Linear(n=n, p=p, signals=4, size=size), method, 2000).summary().mean_length
        print_row(f"{n} × {p}", ratio := lengths["auto"] / lengths["saturated"])
        expect(f"length at {n} × {p}", ratio <= 1.05)


if __name__ == "__main__":
    sachs(sys.argv[1])
    price_of_auto()
    exit_with_verdict()
