"""Storage for one jet at each node of a grid, and the loops over it.

A register is a row of blocks. A block holds each field for 64 nodes at a fixed offset, which lets
the compiler prove that the fields do not overlap, and so vectorise.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel, template_kernel
from cosmogen_esr.expressions import jets
from cosmogen_esr.expressions.jets import Jet
from cosmogen_esr.expressions.operators import SHARED_SCALE, TINY_SCALE

Block = Any
"""A record of type `_BLOCK`."""
Register = NDArray[Any]

BLOCK_NODES = 64
_LANES = 4
_CACHE_LINE = 64
_BLOCK = np.dtype(
    [
        *((name, np.float64, BLOCK_NODES) for name in Jet._fields),
        ("start", np.uint64),  # The nodes that the next rule computes,
        ("stop", np.uint64),
        ("is_lean", np.int64),  # and whether it takes no scales and leaves out `second`.
        ("unusual", np.uint64),  # A bit for each node that has a scale, or needs one.
        ("head", np.int64),  # No node from this one on has a scale.
        ("padding", np.int64, 3),
    ],
    align=True,
)


def new_registers(count: int, nodes: int) -> NDArray[Any]:
    """Return `count` registers for a grid of `nodes`, starting on a cache line."""
    blocks = -(-nodes // BLOCK_NODES)
    size = count * blocks * _BLOCK.itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(_BLOCK).reshape(count, blocks)


@inline_kernel
def nodes_in_block(block: int, nodes: int) -> int:
    return min(nodes - block * BLOCK_NODES, BLOCK_NODES)


@inline_kernel
def lanes_in_block(block: int, nodes: int) -> int:
    """Round up to whole vectors, which is quicker than finishing node by node."""
    return (nodes_in_block(block, nodes) + _LANES - 1) & -_LANES


@inline_kernel
def read(block: Block, node: Integer) -> Jet:
    return Jet(
        block.value[node],
        block.first[node],
        block.second[node],
        block.error[node],
        block.log_scale[node],
    )


@inline_kernel
def write(block: Block, node: Integer, x: Jet) -> None:
    block.value[node] = x.value
    block.first[node] = x.first
    block.second[node] = x.second
    block.error[node] = x.error
    block.log_scale[node] = x.log_scale


@inline_kernel
def _read_lean(block: Block, node: int) -> Jet:
    return Jet(block.value[node], block.first[node], 0.0, block.error[node], 0.0)


@inline_kernel
def _store(block: Block, node: Integer, x: Jet) -> np.uint64:
    """Write all but the second derivative. Return the node's bit of `unusual`."""
    block.value[node] = x.value
    block.first[node] = x.first
    block.error[node] = x.error
    block.log_scale[node] = x.log_scale
    return np.uint64(jets.is_out_of_range(x.value) | (x.log_scale != 0)) << np.uint64(node)


@template_kernel
def map_unary(rule: Callable[[Jet], Jet], x: Block, result: Block) -> None:
    """The compiler drops from the lean loop all of the rule that it has no use for."""
    unusual = result.unusual
    if result.is_lean:
        for node in range(result.start, result.stop):
            unusual |= _store(result, node, rule(_read_lean(x, node)))
    else:
        for node in range(result.start, result.stop):
            found = rule(read(x, node))
            result.second[node] = found.second
            unusual |= _store(result, node, found)
    result.unusual = unusual


@template_kernel
def map_binary(rule: Callable[[Jet, Jet], Jet], x: Block, y: Block, result: Block) -> None:
    unusual = result.unusual
    if result.is_lean:
        for node in range(result.start, result.stop):
            unusual |= _store(result, node, rule(_read_lean(x, node), _read_lean(y, node)))
    else:
        for node in range(result.start, result.stop):
            found = rule(read(x, node), read(y, node))
            result.second[node] = found.second
            unusual |= _store(result, node, found)
    result.unusual = unusual


@template_kernel
def map_in_two(
    begin: Callable[[float], float],
    rule: Callable[[Jet, Jet], Jet],
    x: Block,
    spare: Block,
    result: Block,
) -> None:
    """Give a long function of the value its own loop, so that the processor overlaps the nodes."""
    for node in range(result.start, result.stop):
        spare.value[node] = begin(x.value[node])
    map_binary(rule, x, spare, result)


