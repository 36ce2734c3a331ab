"""Families: models that are one formula, with a parameter replaced by a function of itself.

Each model is rewritten with each such function that is small enough, and looked up by its
fingerprint. So a link does not depend on how its other end happens to be spelled. The function may
hold the model's other parameters, and names do not count: `D + D2*a` and `D*(a + D2)` are linked.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.expressions import residues
from cosmogen_esr.expressions.candidates import Functions, Models
from cosmogen_esr.expressions.exact import Residues, growth_with_parameter, residue_of
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.masks import Probe, is_real_somewhere, new_probe
from cosmogen_esr.expressions.operators import FIRST_PARAMETER, PARAMETER_BIT, VARIABLE
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.renaming import fingerprints, renamed
from cosmogen_esr.expressions.space import Space

_SPARE_NODES = 1
"""A rewritten model may be this much larger than its match: `a + (-D)` is `a - D`."""
_SMALLEST_JOINT = 3
"""The nodes of `D*D2`. Such a function is tried in every model, whatever its size."""


class _Search(NamedTuple):
    """The models by fingerprint, under every naming of their parameters; and room to rewrite."""

    sorted_fingerprints: IntArray
    sorted_entries: IntArray
    """An entry is a model's id, plus the number of models times that of the naming."""
    samples: FloatArray
    """[naming, sample, parameter]."""
    first_new: int
    up_to_factor: bool
    row: Codes
    stack: Residues


def reparametrisations(functions: Functions, constants: FloatArray) -> IntArray:
    """Return the rows of the functions that vary with D and do not hold the variable."""
    rows = np.flatnonzero(functions.exact["slope"] == 0)
    codes = functions.codes[rows]
    varies = growth_with_parameter(codes, constants) != 0
    return np.compress(varies & ~(codes == VARIABLE).any(axis=1), rows)


def extend_families(
    family: IntArray,
    models: Models,
    substitutes: Sequence[Codes],
    constants: FloatArray,
    space: Space,
) -> IntArray:
    """Return `family` with the models of the next size added. Earlier entries never change.

    `substitutes` holds the reparametrisations of 1, 2, ... nodes, up to that size.
    """
    size = len(substitutes)
    search = _new_search(models, len(family), size * size, constants, space)
    family = np.concatenate([family, np.arange(len(family), len(models.codes))])
    probe = new_probe(space, len(search.row), constants)
    names = list(range(space.samples.shape[1]))
    for nodes, of_first in enumerate(substitutes, 1):
        largest = size + _SPARE_NODES - (nodes - 1)
        for index in range(len(names)):
            replacements = renamed(of_first, names[index:] + names[:index])
            held = Formulas(replacements).parameter_mask
            for mask in np.unique(held).tolist():
                limit = size if nodes == _SMALLEST_JOINT and mask.bit_count() > 1 else largest
                chosen = replacements[held == mask]
                _link(models, limit, FIRST_PARAMETER + index, mask, chosen, search, probe, family)
    while not np.array_equal(roots := family[family], family):
        family = roots
    return family


def _new_search(
    models: Models, first_new: int, width: int, constants: FloatArray, space: Space
) -> _Search:
    namings = list(permutations(range(space.samples.shape[1])))
    others = (Formulas(renamed(models.codes, naming), constants) for naming in namings[1:])
    keys = np.concatenate(
        [models.fingerprint, *(fingerprints(f, space).view(np.int64) for f in others)]
    )
    order = np.argsort(keys, kind="stable")
    samples = np.array([space.samples[:, np.argsort(naming)] for naming in namings], order="C")
    row, stack = np.zeros(width, np.uint8), np.zeros(width, residues.RESIDUE)
    return _Search(keys[order], order, samples, first_new, space.up_to_factor, row, stack)


@kernel
def _link(
    models: Models,
    largest: int,
    parameter: int,
    needed: int,
    replacements: Codes,
    search: _Search,
    probe: Probe,
    family: IntArray,
) -> None:
    """Join each model of up to `largest` nodes, with the `needed` parameters, to its rewritings."""
    keys = search.sorted_fingerprints
    for source in range(len(models.codes)):
        if node_count(models.codes[source]) > largest:
            break
        if needed & ~_held(models.codes[source]):
            continue
        for index in range(len(replacements)):
            length = _rewrite(models.codes[source], parameter, replacements[index], search.row)
            row = search.row[:length]
            exact = residue_of(row, probe.constants, search.stack)
            key = residues.growth(exact) if search.up_to_factor else exact.value
            place = _first_at_least(keys, key)
            while place < len(keys) and keys[place] == key:
                naming, target = divmod(search.sorted_entries[place], len(family))
                one, other = _root(family, source), _root(family, target)
                place += 1
                if one == other or max(one, other) < search.first_new:
                    continue
                if is_real_somewhere(row, search.samples[naming], models.viable[target], probe):
                    family[max(one, other)] = min(one, other)


@inline_kernel
def _held(row: Codes) -> int:
    mask = 0
    for code in row:
        mask |= PARAMETER_BIT[code]
    return mask


@inner_kernel
def _rewrite(source: Codes, parameter: int, replacement: Codes, room: Codes) -> int:
    """Write `source` with a parameter replaced, and return the length."""
    length = 0
    for code in source[: node_count(source)]:
        if code == parameter:
            for inner in replacement[: node_count(replacement)]:
                room[length] = inner
                length += 1
        else:
            room[length] = code
            length += 1
    return length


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
