"""Fit the cosmological parameters to one history of dark energy, by bounded Gauss-Newton."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.engines.response import Predictor, predict
from cosmogen_esr.likelihoods.likelihood import Scorer, dot, score

_MAX_STEPS = 200
_DIFFERENCE = 1e-7  # relative, for the Jacobian
_RIDGE = 1e-4  # over the prior's width squared: keeps an unconstrained parameter where it is


class Box(NamedTuple):
    """The cosmological parameters, all of them, with equal bounds for a fixed one."""

    start: FloatArray
    lower: FloatArray
    upper: FloatArray
    free: IntArray


class Descent(NamedTuple):
    """A fit in progress. The Jacobian is kept from one history to the next while it serves."""

    point: FloatArray
    residuals: FloatArray
    trial_point: FloatArray
    trial_residuals: FloatArray
    jacobian: FloatArray  # [free parameter, residual]
    anchor: FloatArray  # the residuals where the Jacobian was taken
    normal: FloatArray  # JᵀJ
    gradient: FloatArray  # Jᵀr
    system: FloatArray  # the normal equations, augmented, while they are solved
    step: FloatArray
    pinned: IntArray  # -1 or 1 for a parameter held at its lower or upper bound


def new_descent(box: Box, scorer: Scorer) -> Descent:
    free, rows = len(box.free), len(scorer.data)
    return Descent(
        point=box.start.copy(),
        residuals=np.zeros(rows),
        trial_point=box.start.copy(),
        trial_residuals=np.zeros(rows),
        jacobian=np.zeros((free, rows)),
        anchor=np.zeros(rows),
        normal=np.zeros((free, free)),
        gradient=np.zeros(free),
        system=np.zeros((free, free + 1)),
        step=np.zeros(free),
        pinned=np.zeros(free, np.int64),
    )


class Problem(NamedTuple):
    predictor: Predictor
    scorer: Scorer
    box: Box


@inner_kernel
def copy(source: FloatArray, target: FloatArray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inner_kernel
def misfit(density: FloatArray, point: FloatArray, problem: Problem, out: FloatArray) -> float:
    """Fill in the residuals at a point, and return the sum of their squares."""
    predict(density, point, problem.predictor)
    return score(problem.predictor.inputs, problem.scorer, out)


@inner_kernel
def forget_jacobian(descent: Descent) -> None:
    descent.anchor[0] = math.nan


@inner_kernel
def _linearise(density: FloatArray, problem: Problem, descent: Descent) -> None:
    box, jacobian = problem.box, descent.jacobian
    for k in range(len(box.free)):
        index = box.free[k]
        change = _DIFFERENCE * descent.point[index]
        copy(descent.point, descent.trial_point)
        descent.trial_point[index] += change
        misfit(density, descent.trial_point, problem, jacobian[k])
        for row in range(len(descent.residuals)):
            jacobian[k, row] = (jacobian[k, row] - descent.residuals[row]) * (1 / change)
        for j in range(k + 1):
            descent.normal[k, j] = descent.normal[j, k] = dot(jacobian[k], jacobian[j])
        descent.normal[k, k] += _RIDGE / (box.upper[index] - box.lower[index]) ** 2
    copy(descent.residuals, descent.anchor)


@inner_kernel
def _solve_unpinned(descent: Descent) -> None:
    """Solve the normal equations for the parameters that are not pinned, by elimination."""
    system, size = descent.system, len(descent.step)
    for k in range(size):
        for j in range(size):
            system[k, j] = (1.0 if j == k else 0.0) if descent.pinned[k] else descent.normal[k, j]
        system[k, size] = descent.step[k] if descent.pinned[k] else -descent.gradient[k]
    for k in range(size):
        for other in range(size):
            if other != k:
                ratio = system[other, k] / system[k, k]
                for j in range(k, size + 1):
                    system[other, j] -= ratio * system[k, j]
    for k in range(size):
        if not descent.pinned[k]:
            descent.step[k] = system[k, size] / system[k, k]


@inner_kernel
def _plan_step(box: Box, descent: Descent) -> float:
    """Find the best step inside the box, by an active set; return the fall in χ² it promises."""
    step, pinned, size = descent.step, descent.pinned, len(box.free)
    for k in range(size):
        descent.gradient[k] = dot(descent.jacobian[k], descent.residuals)
        pinned[k] = 0
    for _ in range(8 * size):
        _solve_unpinned(descent)
        changed = -1
        for k in range(size):
            index = box.free[k]
            low, high = (
                box.lower[index] - descent.point[index],
                box.upper[index] - descent.point[index],
            )
            pulls_inward = pinned[k] * (descent.gradient[k] + dot(descent.normal[k], step)) > 0
            if pulls_inward or not low <= step[k] <= high:
                # One change at a time, always the first (Murty's rule), cannot cycle.
                changed = k
                pinned[k] = 0 if pulls_inward else (-1 if step[k] < low else 1)
                step[k] = min(max(step[k], low), high)
                break
        if changed < 0:
            break
    gain = 0.0
    for k in range(size):
        gain -= step[k] * (2 * descent.gradient[k] + dot(descent.normal[k], step))
    return gain


@inner_kernel
def _advance(share: float, box: Box, descent: Descent, target: FloatArray) -> None:
    copy(descent.point, target)
    for k in range(len(box.free)):
        index = box.free[k]
        value = target[index] + share * descent.step[k]
        target[index] = min(max(value, box.lower[index]), box.upper[index])


@inner_kernel
def _drift(descent: Descent) -> float:
    total = 0.0
    for row in range(len(descent.anchor)):
        total += (descent.residuals[row] - descent.anchor[row]) ** 2
    return total


@inner_kernel
def profile(
    density: FloatArray, to_beat: float, tolerance: float, problem: Problem, descent: Descent
) -> float:
    """Return the least `misfit`, starting from `descent.point` and leaving the best point there.

    The further a history is from `to_beat`, the less precisely it is fitted. The last step is
    taken on trust, so the value and the residuals are those of the linear model.
    """
    box = problem.box
    chi2 = misfit(density, descent.point, problem, descent.residuals)
    if chi2 == math.inf:
        return chi2
    needs_jacobian, share = math.isnan(descent.anchor[0]), 1.0
    for _ in range(_MAX_STEPS):
        if needs_jacobian:
            _linearise(density, problem, descent)
        gain, drift = _plan_step(box, descent), _drift(descent)
        margin = max(chi2 - gain - to_beat, 0)
        # The linear model errs by under a tenth of the gain, and by a fiftieth of the drift.
        if not gain > 10 * tolerance + 0.1 * margin:
            needs_jacobian = drift > 50 * tolerance + 3 * margin
            if needs_jacobian:
                continue
            if not gain > 0:
                return chi2
            _advance(1.0, box, descent, descent.point)
            for k in range(len(box.free)):
                for row in range(len(descent.residuals)):
                    descent.residuals[row] += descent.step[k] * descent.jacobian[k, row]
            return chi2 - gain
        _advance(share, box, descent, descent.trial_point)
        trial = misfit(density, descent.trial_point, problem, descent.trial_residuals)
        achieved = (chi2 - trial) / (gain * share * (2 - share))
        if achieved < 0.3 and drift == 0:  # not the Jacobian's fault: the step is too long
            share /= 2
        elif achieved > 0.8:
            share = min(2 * share, 1)
        if trial < chi2:
            chi2 = trial
            copy(descent.trial_point, descent.point)
            copy(descent.trial_residuals, descent.residuals)
        needs_jacobian = not 0.7 < achieved < 1.4 and _drift(descent) > 0
        if share < 1e-4:
            break
    return chi2
