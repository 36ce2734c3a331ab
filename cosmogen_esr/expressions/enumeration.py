"""Every model of a grammar, once each: size n is built from the unique functions below n."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.expressions.budget import check_feasible, tree_counts
from cosmogen_esr.expressions.candidates import Candidates, Functions, joined, leaves
from cosmogen_esr.expressions.exact import growth_with_parameter
from cosmogen_esr.expressions.families import Models, extend_families, reparametrisations
from cosmogen_esr.expressions.formulas import ANSATZ_NODES, Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.identity import identifying_field
from cosmogen_esr.expressions.masks import every_sample, new_probe
from cosmogen_esr.expressions.operators import PADDING
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.selection import Selection, select, viable_samples, widest_constants
from cosmogen_esr.expressions.space import Space

PARTITION_SIZE = 2**20
"""About how many candidates are in memory at once."""
_MOST_PARTITIONS = 255

Progress = Callable[[int, int], None]
"""Called with the number of raw trees that are accounted for, and their total."""


@dataclass(frozen=True, eq=False)
class Enumeration:
    """The models, ordered by complexity. A model's id is its row."""

    formulas: Formulas
    fingerprint: NDArray[np.uint64]
    family: IntArray
    """The id of the first member of each model's family."""
    trees: int
    functions: int


class _Level(NamedTuple):
    """What is kept of the functions of one size."""

    function_count: int
    building_blocks: Functions
    models: Models
    substitutes: Codes


def enumerate_models(
    grammar: Grammar,
    max_complexity: int,
    space: Space,
    progress: Progress | None = None,
    partition_size: int = PARTITION_SIZE,
) -> Enumeration:
    """Return the models up to `max_complexity`. A higher limit only appends to the result."""
    samples = every_sample(len(space.samples))
    check_feasible(grammar, max_complexity, len(samples))
    if space.samples.shape[1] < len(grammar.parameters):
        raise ValueError("the space needs a column of samples for each parameter of the grammar")
    width = max_complexity - ANSATZ_NODES
    trees = list(islice(tree_counts(grammar), width))
    levels = _levels(grammar, leaves(grammar.leaf_codes, width, samples), space, partition_size)
    models: Models | None = None
    substitutes: list[Codes] = []
    family = np.empty(0, np.int64)
    function_count = 0
    for size, level in enumerate(levels, 1):
        function_count += level.function_count
        models = level.models if models is None else joined([models, level.models])
        substitutes.append(level.substitutes)
        family = extend_families(family, models, substitutes, space)
        if progress is not None:
            progress(sum(trees[:size]), sum(trees))
    assert models is not None
    fingerprint = models.fingerprint.view(np.uint64)
    formulas = Formulas(models.codes, np.array(grammar.constants))
    return Enumeration(formulas, fingerprint, family, sum(trees), function_count)


def _levels(
    grammar: Grammar, first: Functions, space: Space, partition_size: int
) -> Iterator[_Level]:
    """Yield what is new at each size, from the leaves up to the width of their table."""
    width = first.codes.shape[1]
    known = first.take(np.arange(0))
    by_size: list[range] = []
    selections = iter([select(known, first, new_probe(space, width), space.up_to_factor)])
    for _ in range(width - 1):
        level = _gather(selections, space, is_last=False)
        yield level
        by_size.append(range(len(known.codes), len(known.codes) + level.function_count))
        known = joined([known, level.building_blocks])
        del level
        selections = _select_by_partition(
            Candidates(grammar.chosen_operators, known, by_size), known, space, partition_size
        )
    del known  # So that the last size's families have its room.
    yield _gather(selections, space, is_last=True)


def _select_by_partition(
    candidates: Candidates, known: Functions, space: Space, partition_size: int
) -> Iterator[Selection]:
    """Yield the new functions, a partition at a time, with their candidates' numbers as rows.

    Equal functions and equal models have the same growth, so they meet in one partition.
    """
    probe = new_probe(space, known.codes.shape[1])
    count = min(len(candidates) // partition_size + 1, _MOST_PARTITIONS)
    partition_of = np.zeros(len(candidates), np.uint8)
    if count > 1:
        for start in range(0, len(candidates), partition_size):
            numbers = np.arange(start, min(start + partition_size, len(candidates)))
            partition_of[numbers] = _partitions(candidates.build(numbers), count)
    partition_of_known = _partitions(known, count)
    in_every_partition = widest_constants(known, space.up_to_factor)
    for partition in range(count):
        numbers = np.flatnonzero(partition_of == partition)
        own = np.flatnonzero(partition_of_known == partition)
        rivals = known.take(np.union1d(own, in_every_partition))
        selection = select(rivals, candidates.build(numbers), probe, space.up_to_factor)
        yield selection._replace(rows=numbers[selection.rows])


def _partitions(functions: Functions, count: int) -> NDArray[np.uint8]:
    """Return each function's partition. An empty row is in none."""
    is_built = functions.codes[:, 0] != PADDING
    key = functions.exact["growth"].copy()
    # A tenth of all functions are constants, too many for one partition.
    constants = np.flatnonzero((key == 0) & is_built)
    key[constants] = growth_with_parameter(functions.codes[constants])
    # The high bits, since the low ones choose the bucket within a partition.
    partition = (key >> 32) % count
    return np.where(is_built, partition, _MOST_PARTITIONS).astype(np.uint8)


def _gather(selections: Iterator[Selection], space: Space, is_last: bool) -> _Level:
    """Put the partitions back in the candidates' order, which does not depend on their count."""
    count = 0
    blocks, models, substitutes = [], [], []
    for numbers, functions, is_model in selections:
        count += len(numbers)
        rows = np.arange(0 if is_last else len(numbers))
        blocks.append((numbers[rows], *functions.take(rows)))
        rows = np.flatnonzero(is_model)
        models.append((numbers[rows], *_models(functions.take(rows), space)))
        rows = reparametrisations(functions)
        substitutes.append((numbers[rows], functions.codes[rows]))
    return _Level(
        count,
        Functions(*_in_order(blocks)),
        Models(*_in_order(models)),
        _in_order(substitutes)[0],
    )


def _in_order(parts: Sequence[tuple[NDArray[Any], ...]]) -> list[NDArray[Any]]:
    """Join tables, and return their other columns in the order of their first."""
    numbers, *columns = zip(*parts, strict=True)
    order = np.argsort(np.concatenate(numbers), kind="stable")
    return [np.concatenate(column).take(order, axis=0) for column in columns]


def _models(functions: Functions, space: Space) -> Models:
    fingerprint = functions.exact[identifying_field(space.up_to_factor)].copy()
    return Models(
        functions.codes, fingerprint, viable_samples(functions, space.up_to_factor).copy()
    )
