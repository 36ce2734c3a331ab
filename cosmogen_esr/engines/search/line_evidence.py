"""Integrate the profiled likelihood over the prior of one parameter."""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, Integer, Record
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.background import NODES
from cosmogen_esr.cosmology.fluid import W_MATTERS_ABOVE, Fluid
from cosmogen_esr.cosmology.survey import CAPACITY, EDGE_HALVINGS, END, Samples, has_edge
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.search.gaps import Curve, chord_squared
from cosmogen_esr.engines.search.line import fit_between
from cosmogen_esr.engines.search.profile import Problem
from cosmogen_esr.expressions import elementary

_PRECISION = 0.04  # the most that one gap may leave in doubt, of the integral or of the window
_FAR_BEHIND = 80.0  # in χ²
_ROUNDS = 30
_MATTERS = W_MATTERS_ABOVE / (1 - W_MATTERS_ABOVE)  # dark energy over all else
_SLACK = 0.01  # in w, so that rounding cannot drop a fit on its limit
_STEPS = np.diff(np.log(NODES))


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
def _rises_too_fast(density: FloatArray, lowest_w: float, fluid: Fluid) -> bool:
    """Return whether a history comes from nothing between two nodes, unseen by w at either."""
    to_ratio, nodes = fluid.to_ratio, fluid.background_nodes
    last = onset = len(NODES) - 1
    while onset > 1 and density[onset - 1] * to_ratio[nodes[onset - 1]] > _MATTERS:
        onset -= 1
    for i in (onset, last):
        before = max(density[i - 1], _MATTERS / to_ratio[nodes[i - 1]])
        fastest = -3 * (1 + min(lowest_w, -1.0) - _SLACK) * _STEPS[i - 1]
        if density[i] > before * elementary.exp(fastest):
            return True
    return False


@inner_kernel
def _drop_abrupt(first: Integer, fluid: Fluid, samples: Samples, curve: Curve) -> None:
    """The search keeps such samples, since they can lead it to a window. They are not viable."""
    for i in range(first, samples.used[0]):
        is_viable = samples.verdict[i] == Verdict.VIABLE.value
        if is_viable and _rises_too_fast(samples.density[i], samples.w_limits[0], fluid):
            samples.verdict[i], curve.chi2[i] = Verdict.W_TOO_LOW.value, math.inf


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
    _drop_abrupt(np.int64(0), fluid, samples, curve)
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
                _drop_abrupt(samples.following[left], fluid, samples, curve)
                continue
            total, viable, whole = total + width * mean, viable + width * share, whole + width
            left, worst, worst_edge = right, max(worst, width * doubt), max(worst_edge, edge)
        if worst <= 1.5 * _PRECISION * total and worst_edge <= 1.5 * _PRECISION * viable:
            break
        allowed = max(_PRECISION * total, worst / 8)
        allowed_edge = max(_PRECISION * viable, worst_edge / 8)
    fit.viable_fraction = viable / whole if whole else 1.0
    fit.occam = total / viable if total else 1.0
