"""How many independent parameters a model has: the rank of its Jacobian, in exact arithmetic."""

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.compiled import kernel
from cosmogen_esr.expressions.exact import residues_of
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.modular import PRIME, determinant
from cosmogen_esr.expressions.operators import (
    CODE_COUNT,
    FIRST_PARAMETER,
    FIRST_POINT,
    FIRST_VARYING,
    PARAMETER_NAMES,
    VARIABLE,
)

_ROWS_AT_ONCE = 2**16


def independent_parameters(formulas: Formulas, up_to_factor: bool, fixed_mask: int = 0) -> IntArray:
    """Return how many combinations of its parameters change each model.

    Parameter i is not counted if bit i of `fixed_mask` is set. An identity that the fingerprints
    miss can make the count too high, but never too low.
    """
    free = formulas.parameter_mask & ~fixed_mask
    ranks = np.zeros(len(formulas), np.int64)
    for mask in range(1, 2 ** len(PARAMETER_NAMES)):
        parameters = [index for index in range(len(PARAMETER_NAMES)) if mask >> index & 1]
        rows = np.flatnonzero(free == mask)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            found = np.zeros(len(some), np.int64)
            _eliminate(_jacobians(formulas[some], parameters, up_to_factor), found)
            ranks[some] = found
    return ranks


def _jacobians(formulas: Formulas, parameters: list[int], up_to_factor: bool) -> IntArray:
    """Return each model's slope in each parameter, at as many points: [row, point, parameter]."""
    points = len(parameters) + up_to_factor
    slopes = np.zeros((len(formulas), points, len(parameters)), np.int64)
    for point, column in np.ndindex(slopes.shape[1:]):
        table = np.arange(CODE_COUNT, dtype=np.uint8)
        table[VARIABLE] = FIRST_POINT + point
        table[FIRST_PARAMETER + parameters[column]] = FIRST_VARYING + parameters[column]
        exact = residues_of(table[formulas.codes], formulas.constants)
        slopes[:, point, column] = exact["growth" if up_to_factor else "slope"]
    # Up to a factor, the model is ln f less its value at the first point.
    return (slopes[:, 1:] - slopes[:, :1]) % PRIME if up_to_factor else slopes


@kernel
def _eliminate(matrices: IntArray, ranks: IntArray) -> None:
    """Find the rank of each square matrix."""
    size = matrices.shape[1]
    for index in range(len(matrices)):
        matrix = matrices[index]
        for pivot in range(size):
            column = 0
            while column < size and matrix[pivot, column] == 0:
                column += 1
            if column == size:
                continue
            ranks[index] += 1
            for row in range(pivot + 1, size):
                factor = matrix[row, column]
                for other in range(size):
                    matrix[row, other] = determinant(
                        matrix[pivot, column], matrix[pivot, other], factor, matrix[row, other]
                    )
