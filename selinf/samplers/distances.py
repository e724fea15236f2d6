"""How far a move can go, backwards and forwards, before it meets a linear constraint.

A running minimum of integers vectorizes, and one of floats does not. So distances are compared by
their bits, which order the positive floats and put negative ones and NaN after them all.
"""

import math
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled_inline


@compiled_inline
def _bits(value: float) -> Any:
    return np.float64(value).view(np.uint64)


@compiled_inline
def _floats(back: Any, forth: Any) -> tuple[float, float]:
    return float(np.uint64(back).view(np.float64)), float(np.uint64(forth).view(np.float64))


@compiled_inline
def _meet(back: Any, forth: Any, slack: float, slowness: float) -> tuple[Any, Any]:
    reach = (slack if slack > 1e-100 else 1e-100) * slowness
    return min(back, _bits(reach)), min(forth, _bits(-reach))


@compiled_inline
def within_faces(slack: Floats, slowness: Floats, back: float, forth: float) -> tuple[float, float]:
    """Shorten two distances, given each face's slack and the reciprocal of that slack's speed."""
    behind, ahead = _bits(abs(back)), _bits(abs(forth))
    for face in range(len(slack)):
        behind, ahead = _meet(behind, ahead, slack[face], slowness[face])
    return _floats(behind, ahead)


@compiled_inline
def within_box(
    position: Floats, lower: Floats, upper: Floats, direction: Floats
) -> tuple[float, float]:
    """Return the two distances, in multiples of ``direction``, to the sides of a box."""
    behind = ahead = _bits(math.inf)
    for i in range(len(position)):
        slowness = 1 / direction[i]
        behind, ahead = _meet(behind, ahead, position[i] - lower[i], slowness)
        ahead, behind = _meet(ahead, behind, upper[i] - position[i], slowness)
    return _floats(behind, ahead)
