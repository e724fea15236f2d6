"""Puts into words what was learned: by a user's algorithm, or by a tree."""

import contextlib
import functools
import inspect
import textwrap
from collections.abc import Hashable
from typing import Any

import numpy as np

from selinf._support.arrays import Bools

_Condition = tuple[int, bool, float]  # a column, whether it is above, and the threshold

_MOST_VALUES = 10
_WIDTH = 100


def describe(learned: Any) -> str:
    """Return an object's own text, or else the small values that a function has captured."""
    if isinstance(learned, functools.partial):
        names = inspect.signature(learned.func).parameters
        captured = dict(zip(names, learned.args, strict=False)) | learned.keywords
    elif inspect.isfunction(learned):
        parameters = inspect.signature(learned).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        captured = _closure(learned) | defaults
    elif inspect.ismethod(learned):
        return describe(learned.__self__)
    elif str(learned) == object.__repr__(learned):
        captured = getattr(learned, "__dict__", {})
    else:
        return textwrap.shorten(str(learned), _WIDTH)
    texts = {name: _text(value) for name, value in captured.items()}
    summary = ", ".join(f"{name}={text}" for name, text in texts.items() if text is not None)
    return textwrap.shorten(summary, _WIDTH) or getattr(learned, "__name__", type(learned).__name__)


def _closure(function: Any) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # A name that only another branch assigns.
            values[name] = cell.cell_contents
    return values


def _text(value: Any) -> str | None:
    """Write a number, a string or a short list of them; None for anything else."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        value = value.item()
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, int | str):
        return repr(value)
    is_vector = isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1
    if is_vector and len(value) <= _MOST_VALUES:
        items = [_text(item) for item in value]
        return None if None in items else f"[{', '.join(map(str, items))}]"
    return None


def describe_leaves(tree: Any, chosen: Bools, terms: list[tuple[Hashable, Any]]) -> str:
    """Write the conditions that lead to a tree's chosen leaves; ``chosen`` is by node."""

    def paths(node: int) -> list[list[_Condition]]:
        left, right = tree.children_left[node], tree.children_right[node]
        if left < 0:
            return [[]] if chosen[node] else []
        below, above = paths(left), paths(right)
        if below == above:  # This split makes no difference.
            return below
        feature, threshold = int(tree.feature[node]), float(tree.threshold[node])
        for is_above, side, other in [(False, below, above), (True, above, below)]:
            if side == [[]]:  # "x or (not x and y)" is "x or y".
                return [[(feature, is_above, threshold)], *other]
        return [
            [(feature, is_above, threshold), *path]
            for is_above, branch in [(False, below), (True, above)]
            for path in branch
        ]

    texts = [_conjunction(path, terms) for path in paths(0)]
    if len(texts) > 1:
        texts = [f"({text})" if " and " in text else text for text in texts]
    return " or ".join(texts) or "nobody"


def _conjunction(path: list[_Condition], terms: list[tuple[Hashable, Any]]) -> str:
    # A deeper bound on the same side of the same column is the tighter one.
    bounds = {(term, is_above): threshold for term, is_above, threshold in path}
    texts = []
    for (term, is_above), threshold in bounds.items():
        name, level = terms[term]
        name = name if isinstance(name, str) else f"column {name}"
        if level is None:
            texts.append(f"{name} {'>' if is_above else '<='} {threshold:.5g}")
        else:
            texts.append(f"{name} {'==' if is_above else '!='} {level!r}")
    return " and ".join(texts) or "everybody"
