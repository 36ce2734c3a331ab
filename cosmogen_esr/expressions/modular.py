"""The integers modulo the prime 2⁶¹ − 1."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel

_BITS = 61
PRIME = 2**61 - 1


@intrinsic  # type: ignore[untyped-decorator]
def _folded_product(_context: Any, x: Any, y: Any) -> Any:
    """Multiply in 128 bits, which Numba has no type for, and add the two 61-bit halves."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        wide, narrow = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        low = builder.trunc(builder.and_(product, wide(PRIME)), narrow)
        return builder.add(low, builder.trunc(builder.lshr(product, wide(_BITS)), narrow))

    return types.int64(types.int64, types.int64), generate


@inline_kernel
def reduced(x: int) -> int:
    return x - PRIME if x >= PRIME else x


@inline_kernel
def times(x: int, y: int) -> int:
    return reduced(_folded_product(x, y))


@inline_kernel
def minus(x: int) -> int:
    return reduced(PRIME - x)


@inline_kernel
def determinant(p: int, q: int, r: int, s: int) -> int:
    """Return p·s − q·r."""
    return reduced(times(p, s) + minus(times(q, r)))


@inner_kernel
def raised(x: int, exponent: int) -> int:
    result = 1
    while exponent > 0:
        if exponent & 1:
            result = times(result, x)
        x = times(x, x)
        exponent >>= 1
    return result


@inner_kernel
def inverted(x: int) -> int:
    """Return 1/x, or 0 for 0, by the binary form of Euclid's algorithm."""
    if x <= 1:
        return x
    # Throughout, p·2**halvings is u·x, and q·2**halvings is v·x.
    halvings = trailing_zeros(x)
    p, q, u, v = x >> halvings, PRIME, 1, 0
    while p != q:
        gap, step = p - q, u - v
        zeros, sign = trailing_zeros(gap), gap >> 63  # A branch on the sign is never foreseen.
        p, q = abs(gap) >> zeros, q + (gap & sign)
        u, v = (step ^ sign) - sign, (v + (step & sign)) << zeros
        halvings += zeros
    return times(u % PRIME, 1 << -halvings % _BITS)


@inner_kernel
def invert_all(numbers: IntArray, inverses: IntArray) -> None:
    """Write what `inverted` gives for each number, with one inversion and three products each."""
    product = 1
    for index in range(len(numbers)):
        inverses[index] = product
        product = times(product, max(numbers[index], 1))
    inverse = inverted(product)
    for index in range(len(numbers) - 1, -1, -1):
        inverses[index] = times(inverses[index], inverse) if numbers[index] else 0
        inverse = times(inverse, max(numbers[index], 1))
