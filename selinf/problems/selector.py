"""Any function or scikit-learn estimator as a way to select."""

import copy
import warnings
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats, Ints
from selinf.losses.linear import regression_loss
from selinf.problems.base import Outcome, View
from selinf.problems.penalized import kept_columns
from selinf.problems.reruns import DIFFERS, HAS_FEATURE, SAME_OUTCOME, Lines, Rerun
from selinf.problems.supports import read_answer, read_estimator, requires_weights, weight_options

_UNSTEADY = (
    "The selector gave two different answers on the same data, so its selection cannot be "
    "accounted for. Fix its seed, as with random_state=0, and that of any cross-validation in it."
)
_NEEDS_WEIGHTS = (
    "Outside least squares the selector is rerun with changed row weights, so it must use "
    "sample_weight, in every step that sees y. For one that cannot, select on the rows that "
    "Analysis.explore hands out."
)


@dataclass(frozen=True, eq=False)
class Selector:
    """Select by your own function or estimator, which inference reruns on slightly changed data.

    Parameters
    ----------
    select : callable, or scikit-learn estimator, selector or pipeline
        A function ``(X, y)`` returns names, numbers or a mask. An estimator is cloned, and read
        through ``get_support()``, or else its non-zero ``coef_`` or ``feature_importances_``.
        Either gets a copy of X in the form that you gave, and y as numbers. It must give one
        answer for each data set. Outside least squares it must also take ``sample_weight``.
    keep : list of features, optional
        Tested whatever it selects.
    n_jobs : int, optional
        How many reruns joblib makes at once.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> analysis = selinf.Analysis(X, X[:, 3] + rng.normal(size=100))
    >>> analysis.select(selinf.Selector(lambda X, y: [np.argmax(X.T @ y)])).active
    [3]
    """

    select: Any
    _: KW_ONLY
    keep: Any = None
    n_jobs: int | None = None

    takes_omega: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if isinstance(self.select, type) or not (
            callable(self.select) or hasattr(self.select, "fit")
        ):
            raise TypeError(
                "The selector must be a function (X, y), or an estimator such as LassoCV(), "
                f"not {self.select!r}."
            )

    def solve(self, view: View) -> Outcome:
        """Run the selector on ``view.columns``."""
        regression_loss(view.loss, self)
        run = _Run(self.select, view, kept_columns(view, self.keep))
        selected = run()
        if run() != selected:
            raise ValueError(_UNSTEADY)
        if not run.moves_y:
            _check_weights(run, selected)
        reruns = partial(_rerun, run, selected, self.n_jobs)
        return Outcome([], "the selected set", run.kept, selected=sorted(selected), reruns=reruns)


