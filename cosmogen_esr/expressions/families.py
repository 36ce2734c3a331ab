"""Families: models that are one formula, with a parameter replaced by a function of itself.

Each model is rewritten with each such function that is small enough, and looked up by its
fingerprint. So a link does not depend on how its other end happens to be spelled.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel, template_kernel
from cosmogen_esr.expressions import residues
from cosmogen_esr.expressions.candidates import Functions
from cosmogen_esr.expressions.evaluation import FIRST_ORDER, POLE, evaluate, load
from cosmogen_esr.expressions.exact import Residues, growth_with_parameter, residue_of
from cosmogen_esr.expressions.masks import Masks, Probe, has_sample, new_probe
from cosmogen_esr.expressions.operators import ARITY, FIRST_PARAMETER, PADDING
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.space import Space

_SPARE_NODES = 1
"""A rewritten model may be this much larger than its match: `a + (-D)` is `a - D`."""


class Models(NamedTuple):
    """A table with one model in each row, ordered by size."""

    codes: Codes
    fingerprint: IntArray
    viable: Masks


class _Search(NamedTuple):
    """The models by fingerprint, and room to rewrite one."""

    sorted_fingerprints: IntArray
    sorted_ids: IntArray
    first_new: int
    up_to_factor: bool
    row: Codes
    stack: Residues


def reparametrisations(functions: Functions) -> IntArray:
    """Return the rows of the functions that vary with D and hold no other leaf."""
    rows = np.flatnonzero(functions.exact["slope"] == 0)
    codes = functions.codes[rows]
    others = (ARITY[codes] == 0) & (codes != FIRST_PARAMETER) & (codes != PADDING)
    return np.compress((growth_with_parameter(codes) != 0) & ~others.any(axis=1), rows)


def extend_families(
    family: IntArray, models: Models, substitutes: Sequence[Codes], space: Space
) -> IntArray:
    """Return `family` with the models of the next size added. Earlier entries never change.

    `substitutes` holds the reparametrisations of 1, 2, ... nodes, up to that size.
    """
    size = len(substitutes)
    order = np.argsort(models.fingerprint, kind="stable")
    row = np.zeros(size * size, np.uint8)
    stack = np.zeros(len(row), residues.RESIDUE)
    search = _Search(models.fingerprint[order], order, len(family), space.up_to_factor, row, stack)
    family = np.concatenate([family, np.arange(len(family), len(order))])
    probe = new_probe(space, len(row))
    for nodes, replacements in enumerate(substitutes, 1):
        largest = size + _SPARE_NODES - (nodes - 1)
        for parameter in range(FIRST_PARAMETER, FIRST_PARAMETER + space.samples.shape[1]):
            _link(models, largest, parameter, replacements, search, probe, family)
    while not np.array_equal(roots := family[family], family):
        family = roots
    return family


@kernel
def _link(
    models: Models,
    largest: int,
    parameter: int,
    replacements: Codes,
    search: _Search,
    probe: Probe,
    family: IntArray,
) -> None:
    """Join each model of up to `largest` nodes to the models that it can be rewritten as."""
    for source in range(len(models.codes)):
        if node_count(models.codes[source]) > largest:
            break
        for index in range(len(replacements)):
            length = _rewrite(models.codes[source], parameter, replacements[index], search.row)
            if length == 0:
                break
            row = search.row[:length]
            exact = residue_of(row, probe.no_constants, search.stack)
            key = residues.growth(exact) if search.up_to_factor else exact.value
            place = _first_at_least(search.sorted_fingerprints, key)
            while place < len(family) and search.sorted_fingerprints[place] == key:
                target = search.sorted_ids[place]
                one, other = _root(family, source), _root(family, target)
                place += 1
                if one == other or max(one, other) < search.first_new:
                    continue
                if _is_real_somewhere(row, models.viable[target], probe):
                    family[max(one, other)] = min(one, other)


@inner_kernel
def _rewrite(source: Codes, parameter: int, replacement: Codes, room: Codes) -> int:
    """Write `source` with a parameter replaced; return the length, or 0 if it does not appear."""
    length = 0
    appears = False
    for code in source[: node_count(source)]:
        if code == parameter:
            appears = True
            for inner in replacement[: node_count(replacement)]:
                room[length] = parameter if inner == FIRST_PARAMETER else inner
                length += 1
        else:
            room[length] = code
            length += 1
    return length if appears else 0


@inline_kernel
def _first_at_least(ascending: IntArray, key: int) -> int:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@inline_kernel
def _root(family: IntArray, model: int) -> int:
    while family[model] != model:
        model = family[model]
    return model


@template_kernel
def _is_real_somewhere(row: Codes, samples: Masks, probe: Probe) -> bool:
    """Fingerprints take log(x) for log|x|, so a link also needs a sample where both are real."""
    load(row, probe.no_constants, probe.ends)
    for sample in range(len(probe.samples)):
        parameters = probe.samples[sample]
        if has_sample(samples, sample) and evaluate(parameters, FIRST_ORDER, probe.ends) < POLE:
            return True
    return False
