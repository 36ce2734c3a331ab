"""Find the windows of a model's one free parameter, here called D, in which it is viable."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cosmogen_esr.arrays import FloatArray, IntArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.background import NODES
from cosmogen_esr.cosmology.fluid import Fluid, density_at_nodes, judge
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions.space import Prior

PAPER_PROBES = (0.05, 0.95, 1000.0)
CAPACITY = 8192
END = -1
_PER_DECADE = 8
_EDGE_HALVINGS = 18  # a fit often ends on the edge of a window
_GAP_HALVINGS = 10  # between two faults there may be a window, and between two signs a fault
_DIP_HALVINGS = 7
_BLIND_HALVINGS = 5  # of every gap, if the formula is defined at no probe
_VIABLE = Verdict.VIABLE.value
# log(D) and D**x are singular at D = 1, so formulas change on every scale of D - 1.
_NEAR_ONE = (0.87, 0.99, 0.999, 1.001, 1.01, 1.05, 1.15)


def probe_values(low: float, high: float, logarithmic: bool) -> FloatArray:
    """Return the values of D that every model is tried at: the paper's, and a grid."""
    largest = max(abs(low), abs(high))
    if largest == 0:
        return np.zeros(1)
    # Formulas change on the scale of |D| itself, so a linear prior gets a logarithmic grid too.
    smallest = low if logarithmic else min(largest * 1e-3, 1e-5)
    first, last = (round(_PER_DECADE * math.log10(end)) for end in (smallest, largest))
    decades = 10.0 ** (np.arange(first, last + 1) / _PER_DECADE)
    values: list[ArrayLike] = [decades, -decades, [0.0, low, high], PAPER_PROBES, _NEAR_ONE]
    if not logarithmic or last - first < 32:
        values.append((np.geomspace if logarithmic else np.linspace)(low, high, 33)[1:-1])
    probes: FloatArray = np.unique(np.concatenate(values))
    probes = probes[(probes >= low) & (probes <= high)]
    is_apart = np.diff(probes, append=np.inf) > 1e-13 * np.abs(probes)
    return probes[is_apart]


class Samples(NamedTuple):
    """Values of D that were tried: a list, linked in rising order from sample 0 to `END`."""

    probes: FloatArray
    w_limits: tuple[float, float]
    axis: int  # which parameter D is
    parameters: FloatArray  # all of the formula's, at the latest value; then one that none holds
    value: FloatArray
    following: IntArray
    depth: IntArray  # how often the gap to the following sample has been split
    verdict: IntArray
    sign: IntArray  # of f today, or 0 if f is undefined
    excess: FloatArray  # of w over its limits; infinite if w is undefined
    density: FloatArray  # at the background's nodes, for viable samples
    used: IntArray  # how many; one entry


def new_samples(
    axes: Sequence[int], priors: Sequence[Prior], w_limits: tuple[float, float]
) -> Samples:
    """Return room for the samples of one free parameter or, if there is none, for one sample."""
    axis, probes = (axes[0], probe_values(*priors[axes[0]])) if axes else (len(priors), np.ones(1))
    following, depth, verdict, sign = np.zeros((4, CAPACITY), np.int64)
    density = np.zeros((CAPACITY, len(NODES)))
    value, excess = np.zeros((2, CAPACITY))
    line = probes, w_limits, axis, np.zeros(len(priors) + 1)
    used = np.zeros(1, np.int64)
    return Samples(*line, value, following, depth, verdict, sign, excess, density, used)


@inline_kernel
def judge_value(value: float, fluid: Fluid, samples: Samples) -> int:
    samples.parameters[samples.axis] = value
    return judge(samples.parameters, np.int64(1), samples.w_limits, fluid)


