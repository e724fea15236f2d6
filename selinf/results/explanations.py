"""Explains the columns of a table, and the rows that would puzzle a reader."""

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from selinf._support.checks import named

if TYPE_CHECKING:
    from selinf.results.fit import Fit

_LONG = 4.0  # times the naive interval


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
    for name, why in fit.not_estimable.items():
        subject = f"Feature {name}" if isinstance(name, Integral) else repr(name)
        notes.append(f"{subject} is not estimable: {why}.")
    table, naive = fit.table, fit.conf_int(naive=True)
    long = table["ci_high"] - table["ci_low"] > _LONG * (naive["ci_high"] - naive["ci_low"])
    flipped = np.sign(table["estimate"]) == -np.sign(table["naive_estimate"])
    if fit.method == "split":
        return notes
    if long.any():
        noun, verb = ("interval", "is") if long.sum() == 1 else ("intervals", "are")
        notes.append(
            f"The {noun} of {named(table.index[long].tolist())} {verb} long because the "
            "selection was a close call: a slightly different estimate would have changed it, so "
            "the data say little beyond that. A randomizer with a larger holdout keeps intervals "
            "short."
        )
    if flipped.any():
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
