"""Gauss-Newton in several of a formula's parameters, inside the viable region or along its edge."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, Integer, Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.background import HISTORY
from cosmogen_esr.cosmology.fluid import Fluid, density_at_nodes
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.cosmology.region import AXES, judge_place, scale_at
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.search.profile import Problem, aim, copy, profile, to_slopes
from cosmogen_esr.engines.search.quadratic import (
    Quadratic,
    new_quadratic,
    normal_has_changed,
    solve,
)
from cosmogen_esr.likelihoods.vectors import dot

TOLERANCE = 0.002  # in χ²
NO_AXIS = -1
_MAX_STEPS = 60
_EDGE_HALVINGS = 12
_FINEST = 1e-15  # a change of place that rounding leaves

_WALK = np.dtype(
    [
        ("chi2", np.float64),
        ("to_beat", np.float64),
        ("steps", np.int64),  # how often slopes were taken
        ("held", np.int64),  # the axis that follows the edge, if the walk is on one
        ("outward", np.float64),  # which way the edge lies along it
        ("tilt", np.float64, AXES),  # how it moves with each of the others
        # In a field's valley:
        ("grade", np.float64),
        ("floor", np.float64, AXES),  # the best place of the latest crossing
        ("gaps", np.float64, 2),  # to the nearest worse places along the floor,
        ("rises", np.float64, 2),  # and how much worse they are
    ],
    align=True,
)


class Walker(NamedTuple):
    walk: Record
    region: Record
    quadratic: Quadratic
    place: FloatArray
    trial: FloatArray
    probe: FloatArray
    point: FloatArray
    density: FloatArray
    centre: FloatArray  # the residuals that `slopes` are differences from
    slopes: FloatArray  # [axis, residual], with the cosmological parameters following


def new_walker(region: Record, problem: Problem) -> Walker:
    rows = len(problem.residuals)
    room = (np.zeros(size) for size in (AXES, AXES, AXES, len(NAMES), HISTORY, rows))
    walk, slopes = new_record(_WALK, held=NO_AXIS), np.zeros((region.count, rows))
    return Walker._make((walk, region, new_quadratic(region.count), *room, slopes))


@inline_kernel
def is_viable(place: FloatArray, fluid: Fluid, region: Record) -> bool:
    return judge_place(place, fluid, region) == Verdict.VIABLE.value


@inner_kernel
def pull_back(
    inside: FloatArray, place: FloatArray, halvings: Integer, fluid: Fluid, walker: Walker
) -> None:
    """Move a place that is not viable towards one that is, to the edge, and trace it there."""
    probe, low, high = walker.probe, 0.0, 1.0
    for step in range(halvings + 1):
        share = (low + high) / 2 if step < halvings else low
        for k in range(AXES):
            probe[k] = inside[k] + share * (place[k] - inside[k])
        low, high = (share, high) if is_viable(probe, fluid, walker.region) else (low, share)
    copy(probe, place)


@inner_kernel
def _onto_edge(place: FloatArray, step: float, reach: float, fluid: Fluid, walker: Walker) -> bool:
    """Move a place along the held axis to the edge, if one is in reach, and trace it there."""
    k, region = walker.walk.held, walker.region
    was_viable, start = is_viable(place, fluid, region), place[k]
    direction = walker.walk.outward if was_viable else -walker.walk.outward
    near = far = start
    while abs(far - start) < reach:
        near, far = far, min(max(far + direction * step, 0), 1)
        place[k], step = far, 3 * step
        if near == far:  # the prior's bound is an edge too
            return was_viable
        if is_viable(place, fluid, region) != was_viable:
            inside, outside = (near, far) if was_viable else (far, near)
            for _ in range(_EDGE_HALVINGS):
                place[k] = (inside + outside) / 2
                is_inside = is_viable(place, fluid, region)
                inside, outside = (place[k], outside) if is_inside else (inside, place[k])
            place[k] = inside
            return is_viable(place, fluid, region)
    return False


@inner_kernel
def fit_traced(tolerance: float, fluid: Fluid, problem: Problem, walker: Walker) -> float:
    """Fit the history that was last traced, from the walk's point; in one step, if tolerant."""
    walk = walker.walk
    density_at_nodes(fluid, walker.density)
    copy(walker.point, problem.point)
    if tolerance < math.inf:
        aim(walker.density, problem)
    return profile(walker.density, walk.to_beat, tolerance, problem)


