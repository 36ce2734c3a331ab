"""The names of an offspring's parameters. Those with one prior may exchange them."""

import numpy as np

from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.renaming import fingerprints, renamed
from cosmogen_esr.expressions.space import Space


def named_in_order(formulas: Formulas, space: Space) -> Formulas:
    """Return the formulas with D as their first parameter, D2 as their second, and so on."""
    least, rows = formulas.codes.copy(), np.arange(len(formulas))
    for naming in space.symmetries:
        codes = renamed(formulas.codes, naming)
        first = (codes != least).argmax(axis=1)
        is_less = codes[rows, first] < least[rows, first]
        least[is_less] = codes[is_less]
    return Formulas(least, formulas.constants, formulas.variable)


def named_like(formulas: Formulas, others: Formulas, space: Space) -> Codes:
    """Return each formula under the names with which the other one's fitted values hold for it."""
    wanted, result = fingerprints(others, space), others.codes.copy()
    for naming in space.symmetries:
        codes = renamed(formulas.codes, naming)
        is_same = fingerprints(Formulas(codes, formulas.constants), space) == wanted
        result[is_same] = codes[is_same]
    return result
