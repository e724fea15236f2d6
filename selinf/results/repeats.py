"""The result of repeating a randomized analysis."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selinf._support.checks import check_count
from selinf._support.report import Report
from selinf._support.storage import Stored

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUANTILE = 0.3
_ROWS_SHOWN = 20


@dataclass(eq=False, repr=False)
class Repeats(Stored, Report):
    """How often each feature was selected, and its family-wise p-value; print it for a summary.

    Attributes
    ----------
    table : DataFrame
        By feature, the strongest first: ``share_selected`` of all runs, and ``pvalue``. That is
        the 0.3 quantile of the runs' Bonferroni p-values, over 0.3 (Meinshausen, Meier and
        Bühlmann, 2009), and needs no further adjustment. A feature with no row was never selected.
    runs : DataFrame
        Each run's unadjusted p-values: NaN where it did not select the feature, and 1 where that
        was not estimable.
    failures : dict
        The error of each run that failed, and so counts as selecting nothing.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 20))
    >>> r = selinf.repeat(selinf.lasso, X, X[:, 4] + rng.normal(size=100), times=10)
    >>> len(r.runs), r.table.columns.tolist(), r.failures
    (10, ['share_selected', 'pvalue'], {})
    """

    runs: pd.DataFrame
    failures: dict[int, str]
    _never_selected: list[Hashable]
    _title: str
    _accuracies: list[str]
    table: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        pvalues = self.runs.to_numpy()
        selected = ~np.isnan(pvalues)
        adjusted = np.where(selected, pvalues * selected.sum(axis=1, keepdims=True), 1.0)
        # An order statistic, since Markov's inequality does not cover an interpolated quantile.
        quantile = np.sort(adjusted, axis=0)[math.ceil(QUANTILE * len(pvalues)) - 1]
        unseen = len(self._never_selected)
        table = pd.DataFrame(
            {
                "share_selected": np.append(selected.mean(axis=0), np.zeros(unseen)),
                "pvalue": np.append(np.minimum(quantile / QUANTILE, 1.0), np.ones(unseen)),
            },
            pd.Index([*self.runs.columns, *self._never_selected]),
        )
        self.table = table.sort_values(["pvalue", "share_selected"], ascending=[True, False])

    def plot(self, ax: Axes | None = None, *, top: int = _ROWS_SHOWN) -> Axes:
        """Draw the share of runs that selected each feature, beside its family-wise p-value.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default new ones, large enough for the rows.
        top : int
            The most features to draw.
        """
        from selinf.results.plots.shares import plot_shares

        return plot_shares(self, ax, check_count("top", top))

    def failure_note(self) -> str:
        """Return a sentence on how many runs failed, and the commonest reason."""
        if not self.failures:
            return "No run failed."
        error, times = Counter(self.failures.values()).most_common(1)[0]
        return (
            f"{len(self.failures)} of {len(self.runs)} runs failed, and count as selecting "
            f"nothing; {times} of them with {error!r}."
        )

    def _leading(self, top: int) -> pd.DataFrame:
        return self.table[self.table["share_selected"] > 0].head(top)

    def _report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        title = f"{self._title}, repeated {len(self.runs)} times"
        failures = [self.failure_note()] if self.failures else []
        count, sizes = self.runs.shape[1], self.runs.count(axis=1)
        if not count:
            return title, [*failures, "No run selected anything, so there is nothing to test."], []
        significant = int((self.table["pvalue"] < 0.05).sum())
        shown = self._leading(max(_ROWS_SHOWN, significant))
        notes = [
            *failures,
            f"Features selected: {sizes.median():g} in a typical run, and {count} in at least one.",
            "The p-values are two-sided and family-wise, so they need no further adjustment. One "
            f"is below 1 only if at least {QUANTILE:.0%} of the runs selected its feature.",
            "Assumed: the runs select every feature that has an effect. Otherwise one that stands "
            "in for a missed feature can be significant.",
            f"Accuracy of each run: {' or '.join(self._accuracies)}.",
        ]
        if len(self.runs.drop_duplicates()) == 1:
            notes.append("Every run gave the same answer, so repeating adds nothing: use one run.")
        if len(shown) < count:
            notes.append(f"The first {len(shown)} rows of the table follow.")
        return title, notes, [shown]
