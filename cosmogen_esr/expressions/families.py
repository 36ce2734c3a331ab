"""Families: models that are one formula, with a parameter replaced by a function of itself.

Each model is rewritten with each such function that is small enough, and looked up by its
fingerprint. So a link does not depend on how its other end happens to be spelled. The function may
hold the model's other parameters, and names do not count: `D + D2*a` and `D*(a + D2)` are linked.

Units find the links. They are then joined in one fixed order, since a new model that is linked to
two earlier families goes to the first.
"""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.compiled import inline_kernel, kernel
from cosmogen_esr.expressions.exact import residues_of
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.index import Index, build_index
from cosmogen_esr.expressions.operators import FIRST_PARAMETER, PADDING
from cosmogen_esr.expressions.plan import LIGHT, Plan
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.prefetch import AHEAD, prefetch
from cosmogen_esr.expressions.reality import are_real_somewhere
from cosmogen_esr.expressions.renaming import renamed
from cosmogen_esr.expressions.rewriting import rewritten_fingerprints
from cosmogen_esr.expressions.scratch import Column, Report, Runner, part_of, spans
from cosmogen_esr.expressions.step import Level

_SPARE_NODES = 1
"""A rewritten model may be this much larger than its match: `a + (-D)` is `a - D`."""
_SMALLEST_JOINT = 3
"""The nodes of `D*D2`. Such a function is tried in every model, whatever its size."""


class _Piece(NamedTuple):
    """Some models, in which a parameter is replaced by those substitutes that hold `needed`."""

    sources: range
    parameter: int
    needed: int
    substitutes: range


def extend_families(plan: Plan, levels: Sequence[Level], run: Runner, report: Report) -> None:
    """Write the family of each model of the last of these levels. Earlier ones never change."""
    size, new = len(levels), levels[-1].models
    if not new:
        return
    namings = list(permutations(range(plan.space.samples.shape[1])))
    index = build_index(plan, f"{size}.index", new.stop, namings, run, part_of(report, 0, 0.04))
    units = list(_units(_pieces(plan, levels), plan.partition_size))
    files = [plan.scratch.column(f"{size}.links.{unit}", np.int64, 2) for unit in range(len(units))]
    jobs = [
        partial(_find_links, plan, index, new, pieces, file)
        for pieces, file in zip(units, files, strict=True)
    ]
    counts = plan.scratch.complete(f"{size}.links", jobs, run, part_of(report, 0.04, 0.98))
    index.slots.delete()
    job = partial(_join, plan, new, list(zip(files, counts, strict=True)))
    plan.scratch.complete(f"{size}.join", [job], run, part_of(report, 0.98, 1))
    for file in files:
        file.delete()


