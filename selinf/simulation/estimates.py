"""Estimates and standard errors, dressed as a fit that a study can score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from selinf._support.arrays import Floats, Ints
from selinf._support.normal import normal_interval, normal_log_odds, pvalue_from_log_odds


def one_per_row(name: str, values: Any, count: int) -> Floats:
    """Return ``values`` as ``count`` floats; a single number stands for every row."""
    values = np.asarray(values, dtype=float)
    if values.shape not in [(), (count,)]:
        raise ValueError(f"{name} has shape {values.shape}, but there are {count} estimates.")
    return values if values.ndim else np.full(count, values)


class Estimates:
    """Estimates that are taken to be normal around their targets.

    Parameters
    ----------
    estimate, std_error : float or array
        A row whose standard error is 0 or NaN is not estimable.
    truth : float or array, optional
        The true values. Without them, the instance finds the targets of ``selected``.
    selected : sequence, optional
        The tested features, or any labels if ``truth`` is given.
    target, model, family, intercept, rows
        What was estimated, as in `Instance.coefficients`.

    Examples
    --------
    >>> Estimates([1.96, 0.0], 1.0, truth=0.0).table["pvalue"].round(2)
    array([0.05, 1.  ])
    """

    def __init__(
        self,
        estimate: Any,
        std_error: Any,
        truth: Any = None,
        *,
        selected: Sequence[Any] | None = None,
        target: str = "partial",
        model: str = "saturated",
        family: str | None = None,
        intercept: bool = True,
        rows: Ints | None = None,
    ) -> None:
        if truth is None and selected is None:
            raise ValueError("Give either truth, or the selected features whose targets are meant.")
        count = np.size(estimate) if selected is None else len(selected)
        self.selected = list(range(count) if selected is None else selected)
        self.estimate = one_per_row("estimate", estimate, count)
        std_error = one_per_row("std_error", std_error, count)
        if (std_error < 0).any():
            raise ValueError("std_error must not be negative.")
        self.std_error = np.where(std_error > 0, std_error, np.nan)
        self.truth = None if truth is None else one_per_row("truth", truth, count)
        self.target, self.model, self.family = target, model, family
        self.intercept, self.rows = intercept, rows

    @property
    def table(self) -> dict[str, Floats]:
        """The estimates, and the two-sided p-values for a target of 0."""
        log_odds = normal_log_odds(self.estimate, self.std_error)
        return {"estimate": self.estimate, "pvalue": pvalue_from_log_odds(log_odds)}

    def conf_int(self, confidence_level: float) -> dict[str, Floats]:
        """Return the intervals' ends, ``ci_low`` and ``ci_high``."""
        low, high = normal_interval(self.estimate, self.std_error, confidence_level)
        return {"ci_low": low, "ci_high": high}

    def pivot(self, values: Any) -> Floats:
        """Return the chance of an estimate no larger than each one, were the targets ``values``."""
        return np.asarray(special.expit(normal_log_odds(self.estimate, self.std_error, values)))
