"""Numerical checks that a loss is a smooth convex sum over rows, with the right derivatives."""

from collections.abc import Callable

import numpy as np

from selinf._support.arrays import Floats
from selinf.extensions.errors import InvalidProblemError
from selinf.extensions.gradient_loss import difference_step, spread
from selinf.losses.families import RowLoss

_BISECTIONS = 24


def _probes(y: Floats, centre: float) -> Floats:
    """Return ascending values of η for each row, on the scale of y and on that of a link."""
    steps = np.outer([-3, -0.7, 0.7, 3], [1.0, spread(y)]).reshape(-1, 1)
    return np.sort(centre + steps * np.random.default_rng(0).uniform(0.5, 1.5, (8, len(y))), axis=0)


def check_shape(slopes: Callable[[Floats], Floats], y: Floats, centre: float) -> None:
    """Refuse a loss, given by its gradient in η, that couples rows, is not convex or has a kink."""
    probes = _probes(y, centre)
    with np.errstate(all="ignore"):  # A probe outside the loss's domain gives NaN, and passes.
        found = np.array([slopes(eta) for eta in probes])
        found[~np.isfinite(found)] = np.nan
        slack = 1e-9 * np.maximum(np.abs(found[:-1]), np.abs(found[1:]))
        # Any two rows differ in some bit of their numbers, so one of them moves without the other.
        for bit in range((len(y) - 1).bit_length()):
            moved = (np.arange(len(y)) >> bit) % 2 == 1
            expected = np.where(moved, found[4], found[3])
            if np.any(np.abs(slopes(np.where(moved, probes[4], probes[3])) - expected) > slack[3]):
                raise InvalidProblemError(
                    "The loss is not a sum over rows: one row's derivative changes with another "
                    "row's linear predictor. The sandwich covariance needs such a sum."
                )
        if np.any(np.diff(found, axis=0) < -slack):
            raise InvalidProblemError(
                "The loss is not convex: its derivative falls as the linear predictor grows."
            )
        if _has_kink(slopes, probes[[2, 5]], found[[2, 5]]):
            raise InvalidProblemError(
                "The loss is not smooth: its derivative jumps, as that of an absolute value does. "
                "Round the kink off, as Huber's loss does."
            )


def _has_kink(slopes: Callable[[Floats], Floats], ends: Floats, found: Floats) -> bool:
    """Close in on each row's steepest rise, which keeps shrinking unless it is a jump."""
    rises = []
    for _ in range(_BISECTIONS):
        middle = ends.mean(axis=0)
        slope = slopes(middle)
        upper = found[1] - slope > slope - found[0]
        replaced = np.array([upper, ~upper])
        ends, found = np.where(replaced, middle, ends), np.where(replaced, slope, found)
        rises.append(found[1] - found[0])
    return bool(
        np.any((rises[-1] > 0.9 * rises[-3]) & (rises[-1] > 1e-4 * np.abs(found).max(axis=0)))
    )


def check_row_loss(loss: RowLoss, y: Floats) -> None:
    """Refuse a loss of the wrong shape, or one whose derivatives are not those of its value."""
    centre = loss.start(y)
    check_shape(lambda eta: loss.derivatives(eta, y)[0], y, centre)
    for eta in _probes(y, centre)[2:6]:
        step = difference_step(eta, y)
        with np.errstate(all="ignore"):
            below, at, above = (
                np.array([loss.value(point, y), *loss.derivatives(point, y)])
                for point in (eta - step, eta, eta + step)
            )
            # Across a change of formula, a difference lies between the derivatives at its ends.
            slack = np.abs(above - below)[1:] + 1e-4 * np.abs(at[1:])
            slack += 1e-12 * (np.abs(at[:2]) + np.abs(at[1]) + np.abs(eta * at[1:])) / step
            wrong = np.abs((above - below)[:2] / (2 * step) - at[1:]) > slack
        for name, rows in zip(["first", "second"], wrong, strict=True):
            if rows.any():
                row = int(rows.argmax())
                raise InvalidProblemError(
                    f"The loss's {name} derivative disagrees with a finite difference, at "
                    f"η = {eta[row]:.4g} and y = {y[row]:.4g}."
                )