class _Run:
    """One call of the selector on what the query sees, with y or the weights changed."""

    def __init__(self, select: Any, view: View, kept: list[int]) -> None:
        from sklearn.base import clone
        from sklearn.utils import _safe_indexing  # Public and documented, despite its name.

        loss: Any = view.loss
        self.moves_y, self.kept = loss.quadratic, kept
        self.is_estimator = hasattr(select, "fit")
        self.select = clone(select) if self.is_estimator else select
        self.options = weight_options(self.select)
        if not (self.moves_y or self.options):
            raise TypeError(_NEEDS_WEIGHTS)
        dataset = view.dataset
        X, columns = (
            dataset.given() if dataset.given else (dataset.X, {j: [j] for j in range(loss.size)})
        )
        offered = {*view.columns.tolist(), *dataset.set_aside, *kept}
        places = [place for place, own in enumerate(columns.values()) if offered.issuperset(own)]
        self.names: list[Hashable] = list(columns)
        self.columns = list(columns.values())
        if len(places) < len(columns):
            X, self.columns = _safe_indexing(X, places, axis=1), [self.columns[j] for j in places]
            self.names = (
                [self.names[j] for j in places]
                if hasattr(X, "columns")
                else list(range(len(places)))
            )
        self.rows = np.flatnonzero(loss.weights)
        self.X = X if len(self.rows) == len(loss.y) else _safe_indexing(X, self.rows)
        self.y, self.weights = loss.y[self.rows], loss.weights[self.rows]
        # On some of the rows, there is no run of the user's own to repeat.
        split = len(self.rows) < len(loss.y) and not self.moves_y
        self.weighted = dataset.weights is not None or split or requires_weights(select)

    def __call__(self, change: Floats | None = None) -> frozenset[int]:
        y, weights = self.y.copy(), self.weights.copy()
        if change is not None and self.moves_y:
            y += change
        elif change is not None:
            weights *= np.maximum(1 + change, 0.0)
        passed = self.weighted or (change is not None and not self.moves_y)
        when = "on the data" if change is None else "when rerun on slightly changed data"
        return self.on(y, weights if passed else None, when)

    def on(self, y: Any, weights: Any, when: str) -> frozenset[int]:
        """Return the columns that are selected for this response."""
        options = {} if weights is None else dict.fromkeys(self.options, weights)
        X = self.X.copy(order="K") if isinstance(self.X, np.ndarray) else copy.deepcopy(self.X)
        if isinstance(X, pd.DataFrame) and y.ndim == 1 and not self.is_estimator:
            y = pd.Series(y, X.index, copy=False)
        try:
            if self.is_estimator:
                answer = copy.deepcopy(self.select)
                answer.fit(X, y, **options)
            else:
                answer = self.select(X, y, **options)
        except Exception as error:
            raise ValueError(
                f"The selector raised {type(error).__name__} {when}: {error}"
            ) from error
        places = (read_estimator if self.is_estimator else read_answer)(answer, self.names)
        return frozenset(j for place in places for j in self.columns[place]).union(self.kept)


def _check_weights(run: _Run, selected: frozenset[int]) -> None:
    """Refuse a selector whose answer the weights do not move as the data would."""
    try:
        with_ones = run.on(run.y.copy(), run.weights.copy(), "with sample_weight")
    except ValueError as error:
        raise TypeError(f"{error} {_NEEDS_WEIGHTS}") from error
    if with_ones != selected:
        raise ValueError(
            "Weights of 1 change the selector's answer, as they do a forest's bootstrap samples, "
            "so reruns cannot repeat it. Select anew with randomizer='auto'; or, if it is random, "
            "fix its seed."
        )
    try:  # Any use of these weights raises.
        run.on(run.y.copy(), object(), "")
        shuffled = np.random.default_rng(0).permuted(np.tile(np.arange(len(run.y)), (5, 1)), axis=1)
        ignores = any(run.on(run.y[rows], object(), "") != selected for rows in shuffled)
    except ValueError:
        return
    if ignores:
        raise TypeError(f"The selector takes sample_weight, but ignores it. {_NEEDS_WEIGHTS}")


def _rerun(run: _Run, selected: frozenset[int], n_jobs: int | None, lines: Lines) -> Rerun:
    from joblib import effective_n_jobs

    from selinf._support.parallel import in_parallel

    moves = (lines.influence if lines.response is None else lines.response)[run.rows].T

    def compare(pair: tuple[int, float]) -> int:
        # The first run has shown the selector's warnings, which would now come by the hundred.
        with warnings.catch_warnings(action="ignore"):
            found = run(pair[1] * moves[pair[0]])
        if found == selected:
            return SAME_OUTCOME
        return HAS_FEATURE if lines.features[pair[0]] in found else DIFFERS

    def rerun(numbers: Ints, shifts: Floats) -> Ints:
        pairs = list(zip(numbers.tolist(), shifts.tolist(), strict=True))
        # Randomness shows best near an edge of the selection, which is where the later calls are.
        pairs += pairs[-1:]
        alone = effective_n_jobs(n_jobs) == 1
        with warnings.catch_warnings():  # Threads may restore the filters out of turn.
            found = list(
                map(compare, pairs) if alone else in_parallel(compare, pairs, n_jobs, "reruns")
            )
        if found[-1] != found[-2]:
            raise ValueError(_UNSTEADY)
        return np.array(found[:-1])

    return rerun
