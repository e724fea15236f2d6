"""The graphical lasso: the lasso over the edges of a precision matrix."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from selinf._support.arrays import Ints
from selinf._support.checks import check_positive
from selinf.losses.precision import MOST_EDGES, PrecisionLoss, check_edges
from selinf.problems.base import Outcome, View
from selinf.problems.lasso import Lasso
from selinf.problems.levels import MOST_FEATURES, noise_level
from selinf.problems.quadratic import SOLVED, minimize_quadratic
from selinf.problems.solver import null_solution


@dataclass(frozen=True)
class GraphicalLasso:
    """Minimize tr(SΘ) − log det Θ + lam Σ |Θᵢⱼ| over i ≠ j, in an analysis that has no y.

    Its features are edges, named by pairs of columns. ω has an entry for each edge, in the order
    of ``numpy.triu_indices(p, 1)``, and is added to S on both sides of the diagonal.

    Parameters
    ----------
    lam : float, optional
        scikit-learn's ``alpha``. By default, about one pure-noise edge is expected to pass it.
    ridge : float, optional
        As for `Lasso`.
    keep : list of pairs, optional
        Edges that are never penalized and always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> X[:, 2] += X[:, 0]
    >>> selinf.Analysis(X).select(selinf.GraphicalLasso(lam=0.3)).active
    [(0, 2)]
    """

    lam: float | None = None
    _: KW_ONLY
    ridge: float | None = None
    keep: Any = None

    def __post_init__(self) -> None:
        if self.lam is not None:
            check_positive("lam", self.lam, zero=True)

    def solve(self, view: View) -> Outcome:
        """Select among the edges ``view.columns``."""
        if not isinstance(view.loss, PrecisionLoss):
            raise ValueError("GraphicalLasso has no response: make the Analysis from X alone.")
        raised = None
        if len(view.columns) > MOST_EDGES:  # The solver would take seconds to find too many.
            lam = noise_level(view.score_sd()[view.columns]) if self.lam is None else self.lam
            edges = _rough_edges(view.loss, view.columns, lam)
            if self.lam is None and edges > MOST_FEATURES:
                raised = _level_passed_by(MOST_FEATURES // 2, view)
            else:
                check_edges(edges)
        outcome = Lasso(raised or self.lam, ridge=self.ridge, keep=self.keep).solve(view)
        if raised:
            outcome = outcome._replace(stages=[outcome.stages[0]._replace(raised=True)])
        return outcome._replace(conditions_on="the selected edges and their signs")


def _level_passed_by(count: int, view: View) -> float:
    """Return a level halfway between two scores, so that ``count`` of them lie above it."""
    scores = np.abs(null_solution(view.loss).gradient + view.omega[0])[view.columns]
    return float(np.sort(scores)[-count - 1 : -count + 1].mean())


def _rough_edges(loss: PrecisionLoss, edges: Ints, lam: float) -> int:
    """Count the edges by a lasso for each node in turn (Friedman, Hastie and Tibshirani 2008).

    Returns 0 if they are plainly few, or if the count does not settle.
    """
    covariance, nodes = loss.covariance, len(loss.nodes)
    if np.count_nonzero(np.abs(loss.entries(covariance, edges)) > lam) < MOST_EDGES / 2:
        return 0
    levels = np.where(loss.matrix(edges, np.ones(len(edges))), lam, np.inf)
    # This start is positive definite and within lam of the covariance, and each step keeps it so.
    share = min(lam / np.abs(covariance).max(), 1.0)
    fitted = (1 - share) * covariance + share * np.diag(covariance.diagonal())
    slopes, starts, before = np.zeros((nodes, nodes)), np.arange(nodes + 1), -1
    for _ in range(20):
        for node, own in enumerate(slopes):
            gradient = own @ fitted - covariance[node]
            if minimize_quadratic(fitted, gradient, own, starts, levels[node], False) != SOLVED:
                return 0
            column = gradient + covariance[node]
            column[node] = covariance[node, node]
            fitted[node] = fitted[:, node] = column
        count = int(np.count_nonzero(slopes * slopes.T)) // 2
        if abs(count - before) <= 0.02 * abs(count - MOST_EDGES):
            return count
        before = count
    return 0
