"""Sketch models with several free parameters: the search's places, and where noise leads on to."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.scatter import CAPACITY, Cloud, scatter
from cosmogen_esr.engines.ensemble.sketch import FAR, MOST_MARKS, Sketches, begin, end, mark
from cosmogen_esr.engines.search.best import BEST_FIT, BestFits
from cosmogen_esr.engines.search.cloud import Heights, descend_from, explore, new_heights
from cosmogen_esr.engines.search.cloud_evidence import Mixture, integrate, new_mixture
from cosmogen_esr.engines.search.descents import Walker, new_walker
from cosmogen_esr.engines.search.profile import Problem, copy
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.likelihoods.vectors import dot

# By the number of free parameters.
_PILOTS = {2: 128, 3: 384}
_RESOLUTIONS = {2: 0.2, 3: 0.35}  # in σ, of the search's own places
_PILOT_NOISE = 2.0  # in σ: a model leads only in a mock that strays far in its direction
_ROUGH = 3.0  # a pilot's descent is as precise as one that is this far behind the best
_PILOT_RESOLUTION = 0.03  # in σ; pilots end on edges, where a small step can gain much


class Easel(NamedTuple):
    """Room for the search, and the pilots: made-up data whose best fits join the sketch."""

    cloud: Cloud
    heights: Heights
    walker: Walker
    mixture: Mixture
    fit: BestFits
    resolution: float
    place_of: IntArray  # each of the latest model's marks
    noiseless: FloatArray
    pilots: FloatArray  # their noise


def new_easel(cloud: Cloud, problem: Problem) -> Easel:
    count, data = int(cloud.region.count), problem.scorer.data
    half = _PILOT_NOISE * np.random.default_rng(0).standard_normal((_PILOTS[count] // 2, len(data)))
    room = new_heights(), new_walker(cloud.region, problem), new_mixture(cloud)
    marks = _RESOLUTIONS[count], np.zeros(MOST_MARKS, np.int64)
    return Easel(cloud, *room, np.zeros(1, BEST_FIT), *marks, data.copy(), np.vstack([half, -half]))


@inner_kernel
def _mark_place(
    place: int, resolution: float, problem: Problem, easel: Easel, sketches: Sketches
) -> None:
    if mark(easel.cloud.density[place], easel.heights.points[place], resolution, problem, sketches):
        easel.place_of[sketches.span[1] - sketches.span[0] - 1] = place


@inner_kernel
def _follow(
    pilot: FloatArray, fluid: Fluid, problem: Problem, easel: Easel, sketches: Sketches
) -> None:
    """Descend from the mark that is nearest a pilot, and mark where that ends."""
    start, least, first = -1, math.inf, sketches.span[0]
    for i in range(first, sketches.span[1]):
        height = sketches.length[i] ** 2 - 2 * dot(sketches.residuals[i], pilot)
        if height < least:
            start, least = easel.place_of[i - first], height
    new = int(easel.cloud.region.used)
    if start < 0 or new == CAPACITY:
        return
    for row in range(len(pilot)):
        problem.scorer.data[row] += pilot[row]
    nuisance = problem.box.count * _PILOT_NOISE**2
    easel.walker.walk.to_beat = least + dot(pilot, pilot) - nuisance - _ROUGH
    begun = easel.cloud.place[start], easel.heights.points[start]
    descend_from(*begun, fluid, problem, easel.cloud, easel.heights, easel.walker)
    copy(easel.noiseless, problem.scorer.data)
    if easel.cloud.region.used > new:
        _mark_place(new, _PILOT_RESOLUTION, problem, easel, sketches)


@kernel
def sketch_clouds(
    codes: Codes,
    constants: FloatArray,
    values: FloatArray,
    fluid: Fluid,
    problem: Problem,
    easel: Easel,
    sketches: Sketches,
) -> int:
    """Sketch the first models, as many as there is room for, and return their number."""
    cloud, heights, walker = easel.cloud, easel.heights, easel.walker
    for model in range(len(codes)):
        if not begin(model, sketches):
            return model
        copy(values[model], cloud.region.parameters)
        load(codes[model], constants, fluid.workspace)
        scatter(fluid, cloud)
        if cloud.region.used:
            explore(fluid, problem, cloud, heights, walker)
            limit = walker.walk.to_beat + FAR**2
            integrate(fluid, problem, cloud, heights, walker, easel.mixture, easel.fit[0])
            for place in range(cloud.region.used):
                if heights.chi2[place] < limit:
                    _mark_place(place, easel.resolution, problem, easel, sketches)
            for pilot in range(len(easel.pilots)):
                _follow(easel.pilots[pilot], fluid, problem, easel, sketches)
        end(model, sketches)
    return len(codes)
