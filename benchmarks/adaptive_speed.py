"""CPU time beside DoubleML's IRM, time spent outside the learners, and memory on a million rows.

SELINF_DATA=folder OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/adaptive_speed.py

The folder must hold wcgs_complete.csv.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from timing import exit_with_verdict, expect

from selinf import adaptive

TARGETS = ["average_effect", "subgroup_effect", "rule_effect"]
FOREST = {"n_estimators": 100, "min_samples_leaf": 20, "random_state": 0}


class TimedForest(RandomForestClassifier):
    seconds = 0.0

    def fit(self, X, y):
        return self._timed(super().fit, X, y)

    def predict_proba(self, X):
        return self._timed(super().predict_proba, X)

    def _timed(self, method, *arguments):
        seconds, result = cpu_time(method, *arguments)
        TimedForest.seconds += seconds
        return result


def cpu_time(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def ours(men, model, target="average_effect"):
    models = {"outcome_model": model, "propensity_model": model}
    r = getattr(adaptive, target)(men, "chd", "high", men.columns[:8], folds="fold", **models)
    return r.estimate, r.std_error


def double_ml(men, model):
    import doubleml

    data = doubleml.DoubleMLData(men, "chd", "high", list(men.columns[:8]))
    irm = doubleml.DoubleMLIRM(data, model, model, draw_sample_splitting=False)
    held_out = [men["fold"] == label for label in np.unique(men["fold"])]
    irm.set_sample_splitting([(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out])
    irm.fit()
    return irm.coef.item(), irm.se.item()


def compare(men):
    print("| Learners | Package | Median CPU s | Estimate | Standard error |")
    print("|---|---|---|---|---|")
    for name, model, repeats in [
        ("logistic", LogisticRegression(alpha=0, solver="newton-cholesky"), 21),
        ("forest", RandomForestClassifier(**FOREST), 5),
    ]:
        # In turns, so that a busy machine slows both alike.
        turns = [[cpu_time(run, men, model) for run in (ours, double_ml)] for _ in range(repeats)]
        medians = []
        for package, runs in zip(["selinf", "DoubleML"], zip(*turns, strict=True), strict=True):
            seconds = np.median([seconds for seconds, _ in runs])
            estimate, std_error = runs[0][1]
            print(f"| {name} | {package} | {seconds:.3f} | {estimate:.4f} | {std_error:.4f} |")
            medians.append(seconds)
        expect(f"DoubleML with {name} learners", medians[0] <= medians[1])


def overhead(men, target):
    """Return the percentage of CPU time spent outside the forests."""
    TimedForest.seconds = 0.0
    seconds, _ = cpu_time(ours, men, TimedForest(**FOREST), target)
    return 100 * (1 - TimedForest.seconds / seconds)


def million(target):
    """Print the CPU seconds and this process's peak memory, data and imports included."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1_000_000, 20))).add_prefix("x")
    data["a"] = data["x0"] + rng.logistic(size=len(data)) > 0
    data["y"] = rng.normal(data["x0"] + data["a"] * (data["x1"] > 0))
    seconds, _ = cpu_time(getattr(adaptive, target), data, "y", "a")
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"{seconds:.0f} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", choices=TARGETS, help="only run this on a million rows")
    arguments = parser.parse_args()
    if arguments.million:
        return million(arguments.million)
    path = Path(os.environ.get("SELINF_DATA", "data")) / "wcgs_complete.csv"
    if not path.exists():
        parser.error(f"{path} is absent. Set SELINF_DATA to the folder that holds it.")
    men = pd.read_csv(path).assign(high=lambda frame: (frame["chol"] > 200).astype(int))
    compare(men)
    print("\n| Target | Outside the forests, % | A million rows: CPU s | Peak GB |")
    print("|---|---|---|---|")
    for target in TARGETS:
        # A process of its own, because a peak cannot be reset.
        usage = subprocess.check_output([sys.executable, __file__, "--million", target], text=True)
        outside = overhead(men, target)
        print(f"| {target} | {outside:.1f} | {usage.strip()} |", flush=True)
        expect(f"{target}'s own work", outside < 5)
        expect(f"{target}'s memory", float(usage.split("|")[1]) <= 2)
    exit_with_verdict()


if __name__ == "__main__":
    main()