@inner_kernel
def stand_at(
    place: FloatArray, point: FloatArray, fluid: Fluid, problem: Problem, walker: Walker
) -> None:
    """Begin a walk at a viable place."""
    walk = walker.walk
    copy(place, walker.place)
    copy(point, walker.point)
    walk.chi2, walk.held = math.inf, NO_AXIS
    copy(place, walker.trial)
    if is_viable(place, fluid, walker.region):
        _accept(fit_traced(TOLERANCE, fluid, problem, walker), problem, walker)


@inline_kernel
def _accept(chi2: float, problem: Problem, walker: Walker) -> None:
    walker.walk.chi2 = chi2
    copy(walker.trial, walker.place)
    copy(problem.point, walker.point)


@inner_kernel
def _nudge(k: int, fluid: Fluid, walker: Walker) -> float:
    """Trace a place a little along an axis, on whichever side allows it; return how far."""
    walk, region = walker.walk, walker.region
    size = scale_at(walker.place[k], k, region) * (1e-6 if walk.held == NO_AXIS else 3e-4)
    size = max(size, _FINEST)
    for side in (size, -size):
        copy(walker.place, walker.trial)
        walker.trial[k] += side
        change = float(walker.trial[k] - walker.place[k])
        if not 0 <= walker.trial[k] <= 1:
            continue
        if walk.held == NO_AXIS:
            if is_viable(walker.trial, fluid, region):
                return change
        elif _onto_edge(walker.trial, size, 1e3 * size, fluid, walker):
            walk.tilt[k] = (walker.trial[walk.held] - walker.place[walk.held]) / change
            return change
    return 0.0


@inner_kernel
def take_slopes(fluid: Fluid, problem: Problem, walker: Walker) -> None:
    """Set up the quadratic model of χ² around the walk's place."""
    walk, quadratic, slopes = walker.walk, walker.quadratic, walker.slopes
    walk.steps += 1
    is_viable(walker.place, fluid, walker.region)
    fit_traced(math.inf, fluid, problem, walker)
    copy(problem.residuals, walker.centre)
    for k in range(quadratic.count):
        walk.tilt[k] = 0
        change = 0.0 if k == walk.held else _nudge(k, fluid, walker)
        is_known = change != 0 and fit_traced(math.inf, fluid, problem, walker) < math.inf
        copy(problem.residuals, slopes[k])
        to_slopes(walker.centre, 1 / change if is_known else 0.0, slopes[k])
        for j in range(k + 1):
            quadratic.normal[k, j] = quadratic.normal[j, k] = dot(slopes[k], slopes[j])
        quadratic.normal[k, k] += 1e-10 * quadratic.normal[k, k] + 1e-4
        quadratic.gradient[k] = dot(slopes[k], walker.centre)
    normal_has_changed(quadratic)


@inline_kernel
def _plan(radius: float, walker: Walker) -> float:
    quadratic, place = walker.quadratic, walker.place
    for k in range(quadratic.count):
        reach = radius * scale_at(place[k], k, walker.region)
        quadratic.low[k], quadratic.high[k] = max(-reach, -place[k]), min(reach, 1 - place[k])
    return solve(quadratic)


@inner_kernel
def _try(fluid: Fluid, problem: Problem, walker: Walker) -> tuple[float, bool]:
    """Fit at the trial place, or at an edge in the way. Return χ², and whether there was one."""
    walk, is_blocked = walker.walk, False
    for k in range(walker.quadratic.count):
        walker.trial[k] = min(max(walker.trial[k], 0), 1)
    if walk.held != NO_AXIS:
        stride = 0.0
        for k in range(walker.quadratic.count):
            stride += abs(walker.trial[k] - walker.place[k])
        if not _onto_edge(walker.trial, stride / 300, 3 * stride, fluid, walker):
            return math.inf, False
    elif not is_viable(walker.trial, fluid, walker.region):
        pull_back(walker.place, walker.trial, np.int64(_EDGE_HALVINGS), fluid, walker)
        is_blocked = True
    return fit_traced(TOLERANCE, fluid, problem, walker), is_blocked


