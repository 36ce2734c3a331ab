"""Names for the kinds of array that cross between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
Integer = int | np.int64
"""Kernels pass `np.int64(1)`, since Numba compiles a callee once more for each plain literal."""
Columns = dict[str, NDArray[Any]]
"""A table: arrays of one length, by name."""
