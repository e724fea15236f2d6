"""The response of each family."""

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import listing
from selinf.inputs.binary import encode_binary
from selinf.inputs.columns import Column, as_numbers


def read_response(columns: list[Column], family: str) -> tuple[Floats | None, list[str]]:
    """Return the response, given its columns without missing values, and notes on its coding."""
    if family == "graph":
        return None, []
    if family == "cox":
        return _survival(*columns), []
    (column,) = columns
    if family == "binomial":
        y, one = encode_binary(column.values, column.label)
        if np.array_equal(y, np.asarray(column.values)):
            return y, []
        return y, [f"In {column.label}, {one!r} counts as 1."]
    y = as_numbers(column, 'Convert them to numbers, or for two classes use family="binomial".')
    if family == "poisson":
        _check_counts(y, column.label)
    if family != "custom" and y.min() == y.max():
        raise ValueError(
            f"{column.label} is constant ({y[0]:g} in every row), so there is nothing to explain. "
            "Check that it is the right column."
        )
    if family == "gaussian" and y[0] in (0, 1) and np.array_equal(y, y > 0):
        return y, [f'{column.label} holds only 0 and 1. For odds ratios, use family="binomial".']
    return y, []


def _examples(values: Floats) -> str:
    return listing((int(v) if v.is_integer() else v for v in np.unique(values).tolist()), 3)


def _check_counts(y: Floats, label: str) -> None:
    if y.min() < 0:
        raise ValueError(
            f'{label} has negative values ({_examples(y[y < 0])}), but family="poisson" needs '
            "counts. Correct them, or choose another family."
        )
    fractions = y[y != np.round(y)]
    if len(fractions):
        raise ValueError(
            f"{label} has values that are not whole numbers ({_examples(fractions)}), but "
            'family="poisson" needs integer counts. For rates, give the counts as y and '
            "the time or size behind each as exposure=, or its logarithm as offset=."
        )


def _survival(times: Column, events: Column) -> Floats:
    time, event = as_numbers(times), as_numbers(events, "Code an event as 1 and censoring as 0.")
    if time.min() < 0:
        raise ValueError(
            f"{times.label} has negative times ({_examples(time[time < 0])}). "
            "Measure time from each row's start of follow-up."
        )
    others = event[(event != 0) & (event != 1)]
    if len(others):
        raise ValueError(
            f"{events.label} has event codes other than 0 and 1 ({_examples(others)}). Give the "
            "time first and the event second, as 1 for an event and 0 for censoring; in a formula, "
            'for example, "time + I(status == 2) ~ .".'
        )
    if not event.any():
        raise ValueError(
            f"{events.label} has no events: every row is censored. Check that an event is coded 1."
        )
    return np.column_stack([time, event])
