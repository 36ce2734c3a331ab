"""What each operator computes: on a grid, exactly, on intervals, and on signs.

A unary operator reads `x`. A new operator needs the first two rules; the other two only save
time, since their default leaves the question to the grid.
"""

from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import Record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.expressions import elementary, intervals, jets, residues
from cosmogen_esr.expressions.operators import (
    ADD,
    COS,
    CUBE,
    DIV,
    DIVIDES,
    EXP,
    INV,
    LOG,
    MUL,
    NEG,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
    ZERO_TOO,
)
from cosmogen_esr.expressions.registers import Block, map_binary, map_in_two, map_unary
from cosmogen_esr.expressions.residues import Residue

NO_SAMPLES = np.uint64(0)
ALL_SAMPLES = ~NO_SAMPLES


class Signs(NamedTuple):
    """For 64 samples of the parameters, where a function has one sign over the whole domain."""

    positive: np.uint64
    negative: np.uint64


@inline_kernel
def apply_on_grid(code: int, x: Block, y: Block, spare: Block, result: Block) -> None:
    """Only a unary operator may write to `spare`."""
    if code == ADD:
        map_binary(jets.add, x, y, result)
    elif code == SUB:
        map_binary(jets.subtract, x, y, result)
    elif code == MUL:
        map_binary(jets.multiply, x, y, result)
    elif code == DIV:
        map_binary(jets.divide, x, y, result)
    elif code == POW:  # Any other power was loaded as exp(y*log(x)).
        map_binary(jets.whole_power, x, y, result)
    elif code == INV:
        map_unary(jets.invert, x, result)
    elif code == EXP:
        map_in_two(jets.value_of_exp, jets.exp, x, spare, result)
    elif code == LOG:
        map_in_two(elementary.log, jets.log, x, spare, result)
    elif code == NEG:
        map_unary(jets.negate, x, result)
    elif code == SQRT:
        map_unary(jets.sqrt, x, result)
    elif code == SIN:
        map_unary(jets.sin, x, result)
    elif code == COS:
        map_unary(jets.cos, x, result)
    elif code == TANH:
        map_unary(jets.tanh, x, result)
    else:  # A square and a cube were loaded as products.
        raise ValueError("an operator has no numeric rule")


@inline_kernel
def apply_exactly(code: int, x: Residue, y: Residue) -> Residue:
    if code == ADD:
        return residues.add(x, y)
    if code == SUB:
        return residues.add(x, residues.negate(y))
    if code == MUL:
        return residues.multiply(x, y)
    if code == DIV:
        return residues.multiply(x, residues.invert(y))
    if code == POW:
        return residues.power(x, y)
    if code == INV:
        return residues.invert(x)
    if code == EXP:
        return residues.exp(x)
    if code == LOG:
        return residues.log(x)
    if code == NEG:
        return residues.negate(x)
    if code == SQRT:
        return residues.sqrt(x)
    if code == SQUARE:
        return residues.multiply(x, x)
    if code == CUBE:
        return residues.multiply(residues.multiply(x, x), x)
    if code in (SIN, COS):
        return residues.sin_or_cos(x, code == SIN)
    if code == TANH:
        return residues.tanh(x)
    raise ValueError("an operator has no exact rule")


@inner_kernel
def apply_to_intervals(code: int, x: Record, y: Record, result: Record) -> None:
    if code == ADD:
        intervals.map_binary(intervals.add, x, y, result)
    elif code == SUB:
        intervals.map_binary(intervals.subtract, x, y, result)
    elif code == MUL:
        intervals.map_binary(intervals.multiply, x, y, result)
    elif code == DIV:
        intervals.map_binary(intervals.divide, x, y, result)
    elif code == POW:
        intervals.map_binary(intervals.power, x, y, result)
    elif code == INV:
        intervals.map_unary(intervals.invert, x, result)
    elif code == EXP:
        intervals.map_unary(intervals.exp, x, result)
    elif code == LOG:
        intervals.map_unary(intervals.log, x, result)
    elif code == NEG:
        intervals.map_unary(intervals.negate, x, result)
    elif code == SQRT:
        intervals.map_unary(intervals.sqrt, x, result)
    elif code == SQUARE:
        intervals.map_unary(intervals.square, x, result)
    elif code == CUBE:
        intervals.map_unary(intervals.cube, x, result)
    elif code == SIN:
        intervals.map_unary(intervals.sin, x, result)
    elif code == COS:
        intervals.map_unary(intervals.cos, x, result)
    elif code == TANH:
        intervals.map_unary(intervals.tanh, x, result)
    else:
        intervals.map_unary(intervals.unbounded, x, result)


@inner_kernel
def apply_to_signs(code: int, x: Signs, y: Signs) -> tuple[Signs, np.uint64]:
    """Return the signs that follow from the operands', and the samples where there may be more."""
    if code == ADD:
        return Signs(x.positive & y.positive, x.negative & y.negative), ALL_SAMPLES
    if code == SUB:
        return Signs(x.positive & y.negative, x.negative & y.positive), ALL_SAMPLES
    if code in (MUL, DIV):
        alike = x.positive & y.positive | x.negative & y.negative
        return Signs(alike, x.positive & y.negative | x.negative & y.positive), NO_SAMPLES
    if code == POW:
        return Signs(x.positive, NO_SAMPLES), x.negative
    if code in (INV, CUBE, TANH):
        return x, NO_SAMPLES
    if code == SQRT:
        return Signs(x.positive, NO_SAMPLES), NO_SAMPLES
    if code == SQUARE:
        return Signs(x.positive | x.negative, NO_SAMPLES), NO_SAMPLES
    if code == EXP:
        return Signs(ALL_SAMPLES, NO_SAMPLES), NO_SAMPLES
    if code == NEG:
        return Signs(x.negative, x.positive), NO_SAMPLES
    return Signs(NO_SAMPLES, NO_SAMPLES), ALL_SAMPLES


@inline_kernel
def zero_of_base(whole_exponent: float) -> int:
    """Return what a zero means in the base of an integer power, which may be negative."""
    return ZERO_TOO if whole_exponent > 0 else DIVIDES
