"""The offset, and a Poisson model's exposure, whose logarithm joins it."""

import numpy as np
from scipy import special

from selinf._support.arrays import Floats
from selinf.inputs.columns import Column, as_numbers
from selinf.inputs.notes import Notes, count_of

_LARGEST_LOG = 50  # no exposure is 5e21 of anything
# The rows with the smaller offsets have this many times the counts that the offset implies.
_DOUBTFUL, _ABSURD = 1.5, 10
_CLEARLY_BETTER = 5  # in log likelihood
_ADVICE = (
    "An offset is added to the log of the mean. For a time, size or population, pass it as "
    "exposure=, or its logarithm as offset=. If it is a logarithm after all, subtract its mean."
)


def read_offset(
    columns: dict[str, Column], family: str, y: Floats | None, notes: Notes
) -> Floats | None:
    """Return the offset plus the exposure's logarithm, as far as either is given."""
    offset = as_numbers(columns["offset"]) if "offset" in columns else None
    if offset is not None and y is not None and family == "poisson":
        _check_logarithm(offset, columns["offset"].label, y, notes)
    if "exposure" not in columns:
        return offset
    exposure = as_numbers(columns["exposure"])
    if exposure.min() <= 0:
        raise ValueError(
            f"{columns['exposure'].label} is zero or negative in {count_of((exposure <= 0).sum())}."
            " It is the time or size that a count was taken over, so drop those rows; if it is a "
            "logarithm already, pass it as offset=."
        )
    return np.log(exposure) + (0 if offset is None else offset)


def _check_logarithm(offset: Floats, label: str, y: Floats, notes: Notes) -> None:
    """Refuse an exposure that was not logged: counts then grow like it, not its exponential."""
    low, high = offset.min(), offset.max()
    if low < 0 or low == high or not np.isfinite(high):
        return
    span = f"{label} runs from {low:.4g} to {high:.4g}"
    if high > _LARGEST_LOG:
        raise ValueError(f"{span}, so it cannot be the logarithm of an exposure. {_ADVICE}")
    y, offset = y[offset > 0], offset[offset > 0]
    logged, flat, proportional = (
        y @ special.log_softmax(shift) for shift in (offset, 0 * offset, np.log(offset))
    )
    if proportional < max(logged + _CLEARLY_BETTER, flat):
        return
    smaller = offset < offset.mean()
    excess = y[smaller].sum() / y.sum() / special.softmax(offset)[smaller].sum()
    problem = f"{span}, and the counts grow in proportion to it, not to its exponential"
    if excess > _ABSURD:
        raise ValueError(f"{problem}, so it cannot be the logarithm of an exposure. {_ADVICE}")
    if excess > _DOUBTFUL:
        notes.add(f"The {problem}, so it may not be a logarithm. {_ADVICE}")
