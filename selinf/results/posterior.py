"""Draws of the tested coefficients from their selective posterior."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats
from selinf._support.normal import tail_probability
from selinf._support.report import Report
from selinf._support.storage import Stored
from selinf.samplers.diagnostics import effective_size_and_r_hat

_WORST_R_HAT, _LEAST_SIZE = 1.05, 100


@dataclass(eq=False, repr=False)
class Posterior(Stored, Report):
    """The posterior of the tested coefficients, under their likelihood given the selection.

    Attributes
    ----------
    table : DataFrame
        Each coefficient's posterior ``mean``, and its equal-tailed credible interval from
        ``ci_low`` to ``ci_high``, in the units of the data.
    draws : ndarray
        Of shape (chain, draw, feature).
    selected : list
        The tested features, in the order of the table and the draws.
    confidence_level : float
        The posterior chance of each interval.
    diagnostics : DataFrame
        The bulk effective sample size ``ess`` and the rank ``r_hat`` of each coefficient. They are
        attributes too.
    not_estimable : dict
        The reason for each row of NaN.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> draws = np.random.default_rng(0).normal(2.0, 1.0, size=(4, 1000, 1))
    >>> post = Posterior(["dose"], draws, 0.9, {}, ["A posterior"])
    >>> post.table.round(0)
          mean  ci_low  ci_high
    dose   2.0     0.0      4.0
    """

    selected: list[Hashable]
    draws: Floats
    confidence_level: float
    not_estimable: dict[Hashable, str]
    _notes: list[str]

    def _frame(self, **columns: Floats) -> pd.DataFrame:
        return pd.DataFrame(columns, pd.Index(self.selected, tupleize_cols=False))

    @property
    def table(self) -> pd.DataFrame:
        tail, pooled = tail_probability(self.confidence_level), np.concatenate(self.draws)
        low, high = np.quantile(pooled, [tail, 1 - tail], axis=0)
        return self._frame(mean=pooled.mean(axis=0), ci_low=low, ci_high=high)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        found, drawn = np.full((2, len(self.selected)), np.nan), ~np.isnan(self.draws[0, 0])
        if drawn.any():
            found[:, drawn] = effective_size_and_r_hat(self.draws[..., drawn])
        return self._frame(ess=found[0], r_hat=found[1])

    @property
    def ess(self) -> pd.Series:
        return self.diagnostics["ess"]

    @property
    def r_hat(self) -> pd.Series:
        return self.diagnostics["r_hat"]

    def _report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        title, *notes = self._notes
        if not self.selected:
            return title, notes, []
        chains, length, _ = self.draws.shape
        notes.append(
            f"{100 * self.confidence_level:g}% credible intervals, from {chains} × {length} draws."
        )
        notes += [f"{name} is not estimable: {why}." for name, why in self.not_estimable.items()]
        if (self.r_hat > _WORST_R_HAT).any() or (self.ess < _LEAST_SIZE).any():
            notes.append("Warning: the chains have not mixed well. Ask for more draws.")
        return title, notes, [pd.concat([self.table, self.diagnostics], axis=1)]
