"""Limits on how deeply operators may sit inside each other. It does not import Numba."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray
from cosmogen_esr.expressions.operators import ARITY, CODE_COUNT, PADDING


class Limit(NamedTuple):
    """No path from the root to a leaf may hold more than `most` of these operators."""

    codes: tuple[int, ...]
    most: int


def room_left(codes: NDArray[np.uint8], limits: Sequence[Limit]) -> NDArray[np.int16]:
    """Return how many more operators each limit allows around each row: [row, limit]."""
    counts = np.zeros((CODE_COUNT, len(limits)), np.int16)
    for index, limit in enumerate(limits):
        counts[list(limit.codes), index] = 1
    rows = np.arange(len(codes))
    stack = np.zeros((len(codes), codes.shape[1] // 2 + 2, len(limits)), np.int16)
    top = np.zeros(len(codes), np.int64)
    for column in codes.T if limits else ():
        arity = np.where(column == PADDING, 1, ARITY[column])  # Padding leaves the top as it is.
        last = top
        top = top + 1 - arity
        deepest = np.maximum(stack[rows, top], stack[rows, last]) * (arity > 0)[:, None]
        stack[rows, top] = deepest + counts[column]
    return np.array([limit.most for limit in limits], np.int16) - stack[:, 1]


def keeps_to(codes: NDArray[np.uint8], limits: Sequence[Limit]) -> BoolArray:
    """Return whether each row keeps to every limit."""
    return np.asarray((room_left(codes, limits) >= 0).all(axis=1))
