"""Explains the columns of a table, and the rows that would puzzle a reader."""

from collections import defaultdict
from collections.abc import Hashable
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from selinf._support.checks import named
from selinf.weights.sphere_law import SphereLaw

if TYPE_CHECKING:
    from selinf.results.fit import Fit

_LONG = 4.0  # times the naive interval
_MOST_REASONS = 10
_ROWS_PROBED = 20
_PROBES = np.array([-8.0, -1.0, 0.0, 1.0, 8.0])  # in standard errors from the estimate


def explain_rows(fit: Fit) -> list[str]:
    """Return the notes that follow from the table itself."""
    if not fit.selected:
        return []
    notes = [
        f"{100 * fit.confidence_level:g}% intervals and two-sided p-values. The naive columns "
        "ignore the selection, and are for comparison only."
    ]
    if any(len(members) > 1 for members in fit.groups.values()):
        notes.append("The second table tests jointly the rows that belong to one group or factor.")
    notes += _not_estimable(fit.not_estimable)
    table, naive = fit.table, fit.conf_int(naive=True)
    long = table["ci_high"] - table["ci_low"] > _LONG * (naive["ci_high"] - naive["ci_low"])
    flipped = np.sign(table["estimate"]) == -np.sign(table["naive_estimate"])
    if _selection_bears_on(fit, long):
        noun, verb = ("interval", "is") if long.sum() == 1 else ("intervals", "are")
        names = named(table.index[long].tolist())
        notes.append(f"The {noun} of {names} {verb} long because {_close_call(fit)}")
    if _selection_bears_on(fit, flipped):
        names = named(table.index[flipped].tolist())
        notes.append(
            f"The estimate of {names} has the opposite sign to the naive one."
            if flipped.sum() == 1
            else f"The estimates of {names} have the opposite sign to the naive ones."
        )
        notes[-1] += (
            " Selection pushes an estimate away from 0, and one that only just got "
            "through is what an effect near 0, or on the other side, would give."
        )
    return notes


def _not_estimable(reasons: dict[Hashable, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, why in reasons.items():
        by_reason[why].append(name)
    notes = []
    for why, names in list(by_reason.items())[:_MOST_REASONS]:
        if len(names) > 1:
            notes.append(f"Each of {named(names)} is not estimable: {why}.")
        else:
            subject = f"Feature {names[0]}" if isinstance(names[0], Integral) else repr(names[0])
            notes.append(f"{subject} is not estimable: {why}.")
    if left := sum(map(len, list(by_reason.values())[_MOST_REASONS:])):
        notes.append(f"not_estimable has the reasons for {left} more.")
    return notes


def _selection_bears_on(fit: Fit, rows: Any) -> bool:
    """Tell whether selection can be to blame for some rows: their selective weight is not flat."""
    law = fit._pivots.law
    if law is None or fit.method == "split" or not rows.any():
        return False
    # Neither of these adjusts by a weight on the estimate alone.
    if fit.method == "mle" or isinstance(law, SphereLaw):
        return True
    places = np.flatnonzero(rows.to_numpy()[fit._pivots.covered])[:_ROWS_PROBED]
    weights = (law.log_weight(place, _PROBES) for place in places.tolist())
    return any(not np.allclose(weight, weight[2]) for weight in weights)


def _close_call(fit: Fit) -> str:
    changed = "left it out" if fit.given == "feature" else "changed it"
    why = (
        f"the selection was a close call: a slightly different estimate would have {changed}, "
        "so the data say little beyond that."
    )
    if fit._of_winners:
        return why if fit.method == "hybrid" else f"{why} hybrid=True keeps intervals short."
    if fit.method == "mle":
        why = "the selection was a close call, which leaves the likelihood nearly flat."
    if fit.given == "set" and fit.target == "partial" and fit.method == "rerun":
        why += ' With target="full", only the choice of the row\'s own feature matters.'
    return f"{why} Where the selection is yet to be made, more randomization keeps intervals short."
