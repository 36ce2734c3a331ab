"""The values of formulas in plain floating point, with nothing to compile."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray
from cosmogen_esr.catalogue.trees import OPERATOR_CODES, Tree, operation
from cosmogen_esr.expressions.operators import ARITY, FIRST_PARAMETER, VARIABLE

# Off the real axis nothing is undefined, and no two of these are related.
_GENERIC_A = np.array([0.61 + 0.07j, 0.83 + 0.05j] * 2)
_GENERIC_D = np.repeat([0.37 + 0.03j, 0.53 + 0.02j], 2)
_CHUNK = 2**15


def value_of(tree: Tree, leaves: Mapping[str, Any]) -> Any:
    """Return the value of one formula, given each leaf's by its name."""
    symbol, operands = tree
    if isinstance(symbol, float):
        return np.float64(symbol)
    if not operands:
        return leaves[symbol]
    return operation(symbol, np)(*(value_of(operand, leaves) for operand in operands))


def depends_on_d(codes: NDArray[np.uint8]) -> BoolArray:
    """Return whether D changes f(a)/f(1), for format 1: its only leaves are `a` and `D`."""
    f = values_of(codes, {VARIABLE: _GENERIC_A, FIRST_PARAMETER: _GENERIC_D})
    with np.errstate(all="ignore"):
        change = np.abs(f[:, 0] / f[:, 1] * f[:, 3] / f[:, 2] - 1)
    return np.asarray((codes == FIRST_PARAMETER).any(axis=1) & ~(change < 1e-12))


def values_of(codes: NDArray[np.uint8], leaves: Mapping[int, Any]) -> NDArray[Any]:
    """Return [row, point] in plain floating point, given each leaf's values by its code."""
    chunks = np.split(codes, range(_CHUNK, len(codes), _CHUNK))
    with np.errstate(all="ignore"):
        return np.concatenate([_chunk_values(chunk, leaves) for chunk in chunks])


def _chunk_values(codes: NDArray[np.uint8], leaves: Mapping[int, Any]) -> NDArray[Any]:
    a, height = leaves[VARIABLE], codes.shape[1] // 2 + 1
    stack = np.zeros((len(a), height * len(codes)), a.dtype)
    free = np.arange(len(codes))  # each row's next place on the stack
    steps = {code: operation(name, np) for name, code in OPERATOR_CODES.items()}
    for column in np.asfortranarray(codes).T:
        for code in (np.flatnonzero(np.bincount(column, minlength=1)[1:]) + 1).tolist():
            rows = np.flatnonzero(column == code)
            places = [free[rows] - depth * len(codes) for depth in range(ARITY[code], -1, -1)]
            for point, own in enumerate(stack):  # one at a time, since flat arrays index fastest
                operands = [own[place] for place in places[:-1]]
                leaf = None if operands else np.broadcast_to(leaves[code], a.shape)[point]
                own[places[0]] = steps[code](*operands) if operands else leaf
            free[rows] = places[0] + len(codes)
    return stack[:, : len(codes)].T.copy()
