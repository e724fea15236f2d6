"""Finds where along each line a selection stays the same, with few reruns."""

import time
from collections.abc import Iterator

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.progress import LateBar
from selinf.problems.reruns import SAME_OUTCOME, Rerun

_BARE_STEP, _NOISY_STEP = 0.25, 0.45  # in standard errors, where the noise's own step is no larger
_ROUNDS = 80


def _first_shifts(null: float, spacing: float) -> Floats:
    """Return even steps wherever an interval or the p-value has weight, and a few beyond."""
    if spacing:
        spread = np.hypot(1, spacing)  # of what the query saw
        step = spacing * max(1, round(_NOISY_STEP / spacing))
        left, right = spread * min(max(4 - null / spread, 7.5), 11), 5.8 * spread
    else:
        step, left, right = _BARE_STEP, min(max(4 - null, 6), 11), 5.0
    near = step * np.arange(-int(left / step), int(right / step) + 1)
    around_null = [null + offset for offset in (-8, -4, -2, 0, 2, 4) if null + offset < -left]
    far = [-1.5 * left, 1.5 * right, 3 * right, *around_null]
    far = [spacing * round(shift / spacing) for shift in far] if spacing else far
    return np.array(sorted({*near.tolist(), *far}))


def scan(
    rerun: Rerun, nulls: Floats, spacings: Floats, levels: tuple[int, int], tolerance: float
) -> list[tuple[Floats, Ints]]:
    """Return each line's shifts in order and their agreements, clipped to the two ``levels``.

    Each change is bisected down to neighbours on the line's lattice or, where its spacing is 0,
    until it moves the p-value by less than a share ``tolerance``.
    """
    grids = [_first_shifts(*pair) for pair in zip(nulls.tolist(), spacings.tolist(), strict=True)]
    new_lines = np.repeat(np.arange(len(grids)), [len(grid) for grid in grids])
    new_shifts = np.concatenate(grids)
    moved = new_shifts != 0
    lines, shifts = new_lines[~moved], new_shifts[~moved]
    found = np.full(len(lines), min(SAME_OUTCOME, levels[1]))
    new_lines, new_shifts = new_lines[moved], new_shifts[moved]
    with LateBar("rerunning", len(grids)) as bar:
        for attempt in range(_ROUNDS):
            for part in _in_parts(new_lines) if attempt == 0 else [slice(None)]:
                agreement = rerun(new_lines[part], new_shifts[part])
                found = np.append(found, np.clip(agreement, levels[0] - 1, levels[1]))
                bar.update(int(np.ptp(new_lines[part])) + 1 if attempt == 0 else 0)
            lines, shifts = np.append(lines, new_lines), np.append(shifts, new_shifts)
            order = np.lexsort((shifts, lines))
            lines, shifts, found = lines[order], shifts[order], found[order]
            at = np.flatnonzero((lines[1:] == lines[:-1]) & (found[1:] != found[:-1]))
            # A change among the finer agreements touches no interval.
            slack = np.where(np.minimum(found[at], found[at + 1]) < levels[0], 1, 4) * tolerance
            new_lines, new_shifts = _midpoints(
                lines[at], shifts[at], shifts[at + 1], nulls, spacings, slack
            )
            if len(new_lines) == 0:
                break
    cuts = np.flatnonzero(np.diff(lines)) + 1
    return list(zip(np.split(shifts, cuts), np.split(found, cuts), strict=True))


def _in_parts(lines: Ints) -> Iterator[slice]:
    """Yield one line at a time, so that progress shows; or the rest at once if one was quick."""
    start = 0
    while start < len(lines):
        began, stop = time.monotonic(), int(np.searchsorted(lines, lines[start], side="right"))
        yield slice(start, stop)
        start = stop
        if start < len(lines) and (time.monotonic() - began) * (lines[-1] + 1) < 0.5:
            yield slice(start, None)
            return


def _midpoints(
    lines: Ints, low: Floats, high: Floats, nulls: Floats, spacings: Floats, tolerance: Floats
) -> tuple[Ints, Floats]:
    middle, spacing = (low + high) / 2, spacings[lines]
    from_observed, from_null = np.abs(middle), np.abs(middle - nulls[lines])
    # The normal density falls at the rate of its distance from the null.
    allowed = 2 * tolerance * np.minimum(from_observed, 1) / np.clip(from_null, 1, 40)
    allowed = np.where(np.minimum(from_observed, from_null) > 6, 50 * tolerance, allowed)
    wide = high - low > np.where(spacing > 0, 1.5 * spacing, np.maximum(allowed, 1e-10))
    middle = np.where(spacing > 0, spacing * np.round(middle / np.maximum(spacing, 1e-300)), middle)
    wide &= (low < middle) & (middle < high)
    return lines[wide], middle[wide]


def runs(shifts: Floats, holds: Ints) -> Floats:
    """Return the two ends of each stretch that holds, halfway to the neighbours that do not."""
    edges = np.concatenate([[-np.inf], (shifts[1:] + shifts[:-1]) / 2, [np.inf]])
    padded = np.concatenate([[False], holds, [False]])
    return edges[padded[1:] != padded[:-1]].reshape(-1, 2)
