"""Find the windows of a model's one free parameter, here called D, in which it is viable."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.background import HISTORY
from cosmogen_esr.cosmology.fluid import Fluid, density_at_nodes, judge, sign_of_f
from cosmogen_esr.cosmology.probes import first_probes, probe_values
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions.space import Prior

CAPACITY = 8192
END = -1
EDGE_HALVINGS = 18  # a fit often ends on the edge of a window
_GRADUAL_HALVINGS = 2  # of an edge that w approaches smoothly, before any fit asks for more
_GAP_HALVINGS = 10  # between two faults there may be a window
_DIP_HALVINGS = 7
_BLIND_HALVINGS = 5  # of every gap, if the formula is defined at no probe
_VIABLE = Verdict.VIABLE.value


class Samples(NamedTuple):
    """Values of D that were tried: a list, linked in rising order from sample 0 to `END`."""

    probes: FloatArray
    first: IntArray  # the `first_probes`
    w_limits: tuple[float, float]
    axis: int  # which parameter D is
    parameters: FloatArray  # all of the formula's, at the latest value; then one that none holds
    value: FloatArray
    following: IntArray
    rank: IntArray  # twice the number of its probe, or of the one before it plus a half
    depth: IntArray  # how often the gap after it has been split, since it held no probe
    verdict: IntArray
    near: IntArray  # as the fluid's
    sign: IntArray  # of f today, or 0 if f is undefined
    excess: FloatArray  # of w over its limits; infinite if w is undefined
    density: FloatArray  # the `HISTORY` of each viable sample
    used: IntArray  # how many; one entry


def new_samples(
    axes: Sequence[int], priors: Sequence[Prior], w_limits: tuple[float, float]
) -> Samples:
    """Return room for the samples of one free parameter or, if there is none, for one sample."""
    axis, probes = (axes[0], probe_values(*priors[axes[0]])) if axes else (len(priors), np.ones(1))
    first = first_probes(probes, bool(axes) and priors[axis].logarithmic)
    following, rank, depth, verdict, near, sign = np.zeros((6, CAPACITY), np.int64)
    integers = following, rank, depth, verdict, near, sign
    value, excess = np.zeros((2, CAPACITY))
    line = probes, first, w_limits, axis, np.zeros(len(priors) + 1)
    density = np.empty((CAPACITY, HISTORY))
    return Samples(*line, value, *integers, excess, density, np.zeros(1, np.int64))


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
    samples.excess[new], samples.near[new] = fluid.excess[0], fluid.near[0]
    has_f = samples.verdict[new] == _VIABLE or samples.verdict[new] >= Verdict.POLE.value
    samples.sign[new] = sign_of_f(fluid) if has_f else 0
    if samples.verdict[new] == _VIABLE:
        density_at_nodes(fluid, samples.density[new])
    return new


@inline_kernel
def probes_in_gap(left: Integer, samples: Samples) -> int:
    """Return how many probes have not been tried between a sample and the next."""
    return int((samples.rank[samples.following[left]] - 1) // 2 - samples.rank[left] // 2)


@inner_kernel
def _insert(left: Integer, value: float, rank: Integer, fluid: Fluid, samples: Samples) -> None:
    new = _append(value, fluid, samples)
    samples.following[left], samples.following[new] = new, samples.following[left]
    samples.rank[new], samples.depth[new] = rank, samples.depth[left]


@inner_kernel
def split(left: Integer, fraction: float, fluid: Fluid, samples: Samples) -> None:
    """Try a probe, or else any value, this far into a gap. The caller sees that there is room."""
    skipped = probes_in_gap(left, samples)
    if skipped:
        probe = samples.rank[left] // 2 + 1 + np.int64(fraction * skipped)
        _insert(left, samples.probes[probe], 2 * probe, fluid, samples)
    else:
        low, high = samples.value[left], samples.value[samples.following[left]]
        samples.depth[left] += 1
        _insert(left, low + fraction * (high - low), samples.rank[left] | 1, fluid, samples)


@inline_kernel
def has_edge(left: Integer, samples: Samples) -> bool:
    """Return whether a window ends in the gap after a sample."""
    right = samples.following[left]
    return bool((samples.verdict[left] == _VIABLE) != (samples.verdict[right] == _VIABLE))


@inner_kernel
def hides_change(left: Integer, is_thorough: bool | np.bool_, samples: Samples) -> bool:
    """Return whether the ends of a gap differ in a way that needs a closer look."""
    inside, other = np.int64(left), samples.following[left]
    verdicts, signs = samples.verdict, samples.sign
    if verdicts[inside] == verdicts[other] and signs[inside] == signs[other]:
        return False
    if verdicts[other] == _VIABLE:
        inside, other = other, inside
    halvings = _GAP_HALVINGS
    if verdicts[inside] == _VIABLE:
        # Unless w has nearly reached the limit that it crosses, anything can happen on the way.
        is_gradual = samples.near[inside] >> verdicts[other] & 1 and not is_thorough
        halvings = _GRADUAL_HALVINGS if is_gradual else EDGE_HALVINGS
    return bool(samples.depth[left] < halvings or probes_in_gap(left, samples))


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
def survey(hint: float, is_thorough: bool | np.bool_, fluid: Fluid, samples: Samples) -> None:
    """Judge the loaded model at the probes and any hint, and bisect where a window could begin.

    Unless it is thorough, it skips the probes between two that agree, and finds edges roughly.
    """
    samples.used[0], least_depth = 0, _BLIND_HALVINGS * is_thorough
    count = len(samples.probes) if is_thorough else len(samples.first)
    for i in range(count):
        probe = i if is_thorough else samples.first[i]
        _append(samples.probes[probe], fluid, samples)
        samples.following[i], samples.rank[i], samples.depth[i] = i + 1, 2 * probe, 0
        if samples.excess[i] < math.inf or samples.verdict[i] >= Verdict.EARLY.value:
            least_depth = 0
    samples.following[count - 1] = END
    for i in range(count - 1):
        if samples.value[i] < hint < samples.value[i + 1]:
            rank = samples.rank[i] + 1
            while samples.probes[rank // 2 + 1] < hint:
                rank += 2
            _insert(
                np.int64(i), hint, rank + (samples.probes[rank // 2 + 1] == hint), fluid, samples
            )
    before, left = np.int64(END), np.int64(0)
    while samples.following[left] != END:
        hides = hides_change(left, is_thorough, samples) or _hides_window(before, left, samples)
        if samples.used[0] < CAPACITY // 2 and (hides or samples.depth[left] < least_depth):
            split(left, 0.5, fluid, samples)
        else:
            before, left = left, samples.following[left]
