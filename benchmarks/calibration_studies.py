"""Calibration rows that are one call each: hard data, reruns, and study designs."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from calibration_cases import DESIGNS, LINEAR
from calibration_winners import CASES as WINNERS
from scipy.special import expit
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import selinf
from selinf.simulation import Binomial, Cox, Instance, Linear, Poisson


@dataclass(frozen=True)
class Call:
    """A design, and a method that returns a fit or a fit and its truth."""

    name: str
    design: object
    method: object
    randomizer: str = "default"
    where: str | None = None
    share: float = 1.0  # of the usual number of pivots, for a slow row
    band: tuple | None = None  # where a goal sets another

    def __call__(self, instance, rng):
        return {"selective": self.method(instance, rng)}


def _fit(function, known, options, data, rng):
    sigma = data.sigma if known else None
    return function(data.X, data.y, family=data.family, sigma=sigma, **options)


def call(name, design, function=selinf.lasso, known=False, settings=None, **options):
    noise = options.get("randomizer", None if function is _after else "default")
    noise = noise if isinstance(noise, str) else type(noise).__name__ if noise else "none"
    return Call(name, design, partial(_fit, function, known, options), noise, **settings or {})


def _after(X, y, selector, **options):
    return selinf.after(selector, X, y, **options)


@dataclass(frozen=True)
class RareDummies:
    """Columns that are 1 in 4% of the rows, and multiply the error's spread there."""

    ratio: float

    def __call__(self, rng):
        X = 1.0 * (rng.random((500, 20)) < 0.04)
        coef = np.append(np.full(4, 0.9), np.zeros(16))
        errors = rng.normal(size=500) * np.where(X[:, :8].any(axis=1), self.ratio, 1.0)
        return Instance(X, X @ coef + errors, coef, X @ coef)


@dataclass(frozen=True)
class Skewed:
    """Lognormal columns. The errors' spread is the mean of six, two of which are signals."""

    n: int
    p: int
    size: float

    def __call__(self, rng):
        X, coef = np.exp(rng.normal(size=(self.n, self.p))), self.size * (np.arange(self.p) < 4)
        return Instance(
            X, X @ coef + X[:, 2:8].mean(axis=1) * rng.normal(size=self.n), coef, X @ coef
        )


def hard_data():
    wide, band = replace(LINEAR, n=100, p=200, size=0.4), {"band": (0.885, 0.93)}
    for dispersion in [0.5, 2.0]:
        counts = replace(DESIGNS["poisson"], intercept=1.0, dispersion=dispersion)
        yield call(f"lasso, negative binomial {dispersion}", counts, settings=band)
    counts = Poisson(n=150, p=300, signals=4, size=0.35, intercept=1.0, dispersion=0.5)
    yield call("lasso, negative binomial, p = 2n", counts, settings=band)
    uneven = {"unequal_variances": True, "signals": 3}
    for name, design in {
        "variance follows columns": replace(LINEAR, **uneven),
        "variance follows columns, p = 2n": replace(wide, **uneven),
        "lognormal, spread follows six": Skewed(400, 30, 0.2),
        "lognormal, spread follows six, p = 2n": Skewed(100, 200, 0.45),
        "lognormal, spread follows the signals": replace(
            LINEAR, **uneven, rows="lognormal", size=0.3
        ),
        "lognormal, spread follows the signals, p = 2n": replace(
            wide, **uneven, rows="lognormal", size=0.6
        ),
        "rare dummies, 3 × the spread": RareDummies(3.0),
        "rare dummies, 1.5 × the spread": RareDummies(1.5),
    }.items():
        yield call(f"lasso, {name}", design, settings=band)
    lognormal = replace(LINEAR, **uneven, rows="lognormal", size=0.3)
    yield call("lasso, lognormal, by method='split'", lognormal, settings=band, method="split")
    yield call(
        "group lasso, lognormal",
        lognormal,
        selinf.group_lasso,
        settings=band,
        groups=np.arange(36) // 3,
    )
    many = {"signals": 12, "correlation": 0.3, "places": "random", "signs": "random"}
    for design in [
        Binomial(n=250, p=80, size=0.75, **many),
        Cox(n=170, p=70, size=0.5, censoring=0.35, **many),
    ]:
        for where in [None, "is_signal"]:
            name = "cv lasso, 0.3 features an event" + ", true signals" * bool(where)
            yield call(name, design, settings={"where": where, "share": 0.6} | band, lam="cv")


