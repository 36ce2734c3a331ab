"""Questions about the shape of every formula at once, answered from the column of codes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.catalogue.trees import LEAF_CODES, OPERATOR_CODES, Tree, operation, tree_of
from cosmogen_esr.expressions.formulas import FIELD_NAME
from cosmogen_esr.expressions.operators import (
    ARITY,
    COMMUTES,
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    VARIABLE,
)

_NONE = -1
_POWERS = {2.0: "square", 3.0: "cube", 0.5: "sqrt"}
# Off the real axis nothing is undefined, and no two of these are related.
_GENERIC_A = np.array([0.61 + 0.07j, 0.83 + 0.05j] * 2)
_GENERIC_D = np.repeat([0.37 + 0.03j, 0.53 + 0.02j], 2)
_CHUNK = 2**15


def containing(text: str, codes: NDArray[np.uint8], constants: Sequence[float]) -> BoolArray:
    """Return which rows hold a formula as a subtree, or hold an operator that is named alone."""
    if text.strip() in OPERATOR_CODES:
        return np.asarray((codes == OPERATOR_CODES[text.strip()]).any(axis=1))
    known = OPERATOR_CODES | LEAF_CODES | {x: i for i, x in enumerate(constants, FIRST_CONSTANT)}
    known[FIELD_NAME] = VARIABLE
    matcher, tree = _Matcher(codes.ravel(), known), tree_of(text)
    found = np.zeros(len(codes), np.bool_)
    for root in {known.get(spelling.symbol) for spelling in _spellings(tree)} - {None}:
        ends = np.flatnonzero(codes.ravel() == root)
        found[ends[matcher.starts(tree, ends) != _NONE] // codes.shape[1]] = True
    return found


def _spellings(tree: Tree) -> Iterator[Tree]:
    """Yield the ways in which a grammar may write a tree's top node."""
    yield tree
    symbol, operands = tree
    if len(operands) == 2 and COMMUTES[OPERATOR_CODES[str(symbol)]]:
        yield Tree(symbol, operands[::-1])
    if symbol == "inv":
        yield Tree("div", (Tree(1.0), *operands))
    if symbol == "pow" and (exponent := operands[1].symbol) in _POWERS:
        yield Tree(_POWERS[float(exponent)], operands[:1])
        if exponent == 2:
            yield Tree("mul", operands[:1] * 2)


class _Matcher:
    """Compares a pattern with many places in postfix codes, from its root backwards."""

    def __init__(self, codes: NDArray[np.uint8], known: dict[Any, int]) -> None:
        self._codes, self._known = codes, known

    def starts(self, pattern: Tree, ends: IntArray) -> IntArray:
        """Return where each subtree that ends at one of `ends` begins, if it is the pattern."""
        starts, roots = np.full(len(ends), _NONE), self._codes[ends]
        for symbol, operands in _spellings(pattern) if len(ends) else ():
            places = np.flatnonzero(roots == self._known.get(symbol, _NONE))
            reached = ends[places]
            for operand in reversed(operands):
                reached = self.starts(operand, reached - 1)
                places, reached = places[reached != _NONE], reached[reached != _NONE]
            starts[places] = reached
        return starts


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
