"""Default calls on random awkward designs: how many raise, have NaN rows, or are slow.

Run as ``python benchmarks/survey.py [calls [first]]``. Each call follows from its number alone.
"""

import re
import sys
import time
from collections import Counter
from functools import partial

import numpy as np

import selinf

CALLS = 1400
MOST_RAISED, MOST_WITH_NAN, MOST_SECONDS = 0.01, 0.02, 5.0
FAMILIES = ["gaussian", "binomial", "poisson", "cox"]
PROBLEMS = ["lasso", "group lasso", "stepwise", "screening"]
CASES = [*((a, b) for a in PROBLEMS for b in FAMILIES), ("graph", "gaussian")]


def correlated(rng, n, p):
    shared = rng.uniform(0, 0.9)
    return np.sqrt(shared) * rng.normal(size=(n, 1)) + np.sqrt(1 - shared) * rng.normal(size=(n, p))


def genotypes(rng, n, p):
    return rng.binomial(2, rng.uniform(0.02, 0.5, p), (n, p)).astype(float)


def rare_dummies(rng, n, p):
    rare = rng.random((n, p)) < rng.uniform(0.01, 0.15, p)
    return np.where(rng.random(p) < 0.5, rare, rng.normal(size=(n, p)))


def heavy_tails(rng, n, p):
    skewed = rng.lognormal(size=(n, p))
    return np.where(rng.random(p) < 0.5, skewed, rng.standard_t(2.5, (n, p)))


def near_duplicates(rng, n, p):
    X = rng.normal(size=(n, p))
    X[:, 1::2] = X[:, : p - 1 : 2] + 10 ** rng.uniform(-3, -1) * X[:, 1::2]
    return X


DESIGNS = [correlated, genotypes, rare_dummies, heavy_tails, near_duplicates]


def respond(family, eta, rng):
    if family == "gaussian":
        return eta + rng.normal(size=len(eta))
    if family == "binomial":
        return (rng.logistic(size=len(eta)) < eta).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(np.clip(eta, -4, 4))).astype(float)
    event, censoring = rng.exponential(np.exp(-eta)), rng.exponential(2, len(eta))
    return np.column_stack([np.minimum(event, censoring), event < censoring])


def draw(number):
    """Return a description, and the call."""
    rng = np.random.default_rng([12, number])
    problem, family = CASES[number % len(CASES)]
    design = DESIGNS[number // len(CASES) % len(DESIGNS)]
    n = round(10 * 200 ** rng.random())
    p = round(3 * (7 if problem == "graph" else 130) ** rng.random())
    X = design(rng, n, p)
    while not np.ptp(X, axis=0).all():
        X = np.where(np.ptp(X, axis=0) > 0, X, design(rng, n, p))
    label = f"{number}: {problem}, {family}, {design.__name__}, {n} × {p}"
    if problem == "graph":
        return label, partial(selinf.graphical_lasso, X)
    signals = rng.choice(p, rng.integers(4), replace=False)
    eta = (X - X.mean(0))[:, signals] / X.std(0)[signals] @ rng.normal(0, 0.8, len(signals))
    y = respond(family, eta, rng)
    call = {
        "lasso": selinf.lasso,
        "group lasso": partial(selinf.group_lasso, groups=np.arange(p) // 3),
        "stepwise": partial(selinf.forward_stepwise, steps=min(3, n // 10)),
        "screening": selinf.marginal_screening,
    }[problem]
    return label, partial(call, X, y, family=family)


def outcome(call):
    """Return "raised", "NaN" or "", and the causes."""
    try:
        fit = call()
    except (ValueError, RuntimeError) as error:
        return "raised", {re.sub(r"\d+(, \d+)*", "#", str(error))[:90]}
    if fit.table[["ci_low", "ci_high", "pvalue"]].isna().any(axis=None):
        return "NaN", set(fit.not_estimable.values())
    return "", set()


def main(calls=CALLS, first=0):
    for number in range(len(CASES)):  # Compiling is not timed.
        outcome(draw(number)[1])
    kinds, causes, slowest = Counter(), Counter(), (0.0, "")
    for number in range(first, first + calls):
        label, call = draw(number)
        start = time.process_time()
        kind, found = outcome(call)
        seconds = time.process_time() - start
        slowest = max(slowest, (seconds, label))
        kinds[kind] += 1
        causes.update(f"{kind}: {cause}" for cause in found)
        if kind or seconds > 1:
            print(f"{label}, {seconds:.1f} s", kind, *sorted(found), sep="; ", flush=True)
    print(*(f"{count:4d} {cause}" for cause, count in causes.most_common()), sep="\n")
    raised, with_nan = kinds["raised"] / calls, kinds["NaN"] / calls
    print(f"Of {calls} calls, {raised:.1%} raised and {with_nan:.1%} had NaN rows.")
    print(f"The slowest took {slowest[0]:.1f} s ({slowest[1]}).")
    return raised > MOST_RAISED or with_nan > MOST_WITH_NAN or slowest[0] > MOST_SECONDS


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
