"""The result of selective inference."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import as_floats, check_choice, check_flag, listing, suggestion
from selinf._support.normal import normal_interval, pvalue_from_log_odds, tail_probability
from selinf._support.report import Report
from selinf._support.storage import Stored
from selinf.inputs.dataset import ModelTerm
from selinf.results.curves import find_curve
from selinf.results.explanations import explain_rows
from selinf.results.pivot_rows import PivotRows
from selinf.results.tidy import Labels, tidy
from selinf.results.units import Per, units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = pd.Index(
    ["estimate", "ci_low", "ci_high", "pvalue", "mc_error", "naive_estimate", "naive_pvalue"]
)
_ENDS = _COLUMNS[1:3]
_RATIOS = {"binomial": "odds_ratio", "poisson": "rate_ratio", "cox": "hazard_ratio"}


@dataclass(eq=False, repr=False)
class Fit(Stored, Report):
    """P-values and intervals that are valid given the selection; print it for a summary.

    It shows as HTML in notebooks, and can be pickled; later releases open what it stores.

    Attributes
    ----------
    table : DataFrame
        A row for each of ``selected``. ``estimate`` is median-unbiased, ``ci_low`` and ``ci_high``
        are the interval's ends, ``pvalue`` is two-sided for 0, and ``mc_error`` is its Monte Carlo
        standard deviation. ``naive_estimate`` and ``naive_pvalue`` come from the ordinary refit,
        which ignores the selection.
    group_table : DataFrame
        A joint test for each tested group or factor, with its ``size``, ``statistic``, ``pvalue``
        and ``mc_error``; empty if there is none. It is conditional on the direction of the
        estimates, so for a group of one it differs from the row's test.
    naive_std_error : Series
        The ordinary refit's standard errors.
    selected : list
        The tested features, or the names of the contrasts.
    groups : dict
        The tested features of each group.
    not_estimable : dict
        The reason for each row of NaN.
    sigma, lam : float or None
        The error's standard deviation, and the last query's penalty or threshold.
    accuracy : {"exact", "asymptotic", "approximate"}
        Apart from Monte Carlo error.
    rows : ndarray or None
        The held-out rows, if the model was fitted on those alone.
    confidence_level, family, model, given, target, method, intercept
        As they were given, or what "auto" chose. ``family`` may also be "graph" or "custom".
    controls : list or None
        For `effect`, the features that the exposures are adjusted for.
    data_notes : dict or None
        For each kind of note on the data that the summary shortens, the whole list.
    version : str
        The release of selinf that made it.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 20))
    >>> fit = selinf.lasso(X, X[:, 4] + rng.normal(size=200), lam=0.4)
    >>> fit.selected
    [4]
    >>> fit.conf_int(0.9).round(1)
       ci_low  ci_high
    4     0.9      1.1
    """

    selected: list[Hashable]
    confidence_level: float
    sigma: float | None
    lam: float | None
    family: str
    model: str
    target: str
    method: str
    intercept: bool
    rows: Ints | None
    accuracy: str
    not_estimable: dict[Hashable, str]
    groups: dict[Hashable, list[Hashable]]
    _pivots: PivotRows
    _naive: Floats  # estimates, standard errors and p-values
    _group_tests: Floats
    _notes: list[str]
    _nodes: list[Hashable] | None
    given: str = "outcome"
    controls: list[Hashable] | None = None
    data_notes: dict[str, Any] | None = None
    _set_pivots: PivotRows | None = None  # given the set, if the rows are given their features
    _column_sd: Floats | None = None  # of each row's column; None for contrasts and edges
    _column_mean: Floats | None = None
    _column_names: list[Hashable] | None = None  # of the data, tested or not
    # The terms with a tested column, whose ``columns`` are their rows, or −1 where not tested.
    _terms: dict[Hashable, ModelTerm] | None = None
    _curves: dict[Hashable, PivotRows] | None = None  # of each tested basis, along its grid
    table: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        edge = _edge_odds(self.confidence_level)
        low, middle, high = self._pivots.roots([edge, 0.0, -edge])
        odds, error = self._pivots.null_test()
        pvalue = pvalue_from_log_odds(odds)
        error = np.where(pvalue == 0, 0.0, pvalue * (1 - pvalue / 2) * error)
        columns = middle, low, high, pvalue, error, *self._naive[::2]
        self.table = self._frame(columns, _COLUMNS)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.selected)

    @property
    def _of_winners(self) -> bool:
        return self.method in ("conditional", "hybrid")

    def _frame(self, columns: Any, names: Any) -> pd.DataFrame:
        return pd.DataFrame(np.array(columns).T, self._index.view(), names.view(), copy=False)

    @property
    def naive_std_error(self) -> pd.Series:
        return pd.Series(self._naive[1], self._index, name="naive_std_error", copy=True)

    @cached_property
    def group_table(self) -> pd.DataFrame:
        columns = ["size", "statistic", "pvalue", "mc_error"]
        return pd.DataFrame(self._group_tests, list(self.groups), columns).astype({"size": int})

    def conf_int(
        self, confidence_level: float | None = None, *, naive: bool = False
    ) -> pd.DataFrame:
        """Return ``ci_low`` and ``ci_high`` at any level, sampling nothing anew.

        With ``naive``, return the normal intervals that ignore the selection.
        """
        level = self._level(confidence_level)
        if naive:
            return self._frame(normal_interval(self._naive[0], self._naive[1], level), _ENDS)
        edge = _edge_odds(level)
        return self._frame(self._pivots.roots([edge, -edge]), _ENDS)

    def pivot(self, values: Any) -> pd.Series:
        """Return for each row P(T <= observed), were its target the given value.

        ``values`` is one number, one for each row, or a mapping from the rows' names.
        """
        odds = self._pivots.log_odds(self._by_row("values", values))
        return pd.Series(special.expit(odds), self._index, name="pivot")

    def pvalues(self, null: Any = 0.0, alternative: str = "two-sided") -> pd.Series:
        """Return p-values for other nulls, which are given as in `pivot`.

        ``alternative`` may also be "greater" or "less".
        """
        odds = self._pivots.log_odds(self._by_row("null", null))
        return pd.Series(pvalue_from_log_odds(odds, alternative), self._index, name="pvalue")

    def adjusted_pvalues(self, method: str = "holm") -> pd.Series:
        """Adjust the p-values for the number of rows, under any dependence between them.

        ``"holm"`` controls the family-wise error rate, and ``"by"`` (Benjamini and Yekutieli) the
        false discovery rate.
        """
        check_choice("method", method, ["holm", "by"])
        # Given its own feature alone, a row's p-value does not hold the number of rows fixed.
        pvalues = pvalue_from_log_odds((self._set_pivots or self._pivots).null_test()[0])
        order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
        if method == "holm":
            pvalues[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(order), 0, -1))
        else:
            from scipy.stats import false_discovery_control

            pvalues[order] = false_discovery_control(pvalues[order], method="by")
        return pd.Series(np.minimum(pvalues, 1.0), self._index, name=f"pvalue_{method}")

    def ratios(self, confidence_level: float | None = None, *, per: Per = None) -> pd.DataFrame:
        """Return odds, rate or hazard ratios, with their intervals and p-values.

        Parameters
        ----------
        confidence_level : float, optional
            By default, the fit's.
        per : dict or "sd", optional
            The increase in each column that its effect is for; by default, one unit. ``"sd"`` is
            the column's standard deviation (weighted, with divisor n), but levels of factors and
            0/1 columns are still compared whole. A dict gives some columns a positive number,
            or ``"sd"``.
        """
        return self._effects(confidence_level, per, ratios=True)

    def tidy(
        self,
        confidence_level: float | None = None,
        *,
        per: Per = None,
        labels: Labels = None,
        ratios: bool | None = None,
    ) -> pd.DataFrame:
        """Return the table for a paper, with a row for each tested term and each of its levels.

        Parameters
        ----------
        confidence_level, per
            As in `ratios`.
        labels : dict, optional
            Text to show in place of a term, or of a level, whose key is ``(term, level)``.
        ratios : bool, optional
            Whether to give ratios in place of coefficients. By default, if the family has them.

        Returns
        -------
        DataFrame
            Indexed by ``term`` and ``level``. The columns are ``per``, if that was given; the
            estimate or ratio; ``ci_low``, ``ci_high`` and ``pvalue``; ``joint_pvalue``, on the
            first row of a term with several tested columns; and ``note``, which marks reference
            levels, the levels pooled with them, and rows that are not estimable. Its ``to_html``
            and ``to_latex`` escape all text.

        Examples
        --------
        >>> import numpy as np, pandas as pd, selinf
        >>> X = pd.DataFrame({"arm": ["placebo", "low", "high"] * 100})
        >>> y = (X.arm == "placebo") + np.random.default_rng(0).normal(size=300)
        >>> selinf.lasso(X, y, lam=0.3).tidy().loc["arm", "note"].to_dict()
        {'high': 'reference', 'low': 'pooled with the reference', 'placebo': ''}
        """
        ratios = self.family in _RATIOS if ratios is None else check_flag("ratios", ratios)
        return tidy(self, confidence_level, per, labels, ratios)

    def curve(
        self, term: Hashable, confidence_level: float | None = None, *, ratios: bool = False
    ) -> pd.DataFrame:
        """Return the height of a spline or polynomial, less its average over the data.

        ``term`` is the term or its variable. The frame has a row for each of a grid of the
        variable's values, with the estimate, or with ``ratios`` the ratio, and ``ci_low`` and
        ``ci_high``. Each interval is selective, and holds for its own point alone.
        """
        basis, pivots = find_curve(self, term)
        edge = _edge_odds(self._level(confidence_level))
        values = pivots.roots([edge, 0.0, -edge])[[1, 0, 2]]
        grid = pd.Index(basis.grid, name=basis.variable, copy=True)
        return self._as_ratios(pd.DataFrame(values.T, grid, _COLUMNS[:3].view()), ratios)

    def log_weight(self, feature: Hashable, t: Any) -> Any:
        """Return log w, up to a constant: the selection's log chance, had the estimate been t."""
        return self._pivots.log_weight(self._row(feature), np.asarray(t, dtype=float))[()]

    def plot(
        self,
        ax: Axes | None = None,
        *,
        ratios: bool = False,
        per: Per = "auto",
        labels: Labels = None,
    ) -> Axes:
        """Draw a forest plot of the selective intervals beside the naive ones.

        Of more than 1,000 rows, it draws the 50 with the smallest p-values.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default new ones, large enough for the rows. All plots return their axes.
        ratios : bool
            Whether to draw ratios, on a logarithmic axis.
        per : dict, "sd", "auto" or None
            As in `ratios`. ``"auto"`` is ``"sd"`` unless the columns' scales are within a factor
            of 2. Rows that have no column, such as edges, are drawn in standard errors if those
            differ more than tenfold. The axis says which scale it shows.
        labels : dict, optional
            As in `tidy`.
        """
        from selinf.results.plots.forest import plot_forest

        return plot_forest(self, ax, check_flag("ratios", ratios), per, labels)

    def plot_curve(self, term: Hashable, ax: Axes | None = None, *, ratios: bool = False) -> Axes:
        """Draw `curve` in its selective pointwise band."""
        from selinf.results.plots.curve import plot_curve

        return plot_curve(self, term, ax, check_flag("ratios", ratios))

    def plot_density(self, feature: Hashable, value: float = 0.0, ax: Axes | None = None) -> Axes:
        """Draw the law of one estimate if its target is ``value``, with and without selection."""
        from selinf.results.plots.density import plot_density

        return plot_density(self, feature, value, ax)

    def plot_graph(self, ax: Axes | None = None) -> Axes:
        """Draw the selected graph, marking the edges whose intervals exclude 0."""
        from selinf.results.plots.network import plot_graph

        return plot_graph(self, ax)

    def _level(self, confidence_level: float | None) -> float:
        return self.confidence_level if confidence_level is None else confidence_level

    def _ratio_name(self) -> str:
        if self.family not in _RATIOS:
            raise ValueError(f"Ratios need one of the families {listing(_RATIOS)}.")
        return _RATIOS[self.family]

    def _as_ratios(self, effects: pd.DataFrame, ratios: bool) -> pd.DataFrame:
        if not check_flag("ratios", ratios):
            return effects
        with np.errstate(over="ignore"):
            return np.exp(effects).rename(columns={"estimate": self._ratio_name()})

    def _effects(self, confidence_level: float | None, per: Per, ratios: bool) -> pd.DataFrame:
        steps = units(self, per)
        ends = self.table[_ENDS] if confidence_level is None else self.conf_int(confidence_level)
        effects = self._frame(
            np.vstack([self.table["estimate"], ends.to_numpy().T]) * steps, _COLUMNS[:3]
        )
        return self._as_ratios(effects, ratios).assign(pvalue=self.table["pvalue"].to_numpy())

    def _row(self, feature: Hashable) -> int:
        if feature not in self.selected:
            raise ValueError(f"{feature!r} was not tested. {suggestion(feature, self.selected)}")
        if feature in self.not_estimable:
            raise ValueError(f"{feature!r} is not estimable: {self.not_estimable[feature]}.")
        return self.selected.index(feature)

    def _by_row(self, name: str, values: Any) -> Floats:
        if isinstance(values, Mapping | pd.Series):
            if missing := [row for row in self.selected if row not in values]:
                raise ValueError(f"{name} is labelled, but has no entry for {listing(missing)}.")
            values = [values[row] for row in self.selected]
        values = as_floats(name, values)
        if values.shape not in [(), (len(self.selected),)]:
            raise ValueError(
                f"{name} needs one number, or one for each of the {len(self.selected)} rows."
            )
        by_row = np.full(len(self.selected), values)
        if np.isnan(by_row[self._pivots.covered]).any():
            raise ValueError(f"{name} holds NaN. Give numbers.")
        return by_row

    def _report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        title, *notes = self._notes
        # A group of one would show a second p-value for a row of the first table.
        joint = self.group_table[self.group_table["size"] > 1]
        tables = [table for table in (self.table, joint) if len(table)]
        return title, notes + explain_rows(self), tables


def _edge_odds(level: float) -> float:
    tail = tail_probability(level)
    return math.log((1 - tail) / tail)
