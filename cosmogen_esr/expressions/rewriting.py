"""The fingerprints of formulas in which a parameter is replaced by each of many functions.

A batch of formulas advances one node at a time. A subtree has a lane for each replacement if it
holds the parameter, and otherwise one.
"""

from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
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
from cosmogen_esr.expressions.operators import (
    ARITY,
    CODE_COUNT,
    DIVIDES,
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    MUST_BE_POSITIVE,
    OPERAND_ZERO,
    PADDING,
    PARAMETER_NAMES,
    VARIABLE,
)
from cosmogen_esr.expressions.postfix import Codes


class _Stacks(NamedTuple):
    """A stack for each formula of a batch."""

    cells: Residues
    """[depth, formula, lane], flattened, with `BATCH` cells at each depth."""
    lanes: IntArray
    """[depth, formula]."""
    tops: IntArray
    waiting: Waiting


def rewritten_fingerprints(
    codes: Codes, parameter: int, replacements: Residues, constants: FloatArray, up_to_factor: bool
) -> IntArray:
    """Return the fingerprint of each row with each replacement, as [row, replacement]."""
    symbols = [
        VARIABLE,
        *range(FIRST_PARAMETER, FIRST_PARAMETER + len(PARAMETER_NAMES)),
        *range(FIRST_CONSTANT, FIRST_CONSTANT + len(constants)),
    ]
    leaves = np.zeros(CODE_COUNT, residues.RESIDUE)
    leaves[symbols] = residues_of(np.array(symbols, np.uint8)[:, None], constants)
    depth = codes.shape[1] // 2 + 1
    stacks = _Stacks(
        np.zeros(depth * BATCH, residues.RESIDUE),
        np.zeros((depth, BATCH), np.int64),
        np.zeros(BATCH, np.int64),
        new_waiting(),
    )
    keys = np.empty((len(codes), len(replacements)), np.int64)
    _rewrite_all(codes, parameter, replacements, leaves, up_to_factor, stacks, keys)
    return keys


def growth_with_parameter(codes: Codes, constants: FloatArray) -> IntArray:
    """Return d ln f/d ln D, by exchanging D and the variable."""
    exchanged = np.where(codes == FIRST_PARAMETER, np.uint8(VARIABLE), codes)
    exchanged[codes == VARIABLE] = FIRST_PARAMETER
    unused = np.zeros(1, residues.RESIDUE)
    return rewritten_fingerprints(exchanged, PADDING, unused, constants, up_to_factor=True)[:, 0]


@kernel
def _rewrite_all(
    codes: Codes,
    parameter: int,
    replacements: Residues,
    leaves: Residues,
    up_to_factor: bool,
    stacks: _Stacks,
    keys: IntArray,
) -> None:
    for first in range(0, len(replacements), BATCH):
        some = replacements[first : first + BATCH]
        for start in range(0, len(codes), BATCH // len(some)):
            rows = codes[start : start + BATCH // len(some)]
            for row in range(len(rows)):
                stacks.tops[row] = -1
            for node in range(rows.shape[1]):
                _invert_operands(rows, node, len(some), stacks)
                _advance(rows, node, parameter, some, leaves, stacks)
            if up_to_factor:
                count = np.int64(0)
                for row in range(len(rows)):
                    count = _enlist(np.int64(0), row, len(some), stacks, count)
                complete(stacks.cells, stacks.waiting, count)
            for row in range(len(rows)):
                for lane in range(len(some)):
                    cell = stacks.cells[row * len(some) + min(lane, stacks.lanes[0, row] - 1)]
                    keys[start + row, first + lane] = cell.growth if up_to_factor else cell.value


@inline_kernel
def _enlist(depth: np.int64, row: int, width: int, stacks: _Stacks, count: np.int64) -> np.int64:
    """Add a subtree's lanes to the waiting cells, and return their new count."""
    for lane in range(stacks.lanes[depth, row]):
        stacks.waiting.places[count + lane] = depth * BATCH + row * width + lane
    total: np.int64 = count + stacks.lanes[depth, row]
    return total


@inner_kernel
def _invert_operands(rows: Codes, node: int, width: int, stacks: _Stacks) -> None:
    """Find the inverses that this node needs: of a divisor, or for the slope of a logarithm."""
    count = np.int64(0)
    for row in range(len(rows)):
        code = rows[row, node]
        side = ARITY[code] - 1 if OPERAND_ZERO[code, 1] == DIVIDES else 0
        zero = OPERAND_ZERO[code, side]
        if zero in (DIVIDES, MUST_BE_POSITIVE):
            depth = stacks.tops[row] + 1 - ARITY[code] + side
            cell = stacks.cells[depth * BATCH + row * width]
            if cell.inverse == 0 and (zero == DIVIDES or cell.slope != 0):
                count = _enlist(depth, row, width, stacks, count)
    complete(stacks.cells, stacks.waiting, count)


@inner_kernel
def _advance(
    rows: Codes,
    node: int,
    parameter: int,
    replacements: Residues,
    leaves: Residues,
    stacks: _Stacks,
) -> None:
    cells, count = stacks.cells, np.int64(0)
    for row in range(len(rows)):
        code = int(np.int64(rows[row, node]))
        if code == PADDING:
            continue
        last = stacks.tops[row]
        top = stacks.tops[row] = last + 1 - ARITY[code]
        left, right = top * BATCH + row * len(replacements), last * BATCH + row * len(replacements)
        if ARITY[code] == 0:
            given = replacements if code == parameter else leaves[code : code + 1]
            stacks.lanes[top, row] = len(given)
            for lane in range(len(given)):
                residues.write(cells[left + lane], residues.read(given[lane]))
            continue
        left_lanes, right_lanes = stacks.lanes[top, row], stacks.lanes[last, row]
        stacks.lanes[top, row] = max(left_lanes, right_lanes)
        # Downwards, since the results replace a left operand that may have one lane for all.
        for lane in range(stacks.lanes[top, row] - 1, -1, -1):
            x = residues.read(cells[left + min(lane, left_lanes - 1)])
            y = residues.read(cells[right + min(lane, right_lanes - 1)])
            if apply_or_defer(code, x, y, cells[left + lane]):
                stacks.waiting.places[count] = left + lane
                count += 1
    exponentiate(cells, stacks.waiting, count)
