"""The results of a study: a row for each pivot, and summaries of any subset of them."""

from collections import Counter
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from selinf._support.report import Report
from selinf._support.storage import Stored
from selinf.simulation.plan import Outcome
from selinf.simulation.scoring import RESULTS, Block
from selinf.simulation.statistics import clustered_mean, clustered_median, uniformity_pvalue

if TYPE_CHECKING:
    import pandas as pd


def _name(outcome: Outcome) -> str:
    return "/".join(filter(None, [outcome["method"], outcome["fit"]])) or "method"


class Study(Stored, Report):
    """What `run` and `load` return.

    Attributes
    ----------
    rows : DataFrame
        One for each tested feature: ``replicate``, ``method``, ``feature``, ``truth``,
        ``is_null`` (the truth is 0), ``is_signal`` (the feature had a part in making the data),
        then ``estimate``, ``pivot`` (at the truth), ``pvalue``, ``ci_low``, ``ci_high``,
        ``estimable``, ``covered`` and ``length``, and those eight again after ``naive_``.
        The tests of a fit's groups come under the method ``"<name> (groups)"``.
    failures : DataFrame
        The ``replicate``, ``method`` and ``error`` of each exception.
    replicates : int
    confidence_level : float

    Examples
    --------
    >>> from selinf.simulation import Estimates, Linear, run
    >>> def first_two(instance, rng):
    ...     return Estimates(instance.y[:2], instance.sigma, truth=instance.mean[:2])
    >>> study = run(Linear(n=10, p=1), first_two, replicates=50)
    >>> study.summary("feature == 0")[["replicates", "failed", "pivots"]]
            replicates  failed  pivots
    method
    method          50       0      50
    """

    def __init__(self, outcomes: dict[int, list[Outcome]], confidence_level: float) -> None:
        import pandas as pd

        self.replicates, self.confidence_level = len(outcomes), confidence_level
        blocks, failures = [], []
        # A summary row counts its own failures, and those of the method that returns its fit.
        self._sources: dict[str, set[str]] = {}
        for number, replicate in sorted(outcomes.items()):
            for outcome in replicate:
                name = _name(outcome)
                if "error" in outcome:
                    failures.append((number, name, outcome["error"]))
                for kind, shown in [("features", name), ("groups", f"{name} (groups)")]:
                    if kind in outcome:
                        blocks.append((number, shown, outcome[kind]))
                    if kind in outcome or (kind == "features" and outcome["fit"] is not None):
                        self._sources[shown] = {name, _name(outcome | {"fit": None})}
        for _, name, _ in failures:
            if not any(name in sources for sources in self._sources.values()):
                self._sources[name] = {name}
        self._completed = Counter(name for _, name, _ in blocks)
        self.failures = pd.DataFrame(failures, columns=["replicate", "method", "error"])
        self.rows = _stack(blocks)

    def summary(self, where: Any = None) -> pd.DataFrame:
        """Return a row for each method, and one named ``"<name> (naive)"`` for its naive columns.

        Parameters
        ----------
        where : str, boolean array or callable, optional
            The subset of ``rows`` to summarize: a pandas query such as ``"~is_signal"``, a mask,
            or a function from ``rows`` to a mask.

        Returns
        -------
        DataFrame
            The counts ``replicates`` (completed), ``failed``, ``pivots`` and ``not_estimable``;
            ``coverage``, ``mean_length``, ``median_length``, ``power`` and ``type_1_error``,
            each with its ``_se``; ``uniformity_pvalue`` of the pivots, and
            ``null_uniformity_pvalue`` of the true nulls' p-values.
        """
        import pandas as pd

        rows = self.rows
        if where is not None:
            rows = rows.query(where, level=1) if isinstance(where, str) else rows.loc[where]
        with_naive = set(self.rows["method"][self.rows["naive_estimate"].notna()])
        lines = {}
        for name, sources in self._sources.items():
            failed = int(self.failures["method"].isin(sources).sum())
            counts = {"replicates": self._completed[name], "failed": failed}
            own = rows[rows["method"] == name]
            lines[name] = counts | _measures(own, "", 1 - self.confidence_level)
            if name in with_naive:
                naive = _measures(own, "naive_", 1 - self.confidence_level)
                lines[f"{name} (naive)"] = counts | naive
        return pd.DataFrame.from_dict(lines, orient="index").rename_axis("method")

    def failure_note(self) -> str:
        """Return a sentence on how many replicates failed, and the commonest reason."""
        if self.failures.empty:
            return "No replicate failed."
        error, times = Counter(self.failures["error"]).most_common(1)[0]
        count = self.failures["replicate"].nunique()
        return f"{count} of {self.replicates} replicates failed; {times} times with {error!r}."

    def _report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        title = f"Simulation of {self.replicates} replicates"
        notes = [
            f"Intervals should cover {self.confidence_level:g}, and tests of true nulls reject "
            f"{1 - self.confidence_level:g}. Standard errors are clustered by replicate.",
            self.failure_note(),
        ]
        return title, notes, [self.summary().T]


