"""Fingerprints and spellings of models whose parameters may be exchanged."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.expressions.candidates import Models
from cosmogen_esr.expressions.exact import identifying_field, residues_of
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.masks import Masks, reordered
from cosmogen_esr.expressions.operators import CODE_COUNT, FIRST_PARAMETER, PARAMETER_NAMES
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.selection import uncovered
from cosmogen_esr.expressions.space import Space

Fingerprints = NDArray[np.uint64]

_ROWS_AT_ONCE = 2**18


def renamed(codes: Codes, names: Sequence[int]) -> Codes:
    """Return these rows with parameter i called `names[i]`."""
    table = np.arange(CODE_COUNT, dtype=np.uint8)
    table[FIRST_PARAMETER:][: len(names)] = [FIRST_PARAMETER + name for name in names]
    return table[codes]


def within_names(formula: Formulas, count: int) -> Formulas:
    """Give a formula's parameters beyond the first `count` the names that it does not use."""
    mask = int(formula.parameter_mask[0])
    names = list(range(len(PARAMETER_NAMES)))
    unused = [name for name in names[:count] if not mask >> name & 1]
    beyond = [name for name in names[count:] if mask >> name & 1]
    for old, new in zip(beyond, unused, strict=False):
        names[old] = new
    return Formulas(renamed(formula.codes, names), formula.constants)


def fingerprints(formulas: Formulas, space: Space) -> Fingerprints:
    """Return a number for each formula. Formulas that share it are one model where both are viable.

    The converse holds for rational functions and for the rules of exp and log, but can fail when
    the argument of one is multiplied out: `log(a*a + a*D)` and `log(a*(a + D))` differ.
    """
    found = np.empty(len(formulas), np.uint64)
    for start in range(0, len(formulas), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        exact = residues_of(formulas.codes[rows], formulas.constants)
        found[rows] = exact[identifying_field(space.up_to_factor)]
    return found


def canonical_fingerprints(formulas: Formulas, space: Space) -> Fingerprints:
    """Return each formula's least fingerprint, as parameters with one prior are exchanged."""
    return np.asarray(_under_each_symmetry(formulas, space).min(axis=0))


def canonical_masks(formulas: Formulas, masks: Masks, space: Space) -> tuple[Fingerprints, Masks]:
    """Return the canonical fingerprints, and the masks under the namings that have them.

    Where several do, as for `log(D) + log(-D2)`, the one with the least checksum is taken.
    """
    keys = _under_each_symmetry(formulas, space)
    canonical = keys.min(axis=0)
    weights = np.random.default_rng(0).bit_generator.random_raw(masks.shape[1]) | np.uint64(1)
    least = np.full(len(masks), np.iinfo(np.uint64).max, np.uint64)
    result = np.zeros_like(masks)
    for key, order in zip(keys, space.symmetries.values(), strict=True):
        rows = np.flatnonzero(key == canonical)
        moved = reordered(masks[rows], order)
        checksum = moved @ weights
        is_less = checksum <= least[rows]
        least[rows[is_less]], result[rows[is_less]] = checksum[is_less], moved[is_less]
    return canonical, result


def without_permutations(
    models: Models, constants: FloatArray, space: Space
) -> tuple[IntArray, Models]:
    """Keep one of the models that differ only in their parameters' names, with the first names.

    Return the rows that are kept, and what they become.
    """
    keys, masks = canonical_masks(Formulas(models.codes, constants), models.viable, space)
    firsts = uncovered(keys.view(np.int64), masks, masks, old=0)
    kept = models.take(firsts)
    codes, viable = kept.codes.copy(), kept.viable.copy()
    for naming, order in space.symmetries.items():
        other = renamed(kept.codes, naming)
        first_change = np.arange(len(codes)), (other != codes).argmax(axis=1)
        rows = np.flatnonzero(other[first_change] < codes[first_change])
        codes[rows], viable[rows] = other[rows], reordered(kept.viable[rows], order)
    own = fingerprints(Formulas(codes, constants), space).view(np.int64)
    return firsts, Models(codes, own, viable)


def _under_each_symmetry(formulas: Formulas, space: Space) -> Fingerprints:
    """Return fingerprints as [symmetry, row]."""
    namings = (renamed(formulas.codes, naming) for naming in space.symmetries)
    return np.array([fingerprints(Formulas(codes, formulas.constants), space) for codes in namings])