def reruns():
    small, bare = Linear(n=200, p=20, signals=5, size=0.25, correlation=0.3), {"randomizer": None}
    for family, design in DESIGNS.items():
        if family != "poisson":
            yield call("AIC stepwise", replace(design, p=12, signals=4), selinf.stepwise, True)
    yield call("AIC stepwise, full target", small, selinf.stepwise, True, target="full", **bare)
    yield call("lasso, full target", LINEAR, known=True, target="full", **bare)
    yield call("lasso, given the set", LINEAR, known=True, given="set")
    yield call(
        "lasso, given the set", LINEAR, known=True, given="set", randomizer=selinf.LaplaceNoise()
    )
    yield call("group lasso", LINEAR, selinf.group_lasso, True, groups=np.arange(36) // 3, **bare)
    for name in ["slope", "sqrt_lasso", "adaptive_lasso"]:
        yield call(name, LINEAR, getattr(selinf, name))
    for name in ["slope", "adaptive_lasso"]:
        yield call(name, DESIGNS["binomial"], getattr(selinf, name))
    yield call("lar", LINEAR, selinf.lar, steps=5)
    yield call("lasso, by method='mle'", LINEAR, known=True, method="mle")
    yield call("lasso, by method='mle'", DESIGNS["binomial"], method="mle")
    boxed, slow = Linear(n=100, p=8, signals=3, size=0.3, correlation=0.3), {"share": 0.4}
    tree = DecisionTreeRegressor(max_leaf_nodes=4, min_samples_leaf=10, random_state=0)
    yield call("after a decision tree", boxed, _after, settings=slow, selector=tree)
    yield call(
        "after a decision tree",
        boxed,
        _after,
        settings=slow,
        selector=tree,
        randomizer=selinf.ResponseNoise(),
    )
    classifier = LogisticRegression(alpha=8.0, l1_ratio=1.0, solver="newton-cd")
    yield call(
        "after an L1 classifier, by weights",
        Binomial(n=300, p=12, signals=3, size=0.35),
        _after,
        settings=slow,
        selector=classifier,
    )
    yield call(
        "after LassoCV",
        boxed,
        _after,
        settings={"share": 0.15},
        selector=LassoCV(alphas=8, eps=0.03, cv=3),
    )


@dataclass(frozen=True)
class Confounded:
    """Column 0 is an exposure. Its confounders predict it well, and y barely."""

    n: int
    p: int
    family: str

    def __call__(self, rng):
        X, coef = rng.normal(size=(self.n, self.p)), np.zeros(self.p)
        X[:, 0] = X[:, 1:4].sum(axis=1) + 0.7 * X[:, 0]
        coef[:7] = [0.3, 0.15, 0.15, 0.15, 0.5, -0.5, 0.5]
        eta = X @ coef * (1.0 if self.family == "gaussian" else 0.5)
        y = {
            "gaussian": lambda: eta + rng.normal(size=self.n),
            "binomial": lambda: 1.0 * (rng.random(self.n) < expit(eta)),
            "poisson": lambda: rng.poisson(np.exp(eta)),
            "cox": lambda: _censored(rng.exponential(np.exp(-eta)), rng.exponential(2, self.n)),
        }[self.family]()
        return X, y, self.family, coef[0] * (1.0 if self.family == "gaussian" else 0.5)


def _censored(event, censoring):
    return np.column_stack([np.minimum(event, censoring), event < censoring])


def _effect(data, rng):
    X, y, family, truth = data
    return selinf.effect(X, y, 0, family=family), truth


@dataclass(frozen=True)
class Panel:
    """Clusters of 2 to about 30 rows. Half the columns are constant within each, as is a shock."""

    clusters: int
    family: str = "gaussian"

    def __call__(self, rng):
        labels = np.repeat(np.arange(self.clusters), 1 + rng.geometric(1 / 7, self.clusters))
        X = rng.normal(size=(self.clusters, 20))[labels]
        X[:, 10:] = (X[:, 10:] + rng.normal(size=(len(labels), 10))) / np.sqrt(2)
        coef = np.zeros(20)
        coef[[0, 1, 10, 11]] = 0.35 if self.family == "gaussian" else 0.2
        shock = rng.normal(size=self.clusters)[labels]
        if self.family == "gaussian":
            return X, X @ coef + shock + rng.normal(size=len(labels)), labels, self.family, coef
        return X, rng.poisson(np.exp(X @ coef + shock / 2)), labels, self.family, coef


def _clustered(data, rng, **options):
    """The columns are independent, so a coefficient is the same in any model."""
    X, y, labels, family, coef = data
    fit = selinf.lasso(X, y, family=family, cluster=labels, **options)
    return fit, coef[fit.selected]


def _absorbed(data, rng):
    X, y, labels, _, coef = data
    fit = selinf.lasso(X[:, 10:], y, absorb=labels)
    dummies = labels[:, None] == np.unique(labels)
    model = np.column_stack([X[:, 10:][:, fit.selected], dummies])
    return fit, np.linalg.lstsq(model, X @ coef)[0][: len(fit.selected)].round(10)


def _survival(rng, delayed):
    """Five strata with their own baselines, or entry that is late for half the rows."""
    X, strata = rng.normal(size=(400, 20)), np.arange(400) % (1 if delayed else 5)
    X[:, 0] += strata / 2
    entry = rng.exponential(0.5, 400) * (rng.random(400) < 0.5) * delayed
    waits = rng.exponential(np.exp(strata - 0.6 * X[:, 0]))
    y = _censored(entry + waits, entry + rng.exponential(4, 400))
    return X, y, {"entry": entry} if delayed else {"strata": strata}


def _stratified(data, rng):
    """Column 0, the only signal, is kept, so every other target is 0."""
    X, y, options = data
    fit = selinf.lasso(X, y, 0.05, family="cox", keep=[0], **options)
    return fit, 0.6 * (np.array(fit.selected) == 0)


def studies():
    band = {"band": (0.885, 0.93), "share": 0.4}
    yield Call("effect, 200 × 300", Confounded(200, 300, "gaussian"), _effect, "none", **band)
    for family in ["binomial", "poisson", "cox"]:
        yield Call("effect, 1000 × 20", Confounded(1000, 20, family), _effect, "none", **band)
    wide = Linear(n=100, p=200, signals=5, size=0.5, correlation=0.5, places="random")
    yield call(
        "lasso, full target, p = 2n",
        wide,
        settings={"band": (0.87, 0.95), "share": 0.6},
        target="full",
    )
    yield Call("lasso, 90 clusters", Panel(90), _clustered, band=(0.885, 0.93))
    yield Call("lasso, 40 clusters", Panel(40), _clustered, band=(0.87, 0.93))
    yield Call(
        "lasso, 90 clusters",
        Panel(90),
        partial(_clustered, randomizer=selinf.RowSplit()),
        "RowSplit",
        band=(0.885, 0.93),
    )
    yield Call("lasso, 90 clusters", Panel(90, "poisson"), _clustered, band=(0.885, 0.93))
    yield Call("lasso, 40 clusters", Panel(40, "poisson"), _clustered, band=(0.87, 0.93))
    yield Call("lasso, absorbed effects", Panel(40), _absorbed)
    yield Call("lasso, 5 strata", partial(_survival, delayed=False), _stratified)
    yield Call("lasso, delayed entry", partial(_survival, delayed=True), _stratified)
    for name, design, method in WINNERS:
        yield Call(f"winners: {name}", design, method, "none", band=(0.885, 0.92))


CALLS = [*hard_data(), *reruns(), *studies()]
