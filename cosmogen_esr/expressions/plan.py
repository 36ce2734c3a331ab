"""What every work unit of an enumeration knows: the task, and the tables that it fills."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.expressions.candidates import Functions, Models
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.masks import UNSETTLED, WORD
from cosmogen_esr.expressions.residues import RESIDUE
from cosmogen_esr.expressions.scratch import Column, Scratch, forget_mappings
from cosmogen_esr.expressions.space import Space

MOST_PARTITIONS = 2**13
"""A shuffle has a number for each pair of units. Beyond this many, they grow in size instead."""
LIGHT = 4
"""A unit that only moves rows takes this many times as many."""
_WORDS_IN_PARTITION = 2**18
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def word_count(space: Space) -> int:
    return -(-len(space.samples) // WORD)


def default_partition_size(space: Space) -> int:
    """Return about how many candidates a worker has in memory at once."""
    return _WORDS_IN_PARTITION // max(word_count(space), 2)


def partitions_of(keys: IntArray, count: int) -> IntArray:
    """Return each key's partition. A few are small numbers, so they are mixed first."""
    high_bits = (keys.view(np.uint64) * _MIXER >> np.uint64(32)).view(np.int64)
    return high_bits * count >> 32


@dataclass(frozen=True, eq=False)
class Plan:
    """An enumeration of the formulas of up to `width` nodes."""

    grammar: Grammar
    space: Space
    width: int
    partition_size: int
    scratch: Scratch

    @cached_property
    def constants(self) -> FloatArray:
        return np.array(self.grammar.constants, np.float64)

    def unit_size(self, rows: int) -> int:
        """Return how many of these rows a unit takes."""
        return max(self.partition_size, -(-rows // MOST_PARTITIONS))

    def fields(self, table: str) -> dict[str, tuple[Any, ...]]:
        """Return the type and shape of each column of a table."""
        codes, words = (np.uint8, self.width), word_count(self.space)
        tables: dict[str, dict[str, tuple[Any, ...]]] = {
            "functions": {
                "codes": codes,
                "exact": (RESIDUE,),
                "masks": (np.uint64, UNSETTLED + 1, words),
            },
            "models": {"codes": codes, "fingerprint": (np.int64,), "viable": (np.uint64, words)},
            "substitutes": {"codes": codes},
            "flat": {"viable": (np.uint64, words)},
        }
        return tables[table]

    def columns(self, table: str) -> list[Column]:
        fields = self.fields(table).items()
        return [self.scratch.column(f"{table}.{name}", *kind) for name, kind in fields]

    def functions(self, count: int) -> Functions:
        return Functions._make(column.mapped(count) for column in self.columns("functions"))

    def models(self, count: int) -> Models:
        return Models._make(column.mapped(count) for column in self.columns("models"))

    @property
    def family(self) -> Column:
        return self.scratch.column("family", np.int64)

    @property
    def canonical(self) -> Column:
        """Each model's fingerprint, which no renaming of the parameters changes."""
        return self.scratch.column("canonical", np.uint64)


@contextmanager
def temporary_plan(
    grammar: Grammar, space: Space, width: int, partition_size: int | None = None
) -> Iterator[Plan]:
    """Yield a plan whose files are deleted afterwards."""
    with TemporaryDirectory(prefix="cosmogen-esr-", ignore_cleanup_errors=True) as folder:
        try:
            size = partition_size or default_partition_size(space)
            yield Plan(grammar, space, width, size, Scratch(Path(folder), is_durable=False))
        finally:
            forget_mappings()
