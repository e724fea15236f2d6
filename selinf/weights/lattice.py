"""log w from reruns on a lattice: w(x) = Σₖ 1{the event holds at sₖ} · g(sₖ − x).

The query saw U = T + noise. With U held fixed modulo the spacing, which is the noise's standard
deviation, this sum is exact for any rule that gives one answer for each data set.
"""

import numpy as np

from selinf._support.arrays import Floats
from selinf.selection.line_noise import LineNoise

_WINDOW = np.arange(15)  # lattice points around the largest term, beyond which none counts
_KNOTS_PER_SD = 3
_OUTWARDS = np.array([*range(10), 11, 13, 16, 20, 26, 36, 54, 90, 160, 300])
_AROUND = np.append(-_OUTWARDS[:0:-1], _OUTWARDS)


def lattice_curve(runs: Floats, noise: LineNoise, line: int, tuning: Floats) -> Floats:
    """Return log w as a curve, given the stretches of shifts on which the event holds.

    ``tuning`` is the slope at 0 and the curvature, in the shift, of the log chance of any level
    that the query drew.
    """
    sd, observed = noise.sd[line], noise.observed[line]
    # The largest term for x is at the shift (x − centre) / stretch.
    centre, stretch = observed - sd**2 * tuning[0], 1 - sd**2 * tuning[1]
    step, ends = sd / _KNOTS_PER_SD, runs[np.isfinite(runs)]
    places = np.round((centre + stretch * np.append(ends, [] if len(ends) else [0.0])) / step)
    knots = np.add.outer(places, _AROUND).ravel()
    if noise.other_law is not None:  # Its sums ripple, even far from any end.
        knots = np.append(knots, np.arange(-75, 75))
    knots = step * np.unique(knots)
    x = np.empty(2 * len(knots) - 1)
    x[::2], x[1::2] = knots, (knots[1:] + knots[:-1]) / 2

    first, last = np.ceil(runs[:, 0] / sd), np.floor(runs[:, 1] / sd)
    peak = np.round((x - centre) / stretch / sd)[:, None] - len(_WINDOW) // 2
    points = np.maximum(np.minimum(peak, last - _WINDOW[-1]), first)[..., None] + _WINDOW
    shifts = sd * points
    terms = noise.log_density(line, shifts - x[:, None, None])
    terms += shifts * (tuning[0] + 0.5 * tuning[1] * shifts)
    terms = np.where(points <= last[:, None], terms, -np.inf).reshape(len(x), -1)
    top = terms.max(axis=1)
    return _through(x, top + np.log(np.exp(terms - top[:, None]).sum(axis=1)))


def _through(x: Floats, values: Floats) -> Floats:
    """Fit a concave quadratic to each three points; the outermost two go on for ever."""
    widths, before, middle, after = np.diff(x[::2]), values[:-2:2], values[1::2], values[2::2]
    bend = 4 * (before - 2 * middle + after) / widths**2
    # A piece that bends upwards is made straight, at its mean height.
    middle = middle + np.maximum(bend, 0) * widths**2 / 24
    parts = x[:-2:2], x[2::2], x[1::2], middle, (after - before) / widths, np.minimum(bend, 0)
    curve = np.column_stack(parts)
    curve[0, 0], curve[-1, 1] = -np.inf, np.inf
    return curve
