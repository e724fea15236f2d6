"""Inference on the winners among some estimates, from summary statistics alone."""

from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import check_flag, check_fraction, listing
from selinf._support.normal import normal_log_odds, pvalue_from_log_odds
from selinf.inference.winning_rules import Race, run_race
from selinf.inputs.summary_statistics import (
    SummaryStatistics,
    correlation_root,
    read_summary_statistics,
)
from selinf.results.fit import Fit
from selinf.results.pivot_rows import PivotRows
from selinf.weights.base_law import NORMAL
from selinf.weights.curves import flat_curves
from selinf.weights.hybrid_law import HybridLaw, correlated_reach, sidak_reach
from selinf.weights.line_law import Law, LineLaw
from selinf.weights.pivots import all_log_odds

_HYBRID_SHARE = 0.1  # of the error rate, spent on the simultaneous intervals as its authors advise
_TIED = "it is exactly on the edge of winning"


def winners(
    estimates: Any,
    std_errors: Any = None,
    *,
    top: int | None = None,
    threshold: float | None = None,
    fdr: float | None = None,
    cov: Any = None,
    hybrid: bool = False,
    confidence_level: float = 0.95,
) -> Fit:
    """Pick the winners among normal estimates, and correct them for the winner's curse.

    Give exactly one of the rules ``top``, ``threshold`` and ``fdr``.

    Parameters
    ----------
    estimates : array, Series or dict
        Of every candidate, the losers too. Labels name the rows of the result.
    std_errors : float, array, Series or dict
        Taken as known, and matched by label if they have any. Not needed with ``cov``.
    top : int, optional
        The winners are this many of the largest estimates. Negate them to seek the smallest.
    threshold : float, optional
        The winners have abs(estimate / std_error) above this.
    fdr : float, optional
        The winners are the two-sided discoveries of Benjamini and Hochberg at this rate.
    cov : array or DataFrame, optional
        The estimates' covariance. By default they are independent.
    hybrid : bool
        By default each interval holds given that its row won, and a close race makes it long. The
        hybrid intervals of Andrews, Kitagawa and McCloskey (2024) stay short, and hold on average
        over who wins.
    confidence_level : float

    Returns
    -------
    Fit
        With a row for each winner, the best first.

    Examples
    --------
    >>> import selinf
    >>> lift = {"red": 0.4, "green": 2.9, "blue": 2.1}
    >>> selinf.winners(lift, 1.0, top=1).table.iloc[:, :3].round(1)
           estimate  ci_low  ci_high
    green       2.4    -1.9      4.8
    """
    level = check_fraction("confidence_level", confidence_level)
    hybrid = check_flag("hybrid", hybrid)
    data = read_summary_statistics(estimates, std_errors, cov)
    race = run_race(data, top, threshold, fdr)
    labels = data.labels[race.rows]
    if labels.has_duplicates:
        repeated = listing(labels[labels.duplicated()].unique().tolist())
        raise ValueError(f"Several winners share a label: {repeated}. Give each row its own.")
    observed, errors = data.estimates[race.rows], data.std_errors[race.rows]
    simultaneous = _simultaneous(data, level) if hybrid and len(labels) else None

    # The average share of misses is bounded only where the number of winners is held fixed.
    by_set = hybrid and top is None and race.same_set is not None
    own, same_set = (race.same_set, None) if by_set else (race.own, race.same_set)
    assert own is not None
    pivots = _pivots(own, observed, errors, simultaneous)
    set_pivots = None if same_set is None else _pivots(same_set, observed, errors, simultaneous)
    naive_pvalues = pvalue_from_log_odds(normal_log_odds(observed, errors))
    return Fit(
        selected=labels.tolist(),
        confidence_level=level,
        sigma=None,
        lam=None if threshold is None else float(threshold),
        family="gaussian",
        model="saturated",
        given="set" if by_set else "feature",
        target="full",
        method="hybrid" if hybrid else "conditional",
        intercept=False,
        rows=None,
        accuracy="exact",
        not_estimable=dict.fromkeys(labels.delete(pivots.covered).tolist(), _TIED),
        groups={},
        _pivots=pivots,
        _set_pivots=set_pivots,
        _naive=np.array([observed, errors, naive_pvalues]),
        _group_tests=np.empty((0, 4)),
        _notes=_describe(data, race, hybrid, top is not None),
        _nodes=None,
    )


def _simultaneous(data: SummaryStatistics, level: float) -> tuple[float, float, int]:
    """Return the chance that some estimate is far from its target, how far, and their number."""
    beta, count = _HYBRID_SHARE * (1 - level), len(data.estimates)
    if data.correlation is None:
        return beta, float(sidak_reach(beta, count)), count
    return beta, correlated_reach(beta, data.correlation, correlation_root(data.correlation)), count


def _pivots(
    events: Floats, observed: Floats, errors: Floats, simultaneous: tuple[float, float, int] | None
) -> PivotRows:
    """Return the pivots of normal estimates, each confined to some intervals around itself."""
    around = (events[..., 0] < 0) & (events[..., 1] > 0)
    covered = np.flatnonzero(around.any(axis=1))
    size, observed, errors = len(events), observed[covered], errors[covered]
    if not len(covered):
        return PivotRows(size, None, covered, observed, errors)
    # A curve needs a break at the observed value, and its empty pieces last.
    pieces = np.concatenate([np.minimum(events[covered], 0), np.maximum(events[covered], 0)], 1)
    used = pieces[..., 0] < pieces[..., 1]
    counts = used.sum(axis=1)
    packed = np.zeros((len(covered), counts.max(), 2))
    packed[np.arange(counts.max()) < counts[:, None]] = pieces[used]
    curves, nulls = flat_curves(packed), -observed / errors
    odds = all_log_odds(curves, counts, NORMAL, nulls)
    conditional = LineLaw(curves, counts, odds, np.zeros(len(nulls)), NORMAL, nulls, None, 0.0, [])
    law: Law = conditional if simultaneous is None else HybridLaw(conditional, *simultaneous)
    return PivotRows(size, law, covered, observed, errors)


def _describe(data: SummaryStatistics, race: Race, hybrid: bool, fixed_count: bool) -> list[str]:
    notes = [
        f"Selective inference for the winners among {len(data.estimates):,} estimates",
        f"The winners are {race.rule}.",
    ]
    if not len(race.rows):
        return [*notes, "There is no winner, so there is nothing to test."]
    guarantee = (
        "Guarantee (conditional): each interval and p-value holds given that its own row won, "
        "and each estimate is median-unbiased. In a close race, hybrid=True is much shorter."
    )
    if hybrid:
        guarantee = (
            "Guarantee (hybrid): the intervals and p-values hold on average over who wins, not "
            "given that these rows did, and the estimates are nearly median-unbiased on average."
        )
        if not fixed_count:
            guarantee += (
                " That average counts a scan with no winner as one with no miss, so it says "
                "little where winners are unlikely."
            )
    spread = "the given covariance" if data.correlation is not None else "the given standard errors"
    kind = "jointly normal" if data.correlation is not None else "independent normal"
    return [*notes, guarantee, f"Assumed: {kind} estimates, with {spread}."]
