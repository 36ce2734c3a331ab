"""Tables of functions, and the candidates of the next size that can be built from them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.compiled import inline_kernel, kernel
from cosmogen_esr.expressions import residues
from cosmogen_esr.expressions.batches import (
    BATCH,
    Waiting,
    apply_or_defer,
    complete,
    exponentiate,
    new_waiting,
)
from cosmogen_esr.expressions.exact import Residues, residues_of
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.masks import (
    DEFINED,
    NEGATIVE,
    POSITIVE,
    UNSETTLED,
    Masks,
    every_sample,
)
from cosmogen_esr.expressions.operators import (
    ARITY,
    BINDING,
    COMMUTES,
    DIVIDES,
    MUL,
    MUST_BE_POSITIVE,
    OPERAND_BINDING,
    OPERAND_ZERO,
    PADDING,
    POW,
    SQRT,
    SUB,
)
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.prefetch import AHEAD, prefetch
from cosmogen_esr.expressions.rules import Signs, apply_to_signs, zero_of_base
from cosmogen_esr.expressions.space import Space

_COPY = 0
"""In place of an operator: the function is its left operand."""
_RECIPE = np.dtype([(name, np.int64) for name in ("code", "left", "right")])
_BLOCK = np.dtype([(name, np.int64) for name in ("count", "code", "left", "right", "rights")])
"""One operator on a range of left operands, each with `rights` others. A unary one has none."""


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


class Candidates:
    """Every operator on every choice of known functions that makes a tree of the next size.

    The known functions have the first numbers, since they are the candidates' rivals. Candidates
    follow in order of preference, which is also the order of the models' ids.
    """

    def __init__(
        self, grammar: Grammar, space: Space, known: Functions, by_size: Sequence[range]
    ) -> None:
        """`by_size` holds the rows of `known` that have 1, 2, ... nodes."""
        self.first, self.width = known.codes.shape
        self._operands = known if by_size else _leaves(grammar, space, known)
        self._blocks = np.array(list(_blocks(grammar, by_size)), _BLOCK)

    @staticmethod
    def count(grammar: Grammar, by_size: Sequence[range]) -> int:
        """Return how many numbers there are."""
        return sum(block[0] for block in _blocks(grammar, by_size))

    def build(self, numbers: IntArray) -> tuple[Residues, Masks]:
        """Return the functions with these ascending numbers. Not all their signs are settled."""
        exact = np.zeros(len(numbers), residues.RESIDUE)
        masks = np.zeros((len(numbers), *self._operands.masks.shape[1:]), np.uint64)
        _build(self._recipes(numbers), self._operands, exact, masks, new_waiting())
        return exact, masks

    def spell(self, numbers: IntArray) -> Codes:
        codes = np.zeros((len(numbers), self.width), np.uint8)
        _spell_all(self._recipes(numbers), self._operands, codes)
        return codes

    def with_root(self, code: int, numbers: IntArray) -> IntArray:
        """Return the places of the candidates whose last operator is this one."""
        if code not in self._blocks["code"]:
            return np.arange(0)
        return np.flatnonzero(self._recipes(numbers)["code"] == code)

    def opposites(self, numbers: IntArray) -> tuple[IntArray, IntArray]:
        """Return the places of each `x - y` and of its `y - x`, where both are among these."""
        recipes = self._recipes(numbers)
        places = np.flatnonzero(recipes["code"] == SUB)
        left, right = recipes["left"][places], recipes["right"][places]
        pairs = np.minimum(left, right) * self.first + np.maximum(left, right)
        order = np.argsort(pairs)
        firsts = np.flatnonzero(np.diff(pairs[order]) == 0)
        one, other = places[order[firsts]], places[order[firsts + 1]]
        return np.minimum(one, other), np.maximum(one, other)

    def _recipes(self, numbers: IntArray) -> NDArray[Any]:
        recipes = np.empty(len(numbers), _RECIPE)
        _find_recipes(numbers, self._blocks, recipes)
        return recipes


def _leaves(grammar: Grammar, space: Space, like: Functions) -> Functions:
    """Return the functions of one node, with their signs still unsettled."""
    codes = np.zeros((len(grammar.leaf_codes), like.codes.shape[1]), np.uint8)
    codes[:, 0] = grammar.leaf_codes
    masks = np.zeros((len(codes), *like.masks.shape[1:]), np.uint64)
    masks[:, [DEFINED, UNSETTLED]] = every_sample(len(space.samples))
    return Functions(codes, residues_of(codes, np.array(grammar.constants, np.float64)), masks)


def _blocks(grammar: Grammar, by_size: Sequence[range]) -> Iterator[tuple[int, ...]]:
    yield by_size[-1].stop if by_size else len(grammar.leaf_codes), _COPY, 0, 0, 0
    for operator in grammar.chosen_operators if by_size else ():
        if len(operator.operands) == 1:
            yield len(by_size[-1]), operator.code, by_size[-1].start, 0, 0
            continue
        # Balanced trees first: `D*a - log(D*a)` reads better than `a - log(D*a)/D`.
        for index in reversed(range(len(by_size) // 2)):
            small, large = by_size[index], by_size[-2 - index]
            count = len(small) * len(large)
            yield count, operator.code, small.start, large.start, len(large)
            if small != large and not operator.commutes:
                yield count, operator.code, large.start, small.start, len(small)


@kernel
def _find_recipes(numbers: IntArray, blocks: NDArray[Any], recipes: NDArray[Any]) -> None:
    index = start = 0
    for place in range(len(numbers)):
        while numbers[place] >= start + blocks[index].count:
            start += blocks[index].count
            index += 1
        block, recipe, within = blocks[index], recipes[place], numbers[place] - start
        recipe.code = block.code
        if block.rights == 0:
            recipe.left = recipe.right = block.left + within
        else:
            left, right = divmod(within, block.rights)
            recipe.left, recipe.right = block.left + left, block.right + right


@kernel
def _build(
    recipes: NDArray[Any], known: Functions, exact: Residues, masks: Masks, waiting: Waiting
) -> None:
    """Fill in each function. One that is nowhere defined, or a mirror image, stays empty."""
    for start in range(0, len(recipes), BATCH):
        stop, count = min(start + BATCH, len(recipes)), np.int64(0)
        for index in range(start, stop):
            later = recipes[min(index + AHEAD, len(recipes) - 1)]
            for operand in (later.left, later.right):
                prefetch(known.exact, operand)
                prefetch(known.masks, operand)
            waiting.places[count] = index
            count += _build_one(recipes[index], known, exact[index], masks[index])
        exponentiate(exact, waiting, count)
        for index in range(start, stop):
            waiting.places[index - start] = index
        complete(exact, waiting, np.int64(stop - start))


@inline_kernel
def _build_one(recipe: Any, known: Functions, cell: Any, masks: Masks) -> bool:
    """Return whether the result waits to be exponentiated."""
    code, left, right = recipe.code, recipe.left, recipe.right
    if COMMUTES[code] and left > right:
        return False
    x, y = residues.read(known.exact[left]), residues.read(known.exact[right])
    if code == _COPY:
        residues.write(cell, x)
        for kind in range(masks.shape[0]):
            for word in range(masks.shape[1]):
                masks[kind, word] = known.masks[left, kind, word]
        return False
    left_zero = OPERAND_ZERO[code, 0]
    if code == POW and residues.is_whole(y):
        left_zero = zero_of_base(float(residues.as_whole(y)))
    is_defined = _combine_masks(code, left_zero, known.masks[left], known.masks[right], masks)
    return is_defined and apply_or_defer(code, x, y, cell)


@inline_kernel
def _allowed(zero: int, operand: Masks, word: int) -> np.uint64:
    """Return the samples at which an operand is in its operator's domain."""
    allowed: np.uint64 = operand[POSITIVE if zero == MUST_BE_POSITIVE else DEFINED, word]
    if zero == DIVIDES:
        allowed = operand[POSITIVE, word] | operand[NEGATIVE, word]
    return allowed


