"""Bounds of a formula over parts of the domain and boxes of the parameters, many at once.

A box holds 2**shift consecutive samples, so that one interval can answer for them all. A node has
a lane for each part only if it holds the variable, and for each box only if it holds a parameter.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray, Integer, Record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.expressions.intervals import BOUNDS
from cosmogen_esr.expressions.masks import WORD, Masks
from cosmogen_esr.expressions.operators import (
    ARITY,
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    LOG,
    VARIABLE,
)
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.rules import apply_to_intervals
from cosmogen_esr.expressions.space import Space

SHIFTS = (3, 0)
"""Boxes of eight samples are tried first, and then single ones."""

_VECTOR = 4
_BY_PART, _BY_BOX = 1, 2
_CAUTION = 1e-9
"""Far more than the share of a number that the evaluator needs, to count it as known."""


class Bounder(NamedTuple):
    """The boxes of a space, and room for the bounds of each node."""

    lows: FloatArray
    """[whether the shift is 0, box, parameter]."""
    highs: FloatArray
    ends: FloatArray
    """The two ends of the domain as parts, which are [part, low or high]."""
    constants: FloatArray
    nodes: NDArray[Any]
    is_skipped: BoolArray
    """The nodes whose bounds nobody reads."""
    varies: IntArray
    stack: IntArray
    boxes: IntArray


def new_bounder(space: Space, width: int, constants: FloatArray) -> Bounder:
    """Return room for formulas of up to `width` nodes."""
    lows, highs = np.array([[space.samples] * 2] * 2)
    firsts = np.arange(0, len(space.samples), 2 ** SHIFTS[0])
    lows[0, : len(firsts)] = np.minimum.reduceat(space.samples, firsts)
    highs[0, : len(firsts)] = np.maximum.reduceat(space.samples, firsts)
    ends = np.array([[end, end] for end in space.domain], np.float64)
    rooms = (np.zeros(length, np.int64) for length in (width, width, len(space.samples)))
    nodes, is_skipped = np.zeros(width, BOUNDS), np.zeros(width, np.bool_)
    return Bounder(lows, highs, ends, constants, nodes, is_skipped, *rooms)


@inline_kernel
def samples_of(box: int, shift: Integer) -> tuple[int, np.uint64]:
    """Return the word of a mask that holds a box, and its bits there."""
    first = int(box << shift)
    return first // WORD, np.uint64((1 << (1 << shift)) - 1) << np.uint64(first % WORD)


@inline_kernel
def boxes_in(mask: Masks, shift: Integer, boxes: IntArray) -> int:
    """List the boxes that hold any of these samples, and return their count."""
    count = 0
    for word in range(len(mask)):
        bits = mask[word]
        while bits:
            boxes[count] = (word * WORD + np.int64(trailing_zeros(bits))) >> shift
            bits &= ~samples_of(boxes[count], shift)[1]
            count += 1
    return count


@inner_kernel
def bound(row: Codes, parts: FloatArray, boxes: IntArray, shift: int, bounder: Bounder) -> None:
    """Bound each node of a row without padding, in at most `LANES` pairs of a part and a box.

    At the two ends the bounds are cautious: a sign that they show is one that the evaluator sees.
    """
    nodes, varies, top = bounder.nodes, bounder.varies, -1
    for node in range(len(row)):
        code, result = int(np.int64(row[node])), nodes[node]
        top += 1 - ARITY[code]
        if bounder.is_skipped[node]:
            continue
        if ARITY[code] == 0:
            varies[node] = _bound_leaf(code, parts, boxes, int(shift == 0), bounder, result)
        else:
            left, right = bounder.stack[top], node - 1
            varies[node] = varies[left] | varies[right]
            for operand in (left, right):
                _spread(nodes[operand], varies[operand], varies[node], len(parts), len(boxes))
                varies[operand] = varies[node]
            lanes = len(parts) if varies[node] & _BY_PART else 1
            lanes *= len(boxes) if varies[node] & _BY_BOX else 1
            result.lanes[0] = (lanes + _VECTOR - 1) & -_VECTOR  # Quicker than lane by lane.
            apply_to_intervals(code, nodes[left], nodes[right], result)
            if len(parts) == len(bounder.ends):
                _widen(result, code == LOG)
        bounder.stack[top] = node


@inline_kernel
def proven_sign(x: Record, varies: int, part: Integer, place: int, box_count: int) -> int:
    """Return a node's sign over a part and the box at a place, or 0 if its bounds show none."""
    lane = part if varies & _BY_PART else 0
    lane = lane * box_count + place if varies & _BY_BOX else lane
    return int(x.low[lane] > 0) - int(x.high[lane] < 0)


@inline_kernel
def _bound_leaf(
    code: int, parts: FloatArray, boxes: IntArray, level: int, bounder: Bounder, result: Record
) -> int:
    """Return how the leaf varies."""
    if code == VARIABLE:
        for part in range(len(parts)):
            result.low[part], result.high[part] = parts[part, 0], parts[part, 1]
        return _BY_PART
    if code >= FIRST_CONSTANT:
        result.low[0] = result.high[0] = bounder.constants[code - FIRST_CONSTANT]
        return 0
    for place in range(len(boxes)):
        result.low[place] = bounder.lows[level, boxes[place], code - FIRST_PARAMETER]
        result.high[place] = bounder.highs[level, boxes[place], code - FIRST_PARAMETER]
    return _BY_BOX


@inline_kernel
def _spread(x: Record, varies: int, wanted: int, parts: int, boxes: int) -> None:
    """Copy a node's lanes to those of an operator that varies in more ways."""
    if varies == wanted:
        return
    parts, boxes = parts if wanted & _BY_PART else 1, boxes if wanted & _BY_BOX else 1
    if varies == _BY_BOX:
        for part in range(1, parts):
            for place in range(boxes):
                lane = np.uint64(part * boxes + place)  # An unsigned index needs no check.
                x.low[lane], x.high[lane] = x.low[place], x.high[place]
        return
    for part in range(parts - 1, -1, -1):
        low, high = x.low[part if varies else 0], x.high[part if varies else 0]
        for place in range(boxes):
            lane = np.uint64(part * boxes + place)
            x.low[lane], x.high[lane] = low, high


@inline_kernel
def _widen(x: Record, is_log: bool) -> None:
    for lane in range(x.lanes[0]):
        low, high = x.low[lane], x.high[lane]
        x.low[lane] = low - _CAUTION * abs(low)
        # The evaluator knows nothing of the logarithm of a number that may be 0.
        x.high[lane] = np.inf if is_log & (low == -np.inf) else high + _CAUTION * abs(high)