def _pieces(plan: Plan, levels: Sequence[Level]) -> Iterator[_Piece]:
    """Yield the rewritings in the order in which their links count: model by model in each kind."""
    size, names = len(levels), plan.space.samples.shape[1]
    for nodes, level in enumerate(levels, 1):
        for name, needed in np.ndindex(names, 2**names):
            held = needed.bit_count()
            if needed >> name & 1 and 2 * held - 1 <= nodes and level.substitutes:
                is_joint = nodes == _SMALLEST_JOINT and held > 1
                largest = size if is_joint else min(size, size + _SPARE_NODES - (nodes - 1))
                count, all_of_them = levels[largest - 1].models.stop, level.substitutes
                length = plan.unit_size(count * len(all_of_them))
                for sources in spans(0, count, max(length // len(all_of_them), 1)):
                    for some in spans(all_of_them.start, all_of_them.stop, length):
                        yield _Piece(sources, FIRST_PARAMETER + name, needed, some)


def _units(pieces: Iterator[_Piece], rewritings: int) -> Iterator[list[_Piece]]:
    """Gather consecutive pieces until they hold this many rewritings."""
    unit, count = [], 0
    for piece in pieces:
        unit.append(piece)
        count += len(piece.sources) * len(piece.substitutes)
        if count >= rewritings:
            yield unit
            unit, count = [], 0
    if unit:
        yield unit


def _find_links(
    plan: Plan, index: Index, new: range, pieces: Sequence[_Piece], file: Column
) -> int:
    """Write the links of which one end is new, and return their count."""
    links = np.concatenate([_links_of(piece, plan, index, new) for piece in pieces])
    file.write(0, links)
    return len(links)


def _links_of(piece: _Piece, plan: Plan, index: Index, new: range) -> IntArray:
    space, models, [substitutes] = plan.space, plan.models(new.stop), plan.columns("substitutes")
    names, name = list(range(space.samples.shape[1])), piece.parameter - FIRST_PARAMETER
    replacements = renamed(substitutes.read(piece.substitutes), names[name:] + names[:name])
    replacements = replacements[Formulas(replacements).parameter_mask == piece.needed]
    codes = models.codes[piece.sources.start : piece.sources.stop]
    rows = np.flatnonzero(Formulas(codes).parameter_mask & piece.needed == piece.needed)
    if len(rows) == 0 or len(replacements) == 0:
        return np.empty((0, 2), np.int64)
    # Models are ordered by size, so the last is the longest.
    codes = np.ascontiguousarray(codes.take(rows, axis=0)[:, : np.count_nonzero(codes[-1])])

    exact, constants = residues_of(replacements, plan.constants), plan.constants
    keys = rewritten_fingerprints(codes, piece.parameter, exact, constants, space.up_to_factor)
    places, entries = index.find(keys.reshape(-1))
    (own, chosen), (namings, targets) = np.divmod(places, len(exact)), np.divmod(entries, new.stop)
    sources = piece.sources.start + rows[own]
    links = np.flatnonzero((sources != targets) & (np.maximum(sources, targets) >= new.start))

    leaves = (codes.shape[1] + 1) // 2
    width = codes.shape[1] + leaves * (np.count_nonzero(replacements[0]) - 1)
    rewritten = np.zeros((len(links), width), np.uint8)
    _rewrite(codes, own[links], piece.parameter, replacements, chosen[links], rewritten)
    for number, naming in list(enumerate(permutations(names)))[1:]:
        rows = np.flatnonzero(namings[links] == number)
        rewritten[rows] = renamed(rewritten[rows], np.argsort(naming).tolist())
    viable = models.viable.take(targets[links], axis=0)
    links = links[are_real_somewhere(rewritten, constants, viable, space)]
    return np.column_stack([sources[links], targets[links]])


@kernel
def _rewrite(
    codes: Codes,
    rows: IntArray,
    parameter: int,
    replacements: Codes,
    chosen: IntArray,
    rewritten: Codes,
) -> None:
    """Write each of these rows with a parameter replaced by the chosen function."""
    for index in range(len(rows)):
        length, replacement = 0, replacements[chosen[index]]
        for code in codes[rows[index]]:
            if code == parameter:
                for inner in replacement[: node_count(replacement)]:
                    rewritten[index, length] = inner
                    length += 1
            elif code != PADDING:
                rewritten[index, length] = code
                length += 1


def _join(plan: Plan, new: range, links: Sequence[tuple[Column, int]]) -> int:
    """Write the new models' families. This is the one unit that works in a mapped file."""
    for ids in spans(new.start, new.stop, plan.partition_size * LIGHT):
        plan.family.write(ids.start, np.arange(ids.start, ids.stop))
    family = plan.family.mapped(new.stop)
    for file, count in links:
        _unite(file.read(range(count)), new.start, family)
    _flatten(new.start, family)
    if plan.family.is_durable:
        with plan.family.path.open("r+b") as written:
            os.fsync(written.fileno())
    return len(new)


@kernel
def _unite(links: IntArray, first_new: int, family: IntArray) -> None:
    for link in range(len(links)):
        prefetch(family, links[min(link + AHEAD, len(links) - 1), 1])
        one, other = _root(family, links[link, 0]), _root(family, links[link, 1])
        if one != other and max(one, other) >= first_new:
            family[max(one, other)] = min(one, other)


@inline_kernel
def _root(family: IntArray, model: int) -> int:
    while family[model] != model:
        model = family[model]
    return model


@kernel
def _flatten(first_new: int, family: IntArray) -> None:
    """Point each model at its root. It points at a lower id, which has been done."""
    for model in range(first_new, len(family)):
        family[model] = family[family[model]]
