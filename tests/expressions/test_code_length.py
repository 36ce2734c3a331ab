from math import log

import numpy as np
import pytest

from cosmogen_esr.expressions.code_length import code_lengths
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse


@pytest.mark.parametrize(
    ("text", "structure", "constants"),
    [
        ("a", 0, 0),
        ("D/sqrt(a)", 4 * log(4), 0),
        ("D*a - log(D*a)", 8 * log(5), 0),
        ("D + D2*(1 - a)", 7 * log(7), 0),
        ("2*a**2 + 3", 7 * log(6), log(2 * 2 * 3)),
        ("a**0.75 + 0", 5 * log(5), log(3 * 4)),
        ("1e-30*a", 3 * log(3), 30 * log(10)),
    ],
)
def test_lengths_are_those_worked_by_hand_whatever_the_padding(text, structure, constants):
    formula = parse(text)
    padded = Formulas(np.pad(formula.codes, ((0, 0), (0, 3))), formula.constants)
    for batch in (formula, padded):
        assert np.ravel(code_lengths(batch)) == pytest.approx([structure, constants])
