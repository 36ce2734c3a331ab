"""Find where a model with several free parameters is viable, from quasi-random trials."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Integer, Record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.background import HISTORY
from cosmogen_esr.cosmology.contours import Crossings, find_crossings, new_crossings
from cosmogen_esr.cosmology.fluid import Fluid, density_at_nodes
from cosmogen_esr.cosmology.region import AXES, judge_place, new_region, place_at, scale_at
from cosmogen_esr.cosmology.space import ROLLING
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions.space import Prior

CAPACITY = 8192
# By the number of free parameters. The trials double until a quarter of the least are viable.
_LEAST_TRIALS = {2: 512, 3: 2048}
_MOST_TRIALS = {2: 4096, 3: 16384}
_FEWER_FOR_A_FIELD = 4  # its best fits are sought from its contours
_SEEKING_STEPS = 80


class Cloud(NamedTuple):
    """The trials, which are the same for every model, and the viable places of the latest one."""

    region: Record
    crossings: Crossings  # if the history rolls
    trials: FloatArray
    quantiles: FloatArray  # of each trial among all, along each axis
    place: FloatArray
    trial: IntArray  # which one each place is
    density: FloatArray  # the `HISTORY` of each place


def new_cloud(axes: Sequence[int], priors: Sequence[Prior], w_limits: tuple[float, float]) -> Cloud:
    region, quantiles = new_region(axes, priors, w_limits), _quasi_random(len(axes))
    region.least_trials, trials = _LEAST_TRIALS[len(axes)], np.empty_like(quantiles)
    for k, knots in enumerate(region.knots[: len(axes)]):
        trials[:, k] = np.interp(quantiles[:, k], np.linspace(0, 1, len(knots)), knots)
    places = np.zeros((CAPACITY, AXES)), np.zeros(CAPACITY, np.int64), np.zeros((CAPACITY, HISTORY))
    return Cloud(region, new_crossings(len(axes)), trials, quantiles, *places)


@cache
def _quasi_random(size: int) -> FloatArray:
    from scipy.stats import qmc  # slow to import

    return qmc.Sobol(size, rng=0).random(_MOST_TRIALS[size])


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
    nearest, least_excess, least = 0, math.inf, region.least_trials
    if fluid.room.kind == ROLLING:
        least //= _FEWER_FOR_A_FIELD
        find_crossings(fluid, region, cloud.crossings)
    for trial in range(len(cloud.trials)):
        verdict = judge_place(cloud.trials[trial], fluid, region)
        region.fault, region.tried = max(region.fault, verdict), trial + 1
        if verdict == Verdict.VIABLE.value:
            keep(cloud.trials[trial], trial, fluid, cloud)
        elif fluid.excess[0] < least_excess:
            nearest, least_excess = trial, fluid.excess[0]
        is_balanced = region.tried >= least and region.tried & trial == 0
        if is_balanced and 4 * region.used >= least:
            return
    if region.used == 0 and least_excess < math.inf:
        _seek(nearest, least_excess, fluid, cloud)
    if region.used == 0:
        _try_crossings(fluid, cloud)


@inline_kernel
def _try_crossings(fluid: Fluid, cloud: Cloud) -> None:
    """A field may be viable only on a hilltop."""
    region, place = cloud.region, cloud.region.place[:]
    for i in range(cloud.crossings.used):
        place_at(cloud.crossings.quantiles[i], region, place)
        if judge_place(place, fluid, region) == Verdict.VIABLE.value:
            keep(place, np.int64(0), fluid, cloud)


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
