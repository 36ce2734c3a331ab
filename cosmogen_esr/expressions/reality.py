"""Whether a formula is real at both ends of the domain, at any of some samples.

Fingerprints take log(x) for log|x|, so a match also needs a sample where both formulas are real.
Bounds answer for most samples, and the evaluator for the rest.
"""

from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.expressions import evaluation, residues
from cosmogen_esr.expressions.bounds import (
    SHIFTS,
    Bounder,
    bound,
    boxes_in,
    new_bounder,
    proven_sign,
    samples_of,
)
from cosmogen_esr.expressions.evaluation import Workspace, evaluate, load, new_workspace
from cosmogen_esr.expressions.exact import Residues, residue_of
from cosmogen_esr.expressions.intervals import LANES
from cosmogen_esr.expressions.masks import Masks
from cosmogen_esr.expressions.operators import (
    ARITY,
    DIVIDES,
    FIRST_CONSTANT,
    HARMLESS,
    MUST_BE_POSITIVE,
    OPERAND_ZERO,
    POW,
    SQRT,
    ZERO_TOO,
)
from cosmogen_esr.expressions.postfix import Codes, node_count, operands_of
from cosmogen_esr.expressions.rules import zero_of_base
from cosmogen_esr.expressions.space import Space

_REAL, _DOUBTFUL, _NOT_REAL = range(3)
_FIRST_BOXES = 2


class _Room(NamedTuple):
    samples: FloatArray
    ends: Workspace
    exact_stack: Residues
    needs: IntArray
    """What a zero of each node means: `HARMLESS`, `DIVIDES` or `MUST_BE_POSITIVE`."""
    verdicts: IntArray


def are_real_somewhere(
    codes: Codes, constants: FloatArray, masks: Masks, space: Space
) -> BoolArray:
    """Return whether each row is real at some sample of its mask."""
    width, found = codes.shape[1], np.zeros(len(codes), np.bool_)
    if len(codes):
        ends = new_workspace(np.array(space.domain), width)
        needs, verdicts = np.zeros(width, np.int64), np.zeros(LANES, np.int64)
        room = _Room(space.samples, ends, np.zeros(width, residues.RESIDUE), needs, verdicts)
        _find_real(codes, masks.copy(), new_bounder(space, width, constants), room, found)
    return found


@kernel
def _find_real(codes: Codes, masks: Masks, bounder: Bounder, room: _Room, found: BoolArray) -> None:
    for index in range(len(codes)):
        row, is_real = codes[index][: node_count(codes[index])], False
        _plan_needs(row, bounder, room.exact_stack, room.needs)
        for shift in SHIFTS:
            is_real = is_real or _try_bounds(row, masks[index], shift, bounder, room)
        count = 0 if is_real else boxes_in(masks[index], np.int64(0), bounder.boxes)
        if count:
            load(row, bounder.constants, room.ends)
        for sample in bounder.boxes[:count]:
            if evaluate(room.samples[sample], evaluation.FIRST_ORDER, room.ends) < evaluation.POLE:
                is_real = True
                break
        found[index] = is_real


@inline_kernel
def _plan_needs(row: Codes, bounder: Bounder, stack: Residues, needs: IntArray) -> None:
    """Work from the root down, as the evaluator does: a divisor's factors are divisors too."""
    is_skipped = bounder.is_skipped
    needs[len(row) - 1], is_skipped[len(row) - 1] = HARMLESS, True
    for node in range(len(row) - 1, 0, -1):
        code = row[node]
        if ARITY[code] == 0:
            continue
        first, last = operands_of(row, node)
        left, right = OPERAND_ZERO[code, 0], OPERAND_ZERO[code, 1]
        if code == SQRT:  # It may be zero too, which bounds leave to the evaluator.
            left = MUST_BE_POSITIVE
        elif code == POW and (last > first + 1 or row[last] >= FIRST_CONSTANT):
            exponent = residue_of(row[first + 1 : node], bounder.constants, stack)
            if residues.is_whole(exponent):
                left = zero_of_base(float(residues.as_whole(exponent)))
        handed_down = min(needs[node], DIVIDES)
        needs[last] = handed_down if right == ZERO_TOO else right
        needs[first] = handed_down if left == ZERO_TOO else left
        for operand in (first, last):
            is_skipped[operand] = is_skipped[node] and needs[operand] == HARMLESS


@inner_kernel
def _try_bounds(row: Codes, mask: Masks, shift: int, bounder: Bounder, room: _Room) -> bool:
    """Return whether the row is surely real somewhere. Clear the samples where it surely is not."""
    count, verdicts = boxes_in(mask, shift, bounder.boxes), room.verdicts
    # Most rows are real in one of the first boxes, so those go alone.
    start, stop = 0, min(_FIRST_BOXES, count)
    while start < count:
        boxes = bounder.boxes[start:stop]
        start, stop = stop, min(stop + LANES // 2, count)
        bound(row, bounder.ends, boxes, shift, bounder)
        for place in range(len(boxes)):
            verdicts[place] = _REAL
        for node in range(len(row)):
            x, varies, need = bounder.nodes[node], bounder.varies[node], room.needs[node]
            for place in range(0 if need == HARMLESS else len(boxes)):
                early = proven_sign(x, varies, np.int64(0), place, len(boxes))
                late = proven_sign(x, varies, np.int64(1), place, len(boxes))
                worst = early * late if need == DIVIDES else min(early, late)
                verdicts[place] = max(verdicts[place], _DOUBTFUL - worst)
        for place in range(len(boxes)):
            if verdicts[place] == _REAL:
                return True
            if verdicts[place] == _NOT_REAL:
                word, bits = samples_of(boxes[place], shift)
                mask[word] &= ~bits
    return False
