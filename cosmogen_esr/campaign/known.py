"""Look up a run's models by fingerprint, in sorted files that last while it breeds."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cache import writing
from cosmogen_esr.campaign.blocks import Block, groups
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import Population
from cosmogen_esr.expressions.renaming import Fingerprints

_FILE_ROWS = 2**21
_FIELDS = ("id", "family", "codes")


@contextmanager
def indexed(population: Population, pool: Pool) -> Iterator[Callable[[Fingerprints], Columns]]:
    """Yield a function that gives every row with any of some distinct fingerprints."""
    folder = population.shelf.store("index").folder
    folder.mkdir(parents=True, exist_ok=True)
    try:
        parts = enumerate(groups(population.blocks, _FILE_ROWS))
        files = pool.in_order(partial(_sort, blocks, folder / str(n)) for n, blocks in parts)
        yield partial(_look_up, files)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _sort(blocks: Sequence[Block], stem: Path) -> tuple[Path, np.dtype[Any]]:
    first = blocks[0].source()
    kinds = [(name, first[name].dtype, first[name].shape[1:]) for name in _FIELDS]
    size, start = sum(block.size for block in blocks), 0
    keys, records = np.empty(size, np.uint64), np.empty(size, kinds)
    for block in blocks:
        table, rows = block.own(block.source()), slice(start, start := start + block.size)
        keys[rows] = table["fingerprint"]
        for name in _FIELDS:
            records[name][rows] = table[name]
    order = np.argsort(keys)
    with writing(stem):
        stem.with_suffix(".keys").write_bytes(keys[order].data)
        stem.with_suffix(".rows").write_bytes(records.take(order).data)
    return stem, records.dtype


def _look_up(files: Sequence[tuple[Path, np.dtype[Any]]], wanted: Fingerprints) -> Columns:
    prints, records = [], []
    for stem, record in files:
        keys = np.memmap(stem.with_suffix(".keys"), np.uint64, "r")
        rows = np.memmap(stem.with_suffix(".rows"), record, "r")
        first = np.searchsorted(keys, wanted)
        is_there = keys[np.minimum(first, len(keys) - 1)] == wanted
        first = first[is_there]
        count = np.searchsorted(keys, wanted[is_there], "right") - first
        places = np.repeat(first - (count.cumsum() - count), count) + np.arange(count.sum())
        prints.append(keys[places])
        records.append(rows[places])
    found = np.concatenate(records)
    order = np.argsort(found["id"])
    columns = {name: found[name] for name in _FIELDS} | {"fingerprint": np.concatenate(prints)}
    return {name: column[order] for name, column in columns.items()}
