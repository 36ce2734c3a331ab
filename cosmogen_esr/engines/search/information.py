"""How sharply the data hold the parameters of fitted models."""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Record
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.cosmology.fluid import Fluid, density_at_nodes, trace
from cosmogen_esr.cosmology.region import AXES
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.search.best import BestFits
from cosmogen_esr.engines.search.profile import (
    Problem,
    copy,
    linearise,
    misfit,
    profile,
    restart,
    to_slopes,
)
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.likelihoods.vectors import dot

_TOLERANCE = 2e-4
_NUDGES = (1e-7, -1e-7, 1e-10, -1e-10, 1e-13, -1e-13)  # relative; a ridge can be very narrow
_LINEAR = 0.1  # the most that one should move the residuals, squared


@inner_kernel
def _trace_moved(
    values: FloatArray, axis: int, change: float, fluid: Fluid, density: FloatArray
) -> bool:
    """Return whether the model is defined with one parameter moved. Limits on w do not apply."""
    kept = values[axis]
    values[axis] += change
    is_defined = trace(values, np.int64(1), fluid) == Verdict.VIABLE.value
    values[axis] = kept
    density_at_nodes(fluid, density)
    return is_defined


@inner_kernel
def _nudge(
    fit: Record, axis: int, fluid: Fluid, density: FloatArray, problem: Problem, out: FloatArray
) -> float:
    """Give the residuals a little way along an axis, and return 1 over how far, or 0."""
    known = problem.residuals
    for attempt in range(len(_NUDGES)):
        change = _NUDGES[attempt] * max(abs(fit.values[axis]), 1e-3)
        is_defined = _trace_moved(fit.values[:], axis, change, fluid, density)
        chi2 = misfit(density, fit.point[:], problem, out) if is_defined else math.inf
        apart = chi2 - 2 * dot(out, known) + dot(known, known)
        if apart < (_LINEAR if attempt < len(_NUDGES) - 2 else math.inf):
            return float(1 / change)
    return 0.0


@kernel
def fill_fisher(
    codes: Codes,
    constants: FloatArray,
    masks: IntArray,
    fits: BestFits,
    fluid: Fluid,
    density: FloatArray,
    problem: Problem,
    slopes: FloatArray,
    fisher: FloatArray,
) -> None:
    """Fill in JᵀJ for the formula's parameters, then the free cosmological ones, then r itself."""
    residuals = problem.residuals
    for row in range(len(codes)):
        values, point = fits[row].values[:], fits[row].point[:]
        load(codes[row], constants, fluid.workspace)
        _trace_moved(values, 0, 0.0, fluid, density)
        restart(point, problem)
        misfit(density, point, problem, residuals)
        linearise(density, problem)
        for k in range(problem.box.count):
            copy(problem.jacobian[k], slopes[AXES + k])
        copy(residuals, slopes[len(slopes) - 1])
        for axis in range(AXES):
            per_change = 0.0
            if masks[row] >> axis & 1:
                per_change = _nudge(fits[row], axis, fluid, density, problem, slopes[axis])
            to_slopes(residuals, per_change, slopes[axis])
        for k in range(len(slopes)):
            for j in range(k + 1):
                fisher[row, k, j] = fisher[row, j, k] = dot(slopes[k], slopes[j])


@kernel
def fill_curvatures(
    codes: Codes,
    constants: FloatArray,
    steps: FloatArray,
    fits: BestFits,
    fluid: Fluid,
    density: FloatArray,
    problem: Problem,
    curvatures: FloatArray,
) -> None:
    """Fill in half the second difference of the profiled χ², for each step that is not 0."""
    for row in range(len(codes)):
        is_loaded = False
        for axis in range(AXES):
            step = steps[row, axis]
            if step == 0:
                continue
            if not is_loaded:
                load(codes[row], constants, fluid.workspace)
                restart(fits[row].point[:], problem)
                is_loaded = True
            total = 0.0
            for weight, change in ((-2.0, 0.0), (1.0, step), (1.0, -step)):
                copy(fits[row].point[:], problem.point)
                is_defined = _trace_moved(fits[row].values[:], axis, change, fluid, density)
                chi2 = profile(density, math.inf, _TOLERANCE, problem) if is_defined else math.nan
                total += weight * chi2
            curvatures[row, axis] = total / (2 * step * step)
