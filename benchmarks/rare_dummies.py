"""Coverage of selected dummies with one to four ones, whose intervals are widened.

Run as ``python benchmarks/rare_dummies.py [data sets]``.
"""

import sys

import numpy as np
import pandas as pd
from survey import respond

import selinf

LEVELS = 0.9, 0.99
COLUMNS = 16


def covered(family, seed):
    """Yield, for each selected dummy, whether it has an effect and whether each interval covers."""
    rng = np.random.default_rng([7, seed])
    n = rng.choice([30, 80, 250])
    X = np.argsort(rng.random((n, COLUMNS)), axis=0) < rng.integers(1, 5, COLUMNS)
    truth = np.zeros(COLUMNS)
    truth[0] = rng.choice([0, 0, 1, 2, -1.5])
    eta = X @ truth + rng.choice([-1.5, 0, 0, 1])
    y = respond(family, eta, rng)
    options = {"family": family, "keep": [0] if truth[0] and seed % 4 < 2 else None, "tol": 0.02}
    try:
        fit = (
            selinf.lasso(X, y, **options)
            if seed % 2
            else selinf.forward_stepwise(X, y, 2, **options)
        )
    except ValueError:
        return
    if truth[0] and 0 not in fit.selected:  # The targets are then not the true coefficients.
        return
    ends = [fit.conf_int(level) for level in LEVELS]
    for j in set(fit.selected) - set(fit.not_estimable):
        yield family, truth[j] != 0, *(end.ci_low[j] <= truth[j] <= end.ci_high[j] for end in ends)


def main(count=1500):
    rows = [
        row
        for family in ("binomial", "cox")
        for seed in range(count)
        for row in covered(family, seed)
    ]
    table = pd.DataFrame(rows, columns=["family", "effect", *LEVELS]).groupby(["family", "effect"])
    print(table.mean().assign(intervals=table.size()).round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
