import numpy as np
import pandas as pd
import pytest

import selinf
from selinf import (
    ForwardStepwise,
    GaussianNoise,
    GraphicalLasso,
    GroupLasso,
    InvalidProblemError,
    Lasso,
    MarginalScreening,
    check_problem,
)


class LogCosh(selinf.RowLoss):
    def value(self, eta, y):
        return np.logaddexp(eta - y, y - eta)

    def derivatives(self, eta, y):
        return np.tanh(eta - y), 1 - np.tanh(eta - y) ** 2


def data(family="gaussian", n=200, p=9):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n, p)) + 0.4 * rng.normal(size=(n, 1))
    eta = 0.8 * X[:, 0] - 0.7 * X[:, 3]
    if family == "binomial":
        return X, rng.logistic(size=n) < 2 * eta
    if family == "poisson":
        return X, rng.poisson(np.exp(eta))
    if family == "cox":
        times = np.ceil(10 * rng.exponential(np.exp(-eta)))
        return X, np.column_stack([times, rng.random(n) < 0.7])
    return X, eta + rng.normal(size=n)


GROUPS = [0, 0, 0, 1, 1, 2, 2, 2, 3]
PROBLEMS = {
    "lasso": Lasso(),
    "elastic net": Lasso(l1_ratio=0.5),
    "positive": Lasso(positive=True),
    "penalty_factor": Lasso(penalty_factor=[1, 2, 0, 0.5, np.inf, 1, 1, 3, 1]),
    "keep": Lasso(keep=[5], ridge=0.1),
    "groups": GroupLasso(GROUPS, keep=[6]),
    "factors": GroupLasso(),
    "threshold": MarginalScreening(),
    "top k": MarginalScreening(k=3, keep=[5]),
    "stepwise": ForwardStepwise(3, keep=[5]),
}
FAMILIES = {name: name for name in ["gaussian", "binomial", "poisson", "cox"]}
FAMILIES["custom"] = LogCosh()
RANDOMIZERS = {
    "response": selinf.ResponseNoise(),
    "rows": selinf.RowSplit(),
    "gaussian": GaussianNoise(),
    "laplace": selinf.LaplaceNoise(),
    "logistic": selinf.LogisticNoise(),
    "none": None,
}
CASES = [
    (problem, family, randomizer)
    for problem in PROBLEMS
    for family in FAMILIES
    for randomizer in RANDOMIZERS
    if (randomizer != "response" or family == "gaussian")
    and (randomizer != "none" or problem not in ("groups", "factors"))
]


@pytest.mark.parametrize(("problem", "family", "randomizer"), CASES)
def test_built_in_problems_pass(problem, family, randomizer):
    X, y = data(family)
    if problem == "factors":
        X = pd.DataFrame(X).add_prefix("x")
        X["x0"], X["x8"] = pd.cut(X["x0"], [-9, -1, 0, 0.5, 9]), pd.qcut(X["x8"], 3)
    query = check_problem(
        PROBLEMS[problem], X, y, RANDOMIZERS[randomizer], family=FAMILIES[family], points=4
    )
    assert len(query.coef)
    assert len(query.subgradient)


@pytest.mark.parametrize("randomizer", ["rows", "gaussian", "laplace", "logistic"])
def test_the_graphical_lasso_passes(randomizer):
    X, y = data(p=5)
    problem = GraphicalLasso(0.2, keep=[(1, 2)])
    query = check_problem(problem, np.column_stack([X, y]), None, RANDOMIZERS[randomizer])
    assert 1 < len(query.active) < 15


