"""Coverage where the normal approximation needs help: rare dummies, and rows that separate.

Run as ``python benchmarks/rare_dummies.py [data sets]``.
"""

import sys

import numpy as np
import pandas as pd
from survey import respond

import selinf

LEVELS = 0.9, 0.99
COLUMNS = 16


def rare_dummies(rng):
    """Return dummies with 1 to 10 ones, of which the first may have an effect."""
    X = np.argsort(rng.random((rng.choice([30, 80, 250]), COLUMNS)), axis=0)
    return rng.integers(1, 11, COLUMNS) > X, rng.choice([0, 0, 1, 2, -1.5, -5])


def few_rows(rng):
    """Return normal columns on so few rows that a selection often separates them all."""
    return rng.normal(size=(rng.choice([12, 20, 30]), COLUMNS)), rng.choice([0, 1, 3])


def covered(design, family, seed):
    """Yield each selected row's kind, and whether each of its intervals covers."""
    rng = np.random.default_rng([7, seed])
    X, effect = design(rng)
    eta = X[:, 0] * effect + rng.choice([-1.5, 0, 0, 1])
    if family == "overdispersed":
        y = rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, len(eta)))
    else:
        y = respond(family, eta, rng)
    options = {"family": family.replace("overdispersed", "poisson"), "tol": 0.02}
    try:
        if seed % 2:
            fit = selinf.lasso(X, y, **options)
        else:
            fit = selinf.forward_stepwise(X, y, 3, **options)
    except ValueError:
        return
    if effect and 0 not in fit.selected:  # The targets are then not the true coefficients.
        return
    ends = [fit.conf_int(level) for level in LEVELS]
    for j in set(fit.selected) - set(fit.not_estimable):
        separates = np.isinf(ends[0].loc[j]).any()
        if separates or design is rare_dummies:
            kind = "separates" if separates else "under 5 ones" if X[:, j].sum() < 5 else "5 to 10"
            holds = [end.ci_low[j] <= effect * (j == 0) <= end.ci_high[j] for end in ends]
            yield design.__name__, family, kind, *holds


def main(count=1500):
    cases = [(rare_dummies, name) for name in ["binomial", "cox", "poisson", "overdispersed"]]
    rows = [
        row
        for case in [*cases, (few_rows, "binomial")]
        for seed in range(count)
        for row in covered(*case, seed)
    ]
    keys = ["design", "family", "row"]
    table = pd.DataFrame(rows, columns=[*keys, *LEVELS]).groupby(keys)
    print(table.mean().assign(intervals=table.size()).round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
