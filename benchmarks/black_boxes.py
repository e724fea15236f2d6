"""How often a user's selector is called, and what the time and memory around those calls are."""

import time
from functools import partial

import numpy as np
from sklearn.linear_model import Lasso, LassoCV
from sklearn.tree import DecisionTreeRegressor
from timing import exit_with_verdict, expect, peak_memory, print_header, print_row

import selinf
from selinf.simulation import Linear

DESIGN = Linear(n=200, p=20, signals=4, size=0.25, correlation=0.3)
SELECTORS = {
    "Top 5": lambda X, y: np.argsort(-np.abs(y @ X))[:5],
    "`Lasso`": lambda X, y: Lasso(0.12).fit(X, y).coef_ != 0,
    "`LassoCV`": lambda X, y: LassoCV(alphas=10, cv=3).fit(X, y).coef_ != 0,
    "Tree": lambda X, y: (
        DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, y).feature_importances_ > 0
    ),
}


class Metered:
    """A selector that counts its calls and their time."""

    def __init__(self, select):
        self.select, self.calls, self.seconds = select, 0, 0.0

    def __call__(self, X, y):
        start = time.process_time()
        answer = self.select(X, y)
        self.calls, self.seconds = self.calls + 1, self.seconds + time.process_time() - start
        return answer


def cost(select, data_sets, **options):
    """Return the calls for each row, and the milliseconds for each call that are not its own."""
    metered, start = Metered(select), time.process_time()
    rows = sum(len(selinf.after(metered, d.X, d.y, **options).selected) for d in data_sets)
    overhead = time.process_time() - start - metered.seconds
    return metered.calls / rows, 1e3 * overhead / metered.calls


def calls():
    data_sets = [DESIGN(np.random.default_rng(seed)) for seed in range(3)]
    cost(SELECTORS["Top 5"], data_sets[:1])
    cost(SELECTORS["Top 5"], data_sets[:1], randomizer="auto")
    cases = [(noise, target) for noise in ("auto", None) for target in ("partial", "full")]
    titles = (f"{'Noise' if noise else 'No noise'}, {target}" for noise, target in cases)
    print_header("Calls a row", *titles, "Most overhead a call, ms")
    for name, select in SELECTORS.items():
        some = data_sets[:1] if "CV" in name else data_sets
        counts, overheads = np.transpose(
            [cost(select, some, randomizer=noise, target=target) for noise, target in cases]
        )
        print_row(name, *counts, overheads.max())
        expect(f"calls of {name}", np.all(counts <= [50, 50, 120, 120]))
        expect(f"overhead with {name}", overheads.max() < 0.2)


def memory():
    data, peaks = Linear(n=5000, p=20, signals=4, size=0.05)(np.random.default_rng(0)), []
    print_header("5000 × 20, tol", "Calls", "Peak MB")
    for tol in [0.05, 1e-9]:
        metered = Metered(SELECTORS["Top 5"])
        peaks.append(peak_memory(partial(selinf.after, metered, data.X, data.y, tol=tol)))
        print_row(str(tol), metered.calls, peaks[-1])
    expect("memory that does not grow with the reruns", peaks[1] < 1.1 * peaks[0])


if __name__ == "__main__":
    calls()
    memory()
    exit_with_verdict()
