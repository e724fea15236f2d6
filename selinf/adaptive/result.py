"""The result of every function in this subpackage."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from joblib import wrap_non_picklable_objects

from selinf._support.normal import normal_interval, normal_log_odds, pvalue_from_log_odds
from selinf._support.report import Report
from selinf._support.storage import Stored
from selinf.adaptive.plots import plot_folds

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class AdaptiveResult(Stored, Report):
    """An estimate with its standard error, and the folds that it averages.

    Attributes
    ----------
    title : str
        What was estimated.
    estimate, std_error : float
        The average of the folds' estimates, and its standard error.
    confidence_level : float
        The level of the intervals in ``table``, ``folds`` and the plot.
    scheme : str or None
        How rows were shared between learning and estimating; None for a target fixed in advance.
    folds : pandas.DataFrame
        A row for each fold that was estimated on, with what it ``learned``.
    learned : list
        The learned objects, in the order of ``folds``. Each can be called on new data.
    clipped : int or None
        How many rows had their propensity clipped; None if there is no propensity.
    notes : list of str
        What was assumed, and what was done to the data.
    difference, rest : AdaptiveResult or None
        For a subgroup: its effect minus that in the other rows, and that in the other rows.
    final_rule : callable or None
        For a subgroup or a rule: the one learned on all rows, which marks its members in new
        data. It is the one to use, but the estimates are for those in ``learned``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from selinf import adaptive
    >>> data = load_diabetes(as_frame=True).frame
    >>> r = adaptive.prediction_risk(data, "target", learner=LinearRegression())
    >>> low, high = r.conf_int(0.9)
    >>> low < r.estimate < high, len(r.folds), r.pvalues(null=5000, alternative="less") < 0.001
    (True, 8, True)
    """

    title: str
    estimate: float
    std_error: float
    confidence_level: float
    scheme: str | None
    folds: pd.DataFrame
    learned: list[Any]
    clipped: int | None
    notes: list[str]
    difference: AdaptiveResult | None = None
    rest: AdaptiveResult | None = None
    final_rule: Any = None

    @property
    def pvalue(self) -> float:
        """The two-sided p-value for an estimand of 0; NaN if nothing varies."""
        return self.pvalues()

    @property
    def table(self) -> pd.DataFrame:
        """The estimate, standard error, interval and p-value, as one row.

        A subgroup has three rows: the ``difference``, the ``subgroup`` and the ``rest``.
        """
        parts = {"overall": self}
        if self.difference and self.rest:
            parts = {"difference": self.difference, "subgroup": self, "rest": self.rest}
        rows = [[r.estimate, r.std_error, *r.conf_int(), r.pvalue] for r in parts.values()]
        columns = ["estimate", "std_error", "ci_low", "ci_high", "pvalue"]
        return pd.DataFrame(rows, columns=columns, index=list(parts))

    def pvalues(self, null: float = 0.0, alternative: str = "two-sided") -> float:
        """Return the p-value for the hypothesis that the estimand equals ``null``.

        Parameters
        ----------
        null : float
            The value tested.
        alternative : {"two-sided", "greater", "less"}
            Where the estimand lies if the hypothesis is false.
        """
        log_odds = normal_log_odds(self.estimate, self.std_error or math.nan, null)
        return float(pvalue_from_log_odds(log_odds, alternative))

    def conf_int(self, confidence_level: float | None = None) -> tuple[float, float]:
        """Return the ends of the confidence interval.

        Parameters
        ----------
        confidence_level : float, optional
            By default, the level that the result was made with.
        """
        level = self.confidence_level if confidence_level is None else confidence_level
        low, high = normal_interval(self.estimate, self.std_error, level)
        return float(low), float(high)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each fold's interval, labelled with what it learned, above those of ``table``.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, a new figure.
        """
        label = f"{self.title}, with {100 * self.confidence_level:g}% intervals"
        return plot_folds(self.folds, self.table, label, ax)

    def _report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        notes = [*self.notes, f"Intervals are {100 * self.confidence_level:g}% and asymptotic."]
        if self.std_error == 0:
            notes.append("The influence curve is 0 at every row, so there is no p-value.")
        return self.title, notes, [self.table, self.folds.drop(columns=["ci_low", "ci_high"])]

    def __getstate__(self) -> dict[str, Any]:
        # What users learn is often a lambda or a closure, which pickle alone cannot store.
        state = super().__getstate__()
        for name in "learned", "final_rule":
            wrapped = wrap_non_picklable_objects(getattr(self, name), keep_wrapper=False)
            state["fields"][name] = wrapped
        return state
