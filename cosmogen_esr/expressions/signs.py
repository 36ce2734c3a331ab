"""The sign of a function over the whole domain, at each sample where its operands leave it open.

The cheapest test that can settles it: bounds over the domain, at its two ends and over pieces of
it, and last the evaluator. Bounds overestimate, so a sign is denied only where the ends plainly
differ, or where the evaluator has seen a zero, or has no digits left at any node.
"""

from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel, template_kernel
from cosmogen_esr.expressions import evaluation
from cosmogen_esr.expressions.bounds import (
    SHIFTS,
    Bounder,
    bound,
    boxes_in,
    new_bounder,
    proven_sign,
    samples_of,
)
from cosmogen_esr.expressions.evaluation import Workspace, evaluate, load
from cosmogen_esr.expressions.intervals import LANES
from cosmogen_esr.expressions.masks import NEGATIVE, POSITIVE, UNSETTLED, Masks, Probe, has_sample
from cosmogen_esr.expressions.operators import PARAMETER_BIT
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.space import Space

_PIECES = 16


class _Search(NamedTuple):
    """Parts of the domain, and masks for the row in hand."""

    whole: FloatArray
    pieces: FloatArray
    open: Masks
    ends_agree: Masks
    tried: Masks


def settle_signs(codes: Codes, masks: Masks, space: Space, probe: Probe) -> None:
    """Find the signs of these rows at their `UNSETTLED` samples."""
    grid = space.grid()
    cuts = grid[np.arange(_PIECES + 1) * (len(grid) - 1) // _PIECES]
    whole, pieces = np.array([space.domain], np.float64), np.column_stack([cuts[:-1], cuts[1:]])
    search = _Search(whole, pieces, *np.zeros((3, masks.shape[2]), np.uint64))
    _settle(codes, masks, probe, new_bounder(space, codes.shape[1], probe.constants), search)


@kernel
def _settle(codes: Codes, masks: Masks, probe: Probe, bounder: Bounder, search: _Search) -> None:
    for index in range(len(codes)):
        own, is_open = masks[index], False
        for word in range(own.shape[1]):
            search.open[word], search.ends_agree[word] = own[UNSETTLED, word], 0
            is_open |= own[UNSETTLED, word] != 0
        if not is_open:
            continue
        row, held = codes[index][: node_count(codes[index])], 0
        for code in row:
            held |= PARAMETER_BIT[code]
        for shift in SHIFTS:
            for parts in (search.whole, bounder.ends, search.pieces):
                if held or shift:
                    _try_bounds(row, parts, shift, bounder, search, own)
        count = boxes_in(search.open, np.int64(0), bounder.boxes)
        if count:
            load(row, probe.constants, probe.ends)
            load(row, probe.constants, probe.dense)
        sign = 0
        for place in range(count):
            sample = bounder.boxes[place]
            if held or place == 0:
                parameters = probe.samples[sample]
                sign = 1 if has_sample(search.ends_agree, sample) else _sign(parameters, probe.ends)
                sign = sign and _sign(parameters, probe.dense)
            _close(sample, np.int64(0), sign, search.open, own)


@inner_kernel
def _try_bounds(
    row: Codes, parts: FloatArray, shift: int, bounder: Bounder, search: _Search, own: Masks
) -> None:
    are_ends = len(parts) == len(bounder.ends)
    for word in range(len(search.open)):
        tried = search.open[word]
        if len(parts) > 1:  # Pieces can only prove a sign, for which the ends must agree.
            tried &= ~search.ends_agree[word] if are_ends else search.ends_agree[word]
        search.tried[word] = tried
    count = boxes_in(search.tried, shift, bounder.boxes)
    for start in range(0, count, LANES // len(parts)):
        boxes = bounder.boxes[start : min(start + LANES // len(parts), count)]
        bound(row, parts, boxes, shift, bounder)
        f, varies = bounder.nodes[len(row) - 1], bounder.varies[len(row) - 1]
        for place in range(len(boxes)):
            total = known = 0
            for part in range(len(parts)):
                sign = proven_sign(f, varies, part, place, len(boxes))
                total, known = total + sign, known + abs(sign)
            if are_ends and abs(total) == len(parts):
                word, bits = samples_of(boxes[place], shift)
                search.ends_agree[word] |= bits
            elif (known if are_ends else abs(total)) == len(parts):
                _close(boxes[place], shift, total, search.open, own)


@inline_kernel
def _close(box: int, shift: Integer, sign: int, still_open: Masks, own: Masks) -> None:
    """Give the open samples of a box this sign, or none if it is 0."""
    word, bits = samples_of(box, shift)
    if sign != 0:
        own[POSITIVE if sign > 0 else NEGATIVE, word] |= still_open[word] & bits
    still_open[word] &= ~bits


@template_kernel
def _sign(parameters: FloatArray, workspace: Workspace) -> int:
    """Return the loaded formula's sign on a grid, or 0 if it has none."""
    if evaluate(parameters, evaluation.FIRST_ORDER, workspace) == evaluation.DEFINED:
        for value in workspace.value:
            if value > 0 or value < 0:
                return 1 if value > 0 else -1
    return 0
