"""Simulated studies with a known truth, for the tests and for benchmarks/adaptive_coverage.py.

Each design maps a generator to (result, truth). Covariates are drawn from a finite population, so
the truth of whatever was learned is an exact mean over that population.
"""

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import DecisionTreeRegressor

from selinf import adaptive, simulation

# Columns 0 to 2 are the covariates; a sample adds the treatment and the outcome.
POPULATION = np.random.default_rng(2016).uniform(-1.5, 1.5, size=(4000, 3))
TREATMENT, OUTCOME = 3, 4
X0, X1, X2 = POPULATION.T
PROPENSITY = expit(0.6 * X0 - 0.4 * X1)


class LeastSquares(RegressorMixin, BaseEstimator):
    """Linear regression without scikit-learn's checks, which would take most of a test's time."""

    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(np.column_stack([np.ones(len(X)), X]), y)[0]
        return self

    def predict(self, X):
        return self.coef_[0] + X @ self.coef_[1:]


class Logistic(LeastSquares):
    """Logistic regression by Newton's method, likewise; it predicts the probability."""

    def fit(self, X, y):
        X = np.column_stack([np.ones(len(X)), X])
        self.coef_ = np.zeros(X.shape[1])
        for _ in range(6):
            p = expit(X @ self.coef_)
            self.coef_ += np.linalg.solve((X.T * (p * (1 - p))) @ X, X.T @ (y - p))
        return self

    def predict(self, X):
        return expit(super().predict(X))


def run(target, data, binary, rng, options):
    """Call a causal target with main-terms models, unless ``options`` has others."""
    outcome_model = Logistic() if binary else LeastSquares()
    models = {"outcome_model": outcome_model, "propensity_model": Logistic()}
    return target(data, OUTCOME, TREATMENT, rng=rng, **(models | options))


def means(binary, effect):
    """Return the outcome's mean without and with treatment, over the population."""
    gain = {"none": 0.0, "constant": 0.6, "varying": 1.5 * (X2 > 0.3) - 0.3}[effect]
    base = 0.8 * X0 + 0.5 * X1
    return (expit(base - 1), expit(base - 1 + gain)) if binary else (base, base + gain)


def draw(rng, n, binary=False, effect="varying"):
    rows = rng.integers(len(POPULATION), size=n)
    a = rng.random(n) < PROPENSITY[rows]
    untreated, treated = means(binary, effect)
    mean = np.where(a, treated[rows], untreated[rows])
    y = rng.random(n) < mean if binary else rng.normal(mean)
    return np.column_stack([POPULATION[rows], a, y])


def best_mean(train):
    best = train.mean(axis=0).argmax()
    return lambda sample: (sample[:, best].mean(), sample[:, best] - sample[:, best].mean())


def tied_means(rng, n=500, **options):
    return adaptive.estimate(rng.normal(size=(n, 20)), best_mean, rng=rng, **options), 0.0


def clustered_means(rng, clusters=100, size=8, grouped=True):
    labels = np.repeat(np.arange(clusters), size)
    data = rng.normal(size=(clusters, 20))[labels] + rng.normal(size=(len(labels), 20))
    return adaptive.estimate(data, best_mean, groups=labels if grouped else None, rng=rng), 0.0


def risk(rng, n=1000, learner=None, baseline=None, **options):
    rows = rng.integers(len(POPULATION), size=n)
    mean = np.sign(X0) + 0.5 * X1
    data = np.column_stack([POPULATION[rows], rng.normal(mean[rows])])
    learner = DecisionTreeRegressor(min_samples_leaf=10) if learner is None else learner
    r = adaptive.prediction_risk(data, 3, learner=learner, baseline=baseline, rng=rng, **options)

    def true_risk(model):
        return 1 + np.mean((model(POPULATION) - mean) ** 2)

    if baseline is None:
        return r, np.mean([true_risk(model) for model in r.learned])
    return r, np.mean([true_risk(first) - true_risk(second) for first, second in r.learned])


def risk_difference(rng, **options):
    return risk(rng, baseline=LeastSquares(), **options)


def rare_outcome_risk(rng, n=2000, **options):
    rows = rng.integers(len(POPULATION), size=n)
    chance = expit(0.5 * X0 - 2.5)
    data = np.column_stack([POPULATION[rows], rng.random(n) < chance[rows]])
    r = adaptive.prediction_risk(data, 3, learner=LeastSquares(), rng=rng, **options)
    errors = [np.mean((model(POPULATION) - chance) ** 2) for model in r.learned]
    return r, np.mean(chance * (1 - chance)) + np.mean(errors)


def model_effect(rng, n=1000, **options):
    tree = DecisionTreeRegressor(min_samples_leaf=5)
    r = adaptive.model_effect(draw(rng, n), OUTCOME, TREATMENT, learner=tree, rng=rng, **options)
    return r, np.mean([model(POPULATION, 1) - model(POPULATION, 0) for model in r.learned])


def average_effect(rng, n=1000, binary=False, **options):
    data = draw(rng, n, binary, "constant")
    untreated, treated = means(binary, "constant")
    r = run(adaptive.average_effect, data, binary, rng, options)
    return r, np.mean(treated - untreated)


def wrong_models(rng, outcome, propensity, **options):
    """Replace either model by one that ignores the confounders."""
    models = {"outcome_model": DummyRegressor()} if outcome else {}
    models |= {"propensity_model": DummyClassifier()} if propensity else {}
    return average_effect(rng, **options, **models)


def subgroup_effect(rng, n=2000, binary=False, effect="varying", difference=False, **options):
    data = draw(rng, n, binary, effect)
    r = run(adaptive.subgroup_effect, data, binary, rng, options)
    untreated, treated = means(binary, effect)
    gain, r = treated - untreated, r.difference if difference else r
    members = [belongs(POPULATION) for belongs in r.learned]
    return r, np.mean([gain[m].mean() - (gain[~m].mean() if difference else 0) for m in members])


def clustered_subgroup(rng, clusters=400, size=5, difference=False, **options):
    """Half of the clusters form the subgroup, and each cluster has an effect of its own."""
    labels = np.repeat(np.arange(clusters), size)
    data = draw(rng, len(labels), effect="constant")
    data[:, 2] = rng.normal(size=clusters)[labels]
    data[:, OUTCOME] += data[:, TREATMENT] * rng.normal(scale=2, size=clusters)[labels]
    options |= {"groups": labels, "finder": lambda train: lambda sample: sample[:, 2] > 0}
    r = run(adaptive.subgroup_effect, data, False, rng, options)
    return (r.difference, 0.0) if difference else (r, 0.6)


def rule_effect(rng, n=2000, binary=True, effect="varying", **options):
    data = draw(rng, n, binary, effect)
    r = run(adaptive.rule_effect, data, binary, rng, options)
    untreated, treated = means(binary, effect)
    gains = PROPENSITY * (treated - untreated) * (-1 if options.get("better") == "higher" else 1)
    return r, np.mean([gains * chooses(POPULATION) for chooses in r.learned])


def simulate(design, replicates, **options):
    """Return a study of the design's 95% intervals; a replicate that fails stops it."""
    return simulation.run(
        lambda rng: None,
        lambda _, rng: design(rng, **options),
        replicates,
        confidence_level=0.95,
        raise_errors=True,
    )


def bias(study):
    """Return the mean error and its standard error."""
    rows = study.rows
    return simulation.clustered_mean(rows["estimate"] - rows["truth"], rows["replicate"])
