"""Text as people type it: spaces never make a level, nor does letter case in a word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from selinf._support.checks import listing
from selinf.inputs.notes import Notes, first_few

_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# Three letters in a row make a word, unless they are part of an identifier such as "0x1abc7f".
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{3,}\d*(?![^\W_])|^(?:no|ok|on|up)$")
_GENOTYPE = re.compile(r"(?:(\w)\1++\W?)+")  # such as AaBb
_STYLES = (str.capitalize, str.title, str.lower, str.upper)
_MISSING_MARKS = {"", "-", "--", ".", "?", "#n/a", "missing", "n/a", "na", "nan", "null"}


def trimmed(label: str) -> str:
    """Drop outer, repeated and invisible spaces, and write each accent one way."""
    if not (label.isascii() and label.isprintable()):
        label = unicodedata.normalize("NFC", _INVISIBLE.sub("", label))
    return " ".join(label.split())


def identity(label: str) -> str:
    """Return what two spellings of one label have in common."""
    label = trimmed(label)
    folded = _folded(label)
    return folded if _WORD.search(folded) and not _GENOTYPE.fullmatch(folded) else label


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def looks_missing(label: Any) -> bool:
    """Tell whether a label is one of the usual marks for a missing value."""
    return isinstance(label, str) and label.strip().lower() in _MISSING_MARKS


def is_text(values: Any) -> bool:
    """Tell whether an array or a series may hold text. A categorical is taken as it is."""
    return values.dtype.kind in "OU" and not isinstance(values.dtype, pd.CategoricalDtype)


class Spellings:
    """Gives each label of a column one spelling, and remembers what it changed or doubts."""

    def __init__(self) -> None:
        self._changed: dict[Hashable, dict[str, str | None]] = {}
        self._doubtful: dict[Hashable, list[str]] = {}

    def tidy(self, values: Any, name: Hashable, *, exact_codes: bool = False) -> Any:
        """Return an array or a series of text itself if it is tidy, or else a new array.

        Blanks become missing values. Short codes that differ only in case are refused, unless
        ``exact_codes`` says that they are meant to differ.
        """
        try:
            codes, found = pd.factorize(values)
        except TypeError:  # lists, which are refused later
            return values
        labels = found.tolist()
        counts = np.bincount(codes[codes >= 0], minlength=len(labels)).tolist()
        texts = {a: n for a, n in zip(labels, counts, strict=True) if isinstance(a, str)}
        spelled = _spellings(texts)
        kept = [label for label in dict.fromkeys(spelled.values()) if label]
        if not exact_codes:
            _refuse_ambiguous_codes(kept, name)
        if marks := list(filter(looks_missing, kept)):
            self._doubtful[name] = marks
        if not (changed := {old: new for old, new in spelled.items() if old != new}):
            return values
        self._changed[name] = changed
        tidied = np.empty(len(labels) + 1, dtype=object)  # the code -1 reads the last, None
        tidied[:-1] = [changed.get(label, label) for label in labels]
        if None in changed.values():  # only the blanks may have kept it from being read as numbers
            numbers = pd.to_numeric(tidied, errors="coerce")
            if np.array_equal(pd.isna(numbers), pd.isna(tidied)):
                return numbers[codes]
        return tidied[codes]

    def note(self, notes: Notes) -> None:
        """Add one sentence on all respellings, and one on all doubtful labels."""
        if self._changed:
            examples = first_few(
                f"{old!r} as {repr(new) if new else 'missing'} in {_title(name)}"
                for name, changes in self._changed.items()
                for old, new in changes.items()
            )
            notes.add(
                f"Spaces and letter case make no level: read {examples}.", respelled=self._changed
            )
        if self._doubtful:
            marks = dict.fromkeys(mark for marks in self._doubtful.values() for mark in marks)
            names = list(self._doubtful)
            place = _title(names[0]) if len(names) == 1 else f"columns {listing(names, 3)}"
            verb = "counts as a label" if len(marks) == 1 else "count as labels"
            notes.add(
                f"In {place}, {listing(marks)} {verb}, not as a missing value.",
                doubtful_labels=self._doubtful,
            )


class Argument(str):
    """What messages call an argument, such as y, as distinct from the name of a column of X."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # stored results name no private class


def _title(name: Hashable) -> str:
    return str(name) if isinstance(name, Argument) else f"column {name!r}"


def _spellings(counts: dict[str, int]) -> dict[str, str | None]:
    """Choose each label's spelling; None for a blank."""
    trims = {label: trimmed(label) for label in counts}
    if len(set(map(_folded, trims.values()))) == len(set(trims.values())):
        return {label: trim or None for label, trim in trims.items()}
    variants: dict[str, Counter[str]] = {}
    for label, trim in trims.items():
        variants.setdefault(identity(trim), Counter())[trim] += counts[label]

    # One style for the whole column, where it can be had, keeps the levels' alphabetical order.
    def reach(style: Any) -> tuple[int, int]:
        rows = [sum(n for a, n in each.items() if a == style(a)) for each in variants.values()]
        return int(np.count_nonzero(rows)), sum(rows)

    style = max(_STYLES, key=reach)
    chosen = {
        key: min(each, key=lambda label: (label != style(label), -each[label], label))
        for key, each in variants.items()
    }
    return {label: chosen[identity(trim)] or None for label, trim in trims.items()}


def _refuse_ambiguous_codes(labels: Collection[str], name: Hashable) -> None:
    counts = Counter(label.casefold() for label in labels)
    if alike := sorted(label for label in labels if counts[label.casefold()] > 1):
        raise ValueError(
            f"The codes {listing(alike, 6)} in {_title(name)} differ only in letter case, so it is "
            'ambiguous whether they are the same. If they differ, use .astype("category"); if '
            "not, .str.upper()."
        )
