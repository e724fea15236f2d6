"""Pivots from a selection's chance along a line, found with none of the package's code."""

import numpy as np

import selinf

GRID = np.linspace(-7, 7, 281)  # of x; the observed 0 is in the middle
SHIFTS = [-2.0, -1.0, 0.0, 1.0]  # nulls, in standard errors from the estimate
PLAIN = {"sigma": 1.0, "intercept": False, "standardize": False}
SAMPLED = {"model": "saturated", "method": "mcmc", "tol": 0.001}


def correlated(rng, n, p, correlation):
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    return X + np.sqrt(correlation) * rng.normal(size=(n, 1))


def lines(X):
    """Return how y moves, a column for each coefficient, when its estimate rises by one error."""
    rows = np.linalg.pinv(X)
    return rows.T / np.linalg.norm(rows, axis=1)


def pivots(weights):
    """Return P(x <= 0) at each shift, for each row of chances on the grid."""
    density = weights[None] * np.exp(-0.5 * np.subtract.outer(SHIFTS, GRID)[:, None] ** 2)
    return density @ np.heaviside(-GRID.round(9), 0.5) / density.sum(axis=-1)


def pivots_of_seen(seen, chances, tau):
    """Return the pivots, given weighted draws of where on each line the query saw the data."""
    kernel = np.exp(-0.5 * (np.subtract.outer(seen, GRID) / tau) ** 2)
    return pivots(np.einsum("d,dtx->tx", chances, kernel))


def our_pivots(analysis):
    fit = analysis.infer(**SAMPLED)
    estimate, error = fit.table["naive_estimate"], fit.naive_std_error
    return np.array([fit.pivot(estimate + shift * error) for shift in SHIFTS])


class Edited:
    """A problem whose stage has some fields replaced."""

    def __init__(self, problem, **fields):
        self.problem, self.fields = problem, fields

    def solve(self, view):
        outcome = self.problem.solve(view)
        return outcome._replace(stages=[outcome.stages[0]._replace(**self.fields)])


def analyse(X, y, problem, draw, randomizer=None):
    analysis = selinf.Analysis(X, y, **PLAIN)
    return analysis, analysis.select(problem, randomizer or selinf.ResponseNoise(), draw=draw)
