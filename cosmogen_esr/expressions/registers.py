"""Storage for one jet at each node of a grid, and the loops over it.

A register is a row of blocks. A block holds each field for 64 nodes at a fixed offset, which lets
the compiler prove that the fields do not overlap, and so vectorise.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.compiled import inline_kernel, inner_kernel, template_kernel
from cosmogen_esr.expressions import jets
from cosmogen_esr.expressions.jets import Jet
from cosmogen_esr.expressions.operators import SHARED_SCALE, TINY_SCALE

Block = Any
"""A record of type `_BLOCK`."""
Register = NDArray[Any]

BLOCK_NODES = 64
_LANES = 8
_CACHE_LINE = 64
_BLOCK = np.dtype(
    [
        *((name, np.float64, BLOCK_NODES) for name in Jet._fields),
        ("nodes", np.int64),  # How many are computed.
        ("is_scaled", np.int64),  # Whether any of them has a scale.
        ("padding", np.int64, _LANES - 2),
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
def read(block: Block, node: int | np.int64) -> Jet:
    return Jet(
        block.value[node],
        block.first[node],
        block.second[node],
        block.error[node],
        block.log_scale[node],
    )


@inline_kernel
def write(block: Block, node: int | np.int64, x: Jet) -> None:
    block.value[node] = x.value
    block.first[node] = x.first
    block.second[node] = x.second
    block.error[node] = x.error
    block.log_scale[node] = x.log_scale


@template_kernel
def map_unary(rule: Callable[[Jet], Jet], x: Block, result: Block) -> None:
    for node in range(result.nodes):
        write(result, node, rule(read(x, node)))


@template_kernel
def map_binary(rule: Callable[[Jet, Jet], Jet], x: Block, y: Block, result: Block) -> None:
    for node in range(result.nodes):
        write(result, node, rule(read(x, node), read(y, node)))


@inner_kernel
def convert(x: Block, y: Block, scale: int, result: Block) -> None:
    """Copy `x`, in the kind of scale that an operator on `x` and `y` asks for."""
    for node in range(result.nodes):
        own = read(x, node)
        log_scale = jets.shared_scale(own, read(y, node)) if scale == SHARED_SCALE else 0.0
        log_scale = jets.tiny_scale(own) if scale == TINY_SCALE else log_scale
        write(result, node, jets.in_scale(own, log_scale))


@inline_kernel
def normalise(block: Block) -> None:
    """Make every jet of a new result safe for the next operation."""
    abnormal = scaled = 0
    for node in range(block.nodes):
        abnormal += not jets.is_normal(block.value[node], block.log_scale[node])
        scaled += block.log_scale[node] != 0
    block.is_scaled = scaled + abnormal
    if abnormal:
        for node in range(block.nodes):
            if not jets.is_normal(block.value[node], block.log_scale[node]):
                write(block, node, jets.normalised(read(block, node)))


@inline_kernel
def spread(register: Register, nodes: int) -> None:
    """Copy the first node's jet to the whole grid."""
    x = read(register[0], np.int64(0))
    for index in range(len(register)):
        block = register[index]
        block.is_scaled = x.log_scale != 0
        for node in range(lanes_in_block(index, nodes)):
            write(block, node, x)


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
def common_sign(register: Register, nodes: int) -> int:
    """Return the sign that all known nodes share, or 0; and make the unknown ones NaN.

    A zero between two nodes shows in their signs. One at the last node, as so many formulas have
    at a = 1, shows only in its slope.
    """
    last = read(register[(nodes - 1) // BLOCK_NODES], (nodes - 1) % BLOCK_NODES)
    zero = int(jets.is_lost(last) & jets.is_steep(last))
    positive = negative = 0
    for index in range((nodes - 1) // BLOCK_NODES + 1):
        block = register[index]
        for node in range(nodes_in_block(index, nodes)):
            x = read(block, node)
            mark = math.nan if jets.is_lost(x) else 1.0
            value = x.value * mark
            write(block, node, Jet(value, x.first * mark, x.second * mark, x.error, x.log_scale))
            positive += value > 0
            negative += value < 0
            zero += value == 0
    return 0 if zero else int(positive > 0) - int(negative > 0)
