"""Write a catalogue, a piece at a time, and on as many workers as there are."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import h5py
import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.cache import replacing
from cosmogen_esr.catalogue.chunks import CHUNK_ROWS, Chunks, reserve, writable
from cosmogen_esr.catalogue.format import FORMAT, LABELS, PROGRAM, Header
from cosmogen_esr.catalogue.residuals import ResidualsOf, write_residuals
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.catalogue.stored import StoredTable
from cosmogen_esr.inference.ranking import place_of

_CHUNKS_OF_A_PIECE = 8

Jobs = Iterable[tuple[int, Callable[[], None]]]
"""Each comes with the number of rows that it writes, and can be pickled."""


class Models(Protocol):
    """A table that need not fit in memory."""

    @property
    def reasons(self) -> list[str]: ...

    def __len__(self) -> int: ...

    def like(self) -> Columns:
        """Return its columns, with no rows."""

    def reader(self, start: int, stop: int) -> Callable[[], Columns]:
        """Return what gives these rows, on any worker."""


def _in_turn(jobs: Jobs) -> None:
    for _, job in jobs:
        job()


def write_catalogue(
    path: Path,
    header: Header,
    models: Models,
    baselines: Results,
    residuals_of: ResidualsOf | None = None,
    run: Callable[[Jobs], None] = _in_turn,
) -> None:
    """Replace the file whole, so that a reader or a kill never meets half of one."""
    by, like = header.campaign["rank_by"], models.like()
    with replacing(path.absolute()) as temporary:
        with writable(temporary, "w") as file:
            file.attrs.update(program=PROGRAM, format=FORMAT)
            file.attrs.update({name: json.dumps(value) for name, value in asdict(header).items()})
            file["reasons"] = np.array(models.reasons, h5py.string_dtype())
            places = _reserve_table(file, "models", like, len(models))
            of_baselines = _reserve_table(file, "baselines", baselines.like(), len(baselines))
        run(_pieces(temporary, models, like, places))
        _in_turn(_pieces(temporary, baselines, baselines.like(), of_baselines))
        with writable(temporary, "r+") as file:
            if not header.unfinished:  # it can take a minute, which no reader should have to spend
                ranks = place_of(baselines.columns, StoredTable(file["models"]), by)
                file["baselines"].create_dataset("rank", data=ranks, fletcher32=True)
            if residuals_of:
                group, stored = file.create_group("residuals"), StoredTable(file["models"])
                write_residuals(group, stored, baselines.columns, by, residuals_of)


def _reserve_table(file: Any, title: str, like: Columns, rows: int) -> dict[str, IntArray]:
    group, places = file.create_group(title, track_order=True), {}
    for name, column in like.items():
        parent = name.rpartition("/")[0]
        if parent and parent not in group:
            group.create_group(parent, track_order=True)
        codes = {label: code for code, label in enumerate(LABELS.get(name, ()))}
        dtype = h5py.enum_dtype(codes, basetype=column.dtype) if codes else column.dtype
        places[name] = reserve(group, name, (rows, *column.shape[1:]), dtype)
    return places


def _pieces(
    path: Path, models: Models, like: Columns, places: dict[str, IntArray]
) -> Iterator[tuple[int, Callable[[], None]]]:
    total = len(models)
    for first in range(0, len(places["status"]), _CHUNKS_OF_A_PIECE):
        last = first + _CHUNKS_OF_A_PIECE
        start, stop = first * CHUNK_ROWS, min(last * CHUNK_ROWS, total)
        own = {name: offsets[first:last] for name, offsets in places.items()}
        chunks = Chunks(path, stop - start, min(total, CHUNK_ROWS), like, own)
        yield chunks.rows, partial(_write, chunks, models.reader(start, stop))


def _write(chunks: Chunks, read: Callable[[], Columns]) -> None:
    chunks.write(read())
