"""Tables of functions, and the candidates of the next size that can be built from them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.expressions import residues
from cosmogen_esr.expressions.exact import Residues, residues_of
from cosmogen_esr.expressions.masks import DEFINED, NEGATIVE, POSITIVE, UNSETTLED, Masks
from cosmogen_esr.expressions.operators import (
    ARITY,
    BINDING,
    COMMUTES,
    DIVIDES,
    MUL,
    MUST_BE_POSITIVE,
    OPERAND_BINDING,
    OPERAND_ZERO,
    POW,
    SQRT,
    Operator,
)
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.rules import Signs, apply_exactly, apply_to_signs, zero_of_base

Table = TypeVar("Table", bound=NamedTuple)

_MASK_COUNT = UNSETTLED + 1
_RECIPE = np.dtype([("code", np.int64), ("left", np.int64), ("right", np.int64)], align=True)


class Functions(NamedTuple):
    """A table with one function in each row."""

    codes: Codes
    exact: Residues
    masks: Masks
    """[function, kind of mask, word]."""

    def take(self, rows: NDArray[Any]) -> "Functions":
        """Return a table of these row numbers."""
        return Functions._make(column.take(rows, axis=0) for column in self)


class Models(NamedTuple):
    """A table with one model in each row, ordered by size."""

    codes: Codes
    fingerprint: IntArray
    viable: Masks

    def take(self, rows: NDArray[Any]) -> "Models":
        """Return a table of these row numbers."""
        return Models._make(column.take(rows, axis=0) for column in self)


def joined(tables: Sequence[Table]) -> Table:
    """Return the rows of all these tables."""
    return tables[0]._make(np.concatenate(columns) for columns in zip(*tables, strict=True))


def leaves(
    leaf_codes: Sequence[int], constants: FloatArray, width: int, samples: Masks
) -> Functions:
    """Return the functions of one node, with their signs still unsettled."""
    codes = np.zeros((len(leaf_codes), width), np.uint8)
    codes[:, 0] = leaf_codes
    masks = np.zeros((len(codes), _MASK_COUNT, len(samples)), np.uint64)
    masks[:, [DEFINED, UNSETTLED]] = samples
    return Functions(codes, residues_of(codes, constants), masks)


class _Block(NamedTuple):
    """One operator on all operands of given sizes. A unary one has no `rights`."""

    code: int
    lefts: range
    rights: range | None

    @property
    def candidate_count(self) -> int:
        return len(self.lefts) * (1 if self.rights is None else len(self.rights))


class Candidates:
    """Every operator on every choice of known functions that makes a tree of the next size.

    Candidates are numbered in order of preference, which is also the order of the models' ids.
    """

    def __init__(
        self, operators: Sequence[Operator], known: Functions, by_size: Sequence[range]
    ) -> None:
        """`by_size` holds the rows of `known` that have 1, 2, ... nodes."""
        self._known = known
        self._blocks = list(_blocks(operators, by_size))
        self._starts = np.cumsum([0, *(block.candidate_count for block in self._blocks)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def build(self, numbers: IntArray) -> Functions:
        """Return the candidates with these ascending numbers. Not all their signs are settled."""
        recipes = np.zeros(len(numbers), _RECIPE)
        edges = np.searchsorted(numbers, self._starts)
        for index, block in enumerate(self._blocks):
            part = recipes[edges[index] : edges[index + 1]]
            within = numbers[edges[index] : edges[index + 1]] - self._starts[index]
            part["code"] = block.code
            if block.rights is None:
                part["left"] = part["right"] = block.lefts.start + within
            else:
                part["left"] = block.lefts.start + within // len(block.rights)
                part["right"] = block.rights.start + within % len(block.rights)
        built = Functions._make(
            np.zeros((len(numbers), *column.shape[1:]), column.dtype) for column in self._known
        )
        _build(recipes, self._known, built)
        return built


def _blocks(operators: Sequence[Operator], by_size: Sequence[range]) -> Iterator[_Block]:
    for operator in operators:
        if len(operator.operands) == 1:
            yield _Block(operator.code, by_size[-1], None)
            continue
        # Balanced trees first: `D*a - log(D*a)` reads better than `a - log(D*a)/D`.
        for small in reversed(range(len(by_size) // 2)):
            large = len(by_size) - 2 - small
            yield _Block(operator.code, by_size[small], by_size[large])
            if small != large and not operator.commutes:
                yield _Block(operator.code, by_size[large], by_size[small])


@kernel
def _build(recipes: NDArray[Any], known: Functions, built: Functions) -> None:
    """Fill in each candidate. One that is nowhere defined, or a mirror image, stays empty."""
    for index in range(len(recipes)):
        code, left, right = recipes[index].code, recipes[index].left, recipes[index].right
        if COMMUTES[code] and left > right:
            continue
        x, y = residues.read(known.exact[left]), residues.read(known.exact[right])
        left_zero = OPERAND_ZERO[code, 0]
        if code == POW and residues.is_whole(y):
            left_zero = zero_of_base(float(residues.as_whole(y)))
        masks = built.masks[index]
        if _combine_masks(code, left_zero, known.masks[left], known.masks[right], masks):
            residues.store(built.exact[index], apply_exactly(code, x, y))
            if COMMUTES[code] and _reads_better_swapped(code, known, left, right):
                left, right = right, left
            _spell(code, known.codes[left], known.codes[right], built.codes[index])


@inline_kernel
def _allowed(zero: int, operand: Masks, word: int) -> np.uint64:
    """Return the samples at which an operand is in its operator's domain."""
    allowed: np.uint64 = operand[POSITIVE if zero == MUST_BE_POSITIVE else DEFINED, word]
    if zero == DIVIDES:
        allowed = operand[POSITIVE, word] | operand[NEGATIVE, word]
    return allowed


