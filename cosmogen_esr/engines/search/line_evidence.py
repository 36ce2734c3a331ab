"""Integrate the profiled likelihood over the prior of one parameter."""

import math

import numpy as np

from cosmogen_esr.arrays import Integer, Record
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.survey import CAPACITY, END, Samples
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.search.line import Curve, fit_between
from cosmogen_esr.engines.search.profile import Problem
from cosmogen_esr.likelihoods.vectors import dot

_PRECISION = 0.04  # no gap may leave more than this share of the integral in doubt
_FAR_BEHIND = 80.0  # in χ²
_ROUNDS = 30


@inner_kernel
def _width(left: Integer, right: Integer, is_logarithmic: bool, samples: Samples) -> float:
    low, high = float(samples.value[left]), float(samples.value[right])
    return math.log(high / low) if is_logarithmic else high - low


@inner_kernel
def _mean_in_gap(left: Integer, right: Integer, least: float, curve: Curve) -> tuple[float, float]:
    """Return the gap's mean likelihood, and how wrong that could be.

    Simpson's rule takes its middle from the straight line between the ends' residuals.
    """
    first, last = curve.chi2[left] - least, curve.chi2[right] - least
    if min(first, last) > _FAR_BEHIND or max(first, last) == math.inf:
        return 0.0, 0.0
    x, y = curve.residuals[left], curve.residuals[right]
    length_squared = dot(x, x) - 2 * dot(x, y) + dot(y, y)
    middle = max((first + last) / 2 - length_squared / 4, 0)
    x, y, z = math.exp(-first / 2), math.exp(-middle / 2), math.exp(-last / 2)
    return (x + 4 * y + z) / 6, (max(x, y, z) - min(x, y, z)) / 4


@inner_kernel
def integrate(
    least: float,
    is_logarithmic: bool,
    fluid: Fluid,
    problem: Problem,
    samples: Samples,
    curve: Curve,
    fit: Record,
) -> None:
    """Give a fit its `occam` and `viable_fraction`, adding the samples that they need."""
    total = viable = whole = 0.0
    allowed = math.inf
    for _ in range(_ROUNDS):
        total = viable = whole = worst = 0.0
        left = np.int64(0)
        while samples.following[left] != END:
            right = samples.following[left]
            width = _width(left, right, is_logarithmic, samples)
            mean, doubt = _mean_in_gap(left, right, least, curve)
            if width * doubt > allowed and samples.used[0] < CAPACITY:
                fit_between(left, 0.5, least - 1, fluid, problem, samples, curve)
                continue
            ends = samples.verdict[left], samples.verdict[right]
            viable += width * (max(ends) == Verdict.VIABLE.value)
            total, whole, worst = total + width * mean, whole + width, max(worst, width * doubt)
            left = right
        if worst <= 1.5 * _PRECISION * total:
            break
        allowed = max(_PRECISION * total, worst / 8)
    fit.viable_fraction = viable / whole if whole else 1.0
    fit.occam = total / viable if total else 1.0