@inner_kernel
def convert(x: Block, y: Block, scale: int, nodes: int, result: Block) -> bool:
    """Copy the first nodes of `x` in the scale that an operator asks for, unless they have it."""
    differ = 0
    for node in range(nodes):
        own = read(x, node)
        log_scale = jets.shared_scale(own, read(y, node)) if scale == SHARED_SCALE else 0.0
        log_scale = jets.tiny_scale(own) if scale == TINY_SCALE else log_scale
        result.log_scale[node] = log_scale
        differ += log_scale != own.log_scale
    for node in range(nodes if differ else 0):
        write(result, node, jets.in_scale(read(x, node), result.log_scale[node]))
    return differ > 0


@inline_kernel
def normalise(block: Block, nodes: Integer) -> None:
    """Make every jet of a new result safe for the next operation."""
    block.head = 0
    if block.unusual:
        head = BLOCK_NODES - np.int64(leading_zeros(block.unusual))
        block.head = min((head + _LANES - 1) & -_LANES, nodes)
        _normalise_head(block)


@inner_kernel
def _normalise_head(block: Block) -> None:
    abnormal = 0
    for node in range(block.head):
        abnormal += not jets.is_normal(block.value[node], block.log_scale[node])
    for node in range(block.head if abnormal else 0):
        if not jets.is_normal(block.value[node], block.log_scale[node]):
            write(block, node, jets.normalised(read(block, node)))


@inline_kernel
def write_number(register: Register, number: float) -> None:
    block = register[0]
    block.unusual = _store(block, np.int64(0), Jet(number, 0.0, 0.0, 0.0, 0.0))
    block.second[0] = 0.0
    normalise(block, np.int64(1))


@inline_kernel
def write_variable(register: Register, grid: FloatArray) -> None:
    for index in range(len(register)):
        block, own = register[index], grid[index * BLOCK_NODES :]
        count = nodes_in_block(index, len(grid))
        for node in range(count):
            write(block, node, Jet(own[node], own[node], own[node], 0.0, 0.0))
        for node in range(count, lanes_in_block(index, len(grid))):
            write(block, node, read(block, count - 1))
        block.head = 0


@inline_kernel
def spread(register: Register, nodes: int, is_first_time: bool) -> None:
    """Copy the first node's jet, which is a constant's, to the whole grid."""
    x = read(register[0], np.int64(0))
    for index in range(len(register)):
        block, lanes = register[index], lanes_in_block(index, nodes)
        for node in range(lanes):
            block.value[node], block.error[node] = x.value, x.error
        if is_first_time or block.log_scale[lanes - 1] != x.log_scale:
            for node in range(lanes):
                write(block, node, Jet(x.value, 0.0, 0.0, x.error, x.log_scale))
        block.head = lanes if x.log_scale != 0 else 0


@inline_kernel
def has_negative(register: Register, nodes: int) -> bool:
    """Whether any node is known to be below zero."""
    negative = 0
    for index in range((nodes - 1) // BLOCK_NODES + 1):
        for node in range(nodes_in_block(index, nodes)):
            x = read(register[index], node)
            negative += (x.value < 0) & (not jets.is_lost(x))
    return negative > 0


@inline_kernel
def last_of(register: Register, nodes: int) -> Jet:
    return read(register[(nodes - 1) // BLOCK_NODES], (nodes - 1) % BLOCK_NODES)


@inline_kernel
def common_sign(register: Register, nodes: int) -> int:
    """Return the sign that all known nodes share, or 0; and make the unknown ones NaN.

    A zero between two nodes shows in their signs. One at the last node, as so many formulas have
    at a = 1, shows only in its slope.
    """
    last = last_of(register, nodes)
    sign, doubtful = math.copysign(1.0, last.value), 0
    for index in range((nodes - 1) // BLOCK_NODES + 1):
        block = register[index]
        for node in range(lanes_in_block(index, nodes) if nodes > 1 else 1):
            doubtful |= not sign * block.value[node] > jets.least_known(block.error[node])
    return _sign_of_known(register, nodes) if doubtful else int(sign)


@inner_kernel
def _sign_of_known(register: Register, nodes: int) -> int:
    last = last_of(register, nodes)
    zero = int(jets.is_lost(last) & jets.is_steep(last))
    positive = negative = 0
    for index in range((nodes - 1) // BLOCK_NODES + 1):
        block = register[index]
        for node in range(nodes_in_block(index, nodes)):
            x = read(block, node)
            mark = math.nan if jets.is_lost(x) else 1.0
            value = x.value * mark
            block.value[node], block.first[node] = value, x.first * mark
            block.second[node] = x.second * mark
            positive += value > 0
            negative += value < 0
            zero += value == 0
    return 0 if zero else int(positive > 0) - int(negative > 0)
