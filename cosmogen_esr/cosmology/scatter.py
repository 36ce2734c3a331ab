"""Find where a model with several free parameters is viable, from quasi-random trials.

A place is a point of the unit cube in which the prior is uniform.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Integer, Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.background import HISTORY
from cosmogen_esr.cosmology.fluid import Fluid, density_at_nodes, judge
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions.operators import PARAMETER_NAMES
from cosmogen_esr.expressions.space import Prior, sample_values

AXES = len(PARAMETER_NAMES)
CAPACITY = 8192
_CELLS = 64
# By the number of free parameters. The trials double until a quarter of the least are viable.
_LEAST_TRIALS = {2: 512, 3: 2048}
_MOST_TRIALS = {2: 4096, 3: 16384}
_SEEKING_STEPS = 80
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


class Cloud(NamedTuple):
    """The trials, which are the same for every model, and the viable places of the latest one."""

    region: Record
    trials: FloatArray
    quantiles: FloatArray  # of each trial among all, along each axis
    place: FloatArray
    trial: IntArray  # which one each place is
    density: FloatArray  # the `HISTORY` of each place


def new_cloud(axes: Sequence[int], priors: Sequence[Prior], w_limits: tuple[float, float]) -> Cloud:
    size = len(axes)
    region = new_record(_REGION, count=size, w_limits=w_limits, least_trials=_LEAST_TRIALS[size])
    quantiles = _quasi_random(size)
    trials = np.empty_like(quantiles)
    for k, axis in enumerate(axes):
        low, high, is_logarithmic = priors[axis]
        region.axes[k], region.low[k], region.high[k] = axis, low, high
        region.ln_span[k] = math.log(high / low) if is_logarithmic else 0
        region.knots[k] = _knots(priors[axis])
        trials[:, k] = np.interp(quantiles[:, k], np.linspace(0, 1, _CELLS + 1), region.knots[k])
    place, density = np.zeros((CAPACITY, AXES)), np.zeros((CAPACITY, HISTORY))
    return Cloud(region, trials, quantiles, place, np.zeros(CAPACITY, np.int64), density)


@cache
def _quasi_random(size: int) -> FloatArray:
    from scipy.stats import qmc  # slow to import

    return qmc.Sobol(size, rng=0).random(_MOST_TRIALS[size])


@cache
def _knots(prior: Prior) -> FloatArray:
    """Crowd the trials as the enumerator's samples are, where formulas change fastest."""
    near_one = [x for x in _NEAR_ONE if prior.logarithmic and prior.low < x < prior.high]
    inner = sample_values(*prior, _CELLS + 1 - len(near_one))[1:-1]
    values = np.sort([prior.low, *inner, *near_one, prior.high])
    values = np.log(values) if prior.logarithmic else values
    return np.asarray((values - values[0]) / (values[-1] - values[0]))


@inline_kernel
def value_at(x: float, k: int, region: Record) -> float:
    """Return the k-th free parameter at this coordinate."""
    low, high = float(region.low[k]), float(region.high[k])
    if x >= 1:
        return high
    return low * math.exp(x * region.ln_span[k]) if region.ln_span[k] else low + x * (high - low)


@inline_kernel
def scale_at(x: float, k: int, region: Record) -> float:
    """Return how far a coordinate can move before a formula changes its shape."""
    if region.ln_span[k]:  # log(D) and D**x are singular at D = 1
        from_one = abs(math.log(region.low[k]) + x * region.ln_span[k])
        return min(1.0, min(1.5, 3 * from_one + 0.01) / float(region.ln_span[k]))
    span = float(region.high[k] - region.low[k])
    return min(1.0, (abs(value_at(x, k, region)) + 0.03 * min(span, 10.0)) / span)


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


@inner_kernel
def keep(place: FloatArray, trial: Integer, fluid: Fluid, cloud: Cloud) -> int:
    """Add the place that was just found viable. The caller sees that there is room."""
    new = int(cloud.region.used)
    cloud.region.used += 1
    for k in range(cloud.region.count):
        cloud.place[new, k] = place[k]
    cloud.trial[new] = trial
    density_at_nodes(fluid, cloud.density[new])
    return new


@inner_kernel
def scatter(fluid: Fluid, cloud: Cloud) -> None:
    """Fill the cloud for the loaded model. `region.parameters` holds those that are not free."""
    region = cloud.region
    region.used = region.fault = 0
    nearest, least_excess = 0, math.inf
    for trial in range(len(cloud.trials)):
        verdict = judge_place(cloud.trials[trial], fluid, region)
        region.fault, region.tried = max(region.fault, verdict), trial + 1
        if verdict == Verdict.VIABLE.value:
            keep(cloud.trials[trial], trial, fluid, cloud)
        elif fluid.excess[0] < least_excess:
            nearest, least_excess = trial, fluid.excess[0]
        is_balanced = region.tried >= region.least_trials and region.tried & trial == 0
        if is_balanced and 4 * region.used >= region.least_trials:
            return
    if region.used == 0 and least_excess < math.inf:
        _seek(nearest, least_excess, fluid, cloud)


@inner_kernel
def _seek(trial: int, excess: float, fluid: Fluid, cloud: Cloud) -> None:
    """Look for a window between the trials, by a compass search on w's excess over its limits."""
    region, place, step = cloud.region, cloud.region.place[:], 0.25
    for k in range(region.count):
        place[k] = cloud.trials[trial, k]
    for _ in range(_SEEKING_STEPS):
        before = excess
        for move in range(2 * region.count):
            k = move // 2
            x = place[k]
            place[k] = min(max(x + (step if move % 2 else -step) * scale_at(x, k, region), 0), 1)
            if judge_place(place, fluid, region) == Verdict.VIABLE.value:
                keep(place, trial, fluid, cloud)
                return
            if fluid.excess[0] < excess:
                excess = fluid.excess[0]
            else:
                place[k] = x
        step *= 1.5 if excess < before else 0.5
        if step < 1e-6:
            return
