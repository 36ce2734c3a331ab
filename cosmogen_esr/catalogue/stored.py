"""A table in an open HDF5 file, of which only what is asked for is read."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference.blocks import gathered


class StoredTable(Mapping[str, NDArray[Any]]):
    """`table[name]` reads a whole column, and keeps it. `cells` and `rows` keep nothing."""

    def __init__(self, group: Any) -> None:
        self._datasets = dict(_datasets(group))
        self._read: Columns = {}
        self._derived: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {}

    def derive(self, name: str, source: str, rule: Callable[[NDArray[Any]], NDArray[Any]]) -> None:
        """Add a column that an older format lacks, and that follows row by row from another."""
        self._datasets[name], self._derived[name] = self._datasets[source], rule

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._read:
            self._read[name] = self.cells(name, slice(None))
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._datasets  # a Mapping's own would read the column

    def __iter__(self) -> Iterator[str]:
        return iter(self._datasets)

    def __len__(self) -> int:
        return len(self._datasets)

    def rows(self, indices: IntArray) -> Columns:
        """Read only some rows, in the order given."""
        return {name: self.cells(name, indices) for name in self}

    def cells(self, name: str, rows: slice | IntArray) -> NDArray[Any]:
        """Read only some rows of one column."""
        if name in self._read:
            return self._read[name][rows]
        dataset = self._datasets[name]
        try:
            stored = dataset[rows] if isinstance(rows, slice) else gathered(dataset, rows)
        except OSError:
            raise InputError(f"{dataset.file.filename} is damaged, in column {name}.") from None
        return np.asarray(self._derived.get(name, np.asarray)(stored))


def _datasets(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, member in group.items():
        if isinstance(member, h5py.Group):
            yield from _datasets(member, f"{prefix}{name}/")
        else:
            yield prefix + name, member
