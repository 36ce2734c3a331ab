"""Fold models that share a family or a fitted history into the best of them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, IntArray

SAME_HISTORY = 0.01  # in w, at every z < 3
_FIRST_BLOCK, _LARGEST_BLOCK = 2**12, 2**17


def same_history(histories: NDArray[Any], history: NDArray[Any]) -> BoolArray:
    """Return which rows of w(a) cannot be told from this one."""
    return np.asarray((np.abs(histories - history) <= SAME_HISTORY).all(axis=1))


class _Index:
    """Finds the places in an array whose values lie in a range."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._order = np.argsort(values)
        self._sorted = values[self._order]

    def between(self, low: Any, high: Any) -> IntArray:
        return self._order[
            self._sorted.searchsorted(low) : self._sorted.searchsorted(high, "right")
        ]


class _Block:
    """Models that wait their turn. Indexed, so that a kept model meets only its likely twins."""

    def __init__(self, families: NDArray[Any], histories: NDArray[Any]) -> None:
        self.is_waiting = np.ones(len(families), np.bool_)
        self._histories = histories
        self._by_family, self._by_w0 = _Index(families), _Index(histories[:, -1])

    def fold_into(self, family: Any, history: NDArray[Any]) -> None:
        self.is_waiting[self._by_family.between(family, family)] = False
        reach = 1.01 * SAME_HISTORY  # wide enough for any rounding
        near = self._by_w0.between(history[-1] - reach, history[-1] + reach)
        near = near[self.is_waiting[near]]
        self.is_waiting[near[same_history(self._histories[near], history)]] = False


def _blocks(pieces: Iterable[IntArray]) -> Iterator[IntArray]:
    size = _FIRST_BLOCK
    for piece in pieces:
        while len(piece):
            yield piece[:size]
            piece, size = piece[size:], min(4 * size, _LARGEST_BLOCK)


def first_of_each(
    families: NDArray[Any], histories: NDArray[Any], order: Iterable[IntArray]
) -> Iterator[int]:
    """Yield each index that shares neither its family nor its history with one yielded before.

    The order comes in pieces, so that those which are never reached need not be sorted.
    """
    kept: list[int] = []
    for rows in _blocks(order):
        block = _Block(families[rows], histories[rows])
        for model in kept:
            block.fold_into(families[model], histories[model])
        while block.is_waiting[first := block.is_waiting.argmax()]:
            kept.append(model := int(rows[first]))
            yield model
            block.fold_into(families[model], histories[model])