@inner_kernel
def _back_to_valley(problem: Problem, walker: Walker) -> None:
    """Move the trial by one step of steepest descent, which undoes the error of a curved valley."""
    quadratic, pull = walker.quadratic, walker.probe
    for k in range(quadratic.count):
        pull[k] = dot(walker.slopes[k], problem.residuals) if 0 < walker.trial[k] < 1 else 0.0
    length = curvature = 0.0
    for k in range(quadratic.count):
        length += pull[k] ** 2
        for j in range(quadratic.count):
            curvature += pull[k] * quadratic.normal[k, j] * pull[j]
    for k in range(quadratic.count if curvature > 0 else 0):
        walker.trial[k] -= length / curvature * pull[k]


@inner_kernel
def _descend(fluid: Fluid, problem: Problem, walker: Walker) -> bool:
    """Step within a trust region until little is gained. Return whether an edge stopped that."""
    walk, quadratic = walker.walk, walker.quadratic
    radius, has_moved = 0.5, True
    for _ in range(_MAX_STEPS):
        if has_moved:
            take_slopes(fluid, problem, walker)
        promised = _plan(radius, walker)
        if not promised > TOLERANCE + 0.01 * max(walk.chi2 - walk.to_beat, 0):
            break
        stride = 0.0
        copy(walker.place, walker.trial)
        for k in range(quadratic.count):
            walker.trial[k] += quadratic.step[k]
            stride = max(
                stride, abs(quadratic.step[k]) / scale_at(walker.place[k], k, walker.region)
            )
            if walk.held != NO_AXIS:
                walker.trial[walk.held] += walk.tilt[k] * quadratic.step[k]
        before = walk.chi2
        chi2, is_blocked = _try(fluid, problem, walker)
        has_moved = chi2 < before + TOLERANCE * is_blocked
        if has_moved:
            _accept(chi2, problem, walker)
            if is_blocked:
                return True
        if before - 0.6 * promised < chi2 < math.inf and not is_blocked:
            _back_to_valley(problem, walker)
            chi2 = _try(fluid, problem, walker)[0]
            if chi2 < walk.chi2:
                _accept(chi2, problem, walker)
                has_moved = True
        achieved = (before - walk.chi2) / promised
        if achieved < 0.25:
            radius = stride / 3
        elif achieved > 0.6:
            radius = min(max(radius, 2 * stride), 2.0)
    return False


@inner_kernel
def _hold_nearest_edge(fluid: Fluid, walker: Walker) -> bool:
    """Choose the axis that crosses the edge most squarely, after a step was blocked."""
    walk, size = walker.walk, walker.quadratic.count
    for reach in (3e-5, 1e-4, 3e-4, 1e-3, 3e-3):
        for k in range(size):
            copy(walker.place, walker.trial)
            walk.outward = math.copysign(1.0, walker.quadratic.step[k])
            step = reach * scale_at(walker.place[k], k, walker.region)
            walker.trial[k] += walk.outward * step
            if 0 <= walker.trial[k] <= 1 and not is_viable(walker.trial, fluid, walker.region):
                walk.held = k
                return _onto_edge(walker.trial, step, 2 * step, fluid, walker)
    return False


@inner_kernel
def walk_down(fluid: Fluid, problem: Problem, walker: Walker) -> None:
    """Go to a local minimum, following the edge wherever the way leads across it."""
    walk, before = walker.walk, math.inf
    for _ in range(12):
        is_blocked = _descend(fluid, problem, walker)
        if walk.held != NO_AXIS:
            walk.held = NO_AXIS
            continue
        if not is_blocked or before - walk.chi2 < TOLERANCE + 0.01 * max(
            walk.chi2 - walk.to_beat, 0
        ):
            break
        before = walk.chi2
        if _hold_nearest_edge(fluid, walker):
            _accept(fit_traced(TOLERANCE, fluid, problem, walker), problem, walker)
        else:
            walk.held = NO_AXIS
    walk.held = NO_AXIS
