"""Without noise, reruns give the p-values of a closed form and of a fine grid, to 1%."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Lasso

import selinf
from tests.reference.brute_force import PLAIN, correlated, lines

ROWS, LAM = 60, 0.15


def data(seed, p=6):
    rng = np.random.default_rng(seed)
    X = correlated(rng, ROWS, p, 0.4)
    return X, X[:, :3] @ [0.5, -0.4, 0.2] + rng.normal(size=ROWS)


def truncated_pvalue(z, stretches):
    """Return the two-sided p-value of a normal z that is known to lie in some stretches."""

    def mass(ends):
        ends = np.where(ends[:, :1] > 0, -ends[:, ::-1], ends)
        return np.diff(stats.norm.cdf(ends)).sum()

    below, above = mass(np.minimum(stretches, z)), mass(np.maximum(stretches, z))
    return 2 * min(below, above) / (below + above)


def exact_lasso():
    return Lasso(LAM, fit_intercept=False, tol=1e-12, max_iter=10**5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("black_box", [False, True])
def test_the_lasso_given_the_feature_has_its_closed_form(seed, black_box):
    X, y = data(seed)
    if black_box:
        fit = selinf.after(exact_lasso(), X, y, **PLAIN)
    else:
        fit = selinf.lasso(X, y, LAM, randomizer=None, target="full", **PLAIN)
    expected = []
    for j in fit.selected:
        line, others = lines(X)[:, j], np.delete(X, j, axis=1)
        score = X[:, j] @ (y - exact_lasso().fit(others, y).predict(others))
        low, high = line @ y + (np.array([-LAM, LAM]) * ROWS - score) / (X[:, j] @ line)
        expected.append(truncated_pvalue(line @ y, np.array([[-np.inf, low], [high, np.inf]])))
    assert fit.given == "feature"
    np.testing.assert_allclose(fit.table.pvalue, expected, rtol=0.01)
    assert not np.allclose(fit.table.naive_pvalue, expected, rtol=0.5)


def proximal(X, Y, groups, lam=LAM):
    """Return, for each column of Y, the mask that a group lasso selects."""
    gram, scores = X.T @ X / ROWS, X.T @ Y / ROWS
    coef, step = np.zeros_like(scores), 1 / np.linalg.eigvalsh(gram)[-1]
    together = 1.0 * np.equal.outer(groups, groups)
    level = step * lam * np.sqrt(together.sum(axis=1, keepdims=True))
    for _ in range(100):
        coef += step * (scores - gram @ coef)
        coef *= np.maximum(1 - level / np.sqrt(together @ coef**2 + 1e-300), 0.0)
    return coef != 0


def top_two(X, Y):
    sizes = np.abs(X.T @ Y)
    return sizes >= np.sort(sizes, axis=0)[-2]


def above_half_the_best(X, Y):
    sizes = np.abs(np.linalg.pinv(X) @ Y)
    return sizes > sizes.max(axis=0) / 2


PAIRS = np.arange(6) // 2
RULES = {
    "lasso": (selinf.Lasso(LAM), lambda X, Y: proximal(X, Y, np.arange(6))),
    "groups": (selinf.GroupLasso(PAIRS, LAM), lambda X, Y: proximal(X, Y, PAIRS)),
    "top": (selinf.MarginalScreening(2), top_two),
    "function": (selinf.Selector(above_half_the_best), above_half_the_best),
    "estimator": (selinf.Selector(exact_lasso()), lambda X, Y: proximal(X, Y, np.arange(6))),
}


def stretches_on_a_grid(rule, X, y, line):
    """Return where along the line the set stays, from steps of 0.01 and then of 0.00001."""
    observed = rule(X, y[:, None])

    def same(shifts):
        return (rule(X, y[:, None] + np.outer(line, shifts)) == observed).all(axis=0)

    grid = np.linspace(-14, 14, 2801)
    holds, fine = same(grid), np.linspace(0, 0.01, 1001)
    edges = [
        grid[at] + fine[np.argmax(same(grid[at] + fine) != holds[at])]
        for at in np.flatnonzero(np.diff(holds))
    ]
    return line @ y + np.reshape(
        [-np.inf] * int(holds[0]) + edges + [np.inf] * int(holds[-1]), (-1, 2)
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", RULES)
def test_given_the_set_matches_a_fine_grid(name, seed):
    (problem, rule), (X, y) = RULES[name], data(seed)
    analysis = selinf.Analysis(X, y, **PLAIN)
    assert (
        sorted(analysis.select(problem, None).active)
        == np.flatnonzero(rule(X, y[:, None])).tolist()
    )
    fit = analysis.infer(given="set")
    expected = [
        truncated_pvalue(line @ y, stretches_on_a_grid(rule, X, y, line))
        for line in lines(X[:, fit.selected]).T
    ]
    np.testing.assert_allclose(fit.table.pvalue, expected, rtol=0.01)


@pytest.mark.parametrize("randomizer", [None, "auto"])
@pytest.mark.parametrize("name", ["lasso", "function"])
def test_adjusted_pvalues_are_given_the_set(name, randomizer):
    analysis = selinf.Analysis(*data(1), **PLAIN)
    analysis.select(RULES[name][0], randomizer)
    by_feature, by_set = (analysis.infer(target="full", given=g) for g in ("feature", "set"))
    assert not np.allclose(by_feature.table.pvalue, by_set.table.pvalue, rtol=0.1)
    np.testing.assert_allclose(by_feature.adjusted_pvalues(), by_set.adjusted_pvalues(), rtol=0.03)