def _stack(blocks: list[tuple[int, str, Block]]) -> pd.DataFrame:
    """Join the blocks into one frame, and derive the columns that follow from the stored ones."""
    import pandas as pd

    sizes = np.array([len(block["feature"]) for _, _, block in blocks], dtype=int)

    def column(name: str) -> Any:
        parts = (block.get(name) or [np.nan] * len(block["feature"]) for _, _, block in blocks)
        return np.fromiter(chain.from_iterable(parts), float)

    truth = column("truth")
    rows = {
        "replicate": np.repeat([number for number, _, _ in blocks], sizes).astype(int),
        "method": np.repeat([name for _, name, _ in blocks], sizes).astype(str),
        "feature": [feature for _, _, block in blocks for feature in block["feature"]],
        "truth": truth,
        "is_null": column("is_null") == 1,
        "is_signal": column("is_signal") == 1,
    }
    for prefix in ["", "naive_"]:
        part = {name: column(prefix + name) for name in RESULTS}
        low, high = part["ci_low"], part["ci_high"]
        has_interval = ~np.isnan([low, high, part["pivot"], part["pvalue"]]).any(axis=0)
        is_group = np.isnan(truth)  # which has a p-value and nothing else
        part["estimable"] = np.where(is_group, ~np.isnan(part["pvalue"]), has_interval)
        part["covered"] = np.where(has_interval, (low <= truth) & (truth <= high), np.nan)
        with np.errstate(invalid="ignore"):  # both ends may be the same infinity
            part["length"] = np.where(has_interval, np.where(low == high, 0, high - low), np.nan)
        rows |= {prefix + name: values for name, values in part.items()}
    return pd.DataFrame(rows)


def _measures(rows: pd.DataFrame, prefix: str, alpha: float) -> dict[str, Any]:
    """Summarize one method's rows, from the columns that start with ``prefix``."""
    estimable, covered, length, pivot, pvalue = (
        rows[prefix + name].to_numpy()
        for name in ["estimable", "covered", "length", "pivot", "pvalue"]
    )
    replicate, is_null = rows["replicate"].to_numpy(), rows["is_null"].to_numpy()
    intervals, nulls = ~np.isnan(covered), estimable & is_null
    signals = estimable & ~is_null & rows["is_signal"].to_numpy()
    line: dict[str, Any] = {"pivots": int(estimable.sum()), "not_estimable": int(sum(~estimable))}
    for name, average, values, used in [
        ("coverage", clustered_mean, covered, intervals),
        ("mean_length", clustered_mean, length, intervals),
        ("median_length", clustered_median, length, intervals),
        ("power", clustered_mean, pvalue < alpha, signals),
        ("type_1_error", clustered_mean, pvalue < alpha, nulls),
    ]:
        line[name], line[f"{name}_se"] = average(values[used], replicate[used])
    line["uniformity_pvalue"] = uniformity_pvalue(pivot[intervals], replicate[intervals])
    line["null_uniformity_pvalue"] = uniformity_pvalue(pvalue[nulls], replicate[nulls])
    return line
