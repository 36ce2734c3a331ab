"""Floating-point arithmetic on a value with two derivatives, a wide exponent and an error bound."""

import math
from typing import NamedTuple

from cosmogen_esr.compiled import inline_kernel, inner_kernel

ROUNDING = 2.0**-53
# Values stay within these, so that no single operation can overflow.
_LARGEST = 1e100
_SMALLEST = 1 / _LARGEST
_LOG_LARGEST = math.log(_LARGEST)
# A value must be this many times its error to count as known.
_KNOWN = 1e4
# A small value whose slope or curvature is this many times its error is near a true zero.
_STEEP = 1e8
_CURVED = 1e12


class Jet(NamedTuple):
    """A function at one point. Every other field is in units of exp(`log_scale`)."""

    value: float
    first: float
    second: float
    error: float
    """An estimate of the rounding error in `value`."""
    log_scale: float


@inline_kernel
def is_lost(x: Jet) -> bool:
    """Whether cancellation has left too few digits to use the value as a factor."""
    if abs(x.value) >= _KNOWN * x.error:
        return False
    return abs(x.first) < _STEEP * x.error and abs(x.second) < _CURVED * x.error


@inline_kernel
def _sum(p: float, q: float) -> float:
    """Add two terms of a derivative, giving exactly 0 if only rounding noise is left."""
    total = p + q
    return 0.0 if abs(total) < 8 * ROUNDING * abs(p) else total


@inline_kernel
def _times(x: float, root: float) -> float:
    """Return x·root², in which zero wins over infinity."""
    return 0.0 if x == 0 or root == 0 else x * root * root


@inner_kernel
def _in_scale(x: Jet, log_scale: float) -> Jet:
    """Return the same function in units of exp(`log_scale`)."""
    if x.log_scale == log_scale:
        return x
    exponent = 0.5 * (x.log_scale - log_scale)
    root = 0.0 if exponent < -700 else math.exp(exponent)
    value = _times(x.value, root)
    error = _times(x.error, root) + ROUNDING * abs(_times(value, math.sqrt(abs(exponent))))
    return Jet(value, _times(x.first, root), _times(x.second, root), error, log_scale)


@inner_kernel
def _rescaled(x: Jet) -> Jet:
    """Move the size of the value into the scale, or back if it fits."""
    if math.isnan(x.log_scale) or math.isnan(x.value):
        return Jet(math.nan, math.nan, math.nan, 0.0, 0.0)
    size = abs(x.value)
    if size == 0:
        return x if abs(x.log_scale) > _LOG_LARGEST else _in_scale(x, 0.0)
    log_size = x.log_scale + math.log(size)
    if abs(log_size) < _LOG_LARGEST:
        return _in_scale(x, 0.0)
    if _SMALLEST <= size <= _LARGEST:
        return x
    error = x.error / size if size < math.inf else 0.0
    return Jet(math.copysign(1.0, x.value), x.first / size, x.second / size, error, log_size)


@inline_kernel
def normalised(x: Jet) -> Jet:
    """Return the same function with a value that the next operation cannot overflow."""
    in_range = _SMALLEST <= abs(x.value) <= _LARGEST
    if in_range and (x.log_scale == 0 or abs(x.log_scale) > _LOG_LARGEST):
        return x
    return _rescaled(x)


@inline_kernel
def constant(value: float) -> Jet:
    """Return an exact number."""
    return normalised(Jet(value, 0.0, 0.0, 0.0, 0.0))


@inner_kernel
def _aligned(x: Jet, y: Jet) -> tuple[Jet, Jet]:
    """Put two terms in the scale of the larger. An exact zero has no size to offer."""
    if x.value == 0 and x.error == 0:
        log_scale = y.log_scale
    elif y.value == 0 and y.error == 0:
        log_scale = x.log_scale
    else:
        log_scale = max(x.log_scale, y.log_scale)
    return _in_scale(x, log_scale), _in_scale(y, log_scale)


@inline_kernel
def add(x: Jet, y: Jet) -> Jet:
    if x.log_scale != y.log_scale:
        x, y = _aligned(x, y)
    value = x.value + y.value
    error = x.error + y.error + ROUNDING * abs(value)
    return Jet(value, _sum(x.first, y.first), _sum(x.second, y.second), error, x.log_scale)


@inline_kernel
def negate(x: Jet) -> Jet:
    return Jet(-x.value, -x.first, -x.second, x.error, x.log_scale)


@inline_kernel
def subtract(x: Jet, y: Jet) -> Jet:
    return add(x, negate(y))


@inline_kernel
def multiply(x: Jet, y: Jet) -> Jet:
    value = x.value * y.value
    first = _sum(x.first * y.value, x.value * y.first)
    second = _sum(x.second * y.value + x.value * y.second, 2 * x.first * y.first)
    error = x.error * (abs(y.value) + y.error) + y.error * abs(x.value) + ROUNDING * abs(value)
    return Jet(value, first, second, error, x.log_scale + y.log_scale)


@inline_kernel
def divide(x: Jet, y: Jet) -> Jet:
    value = x.value / y.value
    inverse = 1 / y.value
    first = _sum(x.first, -value * y.first) * inverse
    second = _sum(x.second - value * y.second, -2 * first * y.first) * inverse
    error = (x.error + y.error * abs(value)) * abs(inverse) + ROUNDING * abs(value)
    return Jet(value, first, second, error, x.log_scale - y.log_scale)


@inline_kernel
def invert(x: Jet) -> Jet:
    return divide(Jet(1.0, 0.0, 0.0, 0.0, 0.0), x)


@inline_kernel
def exp(x: Jet) -> Jet:
    if x.log_scale != 0:
        x = _in_scale(x, 0.0)
    curvature = _sum(x.second, x.first * x.first)
    if abs(x.value) > _LOG_LARGEST:
        # What is asked of a number this far from 1 is that its logarithm be known.
        error = x.error / abs(x.value) if abs(x.value) < math.inf else 0.0
        return Jet(1.0, x.first, curvature, error + ROUNDING, x.value)
    value = math.exp(x.value)
    return Jet(value, value * x.first, value * curvature, value * (x.error + ROUNDING), 0.0)


@inline_kernel
def log(x: Jet) -> Jet:
    value = math.log(x.value) + x.log_scale
    inverse = 1 / x.value
    first = x.first * inverse
    second = _sum(x.second * inverse, -first * first)
    return Jet(value, first, second, x.error * inverse + ROUNDING * abs(value), 0.0)


@inner_kernel
def whole_power(x: Jet, exponent: Jet) -> Jet:
    """Raise to an integer by squaring, which also holds at a base that is negative or zero."""
    result = Jet(1.0, 0.0, 0.0, 0.0, 0.0)
    remaining = int(abs(exponent.value))
    while remaining > 0:
        if remaining & 1:
            result = normalised(multiply(result, x))
        x = normalised(multiply(x, x))
        remaining >>= 1
    return invert(result) if exponent.value < 0 else result
