"""The families of evolved models: those that differ only in a function put in place of D."""

from itertools import product

import numpy as np

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.catalogue.matching import ABSENT, ModelIndex
from cosmogen_esr.evolution.known import KnownModels
from cosmogen_esr.evolution.subtrees import packed, sizes, spans, starts
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.identity import canonical_fingerprints
from cosmogen_esr.expressions.operators import (
    EXP,
    FIRST_PARAMETER,
    INV,
    LOG,
    NEG,
    PADDING,
    PARAMETER_NAMES,
    VARIABLE,
)
from cosmogen_esr.expressions.postfix import Codes

_PARAMETERS = range(FIRST_PARAMETER, FIRST_PARAMETER + len(PARAMETER_NAMES))
_SUBSTITUTES = (NEG, INV, EXP, LOG)


def families(known: KnownModels) -> IntArray:
    """Return the family of each evolved model.

    A model's core is its formula with D in place of the largest function of D that holds every D.
    It joins the first row that is its core or has that core, perhaps with one operator around D.
    """
    evolved, space, offset = known.evolved, known.index.space, known.enumerated
    parameters, constants = _PARAMETERS[: space.samples.shape[1]], evolved.constants
    core, ids = evolved.codes, offset + np.arange(len(evolved))
    for parameter in parameters:
        core = _with_bare(parameter, core)
    wrapped = (_wrapped(core, *pair) for pair in product(parameters, _SUBSTITUTES))
    relatives = [Formulas(codes, constants) for codes in (core, *wrapped)]
    keys = [canonical_fingerprints(formulas, space) for formulas in relatives]
    cores, first = ModelIndex(relatives[0], keys[0], space), ids
    known.meet(np.concatenate(keys))
    for formulas, key in zip(relatives, keys, strict=True):
        for index, id_of in ((known.index, known.ids), (cores, ids)):
            rows = index.rows_of(formulas, key)
            first = np.where(rows == ABSENT, first, np.minimum(first, id_of[rows]))
    links = known.family[known.rows(first.tolist())]
    while True:
        roots = np.where(links < offset, links, links[(links - offset).clip(0)])
        if np.array_equal(roots, links):
            return links
        links = roots


def _with_bare(parameter: int, codes: Codes) -> Codes:
    """Put the parameter in place of the largest function of it alone that holds every use of it."""
    start, rows, nodes = starts(codes), np.arange(len(codes))[:, None], np.arange(codes.shape[1])
    is_other = np.isin(codes, [VARIABLE, *_PARAMETERS]) & (codes != parameter)

    def within_subtree(is_counted: BoolArray) -> IntArray:
        total = np.pad(is_counted.cumsum(axis=1), [(0, 0), (1, 0)])
        return np.asarray(total[:, 1:] - total[rows, start])

    uses, size = within_subtree(codes == parameter), nodes - start + 1
    is_function = (uses > 0) & (within_subtree(is_other) == 0)
    # Subtrees that are spelled alike get one number.
    shape = np.full(codes.shape, -1)
    row, last = np.nonzero(is_function)
    spelled = packed(codes[row], spans(codes, start[row, last], last))
    shape[row, last] = np.unique(spelled, axis=0, return_inverse=True)[1]
    is_copy = (shape[:, :, None] == shape[:, None, :]) & is_function[:, :, None]
    holds_all = is_copy.sum(axis=2) * uses == (codes == parameter).sum(axis=1)[:, None]
    ends = is_copy[rows[:, 0], (size * (is_function & holds_all)).argmax(axis=1)]
    is_inside = (ends[:, :, None] & (nodes >= start[:, :, None]) & (nodes < nodes[:, None])).any(1)
    return packed(np.where(ends, np.uint8(parameter), codes), ~is_inside)


def _wrapped(codes: Codes, parameter: int, operator: int) -> Codes:
    """Put an operator around each use of a parameter."""
    after = np.where(codes == parameter, operator, PADDING).astype(np.uint8)
    doubled = np.stack([codes, after], axis=2).reshape(len(codes), 2 * codes.shape[1])
    doubled = packed(doubled, doubled != PADDING)
    return doubled[:, : sizes(doubled).max(initial=1)]
