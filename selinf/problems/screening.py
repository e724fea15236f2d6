"""Marginal screening."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_count, check_positive
from selinf.problems.base import Outcome, Stage, View
from selinf.problems.levels import noise_level
from selinf.problems.penalized import kept_columns
from selinf.problems.solver import null_solution


@dataclass(frozen=True)
class MarginalScreening:
    """Keep the features whose scores xⱼᵀy/n − ωⱼ are largest in size.

    Outside least squares, the score is minus the gradient of the loss at the null model.

    Parameters
    ----------
    k : int, optional
        Keep the top ``k``.
    threshold : float, optional
        Keep those beyond this. With neither argument, it is the level that about one pure-noise
        feature is expected to pass.
    keep : list of features, optional
        Covariates that take no part in the screening, and are always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 50))
    >>> analysis = selinf.Analysis(X, X[:, 3] - X[:, 7] + rng.normal(size=100))
    >>> analysis.select(selinf.MarginalScreening(k=2)).signs
    [1, -1]
    """

    k: int | None = None
    threshold: float | None = None
    _: KW_ONLY
    keep: Any = None

    def __post_init__(self) -> None:
        if self.k is not None and self.threshold is not None:
            raise ValueError("Give MarginalScreening k or threshold, not both.")
        if self.k is not None:
            check_count("k", self.k)
        if self.threshold is not None:
            check_positive("threshold", self.threshold, zero=True)

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        kept = kept_columns(view, self.keep)
        columns = view.columns[~np.isin(view.columns, kept)]
        null = null_solution(view.loss)
        scores = -(null.gradient + view.omega[0])[columns]
        threshold = self.threshold
        if self.k is None:
            if threshold is None:
                threshold = noise_level(view.score_sd(marginal=True)[columns])
            active = np.flatnonzero(np.abs(scores) > threshold)
        elif self.k > len(columns):
            raise ValueError(f"k={self.k} is more than the {len(columns)} features to screen.")
        else:
            active = np.sort(np.argsort(-np.abs(scores), kind="stable")[: self.k])
        stage = score_stage(columns, scores, active, null.point, threshold)
        return Outcome([stage], "the selected set and its signs", kept, threshold)


def score_stage(
    columns: Ints, scores: Floats, active: Ints, point: Floats, threshold: float | None
) -> Stage:
    """Describe a choice of the scores that beat a threshold or, without one, all the others."""
    subgradient = scores.copy()
    subgradient[active] = 0.0
    bound = np.full(len(columns), np.inf if threshold is None else threshold)
    return Stage(
        columns,
        active,
        scores[active],
        subgradient,
        floor=np.full(len(active), threshold or 0.0),
        lower=-bound,
        upper=bound,
        point=point,
        ridge=np.ones(len(active)),
        fitted=False,
        ranked=threshold is None,
    )
