"""The paper's simplification (Sect. 3.2), so that idle nodes do not add to a complexity."""

import numpy as np

from cosmogen_esr.evolution.subtrees import every_subtree, hoisted, sizes, starts
from cosmogen_esr.expressions.exact import identifying_field, residues_of
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.operators import PADDING
from cosmogen_esr.expressions.postfix import Codes


def simplified(formulas: Formulas, up_to_factor: bool) -> Formulas:
    """Replace each subtree that equals a part of itself, such as `a + D - D`, by that part.

    The part is defined wherever the whole is, so a model's domain never shrinks.
    """
    codes, rows = formulas.codes.copy(), np.arange(len(formulas))
    while len(rows):
        shorter = _hoist_once(Formulas(codes[rows], formulas.constants), up_to_factor)
        has_changed = (shorter != codes[rows]).any(axis=1)
        codes[rows] = shorter
        rows = rows[has_changed]
    return Formulas(codes, formulas.constants, formulas.variable)


def _hoist_once(formulas: Formulas, up_to_factor: bool) -> Codes:
    """Make the replacement that saves the most nodes in each row."""
    codes = formulas.codes
    rows, nodes = np.arange(len(codes)), np.arange(codes.shape[1])
    found = residues_of(every_subtree(codes), formulas.constants)
    value, model = np.zeros((2, *codes.shape), np.int64)
    value[codes != PADDING] = found["value"]
    model[codes != PADDING] = found[identifying_field(up_to_factor)]

    # These are [row, outer node, inner node]. The whole formula need only stay the same model.
    start, root = starts(codes), sizes(codes) - 1
    is_equal = value[:, :, None] == value[:, None, :]
    is_equal[rows, root] |= model == model[rows, root, None]
    is_inside = (nodes >= start[:, :, None]) & (nodes <= nodes[:, None])
    size = (nodes - start).astype(np.int8)
    saved = (size[:, :, None] - size[:, None, :]) * (is_equal & is_inside)
    outer, inner = np.divmod(saved.reshape(len(codes), -1).argmax(axis=1), len(nodes))
    return hoisted(codes, outer, inner)
