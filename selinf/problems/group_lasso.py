"""The group lasso."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from selinf._support.checks import check_positive, listing
from selinf.losses.design import MixedDesign
from selinf.losses.linear import LinearLoss, regression_loss
from selinf.problems.base import Outcome, View
from selinf.problems.levels import check_lam, noise_level
from selinf.problems.penalized import kept_columns, solve_penalized
from selinf.problems.reruns import Lines, Rerun
from selinf.problems.solver import Penalty

_BATCH = 2**17  # entries of X that are read at a time


@dataclass(frozen=True)
class GroupLasso:
    """Minimize mean loss + lam Σ √size·‖β_group‖ + ωᵀβ + ridge·‖β‖²/2.

    A group that is exactly one factor is first made orthonormal, so that the order of the factor's
    levels does not matter.

    Parameters
    ----------
    groups : sequence or dict, optional
        A label for each column, or a dict from each group's name to its columns. By default each
        factor is a group, and so is every other column.
    lam : float, "cv" or "cv_1se", optional
        By default, the level that about one pure-noise group is expected to pass.
    ridge, keep
        As for `Lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 4))
    >>> analysis = selinf.Analysis(X, 2 * X[:, 3] + rng.normal(size=100))
    >>> analysis.select(selinf.GroupLasso(["a", "a", "b", "b"], lam=0.6)).active
    [2, 3]
    """

    groups: Any = None
    lam: float | str | None = None
    _: KW_ONLY
    ridge: float | None = None
    keep: Any = None

    def __post_init__(self) -> None:
        check_lam(self.lam)
        if self.ridge is not None:
            check_positive("ridge", self.ridge, zero=True)

    def solve(self, view: View) -> Outcome:
        """Select among the groups of ``view.columns``."""
        loss = regression_loss(view.loss, self)
        kept = kept_columns(view, self.keep)
        named = self._named_groups(view, kept)
        candidates = set(view.columns.tolist()) - set(kept)
        groups = [[j for j in columns if j in candidates] for columns in named.values()]
        groups = [columns for columns in groups if columns]
        # Columns outside these groups each get a number of their own.
        number, level = len(groups) + np.arange(loss.size), np.full(loss.size, np.inf)
        for index, columns in enumerate(groups):
            number[columns], level[columns] = index, np.sqrt(len(columns))
        level[kept] = 0.0
        factors = {frozenset(columns) for columns in view.features.factors.values()}
        whole = [
            columns for columns in groups if len(columns) > 1 and frozenset(columns) in factors
        ]
        if whole:
            loss = replace(loss, design=MixedDesign(loss.design, whole, loss.shares))
        unit = Penalty(level, np.zeros(loss.size), view.omega[0], number)
        lam, stage, reruns = solve_penalized(
            view._replace(loss=loss),
            unit,
            self.lam,
            self.ridge,
            lambda: _default_level(view, loss, groups),
        )
        if isinstance(loss.design, MixedDesign):
            mixing, point = loss.design.mixing, stage.point.copy()
            point[: loss.size] = point[: loss.size] @ mixing
            stage = stage._replace(point=point, transform=mixing[stage.columns])
            reruns = partial(_mixed, reruns, mixing)
        given = "the selected groups and their directions"
        return Outcome([stage], given, kept, lam, named, reruns=reruns)

    def _named_groups(self, view: View, kept: list[int]) -> dict[Hashable, list[int]]:
        features, needed = view.features, set(view.columns.tolist()) - set(kept)
        named: dict[Hashable, list[int]] = {}
        labels: dict[int, Any] = {}
        if self.groups is None:
            named = features.variables()
        elif isinstance(self.groups, Mapping):
            named = {name: features.resolve(given, "groups") for name, given in self.groups.items()}
        else:
            labels = features.by_column(self.groups, "groups")
        for column, label in labels.items():
            if not isinstance(label, Hashable):
                raise TypeError(
                    f"groups holds {label!r} as a label. Give a label for each column, or a dict "
                    "from each group's name to its columns."
                )
            if label is not None and label == label:
                named.setdefault(
                    label.item() if isinstance(label, np.generic) else label, []
                ).append(column)
        counts = Counter(column for columns in named.values() for column in columns)
        if shared := [features.names[j] for j, count in counts.items() if count > 1]:
            raise ValueError(
                f"groups overlap at {listing(shared)}. Put each column in one group; a dict maps "
                "each group's name to its columns."
            )
        if missing := [features.names[j] for j in sorted(needed - set(counts))]:
            raise ValueError(f"groups is incomplete: give {listing(missing)} a group too.")
        return named


def _mixed(reruns: Callable[[Lines], Rerun], mixing: Any, lines: Lines) -> Rerun:
    return reruns(lines._replace(scores=mixing @ lines.scores))


def _default_level(view: View, loss: LinearLoss, groups: list[list[int]]) -> float:
    """Match each group's null score to a scaled χ by two moments (Satterthwaite 1946)."""
    score_sd = view.score_sd()
    sd, freedom = np.empty((2, len(groups)))
    sizes = np.array([len(columns) for columns in groups])
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, len(alike) * size * len(loss.y) // _BATCH + 1):
            columns = np.array([groups[index] for index in batch], dtype=np.int64).reshape(-1, size)
            covariance = np.ones((len(batch), 1, 1))
            if size > 1:
                Z = loss.design.columns(columns.ravel()).T.reshape(len(batch), size, len(loss.y))
                Z *= np.sqrt(loss.shares)
                covariance = Z @ Z.mT
            unit = score_sd[columns] / (loss.design.rms[columns] if size > 1 else 1.0)
            covariance *= unit[:, :, None] * unit[:, None]
            total, square = np.trace(covariance, axis1=1, axis2=2), np.sum(covariance**2, (1, 2))
            sd[batch], freedom[batch] = np.sqrt(square / total / size), total**2 / square
    return noise_level(sd, freedom)
