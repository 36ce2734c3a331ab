"""exp, log and sin without calls or branches, so that a loop over them uses vector instructions.

They are good to two units in the last place, and give the same bits on every machine.
"""

import math

import numpy as np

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
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = np.array([1 / math.factorial(n) for n in range(13, 1, -1)])
_LOG_SERIES = np.array([2 / n for n in range(21, 1, -2)])
_SIN_SERIES = np.array([(-1) ** (n // 2) / math.factorial(n) for n in range(17, 1, -2)])
_COS_SERIES = np.array([(-1) ** (n // 2) / math.factorial(n) for n in range(16, 0, -2)])


@inline_kernel
def exp(x: float) -> float:
    excess, power = _exp_parts(x)
    return (1 + excess) * power


@inline_kernel
def expm1(x: float) -> float:
    """Return exp(x) − 1, which keeps its digits where x is small."""
    excess, power = _exp_parts(x)
    return excess * power + (power - 1)


@inline_kernel
def _exp_parts(x: float) -> tuple[float, float]:
    """Return exp(r) − 1 and 2**k, where x = k log 2 + r."""
    x = EXP_LIMIT if x > EXP_LIMIT else (-EXP_LIMIT if x < -EXP_LIMIT else x)
    rounded = x * (1 / _LOG_2) + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LOG_2_HIGH - k * _LOG_2_LOW
    square = r * r
    odd = even = 0.0  # Two short chains of operations finish sooner than one long one.
    for term in range(0, len(_EXP_SERIES), 2):
        odd = odd * square + _EXP_SERIES[term]
        even = even * square + _EXP_SERIES[term + 1]
    bits = (np.float64(rounded).view(np.int64) << _MANTISSA_BITS) + _BITS_OF_ONE
    return r + square * (even + r * odd), float(np.int64(bits).view(np.float64))


@inline_kernel
def log(x: float) -> float:
    """Return k log 2 + 2 artanh((m − 1)/(m + 1)), where x = 2**k · m is finite and normal."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _BITS_OF_ROOT_HALF) >> _MANTISSA_BITS
    m = np.int64(bits - (k << _MANTISSA_BITS)).view(np.float64)
    s = (m - 1) / (m + 1)
    square = s * s
    fourth = square * square
    odd = even = 0.0
    for term in range(0, len(_LOG_SERIES), 2):
        odd = odd * fourth + _LOG_SERIES[term]
        even = even * fourth + _LOG_SERIES[term + 1]
    log_m = (m - 1) - s * ((m - 1) - square * (even + square * odd))
    return float(k * _LOG_2_HIGH + (log_m + k * _LOG_2_LOW)) if x > 0 else math.nan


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
