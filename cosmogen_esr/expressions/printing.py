"""Postfix codes to infix text, compiled, so that no Python object is made for a formula."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.expressions import operators
from cosmogen_esr.expressions.operators import (
    ARITY,
    BINDING,
    DIV,
    INV,
    NEG,
    OPERAND_BINDING,
    PRODUCT,
)
from cosmogen_esr.expressions.postfix import Codes, node_count, operands_of

_BEFORE, _BETWEEN, _AFTER = range(3)
_OPEN, _CLOSE, _ONE = b"()1"
_NODE = np.dtype([("length", np.int64), ("offset", np.int64), ("enclosed", np.int64)])


class _Spellings(NamedTuple):
    """For each code, the text before, between and after its operands."""

    letters: NDArray[np.uint8]
    lengths: IntArray


def print_rows(codes: Codes, constants: FloatArray, variable: str) -> NDArray[np.bytes_]:
    """Return each row's text, in an array as wide as the longest."""
    spellings = _spellings(constants, variable)
    nodes = np.zeros(codes.shape[1], _NODE)
    width = _longest(codes, spellings, nodes)
    letters = np.zeros((len(codes), width), np.uint8)
    _write_rows(codes, spellings, nodes, letters)
    return letters.view(f"S{width}").reshape(len(codes))


def _spellings(constants: FloatArray, variable: str) -> _Spellings:
    leaves = {operators.VARIABLE: variable}
    leaves.update(enumerate(operators.PARAMETER_NAMES, operators.FIRST_PARAMETER))
    numbers = (repr(float(number)).removesuffix(".0") for number in constants)
    leaves.update(enumerate(numbers, operators.FIRST_CONSTANT))
    pieces = np.zeros((operators.CODE_COUNT, 3), "S24")
    for code, name in leaves.items():
        pieces[code, _BEFORE] = name
    for operator in operators.OPERATORS:
        before, *between, after = operator.spelling.split("{}")
        pieces[operator.code] = before, "".join(between), after
    letters = pieces.view(np.uint8).reshape(*pieces.shape, -1)
    return _Spellings(letters, np.strings.str_len(pieces).astype(np.int64))


@inline_kernel
def _is_minus_inverse(row: Codes, node: int) -> bool:
    """Whether this is `-1/x`, which needs no inner parentheses, and binds like a product."""
    return bool(row[node] == NEG and row[node - 1] == INV)


@inline_kernel
def _is_unit(row: Codes, node: int, spellings: _Spellings) -> bool:
    """Whether this is `1` or `-1`. As a numerator it is enclosed, since `1/x` is the inverse."""
    code = row[node - 1] if row[node] == NEG else row[node]
    return bool(spellings.lengths[code, _BEFORE] == 1 and spellings.letters[code, 0, 0] == _ONE)


@inner_kernel
def _measure(row: Codes, spellings: _Spellings, nodes: NDArray[Any]) -> int:
    """Find each subtree's length and whether it is in parentheses; return the whole length."""
    lengths = spellings.lengths
    length = 0
    for node in range(node_count(row)):
        code = row[node]
        length = lengths[code, _BEFORE] + lengths[code, _BETWEEN] + lengths[code, _AFTER]
        for side in range(2 - ARITY[code], 2):
            operand = operands_of(row, node)[side]
            binding = PRODUCT if _is_minus_inverse(row, operand) else BINDING[row[operand]]
            enclosed = binding < OPERAND_BINDING[code, side] and not _is_minus_inverse(row, node)
            enclosed |= code == DIV and side == 0 and _is_unit(row, operand, spellings)
            nodes[operand].enclosed = enclosed
            length += nodes[operand].length + 2 * enclosed
        nodes[node].length = length
    return length


@kernel
def _longest(codes: Codes, spellings: _Spellings, nodes: NDArray[Any]) -> int:
    longest = 1
    for index in range(len(codes)):
        longest = max(longest, _measure(codes[index], spellings, nodes))
    return longest


@inline_kernel
def _put(spellings: _Spellings, code: int, piece: int, text: Codes, offset: int) -> int:
    length: int = spellings.lengths[code, piece]
    for letter in range(length):
        text[offset + letter] = spellings.letters[code, piece, letter]
    return offset + length


@inline_kernel
def _place(node: Any, text: Codes, offset: int) -> int:
    """Keep room for an operand, write its parentheses, and return where it ends."""
    node.offset = offset + node.enclosed
    end: int = offset + node.length + 2 * node.enclosed
    if node.enclosed:
        text[offset] = _OPEN
        text[end - 1] = _CLOSE
    return end


@kernel
def _write_rows(codes: Codes, spellings: _Spellings, nodes: NDArray[Any], letters: Codes) -> None:
    for index in range(len(codes)):
        row, text = codes[index], letters[index]
        _measure(row, spellings, nodes)
        root = node_count(row) - 1
        nodes[root].offset = 0
        for node in range(root, -1, -1):
            code = row[node]
            offset = nodes[node].offset
            for piece in range(3):
                offset = _put(spellings, code, piece, text, offset)
                if 2 - ARITY[code] <= piece < 2:
                    offset = _place(nodes[operands_of(row, node)[piece]], text, offset)
