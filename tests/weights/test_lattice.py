"""With noise, log w is the lattice's sum, and pivots are uniform given the selection."""

import numpy as np
import pytest
from scipy import ndimage, special, stats

import selinf
from tests.reference.brute_force import PLAIN, correlated, lines
from tests.weights.test_scanning import LAM, PAIRS, ROWS, RULES, data

TAU = 0.5
X_GRID = np.arange(-450, 451) / 50


def assert_weight(fit, row, expected, *, ripples=False):
    """Compare the pivots, and log w away from the floors of its valleys."""
    estimate, error = fit.table.naive_estimate[row], fit.naive_std_error[row]
    found, middle = fit.log_weight(row, estimate + X_GRID * error), len(X_GRID) // 2
    floors = ndimage.maximum_filter1d(np.diff(expected, 2), 61) > 1e-4
    if not ripples:
        gaps = (found - expected - found[middle] + expected[middle])[1:-1]
        assert np.abs(gaps[~floors & (np.abs(X_GRID[1:-1]) < 4)]).max() < 0.02
    for shift in [-3, -1.5, 0, 1.5]:
        density = special.softmax(expected - 0.5 * (X_GRID - shift) ** 2)
        pivot = fit.pivot(estimate + shift * error)[row]
        assert abs(pivot - density @ np.heaviside(-X_GRID, 0.5)) < 0.005


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("given", ["set", "feature"])
def test_log_weight_is_the_direct_sum(name, seed, given):
    (problem, rule), (X, y) = RULES[name], data(seed)
    analysis = selinf.Analysis(X, y, **PLAIN)
    noise = analysis.select(problem).draw
    fit = analysis.infer(given=given, target="full" if given == "feature" else "partial")
    own = lines(X)[:, fit.selected] if given == "feature" else lines(X[:, fit.selected])
    shifts = TAU * np.arange(-40, 41)
    for row, line in zip(fit.selected, own.T, strict=True):
        masks = rule(X, (y + noise)[:, None] + np.outer(line, shifts))
        holds = masks[row] if given == "feature" else (masks == masks[:, [40]]).all(axis=0)
        seen = line @ noise + shifts[holds]
        expected = special.logsumexp(-0.5 * (np.subtract.outer(X_GRID, seen) / TAU) ** 2, axis=1)
        assert_weight(fit, row, expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "law"),
    [
        (selinf.GaussianNoise, stats.norm),
        (selinf.LaplaceNoise, stats.laplace),
        (selinf.LogisticNoise, stats.logistic),
    ],
)
def test_log_weight_is_the_direct_sum_for_noise_in_the_objective(kind, law, seed):
    (problem, rule), (X, y), scale = RULES["groups"], data(seed), 0.05
    analysis = selinf.Analysis(X, y, **PLAIN)
    omega = analysis.select(problem, kind(scale)).draw
    fit = analysis.infer(given="set")
    seen = y - ROWS * np.linalg.pinv(X).T @ omega
    for row, line in zip(fit.selected, lines(X[:, fit.selected]).T, strict=True):
        rates = X.T @ line / ROWS
        shifts = law.std() * scale / np.linalg.norm(rates) * np.arange(-40, 41)
        masks = rule(X, seen[:, None] + np.outer(line, shifts))
        gaps = np.subtract.outer(X_GRID, shifts[(masks == masks[:, [40]]).all(axis=0)])
        terms = law.logpdf((omega + gaps[..., None] * rates) / scale).sum(axis=-1)
        assert_weight(fit, row, special.logsumexp(terms, axis=1), ripples=law is stats.laplace)


def best_two(X, y):
    return np.argsort(-np.abs(X.T @ y))[:2]


def one(problem, randomizer="auto", **options):
    def ask(analysis):
        analysis.select(problem, randomizer)
        return analysis.infer(**options)

    return ask


def mixed(analysis):
    first = analysis.select(selinf.Lasso(0.08))
    analysis.select(selinf.Selector(lambda X, y: best_two(X, y)[:1]), among=first.active or [0])
    return analysis.infer()


def contrast(analysis):
    first, second = analysis.select(selinf.Selector(best_two)).active
    return analysis.infer(contrasts={"sum": {first: 1, second: 1}})


NULL_CASES = {
    "function": one(selinf.Selector(best_two)),
    "feature": one(selinf.Selector(best_two), target="full"),
    "rows": one(selinf.Selector(best_two), selinf.RowSplit()),
    "laplace": one(selinf.Lasso(LAM), selinf.LaplaceNoise(), given="set"),
    "cv": one(selinf.Lasso("cv"), given="set"),
    "mixed": mixed,
    "contrast": contrast,
}


def kept_draws(ask, count, measure):
    """Draw data under the global null, and keep those of which something is selected."""
    rng, found = np.random.default_rng(0), []
    X = correlated(rng, ROWS, 6, 0.3)
    while len(found) < count:
        found.extend(measure(ask(selinf.Analysis(X, rng.normal(size=ROWS), **PLAIN)))[:1])
    return np.transpose(found)


@pytest.mark.parametrize("name", NULL_CASES)
def test_null_pvalues_are_uniform_given_the_selection(name):
    ours, naive = kept_draws(
        NULL_CASES[name], 200, lambda fit: fit.table[["pvalue", "naive_pvalue"]].to_numpy()
    )
    assert stats.kstest(naive, "uniform").pvalue < 0.002 < stats.kstest(ours, "uniform").pvalue


@pytest.mark.parametrize("randomizer", ["auto", None, selinf.RowSplit(), selinf.LaplaceNoise()])
def test_group_tests_are_uniform_given_the_selection(randomizer):
    ask = one(selinf.GroupLasso(PAIRS, LAM), randomizer)
    ours, statistic = kept_draws(
        ask, 200, lambda fit: fit.group_table[["pvalue", "statistic"]].to_numpy()
    )
    naive = stats.chi.sf(statistic, 2)
    assert stats.kstest(naive, "uniform").pvalue < 0.002 < stats.kstest(ours, "uniform").pvalue
