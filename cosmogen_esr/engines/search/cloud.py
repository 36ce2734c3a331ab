"""The global fit of several parameters: descend from each quasi-random place that leads its own."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray, Integer
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.contours import MOST_CROSSINGS
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.cosmology.region import AXES, place_at
from cosmogen_esr.cosmology.scatter import CAPACITY, Cloud, keep
from cosmogen_esr.cosmology.space import ROLLING
from cosmogen_esr.engines.search import valleys
from cosmogen_esr.engines.search.descents import Walker, is_viable, stand_at, walk_down
from cosmogen_esr.engines.search.profile import Problem, aim, copy, profile, restart

_ROUGH = 10.0  # at first, each place is fitted as if it were at least this far behind the best
_ROUGH_TOLERANCE = 0.03
_NEIGHBOURHOOD = 1.3  # in the mean spacing of the trials
_STEPS_PER_AXIS = 80  # of all descents together
_LEVEL = 1e-3  # in χ²
_CLOSE = 0.2  # in χ²; a valley that ends further behind is not polished
_STEPS_AFTER_VALLEYS = 5  # for each axis
_STEEPER = 1.7  # a floor's grade squared is usually so much more than its crossing's
_LEVEL_FLOOR = 0.05, 3.0  # floors this alike in χ² are neighbours across so many lines


class Floors(NamedTuple):
    """The rough floor of a field's valley, at each of a cloud's crossings."""

    chi2: FloatArray
    place: FloatArray
    is_seen: BoolArray


class Heights(NamedTuple):
    """The best fit of the cosmological parameters at each place of a cloud."""

    chi2: FloatArray
    points: FloatArray
    is_drawn: BoolArray  # at random, and not reached by a descent
    is_seen: BoolArray
    floors: Floors


def new_heights() -> Heights:
    is_drawn, is_seen = np.zeros((2, CAPACITY), np.bool_)
    fits = np.zeros(CAPACITY), np.zeros((CAPACITY, len(NAMES)))
    floors = np.zeros(MOST_CROSSINGS), np.zeros((MOST_CROSSINGS, AXES))
    return Heights(*fits, is_drawn, is_seen, Floors(*floors, np.zeros(MOST_CROSSINGS, np.bool_)))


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
def lowest_unseen(chi2: FloatArray, is_seen: BoolArray) -> int:
    """Return the best place that this has not yet returned, or -1."""
    best, least = -1, math.inf
    for i in range(len(chi2)):
        if chi2[i] < least and not is_seen[i]:
            best, least = i, chi2[i]
    if best >= 0:
        is_seen[best] = True
    return best


@inner_kernel
def _apart(x: FloatArray, y: FloatArray, cloud: Cloud) -> float:
    total = 0.0
    for k in range(cloud.region.count):
        total += (x[k] - y[k]) ** 2
    return math.sqrt(total)


@inner_kernel
def _has_better_neighbour(i: int, count: int, cloud: Cloud, heights: Heights) -> bool:
    own, chi2 = cloud.quantiles[cloud.trial[i]], heights.chi2
    reach = _NEIGHBOURHOOD * cloud.region.tried ** (-1 / cloud.region.count)
    for other in range(count):
        # On a plateau, where the formula has forgotten its parameters, one place will do.
        if (heights.is_seen[other] and other != i) and (
            abs(chi2[other] - chi2[i]) < _LEVEL
            or _apart(cloud.quantiles[cloud.trial[other]], own, cloud) < reach
        ):
            return True
    for other in range(cloud.crossings.used):
        is_better = heights.floors.chi2[other] < chi2[i] + _CLOSE
        if is_better and _apart(cloud.crossings.quantiles[other], own, cloud) < reach:
            return True
    return False


@inner_kernel
def _has_better_floor(i: int, cloud: Cloud, floors: Floors) -> bool:
    """Return whether a better floor is next along its valley. A hilltop has one on each side."""
    crossings = cloud.crossings
    for other in range(crossings.used):
        if floors.is_seen[other] and other != i and crossings.grade[other] * crossings.grade[i] > 0:
            lines = (
                _LEVEL_FLOOR[1] if floors.chi2[i] - floors.chi2[other] < _LEVEL_FLOOR[0] else 1.3
            )
            apart = _apart(crossings.quantiles[other], crossings.quantiles[i], cloud)
            if apart * (crossings.lines - 1) < lines:
                return True
    return False


@inner_kernel
def descend_from(
    place: FloatArray,
    point: FloatArray,
    fluid: Fluid,
    problem: Problem,
    cloud: Cloud,
    heights: Heights,
    walker: Walker,
) -> None:
    """Add the local minimum below a place to the cloud. `walk.to_beat` keeps the least χ²."""
    walk, is_open = walker.walk, True
    copy(place, walker.place)
    copy(point, walker.point)
    if fluid.room.kind == ROLLING and valleys.follow(fluid, problem, walker):
        is_open = walk.chi2 < walk.to_beat + _CLOSE and valleys.is_broad(fluid, walker)
    stand_at(walker.place, walker.point, fluid, problem, walker)
    if walk.chi2 < math.inf:
        if is_open:
            walk_down(fluid, problem, walker)
            is_viable(walker.place, fluid, cloud.region)
        end = keep(walker.place, np.int64(0), fluid, cloud)
        heights.chi2[end], heights.is_drawn[end], heights.is_seen[end] = walk.chi2, False, False
        copy(walker.point, heights.points[end])
        walk.to_beat = min(walk.to_beat, walk.chi2)


@inner_kernel
def _explore_valleys(
    fluid: Fluid, problem: Problem, cloud: Cloud, heights: Heights, walker: Walker
) -> None:
    """Find the floor at each crossing roughly, and follow the valleys from the leading ones."""
    walk, floors, count = walker.walk, heights.floors, cloud.crossings.used
    least = rough = walk.to_beat
    for i in range(count):
        place_at(cloud.crossings.quantiles[i], cloud.region, walker.place)
        walk.to_beat = rough - _ROUGH / 2
        valleys.enter(_ROUGH / 20, _STEEPER, fluid, problem, walker)
        floors.chi2[i], floors.is_seen[i], rough = walk.chi2, False, min(rough, walk.chi2)
        copy(walker.place, floors.place[i])
    walk.to_beat = least
    for _ in range(count):
        i = lowest_unseen(floors.chi2[:count], floors.is_seen)
        if i >= 0 and not _has_better_floor(i, cloud, floors):
            descend_from(floors.place[i], walker.point, fluid, problem, cloud, heights, walker)


@inner_kernel
def explore(fluid: Fluid, problem: Problem, cloud: Cloud, heights: Heights, walker: Walker) -> None:
    """Fit every place of a new cloud roughly, and descend from the leading ones."""
    count, rough, walk = cloud.region.used, math.inf, walker.walk
    restart(problem.box.start[:], problem)
    copy(problem.point, walker.point)
    for i in range(count):
        chi2 = fit_place(i, rough - _ROUGH, problem, cloud, heights)
        if chi2 < rough:
            rough = chi2
            copy(problem.point, walker.point)
        copy(walker.point, problem.point)
    walk.to_beat = rough
    _explore_valleys(fluid, problem, cloud, heights, walker)
    walk.steps, most = 0, _STEPS_AFTER_VALLEYS if cloud.crossings.used else _STEPS_PER_AXIS
    while walk.steps < most * cloud.region.count:
        i = lowest_unseen(heights.chi2[:count], heights.is_seen)
        if i < 0:
            break
        if not _has_better_neighbour(i, count, cloud, heights):
            descend_from(cloud.place[i], heights.points[i], fluid, problem, cloud, heights, walker)
