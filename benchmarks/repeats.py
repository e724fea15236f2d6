"""`selinf.repeat`: its stability on riboflavin, and its errors and power beside multi-splitting's.

SELINF_DATA=folder python benchmarks/repeats.py [riboflavin] [simulation] [--replicates 200]
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import cpu_time, exit_with_verdict, expect, print_header, print_row

import selinf
from selinf.simulation import Linear, clustered_mean

SHAPE = {"n": 100, "p": 200, "correlation": 0.3, "places": "random", "signs": "random"}
DESIGNS = {"no signal": Linear(**SHAPE), "5 signals": Linear(**SHAPE, signals=5, size=0.6)}
METHODS = {
    "default": {},
    "multi-splitting": {"randomizer": selinf.RowSplit(0.5), "method": "split"},
}
TIMES = 20


def riboflavin():
    genes = pd.read_csv(Path(os.environ.get("SELINF_DATA", "data")) / "riboflavin.csv")
    genes = genes.select_dtypes("number")
    print_header("Row order", "Top gene", "Share", "p-value", "CPU s", "Times one call")
    tops = []
    for seed in range(5):
        rows = genes.sample(frac=1, random_state=seed)
        X, y = rows.drop(columns="y"), rows["y"]
        selinf.lasso(X, y)
        single = np.mean([cpu_time(partial(selinf.lasso, X, y, rng=i), 1)[0] for i in range(15)])
        time, r = cpu_time(partial(selinf.repeat, selinf.lasso, X, y), repeats=1)
        tops.append(top := r.table.iloc[0])
        print_row(seed, top.name, *top, time / 1e3, time / single)
        expect("about 100 times one call", time < 130 * single)
    pvalues = [top.pvalue for top in tops]
    expect("the same top gene", len({top.name for top in tops}) == 1)
    expect("p-values within a factor of 3", max(pvalues) < 3 * min(pvalues))


def simulation(replicates):
    print_header("Design", "Method", "Family-wise error, %", "Power, %")
    for name, design in DESIGNS.items():
        for method, options in METHODS.items():
            errors, power = [], []
            for seed in range(replicates):
                data = design(np.random.default_rng(seed))
                table = selinf.repeat(selinf.lasso, data.X, data.y, times=TIMES, **options).table
                real = data.is_signal(table.index[table["pvalue"] < 0.05].tolist())
                errors.append(not real.all())
                power.append(real.sum() / max(design.signals, 1))
            error, found = (clustered_mean(each, range(replicates)) for each in (errors, power))
            print_row(
                name, method, *(f"{100 * m:.1f} ± {100 * se:.1f}" for m, se in (error, found))
            )
            bound = 0.05 + 2 * np.sqrt(0.05 * 0.95 / replicates)
            expect(f"family-wise error with {name}, {method}", error[0] <= bound)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["riboflavin", "simulation"])
    parser.add_argument("--replicates", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.parts != ["simulation"]:
        riboflavin()
    if arguments.parts != ["riboflavin"]:
        simulation(arguments.replicates)
    exit_with_verdict()
