"""Two labels become 0 and 1."""

import re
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
_NEGATION = re.compile(r"\b(?:no|non|not|never|without|neg|negative)\b|n['’]t\b|\w[ -]free$|[-−]$")
_PREFIXES = ("no", "non", "not", "un", "in", "im", "ir", "dis", "a")


def encode_binary(values: Any, name: str) -> tuple[Floats, Any]:
    """Return a column of two labels as 0.0 and 1.0, and the label that counted as 1.

    That is the larger of two numbers, or the word that means yes, or the label that the
    other negates. Failing those, it is the later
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
        labels = sorted(pd.unique(values).tolist(), key=lambda a: (str(a).casefold(), str(a)))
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
    one = max(labels) if numeric else _affirmative(*labels)
    whole = isinstance(one, float) and one.is_integer()
    return np.asarray(values == one, dtype=np.float64), int(one) if whole else one


def _affirmative(first: Any, second: Any) -> Any:
    # "NoDefault" and "no_default" are both "no default".
    a, b = (
        re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", str(label)).strip().lower()
        for label in (first, second)
    )
    return first if _meaning(a, b) > _meaning(b, a) else second


def _meaning(label: str, other: str) -> tuple[int, int]:
    """Rank a label: by a word that settles the matter, then by whether it is a negation."""
    prefixed = len(other) > 2 and label in (prefix + other for prefix in _PREFIXES)
    negated = prefixed or bool(_NEGATION.search(label))
    return (label in _MEANS_ONE) - (label in _MEANS_ZERO), -negated
