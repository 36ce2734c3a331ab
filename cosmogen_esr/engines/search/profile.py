"""Fit the cosmological parameters to one history of dark energy, by bounded Gauss-Newton."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.parameters import INDEX, NAMES, PLANCK
from cosmogen_esr.cosmology.space import SMOOTH
from cosmogen_esr.engines.features import FEATURE
from cosmogen_esr.engines.prediction import Predictor, predict, respond, shares_background
from cosmogen_esr.engines.search.quadratic import (
    Quadratic,
    new_quadratic,
    normal_has_changed,
    solve,
)
from cosmogen_esr.engines.search.walls import back_off, find_wall, keep_inside
from cosmogen_esr.likelihoods.likelihood import Scorer, score
from cosmogen_esr.likelihoods.vectors import dot

_MAX_STEPS = 200
_DIFFERENCE = 1e-6  # relative, for the Jacobian
_RIDGE = 1e-2  # over the prior's width squared: keeps an unconstrained parameter where it is
_RELATIVE_RIDGE = 1e-11  # and this, a combination that precise data leave free
_FINAL_TOLERANCE = 1e-6
_HOPELESS = 100.0  # in χ²; from about so far behind, a fit is rougher even in proportion
_NEAR_ANGLE = 3e-3  # relative; within it, the spectra are nearly linear in the angle

Box = Record
"""The cosmological parameters, all of them, with equal bounds for a fixed one."""
_BOX = np.dtype(
    [
        *((name, np.float64, len(NAMES)) for name in ("start", "lower", "upper")),
        ("free", np.int64, len(NAMES)),
        ("count", np.int64),  # how many are free
        ("angle", np.float64),  # the acoustic angle that the data hold h to, or 0 if they do not
    ],
    align=True,
)


def new_box(lower: FloatArray, upper: FloatArray, angle: float) -> Box:
    """Start at the point nearest Planck's or, if that has no dark energy, the one with the most."""
    start, matter = np.clip(PLANCK, lower, upper), [INDEX.omega_b, INDEX.omega_cdm]
    if start[matter].sum() > 0.9 * start[INDEX.h] ** 2:
        start[INDEX.h], start[matter] = upper[INDEX.h], lower[matter]
    free = np.flatnonzero(lower < upper)
    box = new_record(_BOX, start=start, lower=lower, upper=upper, count=len(free))
    box.free[: len(free)], box.angle = free, angle * (INDEX.h in free)
    return box


class Problem(NamedTuple):
    """The data, and a fit in progress. Its Jacobian is kept between histories while it serves."""

    predictor: Predictor
    scorer: Scorer
    box: Box
    quadratic: Quadratic
    point: FloatArray
    trial: FloatArray
    angle: FloatArray  # one entry: the acoustic angle of the latest fit that came near the data's
    residuals: FloatArray
    spare: FloatArray  # the residuals of a trial, and those where the Jacobian was taken
    jacobian: FloatArray  # [free parameter, residual]


_TRIAL, _ANCHOR = range(2)


def new_problem(predictor: Predictor, scorer: Scorer, box: Box) -> Problem:
    rows = len(scorer.data)
    arrays = np.zeros(rows), np.zeros((2, rows)), np.zeros((box.count, rows))
    points = np.zeros(len(NAMES)), np.zeros(len(NAMES)), np.zeros(1)
    return Problem(predictor, scorer, box, new_quadratic(box.count), *points, *arrays)


