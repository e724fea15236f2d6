"""Two labels become 0 and 1."""

from typing import Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats
from selinf._support.checks import listing
from selinf.inputs.columns import one_column

# Words whose meaning settles which class is 1, whatever the alphabet or the category order says.
_MEANS_ZERO = {"0", "absent", "alive", "control", "failure", "false", "low", "n", "neg", "negative"}
_MEANS_ZERO |= {"no", "none", "placebo", "unexposed", "untreated"}
_MEANS_ONE = {"case", "dead", "died", "event", "exposed", "high", "pos", "positive", "present"}
_MEANS_ONE |= {"success", "treated", "true", "y", "yes"}


def encode_binary(values: Any, name: str) -> tuple[Floats, Any]:
    """Return a column of two labels as 0.0 and 1.0, and the label that counted as 1.

    That is the larger of two numbers, or the word that means yes. Failing those, it is the later
    one in a category's order, or else in the alphabet.

    >>> encode_binary(["case", "control", "case"], "y")
    (array([1., 0., 1.]), 'case')
    """
    values = one_column(values, name).values
    absent = int(pd.isna(values).sum())
    if absent:
        raise ValueError(f"{name} has {absent} missing values. Drop or fill in those rows.")
    if isinstance(values, pd.Categorical):
        labels = values.remove_unused_categories().categories.tolist()
    else:
        labels = sorted(pd.unique(values).tolist(), key=str)
    if np.inf in labels or -np.inf in labels:
        raise ValueError(f"{name} has infinite values. Correct or drop those rows.")
    if len(labels) < 2:
        raise ValueError(f"{name} has only one class, {listing(labels)}. It needs rows of both.")
    if len(labels) > 2:
        raise ValueError(
            f"{name} must have two classes, but has {len(labels)}: {listing(labels, 5)}. "
            "Recode it as 0 and 1."
        )
    numeric = all(isinstance(label, int | float | np.number) for label in labels)
    one = max(labels) if numeric else sorted(labels, key=_meaning)[1]
    whole = isinstance(one, float) and one.is_integer()
    return np.asarray(values == one, dtype=np.float64), int(one) if whole else one


def _meaning(label: Any) -> int:
    word = str(label).strip().lower()
    return (word in _MEANS_ONE) - (word in _MEANS_ZERO)
