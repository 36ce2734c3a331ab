"""At which samples of the parameters a function is defined, positive or negative: one bit each."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, kernel
from cosmogen_esr.expressions import evaluation
from cosmogen_esr.expressions.evaluation import Workspace, evaluate, load, new_workspace
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.space import Space

Masks = NDArray[np.uint64]
"""Bits of samples, in words along the last axis."""

DEFINED, POSITIVE, NEGATIVE, UNSETTLED = range(4)
"""The masks of one function."""
WORD = 64
_ROWS_AT_ONCE = 2**10


class Probe(NamedTuple):
    """What it takes to evaluate a formula at the samples."""

    samples: FloatArray
    ends: Workspace
    dense: Workspace
    constants: FloatArray


def new_probe(space: Space, width: int, constants: FloatArray) -> Probe:
    """Return a probe for formulas of up to `width` nodes."""
    ends = new_workspace(np.array(space.domain), width)
    dense = new_workspace(space.grid(), width)
    return Probe(space.samples, ends, dense, constants)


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
