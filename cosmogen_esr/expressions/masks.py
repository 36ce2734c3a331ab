"""At which samples of the parameters a function is defined, positive or negative: one bit each.

Where a function is defined follows from its operands' signs. Its own sign is settled by the
cheapest test that can: the operands' signs, interval bounds, the domain's two ends, a dense grid.
Intervals overestimate, so they are only ever trusted to prove a sign; a sign is denied only where
the evaluator has seen a zero, or has no digits left at any node.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel, template_kernel
from cosmogen_esr.expressions import evaluation
from cosmogen_esr.expressions.evaluation import Workspace, evaluate, load, new_workspace
from cosmogen_esr.expressions.intervals import Interval
from cosmogen_esr.expressions.operators import ARITY, FIRST_CONSTANT, FIRST_PARAMETER, VARIABLE
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.rules import apply_to_intervals
from cosmogen_esr.expressions.space import Space

Masks = NDArray[np.uint64]
"""Bits of samples, in words along the last axis."""

DEFINED, POSITIVE, NEGATIVE, UNSETTLED = range(4)
"""The masks of one function."""
WORD = 64
_ROWS_AT_ONCE = 2**10

_BOUNDS = np.dtype([(name, np.float64) for name in Interval._fields], align=True)


class Probe(NamedTuple):
    """What it takes to find the sign of a formula."""

    samples: FloatArray
    ends: Workspace
    dense: Workspace
    stack: NDArray[Any]
    constants: FloatArray


def new_probe(space: Space, width: int, constants: FloatArray) -> Probe:
    """Return a probe for formulas of up to `width` nodes."""
    ends = new_workspace(np.array(space.domain), width)
    dense = new_workspace(space.grid(), width)
    return Probe(space.samples, ends, dense, np.zeros(width, _BOUNDS), constants)


def every_sample(count: int) -> Masks:
    """Return the mask of all `count` samples."""
    mask: Masks = packed(np.ones((1, count), np.bool_))[0]
    return mask


def packed(bits: NDArray[Any]) -> Masks:
    """Return a mask for each row of bits."""
    octets = np.packbits(bits, axis=1, bitorder="little")
    words = np.pad(octets, ((0, 0), (0, -octets.shape[1] % (WORD // 8))))
    return np.ascontiguousarray(words).view("<u8").astype(np.uint64)


def reordered(masks: Masks, order: IntArray) -> Masks:
    """Return masks whose sample i is sample `order[i]` of these."""
    result = np.empty_like(masks)
    for start in range(0, len(masks), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        bits = np.unpackbits(masks[rows].astype("<u8").view(np.uint8), axis=1, bitorder="little")
        result[rows] = packed(bits.take(order, axis=1))
    return result


@inline_kernel
def _bit(sample: int) -> np.uint64:
    return np.uint64(1) << np.uint64(sample % WORD)


@inline_kernel
def has_sample(mask: Masks, sample: int) -> bool:
    return bool(mask[sample // WORD] & _bit(sample))


@kernel
def settle_signs(codes: Codes, masks: Masks, rows: IntArray, probe: Probe) -> None:
    """Find the signs of these rows at their `UNSETTLED` samples."""
    for index in rows:
        row = codes[index][: node_count(codes[index])]
        loaded = False
        for sample in range(len(probe.samples)):
            if not has_sample(masks[index, UNSETTLED], sample):
                continue
            parameters = probe.samples[sample]
            bounds = _bounds(row, probe.ends.grid, parameters, probe.constants, probe.stack)
            sign = int(bounds.low > 0) - int(bounds.high < 0)
            if sign == 0:
                if not loaded:
                    load(row, probe.constants, probe.ends)
                    load(row, probe.constants, probe.dense)
                    loaded = True
                if _sign(parameters, probe.ends) != 0:
                    sign = _sign(parameters, probe.dense)
            if sign != 0:
                masks[index, POSITIVE if sign > 0 else NEGATIVE, sample // WORD] |= _bit(sample)


@kernel
def clear_where_worse(codes: Codes, worst: int, probe: Probe, masks: Masks) -> None:
    """Clear from each row's mask the samples at which its status is worse than `worst`."""
    for index in range(len(codes)):
        load(codes[index], probe.constants, probe.ends)
        load(codes[index], probe.constants, probe.dense)
        for sample in range(len(probe.samples)):
            parameters = probe.samples[sample]
            if has_sample(masks[index], sample) and (
                evaluate(parameters, evaluation.FIRST_ORDER, probe.ends) > worst
                or evaluate(parameters, evaluation.FIRST_ORDER, probe.dense) > worst
            ):
                masks[index, sample // WORD] &= ~_bit(sample)


@template_kernel
def is_real_somewhere(row: Codes, samples: FloatArray, mask: Masks, probe: Probe) -> bool:
    """Fingerprints take log(x) for log|x|, so a match also needs a sample where both are real."""
    load(row, probe.constants, probe.ends)
    for sample in range(len(samples)):
        if has_sample(mask, sample):
            status = evaluate(samples[sample], evaluation.FIRST_ORDER, probe.ends)
            if status < evaluation.POLE:
                return True
    return False


@kernel
def find_real(codes: Codes, masks: Masks, probe: Probe, is_real: BoolArray) -> None:
    """Note whether each row is real at some sample of its mask."""
    for index in range(len(codes)):
        is_real[index] = is_real_somewhere(codes[index], probe.samples, masks[index], probe)


@inner_kernel
def _bounds(
    row: Codes, ends: FloatArray, parameters: FloatArray, constants: FloatArray, stack: NDArray[Any]
) -> Interval:
    top = -1
    result = Interval(ends[0], ends[1])
    for code in row:
        last = result
        top += 1 - ARITY[code]
        if code == VARIABLE:
            result = Interval(ends[0], ends[1])
        elif ARITY[code] == 0:
            is_number = code >= FIRST_CONSTANT
            value = (
                constants[code - FIRST_CONSTANT]
                if is_number
                else parameters[code - FIRST_PARAMETER]
            )
            result = Interval(value, value)
        else:
            result = apply_to_intervals(code, Interval(stack[top].low, stack[top].high), last)
        stack[top].low = result.low
        stack[top].high = result.high
    return result


@template_kernel
def _sign(parameters: FloatArray, workspace: Workspace) -> int:
    """Return the loaded formula's sign on a grid, or 0 if it has none."""
    if evaluate(parameters, evaluation.FIRST_ORDER, workspace) == evaluation.DEFINED:
        for value in workspace.value:
            if value > 0 or value < 0:
                return 1 if value > 0 else -1
    return 0