@inner_kernel
def _combine_masks(code: int, left_zero: int, x: Masks, y: Masks, result: Masks) -> bool:
    """Fill in the result's masks, and return whether it is defined at any sample."""
    anywhere = False
    for word in range(result.shape[1]):
        defined = _allowed(left_zero, x, word) & _allowed(OPERAND_ZERO[code, 1], y, word)
        signs, maybe = apply_to_signs(
            code,
            Signs(x[POSITIVE, word], x[NEGATIVE, word]),
            Signs(y[POSITIVE, word], y[NEGATIVE, word]),
        )
        result[DEFINED, word] = defined
        result[POSITIVE, word] = defined & signs.positive
        result[NEGATIVE, word] = defined & signs.negative
        result[UNSETTLED, word] = defined & maybe & ~(signs.positive | signs.negative)
        if code == SQRT:  # Where the operand has no sign, it may yet never be negative.
            result[DEFINED, word] = defined = defined & ~x[NEGATIVE, word]
        anywhere |= defined != 0
    return anywhere


@inline_kernel
def _fits(code: int, side: int, operand: Codes) -> int:
    """Return 1 if an operand needs no parentheses on this side."""
    return int(BINDING[operand[node_count(operand) - 1]] >= OPERAND_BINDING[code, side])


@inner_kernel
def _reads_better_swapped(code: int, known: Functions, left: int, right: int) -> bool:
    """Prefer fewer parentheses, and then a coefficient in front: `D*a*a`, not `a*(a*D)`."""
    x, y = known.codes[left], known.codes[right]
    saved = _fits(code, 0, y) + _fits(code, 1, x) - _fits(code, 0, x) - _fits(code, 1, y)
    if saved != 0:
        return saved > 0
    return bool(code == MUL and known.exact[right].slope == 0 and known.exact[left].slope != 0)


@inner_kernel
def _spell(code: int, left: Codes, right: Codes, row: Codes) -> None:
    length = 0
    for side in range(ARITY[code]):
        operand = right if side else left
        for node in range(node_count(operand)):
            row[length] = operand[node]
            length += 1
    row[length] = code
