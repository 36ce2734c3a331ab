"""Work units: results that are computed once in the pool, and each kept in a file of its own."""

import json
import struct
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cache import replacing
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.inference.ranking import is_confirmed
from cosmogen_esr.progress import Progress

_PREFACE = struct.Struct("<II")  # the length and the checksum of the list of columns


@dataclass(frozen=True)
class Unit:
    name: str  # the same whatever the number of ranks
    size: int  # for progress
    compute: Callable[[], Columns]  # is pickled, to reach another rank


@dataclass(frozen=True)
class UnitStore:
    """A file lists its columns as JSON, and then holds them, each with a checksum.

    An .npz would parse a header in Python for each of some fifty columns, at every reading.
    """

    folder: Path

    @classmethod
    def of(cls, run: Path, stage: str) -> "UnitStore":
        return cls(run / "units" / stage)

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("[!.]*.unit"))

    def save(self, name: str, result: Columns) -> None:
        """Wait for no disk: a file that a power cut tears fails its checksums."""
        contents, listed = [], []
        for title, column in result.items():
            content = column.tobytes()
            contents.append(zlib.compress(content, 1) if column.dtype.kind == "S" else content)
            checks = len(contents[-1]), zlib.crc32(contents[-1])
            listed.append((title, column.dtype.str, column.shape, *checks))
        index = json.dumps(listed).encode()
        self.folder.mkdir(parents=True, exist_ok=True)
        preface = _PREFACE.pack(len(index), zlib.crc32(index))
        with (
            replacing(self.folder / f"{name}.unit", is_durable=False) as temporary,
            temporary.open("wb") as file,
        ):
            file.writelines([preface, index, *contents])

    def load(
        self, name: str, only: Collection[str] | None = None, with_rows: bool = True
    ) -> Columns | None:
        """Return a finished unit, to read. One that fails a checksum counts as not done."""
        try:
            with (self.folder / f"{name}.unit").open("rb") as file:
                return dict(_columns(file, only, with_rows))
        except (FileNotFoundError, struct.error, _DamageError):
            return None

    def finished(self, name: str, retries: bool) -> Columns | None:
        """With `retries`, a unit is not done if a slow engine failed in it.

        That may have been the machine's fault or the time limit's. The fast engine never varies.
        """
        result = self.load(name)
        if result is None or not retries or "engine" not in result:
            return result
        return (
            None if (is_confirmed(result) & (result["status"] == Status.FAILED)).any() else result
        )

    def make(self, name: str, compute: Callable[[], Columns]) -> Columns:
        result = compute()
        self.save(name, result)
        return result


class _DamageError(Exception):
    pass


def _checked(file: BinaryIO, size: int, checksum: int) -> bytes:
    content = file.read(size)
    if not (len(content) == size and zlib.crc32(content) == checksum):
        raise _DamageError
    return content


def _columns(
    file: BinaryIO, only: Collection[str] | None, with_rows: bool
) -> Iterator[tuple[str, Any]]:
    if not (index := _checked(file, *_PREFACE.unpack(file.read(_PREFACE.size)))):
        raise _DamageError  # zeros pass their checksum
    for title, kind, shape, size, checksum in json.loads(index):
        if not with_rows:
            yield title, np.empty((0, *shape[1:]), kind)
        elif only is None or title in only:
            content, dtype = _checked(file, size, checksum), np.dtype(kind)
            content = zlib.decompress(content) if dtype.kind == "S" else content
            yield title, np.frombuffer(content, dtype).reshape(shape)
        else:
            file.seek(size, 1)


def complete(
    units: Sequence[Unit], store: UnitStore, pool: Pool | None, progress: Progress
) -> Iterator[tuple[int, Columns]]:
    """Compute the units that are not done, if there is a pool. Yield the results in order."""
    results = [store.finished(unit.name, retries=pool is not None) for unit in units]
    missing = [index for index, result in enumerate(results) if result is None]
    computed = _compute(units, missing, store, pool, progress) if pool else iter(())
    for index in range(len(units)):
        while pool and results[index] is None:
            done, results[done] = next(computed)
        if (result := results[index]) is not None:
            yield index, result


def _compute(
    units: Sequence[Unit], missing: Sequence[int], store: UnitStore, pool: Pool, progress: Progress
) -> Iterator[tuple[int, Columns]]:
    task, total = store.folder.name, sum(unit.size for unit in units)
    done = total - sum(units[index].size for index in missing)
    progress(task, done, total)
    jobs = ((i, partial(store.make, units[i].name, units[i].compute)) for i in missing)
    for index, result in pool.run(jobs):
        done += units[index].size
        progress(task, done, total)
        yield index, result
