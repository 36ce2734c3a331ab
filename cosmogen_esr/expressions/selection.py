"""Which candidates are new: those that no equal function covers at all of their samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.compiled import inline_kernel, kernel
from cosmogen_esr.expressions.candidates import Functions, joined
from cosmogen_esr.expressions.evaluation import CROSSES_ZERO
from cosmogen_esr.expressions.exact import identifying_field
from cosmogen_esr.expressions.masks import (
    DEFINED,
    NEGATIVE,
    POSITIVE,
    Masks,
    Probe,
    clear_where_worse,
    packed,
    settle_signs,
)
from cosmogen_esr.expressions.nesting import Limit, keeps_to, room_left
from cosmogen_esr.expressions.operators import SQRT


class Selection(NamedTuple):
    """The new functions among some candidates."""

    rows: IntArray
    functions: Functions
    is_model: BoolArray


def viable_samples(functions: Functions, up_to_factor: bool) -> Masks:
    """Return the samples at which each function can be a model."""
    masks = functions.masks
    return masks[:, POSITIVE] | masks[:, NEGATIVE] if up_to_factor else masks[:, DEFINED]


def select(
    known: Functions,
    candidates: Functions,
    probe: Probe,
    up_to_factor: bool,
    limits: Sequence[Limit],
) -> Selection:
    """Return the candidates that add to `known`, the smaller functions of their partition."""
    old = len(known.codes)

    def new_rows(table: Functions, field: str, needs: Masks, offers: Masks) -> IntArray:
        return uncovered(np.ascontiguousarray(table.exact[field]), needs, offers, old)

    def new_blocks(table: Functions, field: str, needs: Masks, offers: Masks) -> IntArray:
        if limits:  # A spelling also has to leave as much room for operators around it.
            room = _room(table, limits)
            needs, offers = np.hstack([needs, room]), np.hstack([offers, room])
        return new_rows(table, field, needs, offers)

    if limits:
        candidates.masks[~keeps_to(candidates.codes, limits)] = 0
    _settle_roots(candidates, probe)
    table = joined([known, candidates])
    defined = table.masks[:, DEFINED]
    rows = new_blocks(table, "value", defined, defined)

    # Signs are the costly part, so they wait until most candidates are gone.
    settle_signs(candidates.codes, candidates.masks, rows, probe)

    # Equal logarithms leave the sign open, so it must be known, and the same, at every sample.
    table = joined([known, candidates.take(rows)])
    positive, negative = table.masks[:, POSITIVE], table.masks[:, NEGATIVE]
    unsigned = table.masks[:, DEFINED] & ~(positive | negative)
    needs = np.hstack([positive, negative, unsigned])
    offers = np.hstack([positive, negative, np.zeros_like(unsigned)])
    rows = rows[new_blocks(table, "log", needs, offers)]

    functions = candidates.take(rows)
    table = joined([known, functions])
    viable = viable_samples(table, up_to_factor)
    is_model = np.zeros(len(rows), np.bool_)
    is_model[new_rows(table, identifying_field(up_to_factor), viable, viable)] = True
    return Selection(rows, functions, is_model)


def _settle_roots(candidates: Functions, probe: Probe) -> None:
    """Find where a square root is defined although its operand has a zero, as `1 - a` does."""
    size = np.count_nonzero(candidates.codes.any(axis=0))  # They are all of one size.
    rows = np.flatnonzero(candidates.codes[:, size - 1] == SQRT)
    if len(rows):
        positive = candidates.masks[rows, POSITIVE]
        doubtful = candidates.masks[rows, DEFINED] & ~positive
        clear_where_worse(candidates.codes[rows], CROSSES_ZERO, probe, doubtful)
        candidates.masks[rows, DEFINED] = candidates.masks[rows, DEFINED] & positive | doubtful


def _room(functions: Functions, limits: Sequence[Limit]) -> Masks:
    """Return a bit for each further operator that a limit allows, or none for an empty row."""
    room = room_left(functions.codes, limits) * functions.masks[:, DEFINED].any(
        axis=1, keepdims=True
    )
    bits = [room[:, [index]] > np.arange(limit.most) for index, limit in enumerate(limits)]
    return packed(np.hstack(bits))


def widest_constants(known: Functions, up_to_factor: bool) -> IntArray:
    """Return the rows that stand for the constant model: up to a factor, all constants are one."""
    rows = np.flatnonzero(known.exact["growth"] == 0)
    viable = viable_samples(known.take(rows), up_to_factor)
    return rows[uncovered(np.zeros_like(rows), viable, viable, old=0)]


def uncovered(keys: IntArray, needs: Masks, offers: Masks, old: int) -> IntArray:
    """Return the rows after the first `old`, counted from there, that no row of their key covers.

    The widest go first, so that a narrower spelling never stays beside a wider one of its size.
    """
    widths = np.bitwise_count(needs[old:]).sum(axis=1, dtype=np.int32)
    order = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths)]
    kept = np.zeros(len(keys), np.bool_)
    _keep_uncovered(
        keys,
        np.ascontiguousarray(needs),
        np.ascontiguousarray(offers),
        np.concatenate([np.arange(old), old + order]),
        np.full(1 << len(keys).bit_length(), -1, np.int64),
        np.empty(len(keys), np.int64),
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
    buckets: IntArray,
    chain: IntArray,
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
