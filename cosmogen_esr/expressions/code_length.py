"""What it costs to write a formula down (Bartlett, Desmond & Ferreira, arXiv:2211.11461)."""

import math
from fractions import Fraction

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.expressions.formulas import ANSATZ_NODES, Formulas
from cosmogen_esr.expressions.operators import CODE_COUNT, FIRST_CONSTANT


def code_lengths(formulas: Formulas) -> tuple[FloatArray, FloatArray]:
    """Return the nats of each formula's structure, k ln n, and of its numbers, Σ ln c.

    The formula has k nodes and n distinct symbols. Each different number is one symbol.
    """
    ordered = np.sort(formulas.codes, axis=1, kind="stable")
    symbols = np.count_nonzero(np.diff(ordered, axis=1, prepend=np.uint8(0)), axis=1)
    structure = (formulas.complexity - ANSATZ_NODES) * np.log(np.maximum(symbols, 1))
    cost = np.zeros(CODE_COUNT)
    cost[FIRST_CONSTANT:][: len(formulas.constants)] = list(map(_cost, formulas.constants.tolist()))
    constants = np.zeros(len(formulas))
    for column in formulas.codes.T:
        constants += cost[column]
    return structure, constants


def _cost(number: float) -> float:
    """Return ln p + ln q for the decimal p/q, in lowest terms. Zero costs nothing."""
    fraction = Fraction(repr(number))
    return math.log(max(fraction.numerator, 1) * fraction.denominator)