@inline_kernel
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


@inline_kernel
def _reads_better_swapped(code: int, known: Functions, left: int, right: int) -> bool:
    """Prefer fewer parentheses, and then a coefficient in front: `D*a*a`, not `a*(a*D)`."""
    x, y = known.codes[left], known.codes[right]
    saved = _fits(code, 0, y) + _fits(code, 1, x) - _fits(code, 0, x) - _fits(code, 1, y)
    if saved != 0:
        return saved > 0
    return bool(code == MUL and known.exact[right].slope == 0 and known.exact[left].slope != 0)


@kernel
def _spell_all(recipes: NDArray[Any], known: Functions, codes: Codes) -> None:
    for index in range(len(recipes)):
        later = recipes[min(index + AHEAD, len(recipes) - 1)]
        for operand in (later.left, later.right):
            prefetch(known.codes, operand)
            if later.code == MUL:
                prefetch(known.exact, operand)
        code, left, right = recipes[index].code, recipes[index].left, recipes[index].right
        if COMMUTES[code] and _reads_better_swapped(code, known, left, right):
            left, right = right, left
        length = 0
        for side in range(max(ARITY[code], 1)):
            for node in known.codes[right if side else left]:
                if node == PADDING:
                    break
                codes[index, length] = node
                length += 1
        if code != _COPY:
            codes[index, length] = code
