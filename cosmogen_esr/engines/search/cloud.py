"""The global fit of several parameters: descend from each quasi-random place that leads its own."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray, Integer
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.cosmology.scatter import CAPACITY, Cloud, keep
from cosmogen_esr.engines.search.descents import Walker, is_viable, stand_at, walk_down
from cosmogen_esr.engines.search.profile import Problem, aim, copy, profile, restart

_ROUGH = 10.0  # at first, each place is fitted as if it were at least this far behind the best
_ROUGH_TOLERANCE = 0.03
_NEIGHBOURHOOD = 1.3  # in the mean spacing of the trials
_STEPS_PER_AXIS = 80  # of all descents together
_LEVEL = 1e-3  # in χ²


class Heights(NamedTuple):
    """The best fit of the cosmological parameters at each place of a cloud."""

    chi2: FloatArray
    points: FloatArray
    is_drawn: BoolArray  # at random, and not reached by a descent
    is_seen: BoolArray


def new_heights() -> Heights:
    is_drawn, is_seen = np.zeros((2, CAPACITY), np.bool_)
    return Heights(np.zeros(CAPACITY), np.zeros((CAPACITY, len(NAMES))), is_drawn, is_seen)


@inner_kernel
def fit_place(
    i: Integer, to_beat: float, problem: Problem, cloud: Cloud, heights: Heights
) -> float:
    aim(cloud.density[i], problem)
    heights.chi2[i] = profile(cloud.density[i], to_beat, _ROUGH_TOLERANCE, problem)
    heights.is_drawn[i], heights.is_seen[i] = True, False
    copy(problem.point, heights.points[i])
    return float(heights.chi2[i])


@inner_kernel
def lowest_unseen(count: Integer, heights: Heights) -> int:
    """Return the best of the first places that this has not yet returned, or -1."""
    best, least = -1, math.inf
    for i in range(count):
        if heights.chi2[i] < least and not heights.is_seen[i]:
            best, least = i, heights.chi2[i]
    if best >= 0:
        heights.is_seen[best] = True
    return best


@inner_kernel
def _has_better_neighbour(i: int, count: int, cloud: Cloud, heights: Heights) -> bool:
    size, own = cloud.region.count, cloud.quantiles[cloud.trial[i]]
    reach = (_NEIGHBOURHOOD * cloud.region.tried ** (-1 / size)) ** 2
    for other in range(count):
        if heights.is_seen[other] and other != i:
            apart = 0.0
            for k in range(size):
                apart += (cloud.quantiles[cloud.trial[other], k] - own[k]) ** 2
            # On a plateau, where the formula has forgotten its parameters, one place will do.
            if apart < reach or abs(heights.chi2[other] - heights.chi2[i]) < _LEVEL:
                return True
    return False


@inner_kernel
def descend_from(
    i: Integer, fluid: Fluid, problem: Problem, cloud: Cloud, heights: Heights, walker: Walker
) -> None:
    """Add the local minimum below a place to the cloud. `walk.to_beat` keeps the least χ²."""
    walk = walker.walk
    stand_at(cloud.place[i], heights.points[i], fluid, problem, walker)
    if walk.chi2 < math.inf:
        walk_down(fluid, problem, walker)
        is_viable(walker.place, fluid, cloud.region)
        end = keep(walker.place, cloud.trial[i], fluid, cloud)
        heights.chi2[end], heights.is_drawn[end], heights.is_seen[end] = walk.chi2, False, False
        copy(walker.point, heights.points[end])
        walk.to_beat = min(walk.to_beat, walk.chi2)


@inner_kernel
def explore(fluid: Fluid, problem: Problem, cloud: Cloud, heights: Heights, walker: Walker) -> None:
    """Fit every place of a new cloud roughly, and descend from the leading ones."""
    count, rough = cloud.region.used, math.inf
    restart(problem.box.start[:], problem)
    for i in range(count):
        chi2 = fit_place(i, rough - _ROUGH, problem, cloud, heights)
        if chi2 < rough:
            rough = chi2
            copy(problem.point, walker.point)
        copy(walker.point if rough < math.inf else problem.box.start[:], problem.point)
    walker.walk.to_beat, walker.walk.steps = rough, 0
    while walker.walk.steps < _STEPS_PER_AXIS * cloud.region.count:
        i = lowest_unseen(count, heights)
        if i < 0:
            break
        if not _has_better_neighbour(i, count, cloud, heights):
            descend_from(i, fluid, problem, cloud, heights, walker)
