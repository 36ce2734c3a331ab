"""Sketch models with at most one free parameter: split gaps until their residuals run straight."""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, Integer
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.survey import CAPACITY, EDGE_HALVINGS, END, Samples, has_edge, survey
from cosmogen_esr.engines.ensemble.sketch import FAR, Sketches, begin, end, mark, spacing
from cosmogen_esr.engines.search.gaps import Curve, chord_squared
from cosmogen_esr.engines.search.line import fit_between, minimise
from cosmogen_esr.engines.search.profile import Problem, copy
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.postfix import Codes

_RESOLUTION = 0.005  # in σ, as are the next two
_BEND = 0.03  # of a gap's middle from its chord, at ΛCDM; each half then bends a quarter as much
_SHORT = 0.1
_LOPSIDED = 0.8  # a half that holds this much of its gap's length has hardly been looked into
_BEND_HALVINGS, _LENGTH_HALVINGS = 10, 36


@inner_kernel
def _is_open(left: Integer, samples: Samples, curve: Curve) -> bool:
    """Return whether the gap after a sample could hide a history that some mock prefers."""
    right, depth = samples.following[left], samples.depth[left]
    nearest = math.sqrt(max(min(curve.chi2[left], curve.chi2[right]), 0.0))
    if max(curve.chi2[left], curve.chi2[right]) == math.inf:
        return bool(has_edge(left, samples) and depth < EDGE_HALVINGS and nearest < 1.5 * FAR)
    length = math.sqrt(max(chord_squared(left, right, curve), 0.0))
    if nearest - length / 2 > FAR:
        return False
    if length > spacing(nearest):
        return bool(depth < _LENGTH_HALVINGS)
    return bool(depth < _BEND_HALVINGS and not curve.is_settled[left])


@inner_kernel
def _settle_halves(left: Integer, middle: Integer, right: Integer, curve: Curve) -> None:
    """Record whether the halves of a gap that was just split are straight."""
    curve.is_settled[left] = curve.is_settled[middle] = False
    if max(curve.chi2[left], curve.chi2[middle], curve.chi2[right]) == math.inf:
        return
    first, second = chord_squared(left, middle, curve), chord_squared(middle, right, curve)
    whole = max(chord_squared(left, right, curve), 1e-12)
    share = min(max((first + whole - second) / (2 * whole), 0.0), 1.0)
    bend_squared = first - share * (first + whole - second) + share**2 * whole
    if bend_squared < _BEND**2 * (1 + curve.chi2[middle] / 4):
        most = max(_LOPSIDED**2 * whole, _SHORT**2)
        curve.is_settled[left], curve.is_settled[middle] = first < most, second < most


@inner_kernel
def _refine(fluid: Fluid, problem: Problem, samples: Samples, curve: Curve) -> None:
    for index in range(samples.used[0]):
        curve.is_settled[index] = False
    left = np.int64(0)
    while samples.following[left] != END and samples.used[0] < CAPACITY:
        right = samples.following[left]
        if _is_open(left, samples, curve):
            fit_between(left, 0.5, 0.0, fluid, problem, samples, curve)
            _settle_halves(left, samples.following[left], right, curve)
        else:
            left = right


@kernel
def sketch_lines(
    codes: Codes,
    constants: FloatArray,
    values: FloatArray,
    fluid: Fluid,
    problem: Problem,
    samples: Samples,
    curve: Curve,
    sketches: Sketches,
) -> int:
    """Sketch the first models, as many as there is room for, and return their number."""
    for model in range(len(codes)):
        if not begin(model, sketches):
            return model
        copy(values[model], samples.parameters)
        load(codes[model], constants, fluid.workspace)
        least = math.inf
        for attempt in range(2):
            if least == math.inf:
                survey(math.nan, attempt > 0, fluid, samples)
                least = curve.chi2[minimise(fluid, problem, samples, curve)]
        _refine(fluid, problem, samples, curve)
        index = np.int64(0 if least < math.inf else END)
        while index != END:
            if curve.chi2[index] <= least + FAR**2:
                mark(samples.density[index], curve.points[index], _RESOLUTION, problem, sketches)
            index = samples.following[index]
        end(model, sketches)
    return len(codes)
