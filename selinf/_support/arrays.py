"""Names for the array types that pass between layers."""

from typing import Any

from numpy.typing import NDArray

# The dtypes are left open: the names document intent, and Numba checks them where it matters.
type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Bools = NDArray[Any]
