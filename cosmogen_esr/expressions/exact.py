"""Whole formulas in exact arithmetic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.expressions import residues
from cosmogen_esr.expressions.operators import (
    ARITY,
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    FIRST_VARYING,
    VARIABLE,
)
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.residues import RESIDUE, Residue
from cosmogen_esr.expressions.rules import apply_exactly

Residues = NDArray[Any]
"""Records of type `RESIDUE`."""


def identifying_field(up_to_factor: bool) -> str:
    """Return the field of a residue that is a model's fingerprint."""
    return "growth" if up_to_factor else "value"


def residues_of(codes: Codes, constants: FloatArray) -> Residues:
    """Return the residue of each row."""
    result = np.zeros(len(codes), RESIDUE)
    _store_rows(codes, constants, np.zeros(codes.shape[1], RESIDUE), result)
    return result


@inner_kernel
def residue_of(row: Codes, constants: FloatArray, stack: Residues) -> Residue:
    """Return one row's residue, using a `stack` as long as the row."""
    top = -1
    for node in range(node_count(row)):
        code = int(np.int64(row[node]))
        last = top
        top += 1 - ARITY[code]
        if code >= FIRST_CONSTANT:
            result = residues.number(constants[code - FIRST_CONSTANT])
        elif ARITY[code] == 0:
            leaf = code - FIRST_VARYING + FIRST_PARAMETER if code >= FIRST_VARYING else code
            result = residues.symbol(leaf, code == VARIABLE or code >= FIRST_VARYING)
        else:
            result = apply_exactly(code, residues.read(stack[top]), residues.read(stack[last]))
        residues.write(stack[top], result)
    return residues.read(stack[0])


@kernel
def _store_rows(codes: Codes, constants: FloatArray, stack: Residues, result: Residues) -> None:
    for index in range(len(codes)):
        residues.store(result[index], residue_of(codes[index], constants, stack))