@inner_kernel
def _append(value: float, fluid: Fluid, samples: Samples) -> int:
    new = int(samples.used[0])
    samples.used[0] += 1
    samples.value[new] = value
    samples.verdict[new] = judge_value(value, fluid, samples)
    samples.excess[new] = fluid.excess[0]
    has_f = samples.verdict[new] == _VIABLE or samples.verdict[new] >= Verdict.POLE.value
    samples.sign[new] = (1 if fluid.workspace.value[-1] > 0 else -1) if has_f else 0
    if samples.verdict[new] == _VIABLE:
        density_at_nodes(fluid, samples.density[new])
    return new


@inner_kernel
def split(left: Integer, fraction: float, fluid: Fluid, samples: Samples) -> None:
    """Try a value this far into the gap after a sample. The caller sees that there is room."""
    right = samples.following[left]
    value = samples.value[left] + fraction * (samples.value[right] - samples.value[left])
    new = _append(value, fluid, samples)
    samples.following[left], samples.following[new] = new, right
    samples.depth[left] += 1
    samples.depth[new] = samples.depth[left]


@inner_kernel
def hides_edge(left: Integer, samples: Samples) -> bool:
    """Return whether the gap after a sample needs splitting to find where a window ends."""
    right = samples.following[left]
    if (samples.verdict[left] == _VIABLE) != (samples.verdict[right] == _VIABLE):
        return bool(samples.depth[left] < _EDGE_HALVINGS)
    differ = (
        samples.verdict[left] != samples.verdict[right] or samples.sign[left] != samples.sign[right]
    )
    return bool(differ and samples.depth[left] < _GAP_HALVINGS)


@inner_kernel
def lowest_in_gap(
    before: Integer, left: Integer, height: FloatArray, samples: Samples, noise: float
) -> float:
    """Return how low a function of D, known at the samples, could fall in the gap after one.

    A convex function falls below the gap's lower end no faster than it fell towards that end. But
    a valley can be lopsided, so around a local minimum, allow a fall as deep as either rise.
    """
    right, values = samples.following[left], samples.value
    outer, inner, far = np.int64(before), np.int64(left), right
    if height[right] <= height[left]:
        outer, inner, far = samples.following[right], right, np.int64(left)
    rise = height[far] - height[inner]
    if outer == END or height[outer] == math.inf:
        return float(height[inner] - rise)
    fall = height[outer] - height[inner]
    widths = abs((values[far] - values[inner]) / (values[inner] - values[outer]))
    return float(height[inner] - (max(fall * max(widths, 1), rise) if fall > -noise else 0))


@inner_kernel
def _hides_window(before: Integer, left: Integer, samples: Samples) -> bool:
    """Return whether w, beyond its limits at both ends of a gap, could dip inside between them."""
    here, there = samples.excess[left], samples.excess[samples.following[left]]
    if (
        samples.depth[left] >= _DIP_HALVINGS
        or not 0 < min(here, there) <= max(here, there) < math.inf
    ):
        return False
    return lowest_in_gap(before, left, samples.excess, samples, 0.0) < 0


@inner_kernel
def survey(hint: float, fluid: Fluid, samples: Samples) -> None:
    """Judge the loaded model at the probes and any hint, and bisect where a window could begin."""
    samples.used[0], least_depth = 0, _BLIND_HALVINGS
    for value in samples.probes:
        new = _append(value, fluid, samples)
        samples.following[new] = new + 1
        samples.depth[new] = 0
        if samples.excess[new] < math.inf:
            least_depth = 0
    samples.following[len(samples.probes) - 1] = END
    for i in range(len(samples.probes) - 1):
        low, high = samples.probes[i], samples.probes[i + 1]
        if low < hint < high:
            split(i, (hint - low) / (high - low), fluid, samples)
    before, left = np.int64(END), np.int64(0)
    while samples.following[left] != END:
        hides_something = hides_edge(left, samples) or _hides_window(before, left, samples)
        has_room = samples.used[0] < CAPACITY // 2
        if has_room and (hides_something or samples.depth[left] < least_depth):
            split(left, 0.5, fluid, samples)
        else:
            before, left = left, samples.following[left]
