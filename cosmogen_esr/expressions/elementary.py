"""exp, log and sin without calls or branches, so that a loop over them uses vector instructions.

They are good to two units in the last place, and give the same bits on every machine.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from cosmogen_esr.compiled import inline_kernel

EXP_LIMIT = 700.0
"""`exp` holds its argument within ± this."""

ANGLE_LIMIT = 1e15
"""Beyond this, a number says nothing of its sine."""

_LOG_2 = math.log(2)
# In two parts, the first so short that its product with an exponent is exact.
_LOG_2_HIGH = 0.6931471803691238
_LOG_2_LOW = 1.9082149292705877e-10
# In three parts, of which the first two have exact products with any integer below 2**20.
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
_MANTISSA_BITS = 52
_BITS_OF_ONE = int(np.float64(1).view(np.int64))
_EXPONENT_OF_ONE = _BITS_OF_ONE >> _MANTISSA_BITS
_BITS_OF_ROUNDER = int(np.float64(_ROUNDER).view(np.int64))
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
# mpmath's `chebyfit` of (exp(r) − 1 − r)/r² for |r| < log(2)/2, the highest power first.
_EXP_SERIES = np.array([
    2.510038549551032e-08, 2.7620088445409746e-07, 2.7557268459997064e-06, 2.4801521295954376e-05,
    0.00019841269863053618, 0.0013888888917213717, 0.008333333333330062, 0.04166666666662413,
    0.16666666666666669, 0.5000000000000001,
])  # fmt: skip
# And of (2 artanh(s)/s − 2)/s², in s².
_LOG_SERIES = np.array([
    0.14616449685043406, 0.15331721600556042, 0.18182889125261723, 0.2222221113479508,
    0.28571428625975487, 0.39999999999899505, 0.666666666666667,
])  # fmt: skip
_SIN_SERIES = np.array([(-1) ** (n // 2) / math.factorial(n) for n in range(17, 1, -2)])
_COS_SERIES = np.array([(-1) ** (n // 2) / math.factorial(n) for n in range(16, 0, -2)])


@intrinsic  # type: ignore[untyped-decorator]
def _fused(_context: Any, _x: Any, _y: Any, _z: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


@inline_kernel
def fma(x: float, y: float, z: float) -> float:
    """Return x·y + z, rounded once: one instruction, which Numba would not choose by itself."""
    return float(_fused(x, y, z))


@inline_kernel
def exp(x: float) -> float:
    excess, power = _exp_parts(x)
    return fma(excess, power, power)


@inline_kernel
def expm1(x: float) -> float:
    """Return exp(x) − 1, which keeps its digits where x is small."""
    excess, power = _exp_parts(x)
    return excess * power + (power - 1)


@inline_kernel
def _exp_parts(x: float) -> tuple[float, float]:
    """Return exp(r) − 1 and 2**k, where x = k log 2 + r."""
    x = EXP_LIMIT if x > EXP_LIMIT else x
    x = -EXP_LIMIT if x < -EXP_LIMIT else x
    rounded = fma(x, 1 / _LOG_2, _ROUNDER)
    k = rounded - _ROUNDER
    r = fma(k, -_LOG_2_LOW, fma(k, -_LOG_2_HIGH, x))
    square = r * r
    odd, even = _EXP_SERIES[0], _EXP_SERIES[1]  # Two short chains finish sooner than a long one.
    for term in range(2, len(_EXP_SERIES), 2):
        odd = fma(odd, square, _EXP_SERIES[term])
        even = fma(even, square, _EXP_SERIES[term + 1])
    bits = (np.float64(rounded).view(np.int64) << _MANTISSA_BITS) + _BITS_OF_ONE
    return fma(square, fma(r, odd, even), r), float(np.int64(bits).view(np.float64))


@inline_kernel
def log(x: float) -> float:
    """Return k log 2 + 2 artanh((m − 1)/(m + 1)), where x = 2**k · m is finite and normal."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _BITS_OF_ROOT_HALF + _BITS_OF_ONE) & -(1 << _MANTISSA_BITS)
    m = np.int64(bits - power + _BITS_OF_ONE).view(np.float64)
    # AVX2 cannot convert an integer, so k comes from the low bits of a large number.
    low_bits = np.int64(np.uint64(power) >> np.uint64(_MANTISSA_BITS))
    k = np.int64(low_bits + _BITS_OF_ROUNDER).view(np.float64) - (_ROUNDER + _EXPONENT_OF_ONE)
    s = (m - 1) / (m + 1)
    square = s * s
    fourth = square * square
    even, odd = fma(_LOG_SERIES[0], fourth, _LOG_SERIES[2]), _LOG_SERIES[1]
    for term in range(3, len(_LOG_SERIES), 2):
        odd = fma(odd, fourth, _LOG_SERIES[term])
        even = fma(even, fourth, _LOG_SERIES[term + 1])
    log_m = fma(s, fma(square, fma(square, odd, even), 1 - m), m - 1)
    return fma(k, _LOG_2_HIGH, fma(k, _LOG_2_LOW, log_m)) if x > 0 else math.nan


@inline_kernel
def sin_and_cos(x: float) -> tuple[float, float]:
    """Return both, from those of r, where x = k π/2 + r. Above 1e6, r is as uncertain as x is."""
    rounded = x * (2 / math.pi) + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _HALF_PI[0] - k * _HALF_PI[1] - k * _HALF_PI[2]
    square = r * r
    odd = even = 0.0
    for term in range(len(_SIN_SERIES)):
        odd = odd * square + _SIN_SERIES[term]
        even = even * square + _COS_SERIES[term]
    sine, cosine = r + r * square * odd, 1 + square * even
    quadrant = np.float64(rounded).view(np.int64)
    first = cosine if quadrant & 1 else sine
    second = -sine if quadrant & 1 else cosine
    sign = -1.0 if quadrant & 2 else 1.0
    return sign * first, sign * second
