"""Where along a winner's line it still wins, or all the same rows do.

At x, its own estimate has moved by x standard errors, and each other one by x times their
correlation. Every function returns intervals of x from left to right, one to a row.
"""

import numpy as np

from selinf._support.arrays import Bools, Floats
from selinf._support.compiling import compiled, compiled_leaf

_FAR = 2.0**30  # What holds this many standard errors beyond the data is taken to hold for ever.
_FINEST = 1e-13  # the relative width at which bisection stops
_PARALLEL = 1e-13  # the relative difference of two speeds that is only rounding
_NO, _UNDECIDED, _YES = -1, 0, 1


def stays_in_top(estimates: Floats, speeds: Floats, own: int, top: int) -> Floats:
    """Return where fewer than ``top`` estimates exceed one; each moves at its own speed."""
    leads, gains = estimates - estimates[own], speeds - speeds[own]
    moving = np.abs(gains) > _PARALLEL * speeds[own]
    ahead_at_first = np.count_nonzero(np.where(moving, gains < 0, leads > 0))
    crossings = -leads[moving] / gains[moving]
    order = np.argsort(crossings)
    ahead = ahead_at_first + np.cumsum(np.append(0, np.sign(gains[moving][order])))
    edges = np.concatenate([[-np.inf], crossings[order], [np.inf]])
    changes = np.diff(ahead < top, prepend=False, append=False)
    return edges[changes].reshape(-1, 2)


def same_top(estimates: Floats, speeds: Floats, won: Bools) -> Floats:
    """Return where every winner stays above every loser."""
    if won.all():
        return np.array([[-np.inf, np.inf]])
    winning, losing = estimates[won], estimates[~won]
    ends = []
    for sign in -1.0, 1.0:
        rising, chasing, end = sign * speeds[won], sign * speeds[~won], np.inf
        # The last winner's lead is concave, so Newton's method falls on its root from beyond.
        for _ in estimates:
            x = min(end, _FAR)
            last, first = np.argmin(winning + x * rising), np.argmax(losing + x * chasing)
            closing = chasing[first] - rising[last]
            if closing <= _PARALLEL * abs(rising[last]):
                break
            if not (meeting := (winning[last] - losing[first]) / closing) < end:
                break
            end = meeting
        ends.append(sign * end)
    return np.array([ends])


@compiled_leaf
def _passing(sizes: Floats, cutoffs: Floats, count: int) -> int:
    """Return the largest r, up to ``count``, for which r of the sizes reach the rth cutoff."""
    while count:
        reached = 0
        for size in sizes:
            reached += size >= cutoffs[count - 1]
        if reached >= count:
            break
        count = reached
    return count


@compiled_leaf
def _verdict(
    least: Floats, most: Floats, cutoffs: Floats, needed: Bools, size: int, ceiling: int
) -> tuple[int, int]:
    """Judge a stretch from each |z|'s bounds on it; return also the most that can pass there."""
    ceiling = _passing(most, cutoffs, ceiling)
    floor = _passing(least, cutoffs, ceiling)
    if ceiling == 0 or (size and not floor <= size <= ceiling):
        return _NO, ceiling
    verdict = _YES if floor and (floor == ceiling or not size) else _UNDECIDED
    easiest, hardest = cutoffs[(size or ceiling) - 1], cutoffs[max(size or floor, 1) - 1]
    for row in range(len(needed)):
        if needed[row] and most[row] < easiest:
            return _NO, ceiling
        if needed[row] and least[row] < hardest:
            verdict = _UNDECIDED
    return verdict, ceiling


@compiled
def still_passes(z: Floats, speeds: Floats, cutoffs: Floats, needed: Bools, size: int) -> Floats:
    """Return where a step-up rule passes the ``needed`` rows, and ``size`` in all unless that is 0.

    The rule passes the r largest |z|, for the largest r at which they all reach the rth cutoff. It
    is monotone in each |z|, so their bounds over a stretch either settle it or call for halving it.
    No piece is missed, however narrow.
    """
    far = _FAR + np.abs(z).max()
    least, most = np.empty(len(z)), np.empty(len(z))
    stretches, edges = [(0.0, far, len(z)), (-far, 0.0, len(z))], [-np.inf]
    inside = True  # of the stretch before, at first one beyond the search
    while stretches:
        left, right, ceiling = stretches.pop()
        middle = 0.5 * (left + right)
        finest = right - left < _FINEST * max(1.0, abs(middle))
        start, stop = (middle, middle) if finest else (left, right)
        for row in range(len(z)):
            first, last = z[row] + start * speeds[row], z[row] + stop * speeds[row]
            least[row] = min(abs(first), abs(last)) if first * last > 0 else 0.0
            most[row] = max(abs(first), abs(last))
        verdict, ceiling = _verdict(least, most, cutoffs, needed, size, ceiling)
        if verdict == _UNDECIDED and not finest:
            stretches.append((middle, right, ceiling))
            stretches.append((left, middle, ceiling))
        elif inside != (verdict == _YES):
            inside = not inside
            if left == -far:
                edges.pop()
            else:
                edges.append(left)
    if inside:
        edges.append(np.inf)
    return np.array(edges).reshape(-1, 2)
