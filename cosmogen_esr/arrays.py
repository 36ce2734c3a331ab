"""Names for the kinds of array that cross between modules."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
Integer = int | np.int64
"""Kernels pass `np.int64(1)`, since Numba compiles a callee once more for each plain literal."""
Columns = dict[str, NDArray[Any]]
"""A table: arrays of one length, by name."""
Record = Any
"""One element of a structured array. Kernels pass it as one pointer, and know all its sizes."""


def new_record(dtype: np.dtype[Any], **fields: ArrayLike) -> Record:
    """Return a record with these fields set, and zeros in the others."""
    records = np.zeros(1, dtype)
    for name, value in fields.items():
        records[name] = value
    return records.view(np.recarray)[0]
