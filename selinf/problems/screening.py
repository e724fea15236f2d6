"""Marginal screening."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.checks import check_count, check_positive
from selinf.problems.base import Outcome, Stage, View
from selinf.problems.levels import most_testable, noise_level
from selinf.problems.penalized import kept_columns
from selinf.problems.reruns import (
    DIFFERS,
    HAS_FEATURE,
    SAME_OUTCOME,
    SAME_SET,
    Lines,
    Rerun,
    outwards,
)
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
        threshold, limit = self.threshold, len(columns)
        if self.k is None and threshold is None:
            threshold = noise_level(view.score_sd(marginal=True)[columns])
            limit = max(most_testable(view.loss) - len(kept), 1)
        elif self.k is not None and self.k > len(columns):
            raise ValueError(f"k={self.k} is more than the {len(columns)} features to screen.")

        def choose(sizes: Floats) -> Bools:
            """Apply the rule to each row; a default that passes too many keeps the top."""
            passing = sizes > (-1.0 if threshold is None else threshold)
            ranked = (passing.sum(axis=1) > limit) | (threshold is None)
            if ranked.any():
                top = np.argpartition(-sizes[ranked], (k := self.k or max(limit // 2, 1)) - 1)[
                    :, :k
                ]
                passing[ranked] = False
                passing[np.flatnonzero(ranked)[:, None], top] = True
            return passing

        active = np.flatnonzero(choose(np.abs(scores)[None])[0])
        reruns = partial(_rerun, choose, columns, scores, active)
        if threshold is not None and np.count_nonzero(np.abs(scores) > threshold) > limit:
            given = f"the set of the top {len(active)}, since more passed than could be tested"
            return Outcome(
                [], given, kept, threshold, selected=columns[active].tolist(), reruns=reruns
            )
        stage = score_stage(columns, scores, active, null.point, threshold)
        return Outcome([stage], "the selected set and its signs", kept, threshold, reruns=reruns)


def _rerun(
    choose: Callable[[Floats], Bools], columns: Ints, scores: Floats, active: Ints, lines: Lines
) -> Rerun:
    moves = lines.scores[columns].T

    def rerun(numbers: Ints, shifts: Floats) -> Ints:
        found = np.empty(len(numbers), dtype=np.int64)
        for line, at in outwards(numbers, shifts):
            moved = scores + np.outer(shifts[at], moves[line])
            chosen, own = choose(np.abs(moved)), columns == lines.features[line]
            same = chosen[:, active].all(axis=1) & (chosen.sum(axis=1) == len(active))
            signs = (moved[:, active] * scores[active] > 0).all(axis=1)
            # A feature that is not among the screened columns was kept.
            has_feature = chosen[:, own].all(axis=1) & (lines.features[line] >= 0)
            found[at] = np.select(
                [same & signs, same, has_feature], [SAME_OUTCOME, SAME_SET, HAS_FEATURE], DIFFERS
            )
        return found

    return rerun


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
