"""Work through a table a block of rows at a time, since a whole one may not fit in memory."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, Columns, IntArray

Table = Mapping[str, NDArray[Any]]
"""Columns by name. One in a file also has `cells(name, rows)`, which reads only those rows."""

BLOCK_ROWS = 2**17
_GAP = 2**14  # rows that are quicker to skip than to read


class Part(Mapping[str, NDArray[Any]]):
    """Some rows of a table. Each column is read when it is first needed."""

    def __init__(self, table: Table, rows: slice | IntArray) -> None:
        self._table, self._rows = table, rows
        self._read: Columns = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._read:
            cells = getattr(self._table, "cells", None)
            self._read[name] = cells(name, self._rows) if cells else self._table[name][self._rows]
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._table  # a Mapping's own would read the column

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


def blocks(table: Table) -> Iterator[tuple[slice, Part]]:
    """Yield each block with its place. A table with no row has one block, which is empty."""
    size = len(table["status"])
    for start in range(0, max(size, 1), BLOCK_ROWS):
        rows = slice(start, min(start + BLOCK_ROWS, size))
        yield rows, Part(table, rows)


def mapped(function: Callable[[Table], NDArray[Any]], table: Table) -> NDArray[Any]:
    """Return `function(table)`, for a function that gives each row one value of its own."""
    for rows, block in blocks(table):
        values = function(block)
        if not rows.start:
            whole = np.empty(len(table["status"]), values.dtype)
        whole[rows] = values
    return whole


def rows_where(condition: Callable[[Table], BoolArray], table: Table) -> IntArray:
    return np.flatnonzero(mapped(condition, table))


def gathered(column: Any, indices: IntArray) -> NDArray[Any]:
    """Return `column[indices]` from slices of it, which are read in the order of the file."""
    order = np.argsort(indices)
    rising = indices[order]
    cells = np.empty((len(indices), *column.shape[1:]), column.dtype)
    is_first = np.diff(rising // BLOCK_ROWS, prepend=-1) > 0
    is_first[1:] |= np.diff(rising) > _GAP
    for start, stop in pairwise([*np.flatnonzero(is_first), len(indices)]):
        first, last = rising[start], rising[stop - 1]
        cells[order[start:stop]] = column[first : last + 1][rising[start:stop] - first]
    return cells
