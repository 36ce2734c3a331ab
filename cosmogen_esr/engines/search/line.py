"""The global fit of one parameter, D: fit its survey, then split gaps that could hide better."""

import math

import numpy as np

from cosmogen_esr.arrays import Integer
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.background import NODES
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.cosmology.survey import (
    CAPACITY,
    END,
    Samples,
    split,
)
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.search.gaps import AT_EDGE, TOLERANCE, Curve, where_to_split
from cosmogen_esr.engines.search.profile import Problem, aim, copy, good_misfit, profile, restart

_ROUGH = 5.0  # at first, each sample is fitted as if it were at least this far behind the best
_ALIKE = 0.01  # relative difference in density; it moves no observable by more than about σ/5
_UNSEEN = 1e-5  # difference in dark energy's ratio to all else
_VIABLE = Verdict.VIABLE.value


def new_curve(problem: Problem) -> Curve:
    points, residuals = (np.empty((CAPACITY, n)) for n in (len(NAMES), len(problem.residuals)))
    return Curve(np.zeros(CAPACITY), points, residuals, np.zeros(CAPACITY, np.bool_))


@inner_kernel
def _fit_sample(
    index: Integer, to_beat: float, problem: Problem, samples: Samples, curve: Curve
) -> float:
    curve.chi2[index], curve.is_settled[index] = math.inf, False
    if samples.verdict[index] == _VIABLE:
        aim(samples.density[index], problem)
        curve.chi2[index] = profile(samples.density[index], to_beat, TOLERANCE, problem)
        copy(problem.point, curve.points[index])
        copy(problem.residuals, curve.residuals[index])
    return float(curve.chi2[index])


@inner_kernel
def fit_between(
    left: Integer,
    fraction: float,
    to_beat: float,
    fluid: Fluid,
    problem: Problem,
    samples: Samples,
    curve: Curve,
) -> float:
    """Fit a new sample, this far into the gap after one, and return its χ²."""
    right = samples.following[left]
    better = left if curve.chi2[left] < curve.chi2[right] else right
    if curve.chi2[better] < math.inf:
        copy(curve.points[better], problem.point)
    split(left, fraction, fluid, samples)
    return _fit_sample(samples.following[left], to_beat, problem, samples, curve)


@inner_kernel
def _adds_nothing(before: Integer, index: Integer, fluid: Fluid, samples: Samples) -> bool:
    """Return whether a sample's history lies between its neighbours', and those nearly agree."""
    after = samples.following[index]
    for sample in (np.int64(before), np.int64(index), after):
        if samples.verdict[sample] != _VIABLE or samples.sign[sample] != samples.sign[index]:
            return False
    x, y, z = samples.density[before], samples.density[index], samples.density[after]
    onward = 0.0
    for node in range(len(NODES) - 1, -1, -1):
        to_ratio = fluid.to_ratio[fluid.background_nodes[node]]
        first, second = (y[node] - x[node]) * to_ratio, (z[node] - y[node]) * to_ratio
        if not abs(first) + abs(second) < _ALIKE * y[node] * to_ratio + _UNSEEN:
            return False
        onward += first * second
    return onward >= 0


@inner_kernel
def _fit_survey(fluid: Fluid, problem: Problem, samples: Samples, curve: Curve) -> float:
    """Fit the surveyed samples roughly, then the leading ones in full; return the least χ²."""
    restart(problem.box.start[:], problem)
    rough, before, index = math.inf, np.int64(END), np.int64(0)
    while index != END:
        after = samples.following[index]
        if before != END and after != END and _adds_nothing(before, index, fluid, samples):
            samples.following[before], curve.chi2[index] = after, math.inf
            samples.depth[before] = min(samples.depth[before], samples.depth[index])
        else:
            to_beat = min(rough, good_misfit(problem)) - _ROUGH
            rough = min(rough, _fit_sample(index, to_beat, problem, samples, curve))
            before = index
        index = after
    least, doubt = math.inf, 2 * max(rough - good_misfit(problem), 0)
    for sample in range(samples.used[0]):
        if curve.chi2[sample] < 1.02 * rough + _ROUGH / 2 + doubt:
            copy(curve.points[sample], problem.point)
            least = min(least, _fit_sample(sample, min(least, rough + 1), problem, samples, curve))
    return least


@inner_kernel
def minimise(fluid: Fluid, problem: Problem, samples: Samples, curve: Curve) -> int:
    """Return the sample with the least χ², for the model that was last surveyed."""
    least = _fit_survey(fluid, problem, samples, curve)
    tried = 0
    while tried < samples.used[0]:
        tried = samples.used[0]
        before, left = np.int64(END), np.int64(0)
        while samples.following[left] != END:
            right = samples.following[left]
            fraction = 0.0
            if not curve.is_settled[left]:
                fraction = where_to_split(before, left, least - TOLERANCE, samples, curve)
            curve.is_settled[left] = fraction == 0
            if fraction > 0:
                curve.is_settled[left if before == END else before] = False
                curve.is_settled[right] = False
                chi2 = fit_between(left, fraction, least, fluid, problem, samples, curve)
                left, least = samples.following[left], min(least, chi2)
            before, left = left, right  # every gap gets its turn before any is split again
    return _best_sample(samples, curve)


@inner_kernel
def _best_sample(samples: Samples, curve: Curve) -> int:
    """Of samples with one and the same history, take the one nearest D = 1, and not an edge."""
    best = least = 0
    for index in range(samples.used[0]):
        if curve.chi2[index] < curve.chi2[least]:
            best = least = index
    for index in range(samples.used[0]):
        is_same, node = samples.verdict[index] == _VIABLE and curve.chi2[least] < math.inf, 0
        while is_same and node < len(NODES):
            is_same = samples.density[index, node] == samples.density[least, node]
            node += 1
        if is_same and abs(samples.value[index] - 1) < abs(samples.value[best] - 1):
            best = index
    curve.chi2[best] = curve.chi2[least]
    copy(curve.points[least], curve.points[best])
    return best


@inner_kernel
def is_at_edge(best: int, samples: Samples) -> bool:
    value = samples.value[best]
    for index in range(samples.used[0]):
        is_limit = (
            index == 0 or samples.following[index] == END or samples.verdict[index] != _VIABLE
        )
        if is_limit and abs(samples.value[index] - value) <= AT_EDGE * abs(value):
            return True
    return False
