"""Time and peak memory of every feature, small and large, and their growth.

Usage: python benchmarks/features.py [part of a name] [seed]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from timing import cpu_time, peak_memory, print_header, print_row

import selinf
from selinf import adaptive
from selinf.simulation import Binomial, Cox, Graph, Linear, Poisson

DESIGNS = {"gaussian": Linear, "binomial": Binomial, "poisson": Poisson, "cox": Cox}
# n, p and the number of signals; the last three have ten times one of these each.
SHAPES = [(130, 24, 3), (1300, 120, 4), (13_000, 120, 4), (1300, 1200, 4), (1300, 120, 40)]


def make(shape, seed, family="gaussian"):
    n, p, signals = shape
    size = (12 if family == "binomial" else 6) / np.sqrt(n)
    design = DESIGNS[family](
        n=n, p=p, signals=signals, size=size, correlation=0.35, places="random", signs="random"
    )
    return design(np.random.default_rng(seed))


def best_three(X, y, sample_weight=1.0):
    return np.argsort(-np.abs(sample_weight * (y - y.mean()) @ X))[:3]


def labels(option, size):
    return lambda n, p, s: {option: np.arange(n) // size}


def one_call(function=selinf.lasso, family="gaussian", convert=None, sized=None, **options):
    def prepare(shape, seed):
        data = make(shape, seed, family)
        X = convert(data.X) if convert else data.X
        return partial(
            function, X, data.y, family=family, **options, **(sized(*shape) if sized else {})
        )

    return prepare


def frame(X):
    return pd.DataFrame(X).add_prefix("x")


def formula(shape, seed):
    data = make(shape, seed)
    return partial(selinf.lasso, "y ~ .", data=frame(data.X).assign(y=data.y))


def graph(shape, seed):
    n, p, signals = shape
    design = Graph(n=n, p=int(np.sqrt(2 * p)) + 1, edges=signals, size=min(0.2, 6 / np.sqrt(n)))
    return partial(selinf.graphical_lasso, design(np.random.default_rng(seed)).X)


def estimator(kind, family):
    def prepare(shape, seed):
        data = make(shape, seed, family)
        return partial(kind().fit, data.X, data.y)

    return prepare


def in_steps(finish):
    def prepare(shape, seed):
        data = make(shape, seed)
        return lambda: finish(selinf.Analysis(data.X, data.y))

    return prepare


def sequence(analysis):
    screen = analysis.select(selinf.MarginalScreening())
    analysis.select(selinf.Lasso(), among=screen.active)
    return analysis.infer()


def sample(analysis):
    return analysis.sample(analysis.select(selinf.Lasso()).active[0], draws=1000)


def goodness_of_fit(analysis):
    draws = analysis.sample(null_features=analysis.select(selinf.Lasso()).active, draws=250)
    return draws.pvalue(lambda X, y: np.abs(y).max())


def posterior(analysis):
    analysis.select(selinf.Lasso())
    return analysis.posterior(draws=250)


def winners(shape, seed):
    data = make(shape, seed)
    return partial(
        selinf.winners, data.y @ data.X, np.full(shape[1], shape[0] ** 0.5), top=shape[2]
    )


def adaptive_target(function, **options):
    def prepare(shape, seed):
        data = make(shape, seed)
        treated = np.random.default_rng(seed + 1).random(len(data.y)) < 0.5
        table = frame(data.X[:, : shape[1] // 8]).assign(y=data.y, a=treated)
        return partial(function, table, outcome="y", **options)

    return prepare


FEATURES = {
    **{f"lasso, {family}": one_call(family=family) for family in DESIGNS},
    "elastic net": one_call(l1_ratio=0.5),
    "group lasso": one_call(
        selinf.group_lasso, sized=lambda n, p, s: {"groups": np.arange(p) // 2}
    ),
    "forward stepwise": one_call(selinf.forward_stepwise, sized=lambda n, p, s: {"steps": s}),
    "stepwise by BIC, forward": one_call(selinf.stepwise, criterion="bic", direction="forward"),
    "least angle": one_call(selinf.lar, sized=lambda n, p, s: {"steps": s}),
    "SLOPE": one_call(selinf.slope),
    "square-root lasso": one_call(selinf.sqrt_lasso),
    "adaptive lasso": one_call(selinf.adaptive_lasso),
    "after, top 3": one_call(partial(selinf.after, best_three)),
    "after, top 3, binomial": one_call(partial(selinf.after, best_three), "binomial"),
    "effect": one_call(selinf.effect, exposure=0),
    "clusters of 5": one_call(sized=labels("cluster", 5)),
    "absorb, groups of 10": one_call(sized=labels("absorb", 10)),
    "Cox, strata of 50": one_call(family="cox", sized=labels("strata", 50)),
    "repeat, 5 times": one_call(partial(selinf.repeat, selinf.lasso), times=5),
    "winners": winners,
    "top-k screening": one_call(selinf.marginal_screening, sized=lambda n, p, s: {"k": s}),
    "threshold screening": one_call(selinf.marginal_screening),
    "graph (p edges to choose from)": graph,
    **{
        name: one_call(randomizer=getattr(selinf, name)())
        for name in ["RowSplit", "GaussianNoise", "LaplaceNoise", "LogisticNoise"]
    },
    "no randomizer": one_call(randomizer=None),
    "full target": one_call(target="full"),
    "selected model": one_call(model="selected"),
    "nonparametric model": one_call(model="nonparametric"),
    "ep": one_call(method="ep"),
    "mle": one_call(method="mle"),
    "posterior, 1,000 draws": in_steps(posterior),
    "split": one_call(method="split"),
    "cv": one_call(lam="cv"),
    "cv, binomial": one_call(lam="cv", family="binomial"),
    "screening, then lasso": in_steps(sequence),
    "sample, 4,000 draws": in_steps(sample),
    "any statistic, 1,000 draws": in_steps(goodness_of_fit),
    "pandas frame": one_call(convert=frame),
    "polars frame": one_call(convert=pl.DataFrame),
    "formula": formula,
    "sparse (full of entries)": one_call(convert=sparse.csr_array),
    "regressor": estimator(selinf.SelectiveLassoRegressor, "gaussian"),
    "classifier": estimator(selinf.SelectiveLassoClassifier, "binomial"),
    "adaptive risk (p/8 columns)": adaptive_target(
        adaptive.prediction_risk, learner=LinearRegression()
    ),
    "adaptive effect (p/8 columns)": adaptive_target(
        adaptive.average_effect,
        treatment="a",
        outcome_model=LinearRegression(),
        propensity_model=LogisticRegression(),
    ),
}


def main(only="", seed=7):
    print_header("Feature: ms (peak MB)", *(f"{n} × {p}, {s} signals" for n, p, s in SHAPES))
    for name, prepare in FEATURES.items():
        if only in name:
            calls = [prepare(shape, int(seed)) for shape in SHAPES]
            calls[0]()
            times = [cpu_time(call, 1)[0] for call in calls]
            peaks = [peak_memory(call) for call in calls]
            print_row(name, *(f"{t:,.0f} ({m:.0f})" for t, m in zip(times, peaks, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
