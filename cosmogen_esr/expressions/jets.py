"""Floating-point arithmetic on a value with two derivatives, a wide exponent and an error bound.

The rules have no calls and only simple choices, so that a loop over a grid is vectorised.
"""

import math
from typing import NamedTuple

from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.expressions import elementary

ROUNDING = 2.0**-52
# Values stay within these, so that no single operation can overflow.
_LARGEST = 1e100
_SMALLEST = 1 / _LARGEST
_LOG_LARGEST = math.log(_LARGEST)
# A value must be this many times its error to count as known.
_KNOWN = 1e4
# A value that is not known is a true zero if its slope or curvature is this many times its error.
_STEEP = 1e8


class Jet(NamedTuple):
    """A function at one point. Every other field is in units of exp(`log_scale`)."""

    value: float
    first: float
    second: float
    error: float
    """An estimate of the rounding error in `value`."""
    log_scale: float


@inline_kernel
def least_known(error: float) -> float:
    return _KNOWN * error


@inline_kernel
def is_lost(x: Jet) -> bool:
    """Whether cancellation has left too few digits to use the value as a factor."""
    return abs(x.value) < least_known(x.error)


@inline_kernel
def is_steep(x: Jet) -> bool:
    """Whether a lost value is small because the function has a zero here."""
    return (abs(x.first) > _STEEP * x.error) | (abs(x.second) > _STEEP * x.error)


@inline_kernel
def _sum(p: float, q: float) -> float:
    """Add two terms of a derivative, giving exactly 0 if only rounding noise is left."""
    total = p + q
    return 0.0 if abs(total) < 4 * ROUNDING * abs(p) else total


@inline_kernel
def _times(x: float, root: float) -> float:
    """Return x·root², in which zero wins over infinity."""
    return 0.0 if (x == 0) | (root == 0) else x * root * root


@inline_kernel
def _root_of_ratio(old_scale: float, new_scale: float) -> float:
    exponent = 0.0 if old_scale == new_scale else 0.5 * (old_scale - new_scale)
    return 0.0 if exponent < -elementary.EXP_LIMIT else elementary.exp(exponent)


@inline_kernel
def rescaled(value: float, old_scale: float, new_scale: float) -> float:
    root = _root_of_ratio(old_scale, new_scale)
    return value * root * root


@inline_kernel
def in_scale(x: Jet, log_scale: float) -> Jet:
    """Return the same function in units of exp(`log_scale`)."""
    is_same, root = x.log_scale == log_scale, _root_of_ratio(x.log_scale, log_scale)
    # A scale is itself rounded, which matters only now that it meets another.
    blur = 0.0 if is_same else 4 * ROUNDING * min(abs(x.log_scale), _LARGEST)
    error = _times(x.error + blur * abs(x.value), root)
    return Jet(
        _times(x.value, root), _times(x.first, root), _times(x.second, root), error, log_scale
    )


@inline_kernel
def shared_scale(x: Jet, y: Jet) -> float:
    """Return the scale of the larger of two terms. An exact zero has no size to offer."""
    x_is_zero = (x.value == 0) & (x.error == 0)
    y_is_zero = (y.value == 0) & (y.error == 0)
    takes_y = y.log_scale > x.log_scale if x_is_zero == y_is_zero else x_is_zero
    return y.log_scale if takes_y else x.log_scale


@inline_kernel
def tiny_scale(x: Jet) -> float:
    """Return the scale of a jet that is surely below 1e-100, or else 0: it then needs none."""
    return x.log_scale if x.log_scale < -2 * _LOG_LARGEST else 0.0


@inline_kernel
def is_out_of_range(value: float) -> bool:
    size = abs(value)
    return (size > _LARGEST) | ((size < _SMALLEST) & (size > 0))


@inline_kernel
def is_normal(value: float, log_scale: float) -> bool:
    """Whether the next operation cannot overflow, and the scale is used only if it is needed."""
    return (not is_out_of_range(value)) & ((log_scale == 0) | (abs(log_scale) > _LOG_LARGEST))


@inner_kernel
def normalised(x: Jet) -> Jet:
    """Move the size of the value into the scale, or back if it fits."""
    if math.isnan(x.log_scale) or math.isnan(x.value):
        return Jet(math.nan, math.nan, math.nan, 0.0, 0.0)
    size = x.error if abs(x.value) < x.error < math.inf else abs(x.value)
    log_size = x.log_scale + math.log(size)
    if size == 0 or abs(log_size) <= _LOG_LARGEST:
        return in_scale(x, 0.0)
    if size == math.inf:
        return Jet(math.copysign(1.0, x.value), x.first / size, x.second / size, 0.0, size)
    return Jet(x.value / size, x.first / size, x.second / size, x.error / size, log_size)


@inline_kernel
def add(x: Jet, y: Jet) -> Jet:
    """Add two jets that share a scale."""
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
def value_of_exp(x: float) -> float:
    return elementary.exp(0.0 if abs(x) > _LOG_LARGEST else x)


