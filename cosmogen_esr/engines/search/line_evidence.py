"""Integrate the profiled likelihood over the prior of one parameter."""

import math

import numpy as np

from cosmogen_esr.arrays import Integer, Record
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.survey import CAPACITY, EDGE_HALVINGS, END, Samples, has_edge
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.search.gaps import Curve, chord_squared
from cosmogen_esr.engines.search.line import fit_between
from cosmogen_esr.engines.search.profile import Problem

_PRECISION = 0.04  # the most that one gap may leave in doubt, of the integral or of the window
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
    if min(first, last) > _FAR_BEHIND:
        return 0.0, 0.0
    if max(first, last) == math.inf:
        half = math.exp(-min(first, last) / 2) / 2
        return half, half / 2
    middle = max((first + last) / 2 - chord_squared(left, right, curve) / 4, 0)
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
    allowed = allowed_edge = math.inf
    for _ in range(_ROUNDS):
        total = viable = whole = worst = worst_edge = 0.0
        left = np.int64(0)
        while samples.following[left] != END:
            right = samples.following[left]
            width = _width(left, right, is_logarithmic, samples)
            mean, doubt = _mean_in_gap(left, right, least, curve)
            share, edge = 1.0 if samples.verdict[left] == Verdict.VIABLE.value else 0.0, 0.0
            if has_edge(left, samples):
                is_open = samples.depth[left] < EDGE_HALVINGS
                share, edge, doubt = 0.5, width * is_open, doubt * is_open
            if (width * doubt > allowed or edge > allowed_edge) and samples.used[0] < CAPACITY:
                fit_between(left, 0.5, least - 1, fluid, problem, samples, curve)
                continue
            total, viable, whole = total + width * mean, viable + width * share, whole + width
            left, worst, worst_edge = right, max(worst, width * doubt), max(worst_edge, edge)
        if worst <= 1.5 * _PRECISION * total and worst_edge <= 1.5 * _PRECISION * viable:
            break
        allowed = max(_PRECISION * total, worst / 8)
        allowed_edge = max(_PRECISION * viable, worst_edge / 8)
    fit.viable_fraction = viable / whole if whole else 1.0
    fit.occam = total / viable if total else 1.0
