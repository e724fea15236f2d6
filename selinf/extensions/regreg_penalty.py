"""regreg's lasso and group-lasso atoms as selection problems."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import check_positive
from selinf.extensions.extras import require
from selinf.extensions.regreg_loss import refuse_extra_terms
from selinf.losses.linear import regression_loss
from selinf.problems.base import Outcome, View
from selinf.problems.lasso import Lasso
from selinf.problems.penalized import solve_penalized
from selinf.problems.solver import Penalty


@dataclass(eq=False)
class RegregPenalty:
    """Minimize mean loss + atom / n, which is regreg's problem divided by the number of rows.

    The atom applies to the columns as the query sees them, so give the analysis
    ``standardize=False`` to get regreg's solution.

    Parameters
    ----------
    atom : regreg ``l1norm``, ``weighted_l1norm`` or ``group_lasso``
        In Lagrange form. A weight of 0 keeps a column or group, and infinity leaves it out.
    ridge : float, optional
        As for `Lasso`, on the scale of the mean loss.

    Examples
    --------
    >>> import numpy as np, regreg.api as rr, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 4))
    >>> analysis = selinf.Analysis(X, 2 * X[:, 3] + rng.normal(size=100))
    >>> query = analysis.select(selinf.RegregPenalty(rr.group_lasso([0, 0, 1, 1], lagrange=60)))
    >>> query.active, query.lam
    ([2, 3], 0.6)
    """

    atom: Any
    ridge: float | None = None

    def __post_init__(self) -> None:
        regreg, atom = require("regreg.api"), self.atom
        # Subclasses, such as the sparse group lasso, are other penalties.
        if type(atom) not in (regreg.l1norm, regreg.weighted_l1norm, regreg.group_lasso):
            raise TypeError(
                "The penalty must be regreg's l1norm, weighted_l1norm or group_lasso, "
                f"not {type(atom).__name__}."
            )
        if atom.lagrange is None:
            raise ValueError("The regreg penalty is a constraint. Give it lagrange, not bound.")
        refuse_extra_terms(atom, "penalty")
        if self.ridge is not None:
            check_positive("ridge", self.ridge, zero=True)
        self._lagrange = check_positive("lagrange", atom.lagrange, zero=True)
        self._groups = atom.groups.tolist() if type(atom) is regreg.group_lasso else None
        if self._groups is None:
            weights = np.broadcast_to(getattr(atom, "weights", 1.0), atom.shape)
        else:
            weights = np.array([atom.weights[group] for group in self._groups])
        self._weights: Floats = weights.astype(float).ravel()
        if not np.all(self._weights >= 0):
            raise ValueError("The regreg penalty's weights must be 0 or more.")

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        loss = regression_loss(view.loss, self)
        if len(self._weights) != loss.size:
            raise ValueError(
                f"The regreg penalty is for {len(self._weights)} columns, but X has {loss.size}."
            )
        lam = self._lagrange / len(loss.weights)
        if self._groups is None:
            return Lasso(lam, penalty_factor=self._weights, ridge=self.ridge).solve(view)

        level = np.full(loss.size, np.inf)
        level[view.columns] = self._weights[view.columns]
        labels, number = np.unique(self._groups, return_inverse=True)
        named = {g: np.flatnonzero(number == i).tolist() for i, g in enumerate(labels.tolist())}
        # Columns that are unpenalized or left out each form a group of their own.
        alone = np.isinf(level) | (level == 0) | (lam == 0)
        number[alone] = len(labels) + np.flatnonzero(alone)
        unit = Penalty(level, np.zeros(loss.size), view.omega[0], number)
        _, stage, reruns = solve_penalized(view, unit, lam, self.ridge, lambda: lam)
        kept = stage.columns[stage.upper == 0].tolist()
        return Outcome(
            [stage], "the selected groups and their directions", kept, lam, named, reruns=reruns
        )
