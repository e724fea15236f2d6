"""Tells measurements that were read as text from the labels of a factor."""

import re
from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from selinf._support.checks import listing
from selinf.inputs.spelling import looks_missing

# With more levels than this, text that looks like measurements or identifiers is not a factor.
FEW_LEVELS = 10
_RARE = 0.05  # labels such as "3+" or "2b" are levels if they fill this share of the rows
_COMMAS = re.compile(r"[-+−]?\d[\d. ]*(?:,\d+)+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_NUMBER = re.compile(r"[-+−]?\d(?:[\d.,'’ ]*\d)?")


def comma_advice(labels: list[str]) -> str:
    """Return advice if some of this text is numbers written with commas."""
    if not any(map(_COMMAS.fullmatch, labels)):
        return ""
    return (
        'Those are decimal commas or thousands separators: read the file with decimal="," or '
        'thousands=",".'
    )


def refuse_numbers_as_text(name: Hashable, factor: pd.Categorical) -> None:
    """Refuse text that is, or may well be, a column of numbers."""
    levels = factor.categories.tolist()
    if not re.search(r"\d", "".join(levels)):
        return
    unread = pd.isna(pd.to_numeric(np.array(levels, dtype=object), errors="coerce"))
    stray = [level for level, odd in zip(levels, unread, strict=True) if odd]
    commas = list(filter(_COMMAS.fullmatch, stray))
    if commas and 2 * (len(stray) - len(commas)) <= len(levels):
        problem, advice = f"with commas, such as {listing(commas, 3)}", comma_advice(commas)
    elif _are_numbers(len(levels) - len(stray), stray, unread[factor.codes].mean()):
        problem = f"as text, mixed with {listing(stray, 3)}" if stray else "as text"
        advice = (
            'Convert it with pandas.to_numeric(column, errors="coerce"), which turns other text '
            "into missing values."
        )
    elif _share_a_unit(stray):
        problem = f"with a unit or separator, such as {listing(stray, 3)}"
        advice = "Remove that, and convert it with pandas.to_numeric."
    else:
        return
    raise ValueError(
        f"Column {name!r} holds numbers {problem}. {advice} If it is a factor, give it a "
        "categorical dtype."
    )


def _are_numbers(numbers: int, stray: list[str], share_stray: float) -> bool:
    if numbers > max(FEW_LEVELS, len(stray)):
        return True
    if not (numbers and stray):
        return False
    if all(map(looks_missing, stray)):
        return True
    words = [label for label in stray if not re.search(r"\d", label)]
    return numbers >= max(2, len(stray)) and (bool(words) or share_stray < _RARE)


def _share_a_unit(labels: list[str]) -> bool:
    """Tell whether many labels are like "12%", "$1,200" or "5.2 mg", but not "#12" or "12b"."""
    forms = Counter(_NUMBER.sub("0", label) for label in labels)
    return any(
        count > FEW_LEVELS and re.fullmatch(r"[-−]?[$€£¥]? ?0(?![a-zA-Z]$) ?\D{0,8}", form)
        for form, count in forms.items()
    )
