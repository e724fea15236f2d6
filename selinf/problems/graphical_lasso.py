"""The graphical lasso: the lasso over the edges of a precision matrix."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from selinf._support.checks import check_positive
from selinf.losses.precision import PrecisionLoss
from selinf.problems.base import Outcome, View
from selinf.problems.lasso import Lasso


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
        outcome = Lasso(self.lam, ridge=self.ridge, keep=self.keep).solve(view)
        return outcome._replace(conditions_on="the selected edges and their signs")