@inline_kernel
def copy(source: FloatArray, target: FloatArray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inner_kernel
def misfit(density: FloatArray, point: FloatArray, problem: Problem, out: FloatArray) -> float:
    """Fill in the residuals at a point, and return the sum of their squares."""
    predict(density, point, problem.predictor)
    return score(problem.predictor.work.inputs, problem.scorer, out)


@inner_kernel
def restart(point: FloatArray, problem: Problem) -> None:
    """Forget all earlier fits."""
    copy(point, problem.point)
    problem.spare[_ANCHOR, 0], problem.angle[0] = math.nan, problem.box.angle


@inline_kernel
def to_slopes(before: FloatArray, per_change: float, after: FloatArray) -> None:
    """Turn residuals into their differences from others, times a factor: 0 if they failed."""
    for row in range(len(before)):
        after[row] = (after[row] - before[row]) * per_change if per_change else 0.0


@inline_kernel
def _misfit_again(density: FloatArray, problem: Problem, out: FloatArray) -> float:
    """Do a `misfit` at `problem.trial`, for the history of the latest one."""
    if not shares_background(problem.trial, problem.predictor):
        return misfit(density, problem.trial, problem, out)
    respond(problem.trial, problem.predictor)
    return score(problem.predictor.work.inputs, problem.scorer, out)


@inner_kernel
def linearise(density: FloatArray, problem: Problem) -> None:
    """Take the Jacobian at the present point, after a `misfit` has given its residuals."""
    box, jacobian, normal = problem.box, problem.jacobian, problem.quadratic.normal
    for k in range(box.count - 1, -1, -1):  # the last parameters leave the background as it is
        index = box.free[k]
        per_change = 0.0
        for direction in (1, -1):  # a step can leave no dark energy
            change = direction * _DIFFERENCE * problem.point[index]
            copy(problem.point, problem.trial)
            problem.trial[index] += change
            if _misfit_again(density, problem, jacobian[k]) < math.inf:
                per_change = 1 / change
                break
        to_slopes(problem.residuals, per_change, jacobian[k])
        for j in range(k, box.count):
            normal[k, j] = normal[j, k] = dot(jacobian[k], jacobian[j])
        normal[k, k] *= 1 + _RELATIVE_RIDGE
        normal[k, k] += _RIDGE / (box.upper[index] - box.lower[index]) ** 2
    normal_has_changed(problem.quadratic)
    copy(problem.residuals, problem.spare[_ANCHOR])


@inline_kernel
def _plan_step(problem: Problem) -> float:
    """Find the best step inside the box, and return the fall in χ² that it promises."""
    box, quadratic = problem.box, problem.quadratic
    for k in range(box.count):
        index = box.free[k]
        quadratic.gradient[k] = dot(problem.jacobian[k], problem.residuals)
        quadratic.low[k] = box.lower[index] - problem.point[index]
        quadratic.high[k] = box.upper[index] - problem.point[index]
    return solve(quadratic)


@inline_kernel
def _advance(share: float, problem: Problem, start: FloatArray, end: FloatArray) -> None:
    box = problem.box
    copy(start, end)
    for k in range(box.count):
        index = box.free[k]
        value = start[index] + share * problem.quadratic.step[k]
        end[index] = min(max(value, box.lower[index]), box.upper[index])


@inline_kernel
def _drift(problem: Problem) -> float:
    """Return how far the residuals are from where the Jacobian was taken, squared."""
    here, there = problem.residuals, problem.spare[_ANCHOR]
    return float(dot(here, here) - 2 * dot(here, there) + dot(there, there))


@inner_kernel
def aim(density: FloatArray, problem: Problem) -> None:
    """Move h so that a new history keeps the acoustic angle. One step then does the rest."""
    box, point, expansion = problem.box, problem.point, problem.predictor.expansion
    matter = point[INDEX.omega_b] + point[INDEX.omega_cdm]
    for _ in range(5 if box.angle else 0):
        h = point[INDEX.h]
        background.expand(density, h, matter, expansion)
        miss = problem.angle[0] / background.acoustic_angle(point[INDEX.omega_b], expansion) - 1
        dark = background.dark_energy_today(h, matter, expansion)
        growth = math.exp(min(max(miss / background.angle_response(expansion), -1), 1))
        wanted = math.sqrt(h * h + dark * (growth - 1))
        if not math.isfinite(miss + wanted):
            return
        point[INDEX.h] = min(max(wanted, box.lower[INDEX.h]), box.upper[INDEX.h])
        if abs(miss) < 2 * _NEAR_ANGLE or point[INDEX.h] != wanted:
            return


@inline_kernel
def good_misfit(problem: Problem) -> float:
    """Return a χ² that good models are under. Until one is, a rough scan needs no precision."""
    return 2.0 * len(problem.residuals)


@inner_kernel
def profile(density: FloatArray, to_beat: float, tolerance: float, problem: Problem) -> float:
    """Return the least `misfit`, starting from `problem.point` and leaving the best point there.

    The further a history is from `to_beat`, the less precisely it is fitted. The last step is
    taken on trust, from `problem.trial`, so the value and the residuals are the linear model's.
    """
    residuals, box, expansion = problem.residuals, problem.box, problem.predictor.expansion
    chi2, wall = misfit(density, problem.point, problem, residuals), 0.0
    if chi2 == math.inf and background.kind_of(density) != SMOOTH:
        # Such a history is not defined at every Ω_m, but it was found viable at Planck's.
        wall = find_wall(density, box.start[:], problem.point, expansion)
        back_off(wall, density, box, expansion, problem.point)
        chi2 = misfit(density, problem.point, problem, residuals)
        if chi2 == math.inf:
            copy(box.start[:], problem.point)
            chi2 = misfit(density, problem.point, problem, residuals)
    needs_jacobian, share = math.isnan(problem.spare[_ANCHOR, 0]), 1.0
    for _ in range(_MAX_STEPS if chi2 < math.inf else 0):
        if needs_jacobian:
            linearise(density, problem)
        gain, drift = _plan_step(problem), _drift(problem)
        if wall:
            gain -= keep_inside(wall, density, box, expansion, problem.point, problem.quadratic)
        margin = max(chi2 - gain - to_beat, 0)
        margin *= min(1 + margin / _HOPELESS, 4)
        # The linear model errs by under a tenth of the gain, and by a fiftieth of the drift.
        if not gain > 10 * tolerance + 0.1 * margin:
            needs_jacobian = drift > 50 * tolerance + 3 * margin or (math.isnan(gain) and drift > 0)
            if needs_jacobian:
                continue
            return _trust_step(chi2, gain, problem)
        _advance(share, problem, problem.point, problem.trial)
        if wall:
            back_off(wall, density, box, expansion, problem.trial)
        trial = misfit(density, problem.trial, problem, problem.spare[_TRIAL])
        if trial == math.inf and not wall:
            wall, needs_jacobian = (
                find_wall(density, problem.point, problem.trial, expansion),
                False,
            )
            if wall:
                continue
        achieved = (chi2 - trial) / (gain * share * (2 - share))
        if achieved < 0.3 and drift == 0:  # not the Jacobian's fault: the step is too long
            share /= 2
        elif achieved > 0.8:
            share = min(2 * share, 1)
        if trial < chi2:
            chi2 = trial
            copy(problem.trial, problem.point)
            copy(problem.spare[_TRIAL], residuals)
        needs_jacobian = not 0.7 < achieved < 1.4 and _drift(problem) != 0
        # Far behind, short steps are not worth taking.
        if share < 1e-4 or (share < 0.2 and share * gain < 0.05 * (chi2 - to_beat)):
            break
    copy(problem.point, problem.trial)
    return chi2


@inline_kernel
def _trust_step(chi2: float, gain: float, problem: Problem) -> float:
    angle = problem.predictor.work.features[FEATURE.angle]
    is_near = abs(angle - problem.box.angle) < _NEAR_ANGLE * problem.box.angle
    problem.angle[0] = angle if is_near else problem.box.angle
    copy(problem.point, problem.trial)
    if not gain > 0:
        return chi2
    _advance(1.0, problem, problem.trial, problem.point)
    for k in range(problem.box.count):
        step, slopes = problem.quadratic.step[k], problem.jacobian[k]
        for row in range(len(slopes)):
            problem.residuals[row] += step * slopes[row]
    return chi2 - gain


@inner_kernel
def settle(density: FloatArray, problem: Problem) -> float:
    """Do a `profile` in full, and take nothing on trust."""
    promised = profile(density, math.inf, _FINAL_TOLERANCE, problem)
    chi2 = misfit(density, problem.point, problem, problem.residuals)
    if chi2 <= promised + 20 * _FINAL_TOLERANCE:
        return chi2
    copy(problem.trial, problem.point)
    return misfit(density, problem.point, problem, problem.residuals)
