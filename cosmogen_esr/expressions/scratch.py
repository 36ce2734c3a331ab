"""Tables in files that all workers share, and phases of work units that a kill does not lose.

A unit writes only its own part of a file, and always the same bytes, so it may be done twice.
No phase reads a file that it writes.
"""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.cache import writing
from cosmogen_esr.errors import CosmogenError
from cosmogen_esr.expressions.journal import Extent, Journal

Job = Callable[[], int]
"""A work unit. It is pickled to reach another rank, and returns a count."""
Runner = Callable[[Iterable[tuple[int, Callable[[], Any]]]], Iterator[tuple[int, Any]]]
"""Runs numbered jobs, and yields their numbers and results in any order."""
Report = Callable[[float], None]
"""Is told the share of some work that is done."""

_written: ContextVar[list[tuple[Path, int, int]] | None] = ContextVar("written", default=None)


def serially(jobs: Iterable[tuple[int, Callable[[], Any]]]) -> Iterator[tuple[int, Any]]:
    """Run jobs one after another, in this thread."""
    return ((number, job()) for number, job in jobs)


def part_of(report: Report, start: float, stop: float) -> Report:
    """Return the report of work that lies between two shares of the whole."""
    return lambda share: report(min(start + share * (stop - start), stop))


def spans(start: int, stop: int, length: int) -> list[range]:
    """Cut a range into consecutive ones of at most this length."""
    return [range(first, min(first + length, stop)) for first in range(start, stop, length)]


@lru_cache(maxsize=24)
def _mapping(path: Path, _inode: int, size: int) -> mmap.mmap:
    """Keep a file mapped from unit to unit: to touch its pages anew costs more than a unit does."""
    with path.open("r+b") as file:  # Numba would compile each kernel again for a read-only array.
        return mmap.mmap(file.fileno(), size)


def forget_mappings() -> None:
    """Let go of the files that this process has mapped."""
    _mapping.cache_clear()


@dataclass(frozen=True)
class Column:
    """A file of rows of one type."""

    path: Path
    row: np.dtype[Any]
    is_durable: bool

    def write(self, start: int, rows: ArrayLike) -> None:
        # Writing through also keeps an NFS client from sending back the rest of a shared page.
        flags = os.O_WRONLY | os.O_CREAT | (os.O_DSYNC if self.is_durable else 0)
        octets = np.ascontiguousarray(rows, self.row.base).reshape(-1).view(np.uint8)
        if not len(octets):
            return
        offset = int(start) * self.row.itemsize
        with writing(self.path), open(os.open(self.path, flags, 0o666), "wb") as file:  # noqa: PTH123
            file.seek(offset)
            file.write(octets.data)
        if (written := _written.get()) is not None:
            written.append((self.path, offset, len(octets)))

    def read(self, rows: range) -> NDArray[Any]:
        """Return a copy of some rows."""
        if not rows:
            return np.empty(0, self.row)
        self._status(rows.stop)
        return np.fromfile(self.path, self.row, len(rows), offset=rows.start * self.row.itemsize)

    def mapped(self, count: int) -> NDArray[Any]:
        """Return the first rows, in memory that the workers of a machine share."""
        if count == 0:
            return np.empty(0, self.row)
        status = self._status(count)
        return np.frombuffer(_mapping(self.path, status.st_ino, status.st_size), self.row, count)

    def delete(self) -> None:
        if self.path.exists():
            if self.is_durable:
                Journal(self.path.parent).forget_file(self.path.name)
            os.truncate(self.path, 0)  # This frees the space, although other ranks still map it.
            self.path.unlink()

    def _status(self, count: int) -> os.stat_result:
        try:
            with self.path.open("rb") as file:  # A network file system looks afresh on opening.
                status = os.fstat(file.fileno())
            if status.st_size >= count * self.row.itemsize:
                return status
        except FileNotFoundError:
            pass
        raise CosmogenError(
            f"{self.path} is missing or cut short. All ranks must share its file system. "
            "The same command makes it again."
        )


@dataclass(frozen=True)
class Shuffle:
    """Rows that the units of one phase send to those of the next."""

    rows: Column
    edges: Column
    """For each sender, where its rows for each receiver start, and where the last ones end."""
    senders: int

    @property
    def receivers(self) -> int:
        return int(self.edges.row.shape[0]) - 1

    def send(self, sender: int, start: int, rows: NDArray[Any], receivers: IntArray) -> None:
        """Write a sender's rows from `start`, which must leave room before the next sender's."""
        # NumPy sorts 16-bit integers in linear time.
        order = np.argsort(receivers.astype(np.min_scalar_type(self.receivers)), kind="stable")
        self.rows.write(start, rows.take(order))
        counts = np.bincount(receivers, minlength=self.receivers)
        self.edges.write(sender, start + np.concatenate([[0], np.cumsum(counts)]))

    def receive(self, receiver: int) -> NDArray[Any]:
        """Return a receiver's rows, by sender and in each one's order."""
        starts, stops = self.edges.mapped(self.senders)[:, receiver : receiver + 2].T
        counts = stops - starts
        places = np.repeat(stops - np.cumsum(counts), counts) + np.arange(counts.sum())
        rows: NDArray[Any] = self.rows.mapped(int(places.max(initial=-1)) + 1).take(places)
        return rows

    def starts(self) -> list[int]:
        """Return how many rows go to the receivers before each, and then to all."""
        totals = self.edges.mapped(self.senders).sum(axis=0)
        return list((totals - totals[0]).tolist())


@dataclass(frozen=True)
class Scratch:
    """The folder of one enumeration."""

    folder: Path
    is_durable: bool
    """Whether finished units are recorded, and outlast a kill or a crash of the machine."""

    def column(self, name: str, kind: DTypeLike, *shape: int) -> Column:
        return Column(self.folder / name, np.dtype((kind, shape)), self.is_durable)

    def shuffle(self, name: str, kind: DTypeLike, senders: int, receivers: int) -> Shuffle:
        edges = self.column(f"{name}.edges", np.int64, receivers + 1)
        return Shuffle(self.column(name, kind), edges, senders)

    def forget(self, phase: str) -> None:
        """Allow what a finished phase has written to be overwritten."""
        if self.is_durable:
            Journal(self.folder).forget_phase(phase)

    def complete(self, phase: str, jobs: Sequence[Job], run: Runner, report: Report) -> list[int]:
        """Run those of a phase's jobs that are not done, and return the results of all."""
        journal = Journal(self.folder) if self.is_durable else None
        results = journal.results(phase) if journal else {}
        missing = [unit for unit in range(len(jobs)) if unit not in results]
        watched = ((unit, partial(_watched, jobs[unit], self.is_durable)) for unit in missing)
        for unit, (result, extents) in run(watched):
            results[unit] = result
            if journal:
                journal.finish(phase, unit, result, extents)
            report(len(results) / len(jobs))
        if journal and missing:  # What the phase has read may now be deleted.
            journal.flush()
        return [results[unit] for unit in range(len(jobs))]


def _watched(job: Job, is_durable: bool) -> tuple[int, list[Extent]]:
    """Return a job's result, and what it has written as it left it, also through a mapping."""
    written: list[tuple[Path, int, int]] = []
    token = _written.set(written if is_durable else None)
    try:
        return int(job()), [Extent.of(*place) for place in written]
    finally:
        _written.reset(token)
