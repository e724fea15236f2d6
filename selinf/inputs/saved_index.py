"""Columns that saving a table adds: its row labels, and empty ones from a trailing delimiter."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from selinf._support.checks import listing
from selinf.inputs.notes import Notes

# What pandas, polars, pyarrow and R call a column whose header is blank, and reset_index's names.
_BLANK = re.compile(r"\s*|Unnamed: 0(\.\d+)*(_[xy])?|__index_level_\d+__|\.\.\.1|rownames")
_LATER_BLANK = re.compile(r"Unnamed: \d+(\.\d+)*|_duplicated_\d+")
_ANY_BLANK = re.compile(f"{_BLANK.pattern}|{_LATER_BLANK.pattern}")
_RESET = ("index", "level_0")
# A frame with none of these, and with names at both ends, is not searched any further.
_CLUES = ("Unnamed: 0", "Unnamed: 0_x", "", "__index_level_0__", "...1", "rownames", *_RESET)


def saved_index(frame: pd.DataFrame, names: list[Hashable]) -> list[Hashable]:
    """Return the columns, of those in ``names``, that number the rows or hold nothing."""
    ends = (str(name) for name in names[:1] + names[-1:])
    if not (any(map(frame.columns.__contains__, _CLUES)) or any(map(_ANY_BLANK.fullmatch, ends))):
        return []
    found: list[Hashable] = []
    for place, name in enumerate(names):
        if not isinstance(name, str):
            continue
        if name in _RESET:
            values = frame[name]
            saved = values.dtype.kind in "iu" and values.is_unique and _counts_rows(values)
        elif _BLANK.fullmatch(name):
            saved = not _has_fractions(frame[name])
        elif _LATER_BLANK.fullmatch(name):
            inner_level = 0 < place == len(found) and not _has_fractions(frame[name])
            saved = inner_level or frame[name].isna().all()
        else:
            continue
        if saved:
            found.append(name)
    return found if len(found) < len(names) else []


def _counts_rows(values: pd.Series) -> bool:
    return bool(values.is_monotonic_increasing or np.ptp(values.dropna()) == len(values) - 1)


def _has_fractions(values: pd.Series) -> bool:
    return values.dtype.kind == "f" and bool((values.dropna() != values.dropna().round()).any())


def note_saved_index(names: list[Hashable], notes: Notes) -> None:
    """Say which columns were left out, if any."""
    if names:
        notes.add(
            f"Set aside as a saved row index or an empty column: {listing(names)}. To use such a "
            "column, rename it.",
            saved_index=names,
        )
