"""Exact arithmetic on functions, at one generic point modulo the prime 2⁶¹ − 1.

No map of this field is an exponential, so a function carries log|f| and exp(f) beside its value:
`exp` and `log` shift the three along, and one that is then unknown is a hash of the value. Every
identity that this arithmetic shows is true wherever both sides are real, but it misses some.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.expressions.modular import PRIME, inverted, minus, raised, reduced, times

LARGEST_WHOLE = 2**20
"""The largest exponent that is recognised as an integer."""

_UNKNOWN = np.int64(0)
_LEAF_SALT, _EXP_SALT, _LOG_SALT, _ANGLE_SALT = (
    np.uint64(salt)
    for salt in (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03, 0x8CB92BA72F3D8DD7, 0xA0761D6478BD642F)
)
_HALF = (PRIME + 1) // 2
_MOST_DOUBLINGS = 30


class Residue(NamedTuple):
    """A function at the generic point."""

    value: int
    log: int
    """log|f|."""
    slope: int
    """df/d ln a."""
    inverse: int
    """1/f, or 0 until it is needed, since it costs as much as 30 products."""
    exp_top: int
    """exp(f) is a fraction, so that exp(-f) needs no division."""
    exp_bottom: int
    radicand: int
    """f², if f is a square root or minus one; or else 0."""


RESIDUE = np.dtype([(name, np.int64) for name in (*Residue._fields, "growth")], align=True)
"""A stored residue also has its growth, d ln f/d ln a, which a constant factor does not change."""


@inline_kernel
def _hashed(x: int, salt: np.uint64) -> int:
    """Return a non-zero residue with no algebraic relation to `x` (SplitMix64's mixing)."""
    bits = np.uint64(x) + salt
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    # The remainder by PRIME − 1, by which 2**61 leaves 2.
    rest = int(np.int64(bits & np.uint64(PRIME)) + 2 * np.int64(bits >> np.uint64(61)))
    return (rest - (PRIME - 1) if rest >= PRIME - 1 else rest) + 1


@inline_kernel
def _hashed_log(value: int) -> int:
    size = min(value, minus(value))
    return 0 if size == 1 else _hashed(size, _LOG_SALT)


@inner_kernel
def _with_hashed_exp(value: int, log: int, slope: int, inverse: int | np.int64) -> Residue:
    size = min(value, minus(value))
    power = 1 if size == 0 else _hashed(size, _EXP_SALT)
    top, bottom = (power, 1) if size == value else (1, power)
    return Residue(value, log, slope, int(inverse), top, bottom, 0)


@inner_kernel
def _from_value(value: int, slope: int) -> Residue:
    return _with_hashed_exp(value, _hashed_log(value), slope, _UNKNOWN)


@inner_kernel
def _whole(value: int, log: int) -> Residue:
    """Return a positive integer, so that exp(2) is exp(1 + 1)."""
    return Residue(value, log, 0, 0, raised(_hashed(1, _EXP_SALT), value), 1, 0)


@inline_kernel
def _inverse(x: Residue) -> int:
    return x.inverse if x.inverse != _UNKNOWN else inverted(x.value)


@inline_kernel
def growth(x: Residue) -> int:
    """Return d ln f/d ln a."""
    return 0 if x.slope == 0 else times(x.slope, _inverse(x))


@inline_kernel
def read(cell: Any) -> Residue:
    return Residue(
        cell.value, cell.log, cell.slope, cell.inverse, cell.exp_top, cell.exp_bottom, cell.radicand
    )


@inline_kernel
def write(cell: Any, x: Residue) -> None:
    cell.value = x.value
    cell.log = x.log
    cell.slope = x.slope
    cell.inverse = x.inverse
    cell.exp_top = x.exp_top
    cell.exp_bottom = x.exp_bottom
    cell.radicand = x.radicand


@inner_kernel
def store(cell: Any, x: Residue) -> None:
    """Write a residue with its inverse and its growth."""
    write(cell, x)
    cell.inverse = _inverse(x)
    cell.growth = growth(read(cell))


@inner_kernel
def symbol(code: int, is_variable: bool) -> Residue:
    """Return the variable or a parameter."""
    value = _hashed(code, _LEAF_SALT)
    return _from_value(value, value if is_variable else 0)


@inner_kernel
def number(x: float) -> Residue:
    """Return a number: e, or else the short decimal that rounds to it, if there is one."""
    size = exp(_magnitude(1.0)) if x == math.e else _magnitude(abs(x))
    return negate(size) if x < 0 else size


@inner_kernel
def _magnitude(x: float) -> Residue:
    if 1 < x <= LARGEST_WHOLE and x == int(x):
        return _whole(int(x), _hashed_log(int(x)))
    tens = 1
    while tens <= 10**18 and x * tens < 2.0**53:
        digits = int(x * tens + 0.5)
        if digits / tens == x:
            return _from_value(times(digits, inverted(tens)), 0)
        tens *= 10
    mantissa, exponent = math.frexp(x)
    return _from_value(times(int(mantissa * 2.0**53), 1 << (exponent - 53) % 61), 0)


@inline_kernel
def is_whole(x: Residue) -> bool:
    """Whether this is the same integer for every value of the variable and the parameters."""
    return min(x.value, PRIME - x.value) <= LARGEST_WHOLE


@inline_kernel
def as_whole(x: Residue) -> int:
    return x.value if x.value <= LARGEST_WHOLE else x.value - PRIME


@inner_kernel
def add(x: Residue, y: Residue) -> Residue:
    value, slope = reduced(x.value + y.value), reduced(x.slope + y.slope)
    top, bottom = times(x.exp_top, y.exp_top), times(x.exp_bottom, y.exp_bottom)
    return Residue(value, _hashed_log(value), slope, 0, top, bottom, 0)


@inline_kernel
def negate(x: Residue) -> Residue:
    value, slope, inverse = minus(x.value), minus(x.slope), minus(x.inverse)
    return Residue(value, x.log, slope, inverse, x.exp_bottom, x.exp_top, x.radicand)


@inline_kernel
def _doublings(value: int) -> int:
    """Return n if the value is ±2**n, or else 0."""
    size = value if value & (value - 1) == 0 else PRIME - value
    if size == 0 or size & (size - 1) != 0:
        return 0
    count = math.frexp(float(size))[1] - 1
    return count if count <= _MOST_DOUBLINGS else count - 61


@inner_kernel
def _far_power_of_two(value: int, log: int) -> Residue:
    """Return an unrelated number in place of one that would wrap around, since 2**61 is 1."""
    return _with_hashed_exp(_hashed(value + log, _LEAF_SALT), log, 0, _UNKNOWN)


@inline_kernel
def _square_of_root(x: Residue) -> Residue:
    slope = times(reduced(2 * x.radicand), growth(x))
    return _with_hashed_exp(x.radicand, reduced(2 * x.log), slope, _UNKNOWN)


@inner_kernel
def multiply(x: Residue, y: Residue) -> Residue:
    if x.radicand != 0 and x.value == y.value:
        return _square_of_root(x)
    value, log = times(x.value, y.value), reduced(x.log + y.log)
    if abs(_doublings(x.value) + _doublings(y.value)) > _MOST_DOUBLINGS:
        return _far_power_of_two(value, log)
    slope = reduced(times(x.slope, y.value) + times(x.value, y.slope))
    inverse = times(x.inverse, y.inverse)
    if is_whole(y):
        x, y = y, x
    if not is_whole(x):
        return _with_hashed_exp(value, log, slope, inverse)
    count = abs(as_whole(x))  # exp(2*y) is exp(y + y).
    y = negate(y) if as_whole(x) < 0 else y
    top, bottom = raised(y.exp_top, count), raised(y.exp_bottom, count)
    return Residue(value, log, slope, inverse, top, bottom, 0)


@inner_kernel
def invert(x: Residue) -> Residue:
    value = _inverse(x)
    slope = minus(times(x.slope, times(value, value)))
    return _with_hashed_exp(value, minus(x.log), slope, x.value)


@inner_kernel
def exp(x: Residue) -> Residue:
    return exp_given(x, inverted(x.exp_bottom))


@inline_kernel
def exp_given(x: Residue, inverse_of_bottom: int) -> Residue:
    value = times(x.exp_top, inverse_of_bottom)
    inverse = x.exp_bottom if x.exp_top == 1 else 0
    return _with_hashed_exp(value, x.value, times(value, x.slope), inverse)


@inline_kernel
def log(x: Residue) -> Residue:
    return Residue(x.log, _hashed_log(x.log), growth(x), 0, x.value, 1, 0)


@inline_kernel
def log_of_power(x: Residue, y: Residue) -> Residue:
    return multiply(y, log(x))


@inline_kernel
def power(x: Residue, y: Residue) -> Residue:
    if not is_whole(y):
        return exp(log_of_power(x, y))
    count = as_whole(y)
    if x.radicand != 0 and count % 2 == 0:
        x, count = _square_of_root(x), count // 2
    base = invert(x) if count < 0 else x
    count = abs(count)
    value, size = raised(base.value, count), times(count, base.log)
    if count * abs(_doublings(x.value)) > _MOST_DOUBLINGS:
        return _far_power_of_two(value, size)
    if count > 1 and 1 < value <= LARGEST_WHOLE:
        return _whole(value, size)
    slope = times(times(count, raised(base.value, count - 1)), base.slope)
    return _with_hashed_exp(value, size, slope, _UNKNOWN)


@inline_kernel
def sqrt(x: Residue) -> Residue:
    """Return x**0.5, which remembers its square.

    The field's own square root would make sqrt(x·x) equal to x or to −x, and so lose |x|.
    """
    if x.value == 0:
        return x
    root = exp(log_of_power(x, _from_value(_HALF, 0)))
    return Residue(root.value, root.log, root.slope, 0, root.exp_top, root.exp_bottom, x.value)


@inline_kernel
def sin_or_cos(x: Residue, is_sine: bool) -> Residue:
    """Return one of a point's coordinates on the unit circle, with a hash for tan(x/2)."""
    size = min(x.value, minus(x.value))
    tangent = 0 if size == 0 else _hashed(size, _ANGLE_SALT)
    tangent = tangent if size == x.value else minus(tangent)
    twice = reduced(2 * inverted(reduced(1 + times(tangent, tangent))))
    sine, cosine = times(tangent, twice), reduced(twice + PRIME - 1)
    value, slope = (sine, cosine) if is_sine else (cosine, minus(sine))
    return _from_value(value, times(slope, x.slope))


@inline_kernel
def tanh(x: Residue) -> Residue:
    top, bottom = times(x.exp_top, x.exp_top), times(x.exp_bottom, x.exp_bottom)
    value = times(reduced(top + minus(bottom)), inverted(reduced(top + bottom)))
    return _from_value(value, times(reduced(1 + minus(times(value, value))), x.slope))
