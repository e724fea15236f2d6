"""log w from reruns on a lattice: w(x) = Σₖ 1{the event holds at sₖ} · g(sₖ − x).

The query saw U = T + noise. With U held fixed modulo the spacing, which is the noise's standard
deviation, this sum is exact for any rule that gives one answer for each data set.
"""

import math

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_inline
from selinf.selection.line_noise import LineNoise
from selinf.weights.curves import ANCHOR, CURVATURE, LEFT, RIGHT, SLOPE, VALUE

_WINDOW = 15  # lattice points around the largest term, beyond which none counts
_KNOTS_PER_SD = 3
_OUTWARDS = [*range(10), 11, 13, 16, 20, 26, 36, 54, 90, 160, 300]
_AROUND = [sign * offset for sign in (-1, 1) for offset in _OUTWARDS]
_NORMAL = np.empty((2, 0))  # in place of a table


def lattice_curve(runs: Floats, noise: LineNoise, line: int, tuning: Floats) -> Floats:
    """Return log w as a curve, given the stretches of shifts on which the event holds.

    ``tuning`` is the slope at 0 and the curvature, in the shift, of the log chance of any level
    that the query drew.
    """
    sd, observed = noise.sd[line], noise.observed[line]
    # The largest term for x is at the shift (x − centre) / stretch.
    centre, stretch = observed - sd**2 * tuning[0], 1 - sd**2 * tuning[1]
    step, ends = sd / _KNOTS_PER_SD, runs[np.isfinite(runs)].tolist() or [0.0]
    nearest = [round((centre + stretch * end) / step) for end in ends]
    places, table = {place + offset for place in nearest for offset in _AROUND}, _NORMAL
    if noise.other_law is not None:  # Its sums ripple, even far from any end.
        places.update(range(-75, 75))
        reach = step * max(map(abs, places)) + max(map(abs, ends)) + abs(centre) + _WINDOW * sd
        table = noise.other_law(line, reach)
    law = sd, observed, centre, stretch, tuning[0], tuning[1]
    return _through(step * np.array(sorted(places)), runs, law, table)


type _Law = tuple[float, float, float, float, float, float]


@compiled_inline
def _interpolated(table: Floats, d: float) -> float:
    low, high = 0, table.shape[1] - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if table[0, middle] <= d else (low, middle)
    share = (d - table[0, low]) / (table[0, high] - table[0, low])
    return float(table[1, low] + share * (table[1, high] - table[1, low]))


@compiled_inline
def _log_sum(x: float, runs: Floats, law: _Law, table: Floats) -> float:
    sd, observed, centre, stretch, slope, curvature = law
    peak, top, total = np.rint((x - centre) / stretch / sd) - _WINDOW // 2, -math.inf, 0.0
    for run in range(len(runs)):
        first, last = np.ceil(runs[run, 0] / sd), np.floor(runs[run, 1] / sd)
        start = max(min(peak, last - _WINDOW + 1), first)
        for point in range(int(min(last - start + 1, _WINDOW))):
            shift = sd * (start + point)
            term = shift * (slope + 0.5 * curvature * shift)
            if table.shape[1]:
                term += _interpolated(table, shift - x)
            else:
                term -= 0.5 * ((shift - x + observed) / sd) ** 2
            if term > top:
                top, total = term, 1 + total * math.exp(top - term)
            elif term > top - 36:
                total += math.exp(term - top)
    return top + math.log(total)


@compiled
def _through(knots: Floats, runs: Floats, law: _Law, table: Floats) -> Floats:
    """Fit a concave quadratic between each two knots; the outermost two go on for ever."""
    curve, after = np.empty((len(knots) - 1, 6)), _log_sum(knots[0], runs, law, table)
    for gap in range(len(curve)):
        piece, left, right = curve[gap], knots[gap], knots[gap + 1]
        middle = _log_sum((left + right) / 2, runs, law, table)
        before, after = after, _log_sum(right, runs, law, table)
        bend = 4 * (before - 2 * middle + after) / (right - left) ** 2
        piece[LEFT], piece[RIGHT], piece[ANCHOR] = left, right, (left + right) / 2
        # A piece that bends upwards is made straight, at its mean height.
        piece[VALUE] = middle + max(bend, 0.0) * (right - left) ** 2 / 24
        piece[SLOPE], piece[CURVATURE] = (after - before) / (right - left), min(bend, 0.0)
    curve[0, LEFT], curve[-1, RIGHT] = -math.inf, math.inf
    return curve