@pytest.mark.parametrize("randomizer", ["response", "gaussian"])
@pytest.mark.parametrize(
    "problem", [Lasso(0.2), GroupLasso(np.arange(60) // 3, 0.15), ForwardStepwise(3)], ids=type
)
def test_wide_designs_pass(problem, randomizer):
    X, y = data(n=40, p=60)
    assert check_problem(problem, X, y, RANDOMIZERS[randomizer], points=4).active


def test_cross_validation_candidates_weights_and_offsets_pass():
    X, y = data("poisson")
    options = {"sample_weight": np.linspace(1, 3, 200), "offset": X[:, 8], "standardize": False}
    query = check_problem(Lasso("cv"), X, y, among=[3, 0, 5, 6], family="poisson", **options)
    assert query.candidates == [0, 3, 5, 6]


class Altered:
    """A sound problem whose report is spoiled."""

    def __init__(self, problem, **changes):
        self.problem, self.changes = problem, changes
        self.steps = getattr(problem, "steps", None)

    def solve(self, view):
        outcome = self.problem.solve(view)
        stages = [
            stage._replace(**{name: change(stage) for name, change in self.changes.items()})
            for stage in outcome.stages
        ]
        return outcome._replace(stages=stages)


LASSO, GROUP, SCREEN = Lasso(0.3), GroupLasso(GROUPS, 0.2), MarginalScreening(threshold=0.35)
BROKEN = {
    "wrong coef": (Altered(LASSO, coef=lambda s: 1.01 * s.coef), "does not return ω"),
    "wrong sign": (Altered(LASSO, subgradient=lambda s: -s.subgradient), "does not return ω"),
    "no ridge": (Altered(Lasso(0.3, 0.5), ridge=lambda s: 0 * s.ridge), "does not return ω"),
    "no transform": (Altered(ForwardStepwise(2), transform=lambda s: None), "does not return ω"),
    "wrong point": (Altered(LASSO, point=lambda s: 0.9 * s.point), "point is not where"),
    "short floor": (Altered(LASSO, floor=lambda s: s.floor[1:]), "floor must be an array"),
    "wide box": (Altered(LASSO, upper=lambda s: 1.1 * s.upper), "too large"),
    "open box": (Altered(LASSO, lower=lambda s: s.lower - np.inf), "too large"),
    "narrow box": (Altered(LASSO, lower=lambda s: 0.9 * s.lower), "too small"),
    "free signs": (Altered(LASSO, floor=lambda s: s.floor - np.inf), "too large"),
    "low floor": (Altered(SCREEN, floor=lambda s: 0.8 * s.floor), "too large"),
    "high floor": (Altered(SCREEN, floor=lambda s: 1.1 * s.floor), "too small"),
    "moving floor": (Altered(LASSO, floor=lambda s: 1e-3 * np.abs(s.coef)), "floor changes"),
    "unranked": (Altered(MarginalScreening(k=2), ranked=lambda s: False), "too large"),
    "box for ball": (Altered(GROUP, groups=lambda s: None), "too large"),
    "narrow ball": (Altered(GROUP, upper=lambda s: 0.9 * s.upper), "too small"),
    "no determinant": (Altered(GROUP, determinant=lambda s: None), "need a determinant"),
    "wrong determinant": (Altered(GROUP, determinant=lambda s: 1.1 * s.determinant), "Jacobian"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_problems_are_caught(name):
    problem, message = BROKEN[name]
    with pytest.raises(InvalidProblemError, match=message):
        check_problem(problem, *data(), GaussianNoise(0.02))


@pytest.mark.parametrize("randomizer", ["response", "laplace"])
def test_a_problem_that_ignores_omega_is_caught(randomizer):
    class Deaf:
        def solve(self, view):
            return LASSO.solve(view._replace(omega=0 * view.omega))

    with pytest.raises(InvalidProblemError, match=r"must add view\.omega"):
        check_problem(Deaf(), *data(), RANDOMIZERS[randomizer])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda first, second: (1.01 * first, second), "first derivative"),
        (lambda first, second: (first, np.ones(len(first))), "second derivative"),
        (lambda first, second: (-first, -second), "not convex"),
        (lambda first, second: (first - first.mean(), second), "not a sum over rows"),
        (lambda first, second: (first + np.sign(first), second), "not smooth"),
    ],
)
def test_broken_losses_are_caught(change, message):
    class Broken(LogCosh):
        def derivatives(self, eta, y):
            return change(*super().derivatives(eta, y))

    with pytest.raises(InvalidProblemError, match=message):
        check_problem(Lasso(), *data(), family=Broken())


@pytest.mark.parametrize("option", [{"points": 0}, {"tol": 0}])
def test_options_that_would_check_nothing_are_refused(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        check_problem(Lasso(), *data(), **option)
