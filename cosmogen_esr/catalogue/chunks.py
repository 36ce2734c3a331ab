"""Let many processes fill one HDF5 file, which the library itself cannot do without its own MPI.

One process lays out every chunk, and closes the file. Uncompressed chunks never move, so the others
then write theirs in place, each with its checksum.
"""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import h5py
import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.catalogue.results import conformed
from cosmogen_esr.errors import CosmogenError

CHUNK_ROWS = 16384
_PAGE = 4096


class _SparseFile(io.FileIO):
    """Leaves a hole for zeros at its end, so that laying out the chunks does not write them.

    It also keeps a failed write from HDF5, which cannot close a file after one, and then crashes.
    """

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self._end, self._zeros = os.fstat(self.fileno()).st_size, b""
        self.error: OSError | None = None

    def write(self, data: Any, /) -> int:
        start, size = self.tell(), len(data)
        self._zeros = self._zeros.ljust(size, b"\0")
        if start < self._end or not self._zeros.startswith(data):
            self._attempt(_write_all, bytes(data), start)
            self._end = max(self._end, start + size)
        self.seek(start + size)
        return size

    def truncate(self, size: int | None = None, /) -> int:
        self._attempt(os.ftruncate, size)
        return size or 0

    def readinto(self, buffer: Any, /) -> int:
        """The last hole is not part of the file until HDF5 closes it, and sets its length."""
        view = memoryview(buffer).cast("B")
        count = super().readinto(view) or 0
        view[count:] = bytes(len(view) - count)
        return len(view)

    def _attempt(self, change: Callable[..., None], *arguments: Any) -> None:
        try:
            change(self.fileno(), *arguments)
        except OSError as error:
            self.error = self.error or error.with_traceback(None)  # its frames hold HDF5's buffer


def _write_all(descriptor: int, content: bytes, offset: int) -> None:
    while content:
        written = os.pwrite(descriptor, content, offset)
        content, offset = content[written:], offset + written


@contextmanager
def writable(path: Path, mode: Literal["w", "r+"]) -> Iterator[Any]:
    """Open a file in which no two large chunks share a page, for network file systems' sake."""
    alignment = {"alignment_threshold": CHUNK_ROWS, "alignment_interval": _PAGE}
    with _SparseFile(path, "w+" if mode == "w" else mode) as sparse:
        try:
            with h5py.File(sparse, mode, **alignment) as file:
                yield file
        finally:
            if sparse.error:
                raise sparse.error


def _storage(chunk_rows: int, shape: tuple[int, ...]) -> dict[str, Any]:
    return {"chunks": (chunk_rows, *shape[1:]), "fletcher32": True} if chunk_rows else {}


def reserve(group: Any, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> IntArray:
    """Create a dataset, and return where each of its chunks is in the file."""
    early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    storage, places = _storage(min(shape[0], CHUNK_ROWS), shape), {}
    dataset = group.create_dataset(name, shape, dtype, dcpl=early, **storage)
    if storage:
        dataset.id.chunk_iter(lambda chunk: places.update({chunk.chunk_offset: chunk.byte_offset}))
    return np.array([places[key] for key in sorted(places)], np.int64)


@dataclass(frozen=True)
class Chunks:
    """Some consecutive chunks of every column of a table."""

    path: Path
    rows: int
    chunk_rows: int
    like: Columns
    places: dict[str, IntArray]

    def write(self, table: Columns) -> None:
        if (found := len(table["status"])) != self.rows or table.keys() - self.like.keys():
            raise CosmogenError(f"{found} rows of {', '.join(table)} do not fit in {self.path}.")
        descriptor = os.open(self.path, os.O_WRONLY)
        try:
            for name, column in conformed(table, self.like).items():
                chunks = self._encoded(column)
                for place, chunk in zip(self.places[name].tolist(), chunks, strict=True):
                    _write_all(descriptor, chunk, place)
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _encoded(self, column: NDArray[Any]) -> list[bytes]:
        """Have HDF5 make the chunks, in a file in memory."""
        with h5py.File(io.BytesIO(), "w", rdcc_nbytes=0) as file:
            storage = _storage(self.chunk_rows, column.shape)
            unlimited = (None, *column.shape[1:])  # the last rows may be fewer than a chunk's
            dataset = file.create_dataset("column", data=column, maxshape=unlimited, **storage)
            starts, corner = range(0, self.rows, self.chunk_rows), (0,) * (column.ndim - 1)
            return [dataset.id.read_direct_chunk((start, *corner))[1] for start in starts]
