"""`effect` beside hdmpy and DoubleML, and a full target with p > n beside hidimstat."""

import warnings
from functools import partial

import doubleml
import hdmpy
import hidimstat
import numpy as np
from sklearn.linear_model import Lasso, LassoCV
from timing import cpu_time, exit_with_verdict, expect, print_header, print_row

import selinf
from selinf.simulation import workload


def confounded(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    X[:, 0] += X[:, 1:4].sum(axis=1)
    return X, 0.5 * X[:, 0] - 0.2 * X[:, 1:4].sum(axis=1) + X[:, 5] + rng.normal(size=n)


def double_ml(X, y, learner):
    data = doubleml.DoubleMLData.from_arrays(X[:, 1:], y, X[:, 0])
    return doubleml.DoubleMLPLR(data, learner, learner).fit()


def effects():
    print_header(
        "n × p",
        "`effect`, ms",
        "hdmpy",
        "DoubleML, `LassoCV`",
        "DoubleML, fixed level",
        "× the fastest",
    )
    for n, p in [(200, 300), (1000, 20), (5000, 200)]:
        X, y = confounded(n, p)
        ours = cpu_time(partial(selinf.effect, X, y, 0), 5)[0]
        hdm = partial(hdmpy.rlassoEffect, X[:, 1:], y, X[:, 0], par=False)
        fixed = Lasso(np.sqrt(2 * np.log(p) / n))
        calls = [
            (hdm, 2),
            (partial(double_ml, X, y, LassoCV()), 1),
            (partial(double_ml, X, y, fixed), 3),
        ]
        peers = [cpu_time(*call)[0] for call in calls]
        print_row(f"{n} × {p}", ours, *peers, min(peers) / ours)
        expect(f"effect at {n} × {p}", min(peers) >= 5 * ours)


def desparsified(X, y):
    fitted = hidimstat.DesparsifiedLasso(confidence=0.9, random_state=0)
    fitted.fit_importance(X, y)
    return np.column_stack([fitted.confidence_bound_min_, fitted.confidence_bound_max_])


def full_target(data_sets=12):
    times, covered = [], []
    for seed in range(data_sets):
        data = workload("S")(np.random.default_rng(seed))
        call = partial(selinf.lasso, data.X, data.y, target="full", confidence_level=0.9)
        (ours, fit), (theirs, ends) = (
            cpu_time(call, 2),
            cpu_time(partial(desparsified, data.X, data.y), 1),
        )
        times.append([ours, theirs])
        truth = data.coef[fit.selected]
        both = fit.conf_int().to_numpy(), ends[fit.selected]
        covered.append([(low <= truth) & (truth <= high) for low, high in map(np.transpose, both)])
    times, covered = np.median(times, axis=0), np.hstack(covered)
    print_header("Workload S", "ms", f"Covers, % of {covered.shape[1]} selected")
    for name, spent, covers in zip(['`target="full"`', "hidimstat"], times, covered, strict=True):
        print_row(name, spent, 100 * covers.mean())
    expect("a full target's speed", 2 * times[0] <= times[1])
    expect("a full target's coverage", covered[0].mean() >= 0.87)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):  # the peers'
        effects()
        full_target()
    exit_with_verdict()
