"""Interval arithmetic, rounded outwards. Operands are known to be in the operator's domain.

The common rules have no calls, so that a loop over many intervals is vectorised.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import Record
from cosmogen_esr.compiled import inline_kernel, template_kernel
from cosmogen_esr.expressions import elementary

LANES = 128
BOUNDS = np.dtype([("low", np.float64, LANES), ("high", np.float64, LANES), ("lanes", np.int64, 8)])
"""Many intervals. The first of `lanes` is how many are computed; the others fill a cache line."""

_SLACK = 2.0**-51
_HUGE = 1e300
_TINY = 1 / _HUGE
_LARGEST_ANGLE = 1e6
_LEAST_NORMAL = 2.0**-1022


class Interval(NamedTuple):
    """Bounds that hold over the whole domain. They may be infinite, but are never NaN."""

    low: float
    high: float


@inline_kernel
def read(bounds: Record, lane: int) -> Interval:
    return Interval(bounds.low[lane], bounds.high[lane])


@template_kernel
def map_unary(rule: Callable[[Interval], Interval], x: Record, result: Record) -> None:
    for lane in range(result.lanes[0]):
        result.low[lane], result.high[lane] = rule(read(x, lane))


@template_kernel
def map_binary(
    rule: Callable[[Interval, Interval], Interval], x: Record, y: Record, result: Record
) -> None:
    for lane in range(result.lanes[0]):
        result.low[lane], result.high[lane] = rule(read(x, lane), read(y, lane))


@inline_kernel
def unbounded(_x: Interval) -> Interval:
    return Interval(-math.inf, math.inf)


@inline_kernel
def _widened(low: float, high: float) -> Interval:
    low, high = min(low, _HUGE), max(high, -_HUGE)
    return Interval(low - _SLACK * abs(low) - _TINY, high + _SLACK * abs(high) + _TINY)


@inline_kernel
def add(x: Interval, y: Interval) -> Interval:
    return _widened(x.low + y.low, x.high + y.high)


@inline_kernel
def negate(x: Interval) -> Interval:
    return Interval(-x.high, -x.low)


@inline_kernel
def subtract(x: Interval, y: Interval) -> Interval:
    return add(x, negate(y))


@inline_kernel
def multiply(x: Interval, y: Interval) -> Interval:
    p, q, r, s = x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high
    if math.isnan(abs(p) + abs(q) + abs(r) + abs(s)):
        return unbounded(x)
    return _widened(min(min(p, q), min(r, s)), max(max(p, q), max(r, s)))


@inline_kernel
def invert(x: Interval) -> Interval:
    return _widened(1 / x.high, 1 / x.low) if x.low > 0 or x.high < 0 else unbounded(x)


@inline_kernel
def divide(x: Interval, y: Interval) -> Interval:
    return multiply(x, invert(y))


@inline_kernel
def exp(x: Interval) -> Interval:
    low, high = elementary.exp(x.low), elementary.exp(x.high)
    low = low if abs(x.low) < 690 else (0.0 if x.low < 0 else 1e299)
    high = high if abs(x.high) < 690 else (1e-299 if x.high < 0 else math.inf)
    return _widened(low, high)


@inline_kernel
def log(x: Interval) -> Interval:
    low, high = elementary.log(x.low), elementary.log(max(x.high, _LEAST_NORMAL))
    low = low if x.low >= _LEAST_NORMAL else -math.inf
    return _widened(low, high if x.high < math.inf else math.inf)


@inline_kernel
def power(x: Interval, y: Interval) -> Interval:
    return exp(multiply(y, log(x))) if x.low > 0 else unbounded(x)


@inline_kernel
def square(x: Interval) -> Interval:
    least = max(x.low, -x.high, 0.0)
    return _widened(least * least, max(x.low * x.low, x.high * x.high))


@inline_kernel
def cube(x: Interval) -> Interval:
    return multiply(square(x), x)


@inline_kernel
def sqrt(x: Interval) -> Interval:
    return _widened(math.sqrt(max(x.low, 0.0)), math.sqrt(max(x.high, 0.0)))


@inline_kernel
def tanh(x: Interval) -> Interval:
    return _widened(math.tanh(x.low), math.tanh(x.high))


@inline_kernel
def sin(x: Interval) -> Interval:
    return _wave(x, np.float64(0))


@inline_kernel
def cos(x: Interval) -> Interval:
    return _wave(x, np.float64(math.pi / 2))


@inline_kernel
def _wave(x: Interval, phase: float) -> Interval:
    """Bound sin(x + phase) by its ends, and by any crest or trough between them."""
    if not -_LARGEST_ANGLE < x.low <= x.high < _LARGEST_ANGLE:
        return Interval(-1.0, 1.0)
    low, high = _widened(x.low + phase, x.high + phase)
    first, last = math.ceil(low / math.pi - 0.5), math.floor(high / math.pi - 0.5)
    has_crest = first < last or (first == last and first % 2 == 0)
    has_trough = first < last or (first == last and first % 2 == 1)
    ends = math.sin(low), math.sin(high)
    margin = _SLACK * phase  # The phase is itself rounded.
    return _widened(
        -1.0 if has_trough else min(ends) - margin, 1.0 if has_crest else max(ends) + margin
    )
