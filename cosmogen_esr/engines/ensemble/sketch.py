"""A model's sketch: histories that span all that it can do near ΛCDM, fitted to noiseless data."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.engines.search.profile import Problem, copy, profile
from cosmogen_esr.likelihoods.vectors import dot

FAR = 6.5
"""A distance from ΛCDM, in σ. Noise does not carry a best fit so far."""
MOST_MARKS = 2048
"""Of one model. One that needs more is not sketched, and so is fitted to every mock."""
_CAPACITY = 3 * MOST_MARKS
_TOLERANCE = 0.004  # in χ²


class Sketches(NamedTuple):
    """The marks of a few models, one after another. A mark is one history with its best fit."""

    span: IntArray  # the first mark of the latest model, and the first that is not in use
    ends: IntArray  # of each model's marks
    density: FloatArray
    points: FloatArray
    residuals: FloatArray
    length: FloatArray  # of the residuals


def new_sketches(history_size: int, problem: Problem) -> Sketches:
    widths = history_size, len(NAMES), len(problem.residuals)
    density, points, residuals = (np.empty((_CAPACITY, width)) for width in widths)
    span, ends = np.zeros(2, np.int64), np.zeros(_CAPACITY, np.int64)
    return Sketches(span, ends, density, points, residuals, np.zeros(_CAPACITY))


@inline_kernel
def spacing(length: float) -> float:
    """Return how far apart the marks along a curve may be, at this distance from ΛCDM."""
    return 0.5 + 0.15 * length


@inline_kernel
def begin(model: int, sketches: Sketches) -> bool:
    """Start on the next model of a batch, if there is room for it."""
    sketches.span[0] = sketches.span[1] = sketches.span[1] if model else 0
    return bool(sketches.span[0] + MOST_MARKS <= _CAPACITY and model < _CAPACITY)


@inline_kernel
def end(model: int, sketches: Sketches) -> None:
    if sketches.span[1] - sketches.span[0] == MOST_MARKS:
        sketches.span[1] = sketches.span[0]
    sketches.ends[model] = sketches.span[1]


@inline_kernel
def apart_squared(i: int, j: int, sketches: Sketches) -> float:
    product = dot(sketches.residuals[i], sketches.residuals[j])
    return float(sketches.length[i] ** 2 - 2 * product + sketches.length[j] ** 2)


@inner_kernel
def mark(
    density: FloatArray, point: FloatArray, resolution: float, problem: Problem, sketches: Sketches
) -> bool:
    """Refit a history, and keep it unless an earlier mark is within `resolution` of it."""
    first, new = sketches.span[0], sketches.span[1]
    copy(point, problem.point)
    if new - first == MOST_MARKS or not profile(density, 0.0, _TOLERANCE, problem) < math.inf:
        return False
    copy(problem.residuals, sketches.residuals[new])
    sketches.length[new] = math.sqrt(dot(problem.residuals, problem.residuals))
    for old in range(new - 1, first - 1, -1):
        is_close = abs(sketches.length[old] - sketches.length[new]) < resolution
        if is_close and apart_squared(old, new, sketches) < resolution**2:
            return False
    copy(density, sketches.density[new])
    copy(problem.point, sketches.points[new])
    sketches.span[1] += 1
    return True