@inline_kernel
def exp(x: Jet, begun: Jet) -> Jet:
    """Exponentiate a jet that has no scale. `begun` holds `value_of_exp`."""
    size, value = abs(x.value), begun.value
    log_scale = x.value if size > _LOG_LARGEST else 0.0
    # What is asked of a number that is far from 1 is that its logarithm be known.
    error = x.error / size if size > _LOG_LARGEST else x.error
    error = ROUNDING + (0.0 if size == math.inf else error)
    curvature = _sum(x.second, x.first * x.first)
    return Jet(value, value * x.first, value * curvature, value * error, log_scale)


@inline_kernel
def log(x: Jet, begun: Jet) -> Jet:
    """`begun` holds the logarithm of the value alone."""
    value = begun.value + x.log_scale
    inverse = 1 / x.value
    first = x.first * inverse
    second = _sum(x.second * inverse, -first * first)
    return Jet(value, first, second, x.error * inverse + ROUNDING * abs(value), 0.0)


@inline_kernel
def sqrt(x: Jet) -> Jet:
    """Take the root of a jet that is not negative, for all that its digits say.

    At a zero, as of 1 − a at a = 1, the slope is infinite. The root is then taken one rounding
    earlier, so that the slopes stay finite and sqrt(1 − a)·sqrt(1 − a) has the right one.
    """
    is_zero = x.value <= x.error
    value = math.sqrt(x.error + ROUNDING * abs(x.first) if is_zero else x.value)
    half_inverse = 0.0 if value == 0 else 0.5 / value
    first = x.first * half_inverse
    second = _sum(x.second, -2 * first * first) * half_inverse
    if is_zero & (x.first == 0):  # A double zero, whose root falls to it in a straight line.
        first, second = -math.sqrt(0.5 * abs(x.second)), 0.0
    error = value if is_zero else x.error * half_inverse + ROUNDING * value
    return Jet(value, first, second, error, 0.5 * x.log_scale)


@inline_kernel
def _wave(x: Jet, value: float, slope: float) -> Jet:
    """Return a sine or a cosine of `x`, given that function's value and slope there."""
    blur = x.error + (ROUNDING * abs(x.value) if abs(x.value) > 1e6 else 0.0)
    if (blur > 1) | (abs(x.value) > elementary.ANGLE_LIMIT):
        return Jet(0.0, 0.0, 0.0, 1.0, 0.0)
    second = _sum(slope * x.second, -value * x.first * x.first)
    error = blur * (abs(slope) + blur) + ROUNDING * abs(value)
    return Jet(value, slope * x.first, second, error, 0.0)


@inline_kernel
def sin(x: Jet) -> Jet:
    """Take the sine of a jet that has no scale, or is tiny."""
    sine, cosine = elementary.sin_and_cos(x.value)
    result = _wave(x, sine, cosine)
    return x if x.log_scale != 0 else result


@inline_kernel
def cos(x: Jet) -> Jet:
    """Take the cosine of a jet that has no scale."""
    sine, cosine = elementary.sin_and_cos(x.value)
    return _wave(x, cosine, -sine)


@inline_kernel
def tanh(x: Jet) -> Jet:
    """Take tanh of a jet that has no scale, or is tiny."""
    size = abs(x.value)
    rise = elementary.expm1(2 * size)
    inverse = 1 / (rise + 2)
    value = math.copysign(rise * inverse, x.value)
    slope = 4 * (rise + 1) * inverse * inverse
    is_flat = size > _LOG_LARGEST  # The operand's derivatives may then be infinite.
    first = 0.0 if is_flat else slope * x.first
    second = 0.0 if is_flat else _sum(slope * x.second, -2 * value * first * x.first)
    error = min(x.error, 2.0) if is_lost(x) else (0.0 if is_flat else slope * x.error)
    result = Jet(value, first, second, error + ROUNDING * abs(value), 0.0)
    return x if x.log_scale != 0 else result


@inner_kernel
def whole_power(x: Jet, exponent: Jet) -> Jet:
    """Raise to an integer, which also holds at a base that is negative or zero."""
    n, size = exponent.value, abs(x.value)
    if n == 1:
        return x
    if size == 0:
        second = 2 * x.first * x.first if n == 2 else 0.0
        return Jet(0.0, 0.0, second, x.error**n, n * x.log_scale)
    value = -1.0 if x.value < 0 and n % 2 else 1.0
    log_scale = n * (x.log_scale + math.log(size))
    if abs(n * math.log(size)) < _LOG_LARGEST:
        value, log_scale = value * size**n, n * x.log_scale
    growth = x.first / x.value
    second = n * _sum(x.second / x.value, (n - 1) * growth * growth)
    error = abs(value) * (abs(n) * x.error / size + ROUNDING)
    return Jet(value, value * n * growth, value * second, error, log_scale)
