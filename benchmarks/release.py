"""Default calls beside those of another version, on the same data.

Usage: python benchmarks/release.py FOLDER, which holds a checkout of that version
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import cpu_time, exit_with_verdict, expect, print_header, print_row

import selinf
from selinf.simulation import Linear, workload

DATA_SETS, ROUNDS = 11, 3
DESIGNS = {
    "200 × 20": Linear(n=200, p=20, signals=4, size=0.25),
    "S": workload("S"),
    "1300 × 120": Linear(n=1300, p=120, signals=4, size=0.17, correlation=0.35),
    "1000 × 500": Linear(n=1000, p=500, signals=20, size=0.18),
}
# name: the call, given the data; the most that its time should be over the other version's
CALLS = {
    "lasso": (lambda d: selinf.lasso(d.X, d.y), 1.1),
    "lasso, σ given": (lambda d: selinf.lasso(d.X, d.y, sigma=1.0), 1.1),
    "group lasso": (lambda d: selinf.group_lasso(d.X, d.y, np.arange(len(d.coef)) // 4), 1),
    "forward stepwise": (lambda d: selinf.forward_stepwise(d.X, d.y, int(sum(d.coef != 0))), 1),
    "full target": (lambda d: selinf.lasso(d.X, d.y, target="full"), 1),
}


def measure():
    """Return the times by call, design and data set."""
    times = np.full((len(CALLS), len(DESIGNS), DATA_SETS), np.nan)
    for place, (label, design) in enumerate(DESIGNS.items()):
        for seed in range(DATA_SETS):
            data = design(np.random.default_rng(seed))
            for row, (name, (call, _)) in enumerate(CALLS.items()):
                if (name, label) != ("full target", "S"):  # Version 0.1 needs n > p there.
                    times[row, place, seed] = cpu_time(partial(call, data), 3)[0]
    return times.tolist()


def measured_in(folder):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return json.loads(subprocess.check_output([sys.executable, __file__], env=environment))


def main(folder):
    runs = [
        [measured_in(each) for each in (Path(__file__).parents[1], folder)] for _ in range(ROUNDS)
    ]
    ours, theirs = np.min(runs, axis=0)
    print_header("Time over the other version's", *DESIGNS, "Goal")
    for (name, (_, goal)), ratios in zip(CALLS.items(), np.median(ours / theirs, -1), strict=True):
        print_row(name, *("" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in ratios), goal)
        expect(name, np.nanmax(ratios) <= goal)
    exit_with_verdict()


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else print(json.dumps(measure()))
