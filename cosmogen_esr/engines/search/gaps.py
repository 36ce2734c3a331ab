"""Which gaps between the fitted values of one parameter, D, could hide a better fit."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.survey import (
    CAPACITY,
    EDGE_HALVINGS,
    END,
    Samples,
    has_edge,
    hides_change,
    lowest_in_gap,
    probes_in_gap,
)
from cosmogen_esr.likelihoods.vectors import dot

TOLERANCE = 0.004  # in χ², while scanning
AT_EDGE = 1e-4  # a relative distance in D
_MAX_DEPTH = 36
_PARABOLIC = 3.0  # within this of a minimum, χ² is nearly a parabola
_SKEW = 0.4  # how far that parabola's slope can be off, in units of its curvature


class Curve(NamedTuple):
    """The best fit of the cosmological parameters at each sample of D."""

    chi2: FloatArray  # infinite if the sample is not viable
    points: FloatArray
    residuals: FloatArray
    is_settled: BoolArray  # whether the gap after it was left, and nothing near has changed since


class _Around(NamedTuple):
    """A gap's ends, `inner` being the lower in χ², and their other neighbours or `END`."""

    outer: np.int64
    inner: np.int64
    far: np.int64
    beyond: np.int64


@inner_kernel
def where_to_split(
    before: Integer, left: Integer, goal: float, samples: Samples, curve: Curve
) -> float:
    """Return the fraction of the gap after a sample at which to try D, or 0 to leave it."""
    right, depth, chi2 = samples.following[left], samples.depth[left], curve.chi2
    if depth >= _MAX_DEPTH or samples.used[0] == CAPACITY:
        return 0.0
    if hides_change(left, np.False_, samples):
        return 0.5
    gap = _Around(np.int64(before), np.int64(left), right, samples.following[right])
    if chi2[right] <= chi2[left]:
        gap = _Around(gap.beyond, gap.far, gap.inner, gap.outer)
    if chi2[gap.far] == math.inf:
        is_open = has_edge(left, samples) and depth < EDGE_HALVINGS and chi2[gap.inner] < math.inf
        return 0.5 if is_open and _falls_to_edge(gap, depth, goal, samples, curve) else 0.0
    fraction = _chord_dip(left, right, goal, curve)
    if fraction or lowest_in_gap(before, left, chi2, samples, TOLERANCE) >= goal:
        return fraction
    fraction = 0.5 if probes_in_gap(left, samples) else _vertex(gap, goal, samples, curve)
    return fraction if gap.inner == left or not fraction else 1 - fraction


@inline_kernel
def _rise(inner: Integer, sample: Integer, curve: Curve) -> float:
    return math.inf if sample == END else float(curve.chi2[sample] - curve.chi2[inner])


@inline_kernel
def chord_squared(left: Integer, right: Integer, curve: Curve) -> float:
    """Return the squared distance between two samples' residuals."""
    product = dot(curve.residuals[left], curve.residuals[right])
    return float(curve.chi2[left] - 2 * product + curve.chi2[right])


@inner_kernel
def _chord_dip(left: Integer, right: Integer, goal: float, curve: Curve) -> float:
    """Return where the straight line between two samples' residuals dips below `goal`, or 0.

    The residuals move along a nearly straight curve as D changes, however unevenly. So this sees
    a valley that is far narrower than the gap.
    """
    length_squared = chord_squared(left, right, curve)
    fraction = (1 - _rise(left, right, curve) / length_squared) / 2
    if length_squared < TOLERANCE or not 0 < fraction < 1:
        return 0.0
    nearest = math.sqrt(max(curve.chi2[left] - fraction**2 * length_squared, 0))
    bend = 0.25 * min(length_squared, math.sqrt(length_squared))
    return min(max(fraction, 0.2), 0.8) if max(nearest - bend, 0) ** 2 < goal else 0.0


@inner_kernel
def _falls_to_edge(gap: _Around, depth: int, goal: float, samples: Samples, curve: Curve) -> bool:
    """Return whether χ² could reach `goal` between the last viable sample and its window's edge."""
    values, height = samples.value, curve.chi2[gap.inner]
    width, fall = abs(values[gap.far] - values[gap.inner]), _rise(gap.inner, gap.outer, curve)
    is_best = height <= goal + TOLERANCE
    if fall == math.inf or (is_best and width > AT_EDGE * abs(values[gap.inner])):
        return True
    fall *= max(width / abs(values[gap.inner] - values[gap.outer]), 1)
    # Towards a singularity, each halving can bring as much as the last.
    is_singular = samples.excess[gap.far] == math.inf
    return bool(height - fall * (EDGE_HALVINGS - depth if is_singular else 2) < goal)


@inner_kernel
def _vertex(gap: _Around, goal: float, samples: Samples, curve: Curve) -> float:
    """Return how far from `inner` a parabola through three samples may dip below `goal`, or 0."""
    values, inner, third = samples.value, gap.inner, gap.outer
    rise, most = _rise(inner, gap.far, curve), _PARABOLIC
    if not abs(_rise(inner, third, curve)) < most:
        third, most = gap.beyond, 4 * _PARABOLIC
    if rise > _PARABOLIC or not abs(_rise(inner, third, curve)) < most:
        return 0.5
    place = (values[third] - values[inner]) / (values[gap.far] - values[inner])
    curvature = (_rise(inner, third, curve) / place - rise) / (place - 1)
    fall = curvature + _SKEW * abs(curvature) * min(abs(place), 1) - rise
    if fall <= 0 or curve.chi2[inner] - fall**2 / (4 * (fall + rise)) >= goal:
        return 0.0
    return float(min(max((curvature - rise) / (2 * curvature), 0.15), 0.5))
