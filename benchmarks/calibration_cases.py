"""The rows of the calibration study."""

from dataclasses import dataclass, field, replace

import numpy as np

from selinf import (
    Analysis,
    ForwardStepwise,
    GaussianNoise,
    GraphicalLasso,
    GroupLasso,
    LaplaceNoise,
    Lasso,
    LogisticNoise,
    MarginalScreening,
    ResponseNoise,
    RowSplit,
)
from selinf.simulation import Binomial, Cox, Graph, Linear, Poisson

# Signals of about 3 standard errors are the hardest: their selection is in doubt.
SHAPE = {"n": 400, "p": 36, "signals": 6, "correlation": 0.3, "places": "random", "signs": "random"}
LINEAR = Linear(**SHAPE, size=0.15)
DESIGNS = {
    "gaussian": LINEAR,
    "binomial": Binomial(**SHAPE, size=0.32, intercept=-0.5),
    "poisson": Poisson(**SHAPE, size=0.15),
    "cox": Cox(**SHAPE, size=0.19, censoring=0.35),
}
STRONG = replace(LINEAR, n=40, p=10, signals=2, size=1.5, correlation=0.2)
GRAPH = Graph(n=400, p=12, edges=10, size=0.15)
PROBLEMS = {
    "lasso": Lasso(),
    "elastic net": Lasso(l1_ratio=0.5, keep=[0]),
    "group lasso": GroupLasso(np.arange(36) // 3),
    "stepwise": ForwardStepwise(5),
    "top-k screening": MarginalScreening(k=7),
    "threshold screening": MarginalScreening(),
}
INDEPENDENT = [GaussianNoise(), LaplaceNoise(), LogisticNoise()]


@dataclass(frozen=True)
class Case:
    """A design, and queries that each select among the previous one's choice."""

    name: str
    design: object
    queries: list
    options: dict = field(default_factory=dict)
    known_sigma: bool = True
    where: str | None = None  # the pivots that count

    def analysis(self, instance, queries):
        family = "gaussian" if instance.family == "graph" else instance.family
        sigma = instance.sigma if self.known_sigma else None
        analysis, among = Analysis(instance.X, instance.y, family, sigma), None
        for problem, randomizer in queries:
            among = analysis.select(problem, randomizer, among=among).active
        return analysis

    def __call__(self, instance, rng):
        analysis = self.analysis(instance, self.queries)
        fits = {"selective": analysis.infer(**self.options)}
        # Splitting runs the same problems on one split of the rows, and tests on the rest.
        rows = np.sort(rng.permutation(len(instance.X))[: int(0.8 * len(instance.X))])
        split, among = self.analysis(instance, []), None
        try:
            for problem, _ in self.queries:
                among = split.select(problem, RowSplit(), among=among, draw=rows).active
            fits["split"] = split.infer(**self.options | {"method": "split", "given": "outcome"})
        except ValueError:  # The held-out rows can be too few to fit.
            return fits
        return fits

    @property
    def randomizer(self):
        names = (type(noise).__name__ if noise else "none" for _, noise in self.queries)
        return ", ".join(dict.fromkeys(names))


def _default(family):
    return ResponseNoise() if family == "gaussian" else RowSplit()


def _single(name, design, problem, randomizer, **settings):
    return Case(name, design, [(problem, randomizer)], **settings)


def problems_and_randomizers():
    for family, design in DESIGNS.items():
        for name, problem in PROBLEMS.items():
            randomizers = [_default(family)]
            if family == "gaussian":
                randomizers += [RowSplit(), *INDEPENDENT]
            elif name == "lasso":
                randomizers += INDEPENDENT
            if name != "group lasso" and (family == "gaussian" or name == "lasso"):
                randomizers.append(None)
            for randomizer in randomizers:
                yield _single(name, design, problem, randomizer)
    for randomizer in [RowSplit(), *INDEPENDENT]:
        yield _single("graph", GRAPH, GraphicalLasso(), randomizer)
    for rows in ["heavy", "skewed"]:
        yield _single(
            f"graph, {rows} rows", replace(GRAPH, rows=rows), GraphicalLasso(), RowSplit()
        )


def models_and_methods():
    noise, generous = ResponseNoise(), Lasso(lam=0.15)
    for known in [True, False]:
        for randomizer in [noise, GaussianNoise(0.08), *[LaplaceNoise(0.06)] * known]:
            settings = {"options": {"model": "selected"}, "known_sigma": known}
            yield _single("lasso, strong signals", STRONG, generous, randomizer, **settings)
    robust = {"options": {"model": "nonparametric"}, "known_sigma": False}
    uneven = replace(LINEAR, unequal_variances=True)
    for randomizer in [noise, RowSplit(), GaussianNoise(), None]:
        yield _single("lasso, unequal variances", uneven, Lasso(), randomizer, **robust)
    yield _single("lasso, curved mean", replace(LINEAR, curvature=0.3), Lasso(), noise, **robust)
    for family in ["binomial", "poisson", "cox"]:
        yield _single("lasso", DESIGNS[family], Lasso(), RowSplit(), **robust)
    for family, design in DESIGNS.items():
        yield _single("lasso", design, Lasso(), _default(family), options={"method": "ep"})
    yield _single("graph", GRAPH, GraphicalLasso(), RowSplit(), options={"method": "ep"})
    for given in ["feature", "outcome"]:
        options = {"target": "full", "given": given}
        yield _single("lasso, full target", LINEAR, Lasso(), noise, options=options)
    for name in ["group lasso", "stepwise"]:
        yield _single(name, LINEAR, PROBLEMS[name], noise, options={"method": "mcmc"})
    screen = (MarginalScreening(k=15), noise)
    yield Case("screening, then lasso", LINEAR, [screen, (Lasso(), noise)])
    three = [screen, (MarginalScreening(k=9), RowSplit()), (Lasso(), LaplaceNoise())]
    yield Case("two screenings, then lasso", LINEAR, three)


def hard_cases():
    noise, estimated = ResponseNoise(), {"known_sigma": False}
    wide = replace(LINEAR, n=100, p=200, size=0.4)
    for name, problem in PROBLEMS.items():
        yield _single(name, LINEAR, problem, noise, **estimated)
    for name, design in {
        "n = 100, p = 200": wide,
        "n = 40, p = 30": replace(LINEAR, n=40, p=30, signals=4, size=0.6),
        "n = 40, p = 30, no signal": replace(LINEAR, n=40, p=30, signals=0),
        "n = 50, p = 1000, no signal": replace(LINEAR, n=50, p=1000, signals=0),
        "heavy-tailed errors": replace(LINEAR, errors="heavy"),
        "skewed errors": replace(LINEAR, errors="skewed"),
    }.items():
        yield _single(f"lasso, {name}", design, Lasso(), noise, **estimated)
    yield _single("lasso, n = 100, p = 200", wide, Lasso(), None, **estimated)
    yield _single("lasso, correlation 0.99", replace(LINEAR, correlation=0.99), Lasso(0.04), noise)
    small = replace(LINEAR, n=60, p=40, size=0.25, correlation=0.7)
    for where in [None, "~is_signal"]:
        name = "cv lasso, n = 60, weak" + ", false selections" * bool(where)
        yield _single(name, small, Lasso("cv"), noise, where=where)
        yield _single(name, small, Lasso("cv"), noise, where=where, **estimated)
    yield _single("cv lasso, n = 60, no signal", replace(small, signals=0), Lasso("cv"), noise)
    yield _single("cv_1se lasso", LINEAR, Lasso("cv_1se"), noise)
    yield _single("cv group lasso", LINEAR, replace(PROBLEMS["group lasso"], lam="cv"), noise)
    for family in ["binomial", "poisson", "cox"]:
        yield _single("cv lasso", DESIGNS[family], Lasso("cv"), RowSplit())
    for events, intercept in [(55, -2.05), (20, -3.2)]:
        rare = replace(DESIGNS["binomial"], size=0.4, signals=4, intercept=intercept)
        yield _single(f"lasso, {events} events", rare, Lasso(), RowSplit())
    for events, censoring in [(60, 0.85), (20, 0.95)]:
        rare = replace(DESIGNS["cox"], size=0.4, signals=4, censoring=censoring)
        yield _single(f"lasso, {events} events", rare, Lasso(), RowSplit())
    tied = replace(DESIGNS["cox"], size=0.28, censoring=0.7, distinct_times=30)
    yield _single("lasso, tied times", tied, Lasso(), RowSplit())


CASES = [*problems_and_randomizers(), *models_and_methods(), *hard_cases()]
