"""Score a model's sketch against each mock: roughly at every mark, and finely at the best."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Integer
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.engines.ensemble.sketch import MOST_MARKS, Sketches, apart_squared, spacing
from cosmogen_esr.engines.search.best import BestFits
from cosmogen_esr.engines.search.profile import Problem, copy, misfit, profile, restart
from cosmogen_esr.likelihoods.vectors import dot

_BEHIND = 1.0  # in χ²: a model this far behind an earlier one is not refitted


class Jury(NamedTuple):
    """The mocks that models are scored against, and room to do it."""

    noiseless: FloatArray
    data: FloatArray  # [mock, residual]
    lambda_cdm: FloatArray  # the residuals of its best fit to each
    lowest: FloatArray  # the least fine estimate so far
    nearest: IntArray  # the latest model's best mark, or -1 once that has been dealt with
    heights: FloatArray  # [mock, mark]
    apart: FloatArray  # squared, from one mark to each


def new_jury(noiseless: FloatArray, data: FloatArray, lambda_cdm: FloatArray) -> Jury:
    count = len(data)
    room = np.zeros(count, np.int64), np.zeros((count, MOST_MARKS)), np.zeros(MOST_MARKS)
    return Jury(noiseless, data, lambda_cdm, np.zeros(count), *room)


@inner_kernel
def _fall_along_chords(heights: FloatArray, own: int, reach: float, apart: FloatArray) -> float:
    """Return how far χ² falls on the best straight line from a mark to another within reach."""
    fall = 0.0
    for other in range(len(apart)):
        slope = apart[other] - (heights[other] - heights[own])
        if slope > 0 and 0 < apart[other] < reach**2:
            fall = max(fall, slope**2 / (4 * apart[other]))
    return fall


@inner_kernel
def _refit(density: FloatArray, point: FloatArray, steps: Integer, problem: Problem) -> float:
    """Take a few steps of the cosmological parameters, all with one Jacobian."""
    copy(point, problem.point)
    chi2 = math.inf
    for _ in range(steps):
        chi2 = profile(density, math.inf, math.inf, problem)
    return chi2


@inner_kernel
def _score_marks(first: int, stop: int, sketches: Sketches, jury: Jury) -> None:
    """Find each mark's Δχ², as if the cosmological parameters acted on it as they do on ΛCDM."""
    for mock in range(len(jury.data)):
        heights, best = jury.heights[mock], 0
        for i in range(stop - first):
            product = dot(sketches.residuals[first + i], jury.lambda_cdm[mock])
            heights[i] = sketches.length[first + i] ** 2 + 2 * product
            best = i if heights[i] < heights[best] else best
        jury.nearest[mock] = best


@kernel
def score_sketches(
    sketches: Sketches,
    reach: float,
    problem: Problem,
    jury: Jury,
    rough: FloatArray,
    fine: FloatArray,
) -> None:
    """Fill in [model, mock]: the rough Δχ², and the fine one if the model could lead.

    A model with no sketch is left as it is. `reach` is that of chords, in units of `spacing`.
    """
    for model in range(len(rough)):
        first, stop = sketches.ends[model - 1] if model else 0, sketches.ends[model]
        _score_marks(first, stop, sketches, jury)
        apart = jury.apart[: stop - first]
        for own in range(stop - first):
            density, point = sketches.density[first + own], sketches.points[first + own]
            length, has_chords, has_jacobian = sketches.length[first + own], False, False
            for mock in range(len(jury.data)):
                if jury.nearest[mock] != own:
                    continue
                for other in range(0 if has_chords else len(apart)):
                    apart[other] = apart_squared(first + own, first + other, sketches)
                has_chords, heights = True, jury.heights[mock]
                fall = _fall_along_chords(heights, own, reach * spacing(length), apart)
                rough[model, mock] = heights[own] - fall
                if rough[model, mock] - _BEHIND > jury.lowest[mock]:
                    continue
                if not has_jacobian:  # of no mock, so that none depends on the others
                    copy(jury.noiseless, problem.scorer.data)
                    restart(point, problem)
                    _refit(density, point, np.int64(1), problem)
                    has_jacobian = True
                copy(jury.data[mock], problem.scorer.data)
                baseline = dot(jury.lambda_cdm[mock], jury.lambda_cdm[mock])
                fine[model, mock] = _refit(density, point, np.int64(2), problem) - baseline - fall
                jury.lowest[mock] = min(jury.lowest[mock], fine[model, mock])


@kernel
def fill_residuals(fits: BestFits, problem: Problem, out: FloatArray) -> None:
    for row in range(len(fits)):
        misfit(fits[row].density[:], fits[row].point[:], problem, out[row])
