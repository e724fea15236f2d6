"""Stepwise selection by an information criterion."""

import math
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from selinf._support.checks import check_choice
from selinf.losses.cox import Cox
from selinf.losses.linear import LinearLoss, regression_loss
from selinf.problems.base import Outcome, View
from selinf.problems.entries import MOST_STEPS
from selinf.problems.requirements import independent, independent_kept
from selinf.problems.sweeps import NEGLIGIBLE
from selinf.problems.term_fits import Neighbourhood
from selinf.problems.term_paths import search_least_squares, search_likelihood
from selinf.problems.term_search import Scope


@dataclass(frozen=True)
class Stepwise:
    """Add or drop the term that most lowers AIC or BIC until none does, as R's ``step`` would.

    A factor or spline moves whole, and an interaction is in the model only with its main effects.

    Parameters
    ----------
    criterion : {"aic", "bic"}
        The deviance, or n·log(RSS/n) in least squares, plus 2 or log(n) for each column. For a Cox
        model, n counts the events.
    direction : {"both", "forward", "backward"}
        "both" starts from the full model, or from the empty one if the full one would fit
        perfectly or has over 1,000 columns. The search then stops at n/2 columns.
    keep : list of features, optional
        Covariates that are never dropped, and are always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 6))
    >>> analysis = selinf.Analysis(X, X[:, 1] - 2 * X[:, 4] + rng.normal(size=100))
    >>> analysis.select(selinf.Stepwise("bic")).active
    [1, 4]
    """

    criterion: str = "aic"
    direction: str = "both"
    _: KW_ONLY
    keep: Any = None

    takes_omega: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_choice("criterion", self.criterion, ["aic", "bic"])
        check_choice("direction", self.direction, ["both", "forward", "backward"])

    def solve(self, view: View) -> Outcome:
        """Select among the terms of ``view.columns``."""
        loss = regression_loss(view.loss, self)
        if not (loss.quadratic or loss.family.is_likelihood):
            raise ValueError(
                "AIC and BIC need a likelihood, which a custom loss is not. Use ForwardStepwise."
            )
        kept = independent_kept(view, loss, self.keep)
        variables = view.features.variables()
        candidates = set(view.columns.tolist()) - set(kept)
        terms = {name: [j for j in own if j in candidates] for name, own in variables.items()}
        terms = {name: columns for name, columns in terms.items() if columns}
        columns = sorted([*kept, *candidates])
        n = _observations(loss)
        freedom = min(n, loss.freedom)
        full_fits = len(columns) <= min(freedom - 2, MOST_STEPS) and (
            loss.quadratic or not Neighbourhood(loss, np.array(columns, int)).fitted.is_perfect
        )
        if self.direction == "backward" and not full_fits:
            raise ValueError(
                f"direction='backward' starts from the full model, but its {len(columns):,} "
                f"columns are too many: they must not fit the {n:,} observations perfectly, nor "
                f"exceed {MOST_STEPS:,}. Use direction='forward', or screen them first."
            )
        most = len(columns) if full_fits else min((freedom + 1) // 2, MOST_STEPS)
        scope = self._scope(view, loss, kept, terms, most)
        start = list(range(len(terms) + 1)) if full_fits and self.direction != "forward" else [0]
        search = search_least_squares if loss.quadratic else search_likelihood
        model, reruns = search(loss, scope, start)

        whole = scope.columns(np.flatnonzero(model.inside).tolist())
        selected = whole.tolist()
        if not model.swept[whole].all():
            # A level that only the held-out rows have still belongs to its factor.
            selected.sort(key=lambda column: not model.swept[column])
            selected = independent(loss, selected, np.full(len(loss.y), 1 / len(loss.y)))
        groups = {name: own for name, own in variables.items() if len(own) > 1}
        return Outcome(
            [], "the selected terms", kept, None, groups or None, sorted(selected), reruns
        )

    def _scope(
        self,
        view: View,
        loss: LinearLoss,
        kept: list[int],
        terms: dict[Hashable, list[int]],
        most: int,
    ) -> Scope:
        """Number the terms from 1; the kept columns are term 0, which never moves."""
        parts = [kept, *terms.values()]
        sizes = np.array([len(part) for part in parts])
        members = np.array([j for part in parts for j in part], dtype=np.int64)
        least = np.full(loss.size, np.inf)
        least[members] = NEGLIGIBLE * loss.design.rms[members] ** 2
        movable = np.arange(len(parts)) > 0
        return Scope(
            np.append(0, np.cumsum(sizes)),
            members,
            np.append(0, np.cumsum(sizes**2)),
            least,
            movable & (self.direction != "backward"),
            movable & (self.direction != "forward"),
            np.array(_margins(view, parts), dtype=np.int64).reshape(-1, 2),
            most,
            2.0 if self.criterion == "aic" else math.log(_observations(loss)),
            np.empty(sizes.max() * (sizes.max() + 1)),
        )


def _observations(loss: LinearLoss) -> int:
    is_cox = isinstance(loss.family, Cox)
    return int(np.count_nonzero(loss.weights * loss.y[:, 1] if is_cox else loss.weights))


def _margins(view: View, parts: list[list[int]]) -> list[tuple[int, int]]:
    """Pair the number of each term that an interaction is made of with that of the interaction."""
    described = view.dataset.terms or {}
    owner = {j: number for number, part in enumerate(parts) for j in part}
    pairs = {
        (owner[low], owner[high])
        for name, term in described.items()
        for margin in term.margins
        if set(str(margin).split(":")) < set(str(name).split(":"))  # In R, x² does not need x.
        for low in described[margin].columns
        for high in term.columns
        if low in owner and high in owner
    }
    return sorted(pairs)
