"""Columns that add nothing: constants, copies of other columns, and the response itself."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf.inputs.matrices import dense_matrix, sparse_matrix, to_dense
from selinf.losses.design import ColumnSummary, summarize_columns

_ROUNDING = 1e-14  # a column whose sd is below this share of its mean varies by rounding alone
_TOLERANCE = 1e-7  # the largest root mean square difference between copies, in their sds
_BLOCK = 2**19  # entries compared at a time
_MOST_LISTED = 10


def find_redundant(
    X: Any,
    names: list[Hashable],
    summary: ColumnSummary,
    intercept: bool,
    ignored: Sequence[int] = (),
) -> dict[int, str]:
    """Return the constant columns and the later copies of others, in order, with the reasons."""
    mean, sd, fingerprint = summary
    constant = sd <= _ROUNDING * np.abs(mean)
    scale = np.copysign(sd, fingerprint)
    reasons: dict[int, str] = {}
    candidates = np.arange(len(sd))
    if constant.any():
        # Without an intercept, a constant other than 0 is a predictor, and may have copies.
        useless = constant if intercept else constant & (mean == 0)
        reasons = dict.fromkeys(np.flatnonzero(useless).tolist(), "constant")
        candidates = np.flatnonzero(~useless)
        scale, fingerprint = np.where(constant, mean, scale), np.where(constant, 0, fingerprint)
    if ignored:
        candidates = np.setdiff1d(candidates, ignored)
    keys = fingerprint[candidates] / scale[candidates]
    for copy, original in _copies(X, candidates, keys, scale, intercept):
        reasons[copy] = f"a copy of {names[original]!r}"
    return dict(sorted(reasons.items()))


def _copies(
    X: Any, columns: Ints, keys: Floats, scale: Floats, intercept: bool
) -> list[tuple[int, int]]:
    """Pair each later copy with the first column like it. Copies have nearly equal keys."""
    order = keys.argsort()
    keys = keys[order]
    apart = keys[1:] - keys[:-1] > _TOLERANCE
    if apart.all():
        return []
    columns, runs = columns[order], np.append(0, apart.cumsum())
    order = np.lexsort((columns, runs))
    columns, runs = columns[order], runs[order]
    pairs: list[tuple[int, int]] = []
    # Each round compares every run of close keys with its first column, and keeps what differs.
    while len(columns):
        firsts = columns[np.searchsorted(runs, runs)]
        later = columns != firsts
        columns, runs, firsts = columns[later], runs[later], firsts[later]
        same = _are_copies(X, columns, firsts, scale, intercept)
        pairs += zip(columns[same].tolist(), firsts[same].tolist(), strict=True)
        columns, runs = columns[~same], runs[~same]
    return pairs


def _are_copies(X: Any, these: Ints, those: Ints, scale: Floats, intercept: bool) -> Bools:
    as_matrix = dense_matrix if isinstance(X, np.ndarray) else sparse_matrix
    width = max(1, _BLOCK * X.shape[1] // max(X.size, 1))  # a sparse size counts stored entries
    same = np.empty(len(these), dtype=bool)
    for start in range(0, len(these), width):
        a, b = these[start : start + width], those[start : start + width]
        gap = summarize_columns(as_matrix(X[:, a] / scale[a] - X[:, b] / scale[b]))
        distance = gap.sd if intercept else np.hypot(gap.sd, gap.mean)
        same[start : start + width] = distance <= _TOLERANCE
    return same


def describe_redundant(reasons: dict[int, str], names: list[Hashable]) -> str:
    """List the first few redundant columns with their reasons."""
    listed = [f"{names[j]!r} ({reasons[j]})" for j in list(reasons)[:_MOST_LISTED]]
    more = len(reasons) - len(listed)
    return ", ".join(listed) + (f" and {more} more constant or copied columns" if more else "")


def find_column(X: Any, means: Floats, weights: Floats | None, values: Floats) -> int | None:
    """Return the first column of X that equals ``values``, looking at few of the others."""
    top = int(np.abs(values).argmax())
    mean = values.sum() / len(values) if weights is None else weights @ values / weights.sum()
    candidates = np.flatnonzero(np.abs(means - mean) <= _TOLERANCE * abs(values[top]))
    if len(candidates):  # all of them, if X and y are centred
        candidates = candidates[to_dense(X[[top]])[0, candidates] == values[top]]
    for j in candidates.tolist():
        if np.array_equal(to_dense(X[:, [j]])[:, 0], values):
            return int(j)
    return None
