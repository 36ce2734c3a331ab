"""Which candidates are new: those that no equal function covers at all of their samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.compiled import inline_kernel, kernel
from cosmogen_esr.expressions.candidates import Candidates, Functions
from cosmogen_esr.expressions.evaluation import CROSSES_ZERO
from cosmogen_esr.expressions.exact import identifying_field
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.masks import (
    DEFINED,
    NEGATIVE,
    POSITIVE,
    UNSETTLED,
    WORD,
    Masks,
    Probe,
    clear_where_worse,
    new_probe,
    packed,
)
from cosmogen_esr.expressions.nesting import Limit, room_left
from cosmogen_esr.expressions.operators import SQRT
from cosmogen_esr.expressions.signs import settle_signs
from cosmogen_esr.expressions.space import Space


class Selection(NamedTuple):
    """The new functions among some candidates."""

    numbers: IntArray
    functions: Functions
    is_model: BoolArray


def viable_samples(masks: Masks, up_to_factor: bool) -> Masks:
    """Return the samples at which each function can be a model."""
    return masks[:, POSITIVE] | masks[:, NEGATIVE] if up_to_factor else masks[:, DEFINED]


def select(
    candidates: Candidates, numbers: IntArray, flat: Masks, grammar: Grammar, space: Space
) -> Selection:
    """Return the candidates of a partition that add to its known functions.

    `flat` holds the samples of each smaller model that is a constant up to a factor. It is a rival
    of the constants in every partition.
    """
    old = int(np.searchsorted(numbers, candidates.first))
    exact, masks = candidates.build(numbers)
    probe = new_probe(space, candidates.width, np.array(grammar.constants, np.float64))
    _settle_roots(candidates, numbers, masks, probe)
    room = _room(candidates, numbers, masks, grammar.limits)

    defined = _side_by_side(masks[:, DEFINED], room)
    rows = np.append(np.arange(old), old + uncovered(exact["value"], defined, defined, old))
    numbers, room = numbers[rows], room[rows]
    table = Functions(candidates.spell(numbers), exact.take(rows), masks.take(rows, axis=0))

    # Signs are the costly part, so they wait until most candidates are gone.
    firsts, opposites = candidates.opposites(numbers)
    table.masks[opposites, UNSETTLED] = 0
    settle_signs(table.codes[old:], table.masks[old:], space, probe)
    for one, other in ((POSITIVE, NEGATIVE), (NEGATIVE, POSITIVE)):
        table.masks[opposites, one] = table.masks[firsts, other]

    # Equal logarithms leave the sign open, so it must be known, and the same, at every sample.
    positive, negative = table.masks[:, POSITIVE], table.masks[:, NEGATIVE]
    unsigned = table.masks[:, DEFINED] & ~(positive | negative)
    needs = _side_by_side(positive, negative, room, unsigned)
    offers = _side_by_side(positive, negative, room, np.zeros_like(unsigned))
    rows = old + uncovered(table.exact["log"], needs, offers, old)

    rivals = np.append(np.arange(old), rows)
    keys = table.exact[identifying_field(space.up_to_factor)][rivals]
    keys = np.append(np.zeros(len(flat), np.int64), keys)
    viable = viable_samples(table.masks, space.up_to_factor).take(rivals, axis=0)
    viable = np.concatenate([flat, viable])
    is_model = np.zeros(len(rows), np.bool_)
    is_model[uncovered(keys, viable, viable, len(flat) + old)] = True
    return Selection(numbers[rows], table.take(rows), is_model)


def _side_by_side(*masks: Masks) -> Masks:
    """Join masks into longer ones, each as one item: NumPy is slow along a short axis."""
    parts = [
        mask.view(f"V{mask.shape[1] * mask.itemsize}")[:, 0] for mask in masks if mask.shape[1]
    ]
    joined = np.rec.fromarrays(parts).view(np.uint64, np.ndarray)
    return joined.reshape(len(masks[0]), sum(mask.shape[1] for mask in masks))


def _settle_roots(candidates: Candidates, numbers: IntArray, masks: Masks, probe: Probe) -> None:
    """Find where a square root is defined although its operand has a zero, as `1 - a` does."""
    rows = candidates.with_root(SQRT, numbers)
    doubtful = masks[rows, DEFINED] & ~masks[rows, POSITIVE]
    rows, doubtful = rows[doubtful.any(axis=1)], doubtful[doubtful.any(axis=1)]
    if len(rows):
        clear_where_worse(candidates.spell(numbers[rows]), CROSSES_ZERO, probe, doubtful)
        masks[rows, DEFINED] = masks[rows, DEFINED] & masks[rows, POSITIVE] | doubtful


def _room(
    candidates: Candidates, numbers: IntArray, masks: Masks, limits: Sequence[Limit]
) -> Masks:
    """Return a bit for each further operator that a limit allows, and empty the rows beyond one.

    A spelling covers another only if it leaves as much room for operators around it.
    """
    if not limits:
        return np.zeros((len(numbers), 0), np.uint64)
    room = room_left(candidates.spell(numbers), limits)
    masks[(room < 0).any(axis=1)] = 0
    room *= masks[:, DEFINED].any(axis=1, keepdims=True)
    bits = [room[:, [index]] > np.arange(limit.most) for index, limit in enumerate(limits)]
    return packed(np.hstack(bits))


def uncovered(keys: IntArray, needs: Masks, offers: Masks, old: int) -> IntArray:
    """Return the rows after the first `old`, counted from there, that no row of their key covers.

    The widest go first, so that a narrower spelling never stays beside a wider one of its size.
    """
    bits = np.bitwise_count(needs[old:]).T
    # NumPy sorts 16-bit integers in linear time.
    widths = np.zeros(len(keys) - old, np.min_scalar_type(WORD * len(bits)))
    for word in bits:
        widths += word
    order = np.argsort(~widths, kind="stable")[: np.count_nonzero(widths)]
    kept = np.zeros(len(keys), np.bool_)
    _keep_uncovered(
        np.ascontiguousarray(keys),
        np.ascontiguousarray(needs),
        np.ascontiguousarray(offers),
        np.concatenate([np.arange(old), old + order]),
        np.full(1 << len(keys).bit_length(), -1, np.int32),
        np.empty(len(keys), np.int32),
        kept,
    )
    return np.flatnonzero(kept[old:])


@inline_kernel
def _covers(offered: Masks, needed: Masks) -> bool:
    missing = np.uint64(0)
    for word in range(len(needed)):
        missing |= needed[word] & ~offered[word]
    return bool(missing == 0)


@kernel
def _keep_uncovered(
    keys: IntArray,
    needs: Masks,
    offers: Masks,
    order: IntArray,
    buckets: NDArray[np.int32],
    chain: NDArray[np.int32],
    kept: BoolArray,
) -> None:
    """Keep each row that no row kept before it covers. They are chained in a hash table."""
    for row in order:
        bucket = keys[row] & (len(buckets) - 1)
        other = buckets[bucket]
        while other >= 0 and not (keys[other] == keys[row] and _covers(offers[other], needs[row])):
            other = chain[other]
        if other < 0:
            kept[row] = True
            chain[row] = buckets[bucket]
            buckets[bucket] = row
