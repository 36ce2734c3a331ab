"""The record of an enumeration's finished units, with a checksum of all that each has written."""

import json
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cosmogen_esr.cache import writing

_BYTES_AT_ONCE = 2**20
_PREFACE = 9  # a line's own checksum, and a space


class Extent(NamedTuple):
    """Some bytes of a file beside the journal."""

    name: str
    start: int
    size: int
    checksum: int

    @classmethod
    def of(cls, path: Path, start: int, size: int) -> "Extent":
        checksum, left = 0, size
        with path.open("rb") as file:
            file.seek(start)
            while content := file.read(min(left, _BYTES_AT_ONCE)):
                checksum, left = zlib.crc32(content, checksum), left - len(content)
        return cls(path.name, start, size - left, checksum)


@dataclass(frozen=True)
class Journal:
    """Only the first rank adds to it. Any first part of it is the state of an earlier moment."""

    folder: Path

    @property
    def _path(self) -> Path:
        return self.folder / "journal"

    def finish(self, phase: str, unit: int, result: int, extents: Iterable[Extent]) -> None:
        self._add("finished", phase, unit, result, list(extents))

    def forget_file(self, name: str) -> None:
        self._add("deleted", name)

    def forget_phase(self, phase: str) -> None:
        self._add("overwritten", phase)

    def flush(self) -> None:
        with writing(self._path), self._path.open("ab") as file:
            os.fsync(file.fileno())

    def results(self, phase: str) -> dict[int, int]:
        """Return those of a phase's finished units."""
        start = json.dumps(["finished", phase])[:-1].encode()
        lines = (line[_PREFACE:] for line in self._lines() if line.startswith(start, _PREFACE))
        return {unit: result for _, _, unit, result, _ in map(json.loads, lines)}

    def recover(self) -> bool:
        """Drop all from the first torn line on. Return whether the files are as the rest says."""
        records, length = [], 0
        for line in self._lines():
            if line != _line(line[_PREFACE:-1]):
                os.truncate(self._path, length)
                break
            records.append(json.loads(line[_PREFACE:]))
            length += len(line)
        spent = {(kind, name) for kind, name, *_ in records}
        return all(
            self._is_sound(extent)
            for kind, phase, *rest in records
            if kind == "finished" and ("overwritten", phase) not in spent
            for extent in map(Extent._make, rest[-1])
            if ("deleted", extent.name) not in spent
        )

    def _is_sound(self, extent: Extent) -> bool:
        path = self.folder / extent.name
        return path.exists() and Extent.of(path, extent.start, extent.size) == extent

    def _lines(self) -> list[bytes]:
        return self._path.read_bytes().splitlines(keepends=True) if self._path.exists() else []

    def _add(self, *record: Any) -> None:
        with writing(self._path), self._path.open("ab") as file:
            file.write(_line(json.dumps(record, default=int).encode()))


def _line(record: bytes) -> bytes:
    return b"%08x %s\n" % (zlib.crc32(record, 1), record)
