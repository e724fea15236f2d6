"""Checks of the arguments that many functions share."""

import difflib
import math
import reprlib
from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from selinf._support.arrays import Floats


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_finite(name: str, value: Any) -> float:
    """Return ``value`` if it is a finite number."""
    if not _is_number(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    """Return ``value`` if it is True or False; text such as "no" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def as_floats(name: str, values: Any) -> Floats:
    """Return a new array of ``values``, which must be numbers."""
    try:
        return np.array(values, dtype=float)
    except TypeError, ValueError:
        raise ValueError(f"{name} must hold numbers, not {reprlib.repr(values)}.") from None


def check_fraction(name: str, value: Any) -> float:
    """Return ``value`` if it lies strictly between 0 and 1."""
    if not (_is_number(value) and 0 < value < 1):
        raise ValueError(f"{name} must be a fraction strictly between 0 and 1, not {value!r}.")
    return float(value)


def check_positive(name: str, value: Any, *, zero: bool = False) -> float:
    """Return ``value`` if it is a finite number above 0, or 0 itself where that is allowed."""
    if not (_is_number(value) and (value > 0 or (zero and value == 0))):
        wanted = "zero or a positive number" if zero else "a positive number"
        raise ValueError(f"{name} must be {wanted}, not {reprlib.repr(value)}.")
    return float(value)


def check_count(name: str, value: Any, *, least: int = 1) -> int:
    """Return ``value`` if it is a whole number of at least ``least``."""
    if not (_is_number(value) and isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    """Return ``value`` if it is one of ``choices``."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {listing(choices)}, not {value!r}.")
    return value


def listing(names: Iterable[Any], most: int = 10) -> str:
    """Quote the first few names for a message."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def suggestion(name: Any, known: Iterable[Any]) -> str:
    """Return a sentence that offers the known name nearest to a mistyped one."""
    known = list(known)
    by_text = {str(candidate).lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_text, n=1)
    if nearest:
        return f"Did you mean {by_text[nearest[0]]!r}?"
    return f"The choices are {listing(known)}."


def named(names: list[Hashable]) -> str:
    """List names; bare column numbers would read as values, so they get a noun."""
    if not all(isinstance(name, Integral) for name in names):
        return listing(names)
    return f"{'feature' if len(names) == 1 else 'features'} {listing(names)}"
