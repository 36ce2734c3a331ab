"""Formulas whose parameters collapse, such as `D*D2*a`, and the smaller models that they are.

Setting a parameter to a number or to another one picks a slice of a formula's curves. A slice with
as many independent parameters as the whole is the same model, with another range of its parameters.
"""

import math
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.compiled import inline_kernel, kernel
from cosmogen_esr.expressions.candidates import Models
from cosmogen_esr.expressions.dependence import independent_parameters
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.operators import (
    CODE_COUNT,
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    PADDING,
    PARAMETER_NAMES,
    VARIABLE,
)
from cosmogen_esr.expressions.postfix import Codes, node_count, subtree_start
from cosmogen_esr.expressions.reality import are_real_somewhere
from cosmogen_esr.expressions.renaming import fingerprints
from cosmogen_esr.expressions.space import Space

Finder = Callable[[IntArray], tuple[IntArray, IntArray]]
"""Gives the matches of fingerprints, each as the place of the fingerprint and a model's row."""

_SLICES_AT = (1.0, 0.0, -1.0, math.e)


def collapses(formulas: Formulas, space: Space) -> BoolArray:
    """Return whether each formula holds more free parameters than change its model.

    A lone parameter of the space is left alone: a grammar without numbers spells a constant `D`.
    """
    held = _free_count(formulas, space)
    found: BoolArray = (held > 1) | (formulas.parameter_count > space.samples.shape[1])
    found[found] = _ranks(formulas[found], space) < held[found]
    return found


def reductions(formula: Formulas, space: Space) -> Formulas:
    """Return spellings of a collapsed formula that hold only as many parameters as it needs."""
    rank = int(_ranks(formula, space)[0])
    if FIRST_CONSTANT + len(formula.constants) + len(_SLICES_AT) > CODE_COUNT:
        return formula[:0]
    slices = [
        table[start]
        for start in (_peeled(formula, np.array([rank]), space).codes[0], formula.codes[0])
        for table in _slices(rank, len(formula.constants), len(PARAMETER_NAMES), space)
    ]
    codes = np.array(slices, np.uint8).reshape(-1, formula.codes.shape[1])
    first = np.sort(np.unique(codes, axis=0, return_index=True)[1])
    smaller = Formulas(codes[first], np.append(formula.constants, _SLICES_AT))
    return smaller[_ranks(smaller, space) == rank]


def has_smaller_model(formulas: Formulas, models: Models, find: Finder, space: Space) -> BoolArray:
    """Return whether each formula collapses to a smaller model that is one of `models`."""
    found = collapses(formulas, space)
    suspects = np.flatnonzero(found)
    ranks = _ranks(formulas[suspects], space)
    for rank in np.unique(ranks).tolist():
        own = suspects[ranks == rank]
        found[own] = _has_slice_in(formulas[own], rank, models, find, space)
    return found


def _ranks(formulas: Formulas, space: Space) -> IntArray:
    return independent_parameters(formulas, space.up_to_factor, space.fixed_mask)


def _free_count(formulas: Formulas, space: Space) -> IntArray:
    return np.asarray(np.bitwise_count(formulas.parameter_mask & ~space.fixed_mask), np.int64)


def _has_slice_in(
    formulas: Formulas, rank: int, models: Models, find: Finder, space: Space
) -> BoolArray:
    """Return whether some slice of each formula is a model of this rank that does not collapse."""
    constants = np.append(formulas.constants, _SLICES_AT)
    found = np.zeros(len(formulas), np.bool_)
    for start in (_peeled(formulas, np.full(len(formulas), rank), space), formulas):
        for table in _slices(rank, len(formulas.constants), space.samples.shape[1], space):
            rows = np.flatnonzero(~found)
            if len(rows) == 0:
                return found
            codes = table[start.codes[rows]]
            hits, targets = find(fingerprints(Formulas(codes, constants), space).view(np.int64))
            distinct, which = np.unique(targets, return_inverse=True)
            smaller = Formulas(models.codes[distinct], formulas.constants)
            # A formula of rank 0 may hold one parameter: the constant model is spelled `D`.
            fits = (_free_count(smaller, space) <= max(rank, 1)) & (_ranks(smaller, space) == rank)
            hits, targets = hits[fits[which]], targets[fits[which]]
            is_real = are_real_somewhere(codes[hits], constants, models.viable[targets], space)
            found[rows[hits[is_real]]] = True
    return found


def _slices(rank: int, constant_count: int, names: int, space: Space) -> Iterator[Codes]:
    """Yield tables of codes that turn the first `names` parameters into `rank` free ones."""
    free = [FIRST_PARAMETER + i for i in range(names) if not space.fixed_mask >> i & 1]
    kept = [code for code in free if code < FIRST_PARAMETER + space.samples.shape[1]]
    numbers = [FIRST_CONSTANT + constant_count + i for i in range(len(_SLICES_AT))]
    choices = product([*numbers, *kept], repeat=len(free))
    # Those that set parameters to numbers go first, since they are the simpler.
    for images in sorted(choices, key=lambda images: sum(code in kept for code in images)):
        if len(set(images) & set(kept)) == rank:
            table = np.arange(CODE_COUNT, dtype=np.uint8)
            table[free] = images
            yield table


def _peeled(formulas: Formulas, ranks: IntArray, space: Space) -> Formulas:
    """Replace subtrees such as `exp(D) - D2` by a parameter that appears nowhere else."""
    codes = formulas.codes.copy()
    for index in range(len(PARAMETER_NAMES)):
        if not space.fixed_mask >> index & 1:
            _peel(codes, FIRST_PARAMETER + index)
    # A subtree such as `D/D` takes fewer values than the parameter does.
    grew = _ranks(Formulas(codes, formulas.constants), space) != ranks
    codes[grew] = formulas.codes[grew]
    return Formulas(codes, formulas.constants)


@kernel
def _peel(codes: Codes, parameter: int) -> None:
    for row in codes:
        length = node_count(row)
        first = last = -1
        for node in range(length):
            if row[node] == parameter:
                first, last = node if first < 0 else first, node
        start = end = 0
        for root in range(last, length if last >= 0 else last):
            below = subtree_start(row, root)
            if _holds_variable(row[below : root + 1]):
                if below <= last:
                    break
            elif below <= first:
                start, end = below, root
        if end > start:
            row[start] = parameter
            for node in range(start + 1, length):
                source = node + end - start
                row[node] = row[source] if source < length else PADDING


@inline_kernel
def _holds_variable(codes: Codes) -> bool:
    found = False
    for code in codes:
        found |= code == VARIABLE
    return found
