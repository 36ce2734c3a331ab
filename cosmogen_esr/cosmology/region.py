"""The prior of several free parameters. A place is a point of the cube in which it is uniform."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from cosmogen_esr.arrays import FloatArray, Integer, Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.fluid import Fluid, judge
from cosmogen_esr.expressions.operators import PARAMETER_NAMES
from cosmogen_esr.expressions.space import Prior, sample_values

AXES = len(PARAMETER_NAMES)
_CELLS = 64
_WIDE = 20.0  # beyond it, even a linear prior's trials are spread by the logarithm
_NEAR_ONE = 1 + np.array([-0.03, -0.01, -1e-3, 1e-3, 0.01, 0.03])

_REGION = np.dtype(
    [
        ("count", np.int64),  # how many parameters are free
        ("axes", np.int64, AXES),
        ("low", np.float64, AXES),
        ("high", np.float64, AXES),
        ("ln_span", np.float64, AXES),  # ln(high/low) for a logarithmic prior, and else 0
        ("knots", np.float64, (AXES, _CELLS + 1)),  # equally many trials lie between any two
        ("w_limits", np.float64, 2),
        ("least_trials", np.int64),
        ("parameters", np.float64, AXES),  # all of the formula's, at the latest place
        ("place", np.float64, AXES),  # room for one
        ("tried", np.int64),
        ("used", np.int64),  # how many viable places the cloud holds
        ("fault", np.int64),  # the highest verdict of the trials
    ],
    align=True,
)


def new_region(
    axes: Sequence[int], priors: Sequence[Prior], w_limits: tuple[float, float]
) -> Record:
    region = new_record(_REGION, count=len(axes), w_limits=w_limits)
    for k, axis in enumerate(axes):
        low, high, is_logarithmic = priors[axis]
        region.axes[k], region.low[k], region.high[k] = axis, low, high
        region.ln_span[k] = math.log(high / low) if is_logarithmic else 0
        region.knots[k] = _knots(priors[axis])
    return region


@cache
def _knots(prior: Prior) -> FloatArray:
    """Crowd the trials as the enumerator's samples are, where formulas change fastest."""
    near_one = [x for x in _NEAR_ONE if prior.logarithmic and prior.low < x < prior.high]
    count = _CELLS + 1 - len(near_one)
    if prior.logarithmic:
        inner = sample_values(*prior, count)[1:-1]
    else:  # else one cell would reach from a small viable region to a million times its size
        ends = np.array(prior[:2], float)
        ends = ends.clip(-_WIDE, _WIDE) * (1 + np.log((np.abs(ends) / _WIDE).clip(1)))
        inner = sample_values(ends[0], ends[1], False, count)[1:-1]
        inner = inner.clip(-_WIDE, _WIDE) * np.exp((np.abs(inner) / _WIDE - 1).clip(0))
    values = np.sort([prior.low, *inner, *near_one, prior.high])
    values = np.log(values) if prior.logarithmic else values
    return np.asarray((values - values[0]) / (values[-1] - values[0]))


@inline_kernel
def value_at(x: float, k: Integer, region: Record) -> float:
    """Return the k-th free parameter at this coordinate."""
    low, high = float(region.low[k]), float(region.high[k])
    if x >= 1:
        return high
    return low * math.exp(x * region.ln_span[k]) if region.ln_span[k] else low + x * (high - low)


@inline_kernel
def scale_at(x: float, k: Integer, region: Record) -> float:
    """Return how far a coordinate can move before a formula changes its shape."""
    if region.ln_span[k]:  # log(D) and D**x are singular at D = 1
        from_one = abs(math.log(region.low[k]) + x * region.ln_span[k])
        return min(1.0, min(1.5, 3 * from_one + 0.01) / float(region.ln_span[k]))
    span = float(region.high[k] - region.low[k])
    return min(1.0, (abs(value_at(x, k, region)) + 0.03 * min(span, 10.0)) / span)


@inner_kernel
def place_at(quantiles: FloatArray, region: Record, out: FloatArray) -> None:
    """Give the place that has these shares of the trials below it."""
    for k in range(region.count):
        cell = min(int(quantiles[k] * _CELLS), _CELLS - 1)
        low, high = region.knots[k, cell], region.knots[k, cell + 1]
        out[k] = low + (quantiles[k] * _CELLS - cell) * (high - low)


@inner_kernel
def trial_density(place: FloatArray, region: Record) -> float:
    """Return how many of the trials that were made fall in a unit volume around a place."""
    density = float(region.tried)
    for k in range(region.count):
        cell, step = 0, _CELLS // 2
        while step:
            cell += step * (region.knots[k, cell + step] <= place[k])
            step //= 2
        density /= _CELLS * (region.knots[k, cell + 1] - region.knots[k, cell])
    return density


@inner_kernel
def move_to(place: FloatArray, region: Record) -> None:
    """Set `region.parameters`."""
    for k in range(region.count):
        region.parameters[region.axes[k]] = value_at(place[k], k, region)


@inner_kernel
def judge_place(place: FloatArray, fluid: Fluid, region: Record) -> int:
    w_limits = region.w_limits[0], region.w_limits[1]
    move_to(place, region)
    return judge(region.parameters[:], np.int64(1), w_limits, fluid)
