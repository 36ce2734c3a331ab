"""At which samples of the parameters a function is defined, positive or negative: one bit each.

Where a function is defined follows from its operands' signs. Its own sign is settled by the
cheapest test that can: the operands' signs, interval bounds, the domain's two ends, a dense grid.
Intervals overestimate, so they are only ever trusted to prove a sign; a sign is denied only where
the evaluator has seen a zero, or has no digits left at any node.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel, template_kernel
from cosmogen_esr.expressions import evaluation
from cosmogen_esr.expressions.evaluation import Workspace, evaluate, load, new_workspace
from cosmogen_esr.expressions.intervals import Interval
from cosmogen_esr.expressions.operators import ARITY, FIRST_PARAMETER, VARIABLE
from cosmogen_esr.expressions.postfix import Codes, node_count
from cosmogen_esr.expressions.rules import apply_to_intervals
from cosmogen_esr.expressions.space import Space

Masks = NDArray[np.uint64]
"""Bits of samples, in words along the last axis."""

DEFINED, POSITIVE, NEGATIVE, UNSETTLED = range(4)
"""The masks of one function."""
WORD = 64

_BOUNDS = np.dtype([(name, np.float64) for name in Interval._fields], align=True)


class Probe(NamedTuple):
    """What it takes to find the sign of a formula without numbers."""

    samples: FloatArray
    ends: Workspace
    dense: Workspace
    stack: NDArray[Any]
    no_constants: FloatArray


def new_probe(space: Space, width: int) -> Probe:
    """Return a probe for formulas of up to `width` nodes."""
    ends = new_workspace(np.array(space.domain), width)
    dense = new_workspace(space.grid(), width)
    return Probe(space.samples, ends, dense, np.zeros(width, _BOUNDS), np.empty(0))


def every_sample(count: int) -> Masks:
    """Return the mask of all `count` samples."""
    bits = np.arange(-(-count // WORD) * WORD) < count
    return np.packbits(bits, bitorder="little").view("<u8").astype(np.uint64)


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
            bounds = _bounds(row, probe.ends.grid, parameters, probe.stack)
            sign = int(bounds.low > 0) - int(bounds.high < 0)
            if sign == 0:
                if not loaded:
                    load(row, probe.no_constants, probe.ends)
                    load(row, probe.no_constants, probe.dense)
                    loaded = True
                if _sign(parameters, probe.ends) != 0:
                    sign = _sign(parameters, probe.dense)
            if sign != 0:
                masks[index, POSITIVE if sign > 0 else NEGATIVE, sample // WORD] |= _bit(sample)


@inner_kernel
def _bounds(row: Codes, ends: FloatArray, parameters: FloatArray, stack: NDArray[Any]) -> Interval:
    top = -1
    result = Interval(ends[0], ends[1])
    for code in row:
        last = result
        top += 1 - ARITY[code]
        if code == VARIABLE:
            result = Interval(ends[0], ends[1])
        elif ARITY[code] == 0:
            value = parameters[code - FIRST_PARAMETER]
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
