"""The unique functions and models of each size, built from the functions of the sizes below."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.expressions.candidates import Candidates, Functions, Models, joined, leaves
from cosmogen_esr.expressions.collapse import without_collapsed
from cosmogen_esr.expressions.exact import growth_with_parameter, identifying_field
from cosmogen_esr.expressions.families import reparametrisations
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.masks import every_sample, new_probe
from cosmogen_esr.expressions.operators import PADDING
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.renaming import without_permutations
from cosmogen_esr.expressions.selection import Selection, select, viable_samples, widest_constants
from cosmogen_esr.expressions.space import Space

MOST_PARTITIONS = 255
_WORDS_IN_PARTITION = 2**21


class Level(NamedTuple):
    """What is known once the functions of one more size are."""

    function_count: int
    """Those of this size."""
    models: Models
    """Those of this size and below."""
    substitutes: Codes
    """The reparametrisations of this size."""


def default_partition_size(space: Space) -> int:
    """Return about how many candidates are in memory at once."""
    return _WORDS_IN_PARTITION // max(len(every_sample(len(space.samples))), 2)


def levels(grammar: Grammar, width: int, space: Space, partition_size: int) -> Iterator[Level]:
    """Yield a level for each size, from the leaves up to `width` nodes."""
    if space.samples.shape[1] < len(grammar.parameters):
        raise ValueError("the space needs a column of samples for each parameter of the grammar")
    constants = np.array(grammar.constants, np.float64)
    first = leaves(grammar.leaf_codes, constants, width, every_sample(len(space.samples)))
    known = first.take(np.arange(0))
    models = _models(known, space)
    by_size: list[range] = []
    probe = new_probe(space, width, constants)
    selections = iter([select(known, first, probe, space.up_to_factor, grammar.limits)])
    for size in range(1, width + 1):
        level, blocks = _gather(selections, constants, space, is_last=size == width)
        by_size.append(range(len(known.codes), len(known.codes) + level.function_count))
        # The last size builds nothing, and its families need the room.
        known = joined([known, blocks]) if size < width else blocks
        del blocks
        new = level.models
        if len(grammar.parameters) > 1:
            new = without_permutations(new, constants, space)
            new = without_collapsed(new, models, constants, space)
        models = joined([models, new])
        level = level._replace(models=models)
        del new
        yield level
        selections = _select_by_partition(grammar, known, by_size, space, partition_size)


def _select_by_partition(
    grammar: Grammar, known: Functions, by_size: Sequence[range], space: Space, partition_size: int
) -> Iterator[Selection]:
    """Yield the new functions, a partition at a time, with their candidates' numbers as rows.

    Equal functions and equal models have the same growth, so they meet in one partition.
    """
    candidates = Candidates(grammar.chosen_operators, known, by_size)
    probe = new_probe(space, known.codes.shape[1], np.array(grammar.constants, np.float64))
    count = min(len(candidates) // partition_size + 1, MOST_PARTITIONS)
    partition_of = np.zeros(len(candidates), np.uint8)
    if count > 1:
        for start in range(0, len(candidates), partition_size):
            numbers = np.arange(start, min(start + partition_size, len(candidates)))
            partition_of[numbers] = _partitions(candidates.build(numbers), probe.constants, count)
    partition_of_known = _partitions(known, probe.constants, count)
    in_every_partition = widest_constants(known, space.up_to_factor)
    for partition in range(count):
        numbers = np.flatnonzero(partition_of == partition)
        own = np.flatnonzero(partition_of_known == partition)
        rivals = known.take(np.union1d(own, in_every_partition))
        selection = select(
            rivals, candidates.build(numbers), probe, space.up_to_factor, grammar.limits
        )
        yield selection._replace(rows=numbers[selection.rows])


def _partitions(functions: Functions, constants: FloatArray, count: int) -> NDArray[np.uint8]:
    """Return each function's partition. An empty row is in none."""
    is_built = functions.codes[:, 0] != PADDING
    key = functions.exact["growth"].copy()
    # A tenth of all functions are constants, too many for one partition.
    rows = np.flatnonzero((key == 0) & is_built)
    key[rows] = growth_with_parameter(functions.codes[rows], constants)
    # The high bits, since the low ones choose the bucket within a partition.
    partition = (key >> 32) % count
    return np.where(is_built, partition, MOST_PARTITIONS).astype(np.uint8)


def _gather(
    selections: Iterator[Selection], constants: FloatArray, space: Space, is_last: bool
) -> tuple[Level, Functions]:
    """Return what is new at one size, and its functions unless it is the last.

    The partitions are put back in the candidates' order, which does not depend on their count.
    """
    count = 0
    blocks, models, substitutes = [], [], []
    for numbers, functions, is_model in selections:
        count += len(numbers)
        rows = np.arange(0 if is_last else len(numbers))
        blocks.append((numbers[rows], *functions.take(rows)))
        rows = np.flatnonzero(is_model)
        models.append((numbers[rows], *_models(functions.take(rows), space)))
        rows = reparametrisations(functions, constants)
        substitutes.append((numbers[rows], functions.codes[rows]))
    level = Level(count, Models(*_in_order(models)), _in_order(substitutes)[0])
    return level, Functions(*_in_order(blocks))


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
