"""Which formulas hold a given part, answered for all at once from the column of codes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.catalogue.trees import LEAF_CODES, OPERATOR_CODES, Tree, tree_of
from cosmogen_esr.expressions.formulas import FIELD_NAME
from cosmogen_esr.expressions.operators import (
    COMMUTES,
    FIRST_CONSTANT,
    VARIABLE,
)

_NONE = -1
_POWERS = {2.0: "square", 3.0: "cube", 0.5: "sqrt"}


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
