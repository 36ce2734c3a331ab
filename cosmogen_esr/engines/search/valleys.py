"""Follow the valleys of a field's χ², which run along the contours of its grade.

Gauss-Newton would creep along them. Here each step keeps to a contour, and then fits the grade.
"""

import math

import numpy as np

from cosmogen_esr.arrays import Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.contours import grade_at, miss_at, onto_contour
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.region import scale_at
from cosmogen_esr.engines.search.descents import TOLERANCE, Walker, fit_traced, is_viable
from cosmogen_esr.engines.search.profile import Problem, copy
from cosmogen_esr.likelihoods.vectors import dot

_LEAST_GRADE = 1e-2  # below it, χ² is level
_RETREATS = (0.93, 0.7, 0.4)  # of the grade squared, from a place that is not viable
_CROSSING_STEPS = 14
_FOLLOWING_STEPS = 40
_FIRST_STRIDE = 0.2  # in `scale_at`
_LEAST_STRIDE = 1e-3  # of the first
_BROAD = 6.0  # the change of ln grade over `scale_at`
_NEGLIGIBLE = 0.005  # in χ²,
_SHARE = 0.04  # and of the way to the best χ² so far


@inner_kernel
def _take_bearings(fluid: Fluid, walker: Walker) -> None:
    """Find the grade at the walk's place, and how the miss of that changes along each axis."""
    walk, place, probe = walker.walk, walker.place, walker.probe
    walk.grade = grade_at(place, fluid, walker.region)
    for k in range(walker.region.count):
        copy(place, probe)
        change = math.copysign(1e-7 * scale_at(place[k], k, walker.region), 0.5 - place[k])
        probe[k] += change
        slope = miss_at(probe, walk.grade, fluid, walker.region)[0] / change
        walk.tilt[k] = slope if math.isfinite(slope) else 0.0


@inner_kernel
def _steepest(is_bound_by_prior: bool | np.bool_, walker: Walker) -> int:
    """Return the axis that crosses the contours most squarely; if asked, one not on a bound."""
    best, most = 0, -1.0
    for k in range(walker.region.count):
        x = walker.trial[k]
        steepness = abs(walker.walk.tilt[k]) * scale_at(x, k, walker.region)
        steepness *= 1e-9 if is_bound_by_prior and not 0 < x < 1 else 1.0
        if steepness > most:
            best, most = k, steepness
    return best


@inner_kernel
def _cross(
    grade: float, tolerance: float, ratio: float, fluid: Fluid, problem: Problem, walker: Walker
) -> tuple[float, float]:
    """Fit the grade, from the trial place, which has this one. Return the least χ², and its grade.

    The residuals are nearly linear in the grade squared, up to a wall. The first step changes it
    by `ratio`, and the last is taken on trust. `walk.floor` is left at the best place tried.
    """
    walk, trial, best, chord = walker.walk, walker.trial, walker.centre, walker.slopes[0]
    k, least, gain, length = _steepest(np.True_, walker), math.inf, 0.0, 0.0
    wanted, at, low, high = 1.0, 0.0, 0.0, math.inf  # in the first grade squared
    for attempt in range(_CROSSING_STEPS):
        chi2, level = math.inf, grade * math.sqrt(wanted)
        is_on = attempt == 0 or onto_contour(trial, k, level, fluid, walker.region)
        if (is_on or not 0 < trial[k] < 1) and is_viable(trial, fluid, walker.region):
            chi2 = fit_traced(TOLERANCE, fluid, problem, walker)
            if not is_on:
                wanted = (grade_at(trial, fluid, walker.region) / grade) ** 2
        # Past a wall the residuals turn, and a chord to there would mislead.
        is_walled = length > 0 and not chi2 < least + gain
        if max(chi2, least) < math.inf and abs(wanted - at) > 1e-3 * at and not is_walled:
            for row in range(len(chord)):
                chord[row] = (problem.residuals[row] - best[row]) / (wanted - at)
            length = dot(chord, chord)
        worse = at if chi2 < least else wanted
        if chi2 < least:
            least, at = chi2, wanted
            copy(problem.residuals, best)
            copy(trial, walk.floor)
            copy(problem.point, walker.point)
        low, high = (max(low, worse), high) if worse < at else (low, min(high, worse))
        if not is_on:
            low, high = (wanted, high) if level**2 < at * grade**2 else (low, min(high, wanted))
        if least == math.inf:
            wanted *= _RETREATS[min(attempt, len(_RETREATS) - 1)]
            if attempt == len(_RETREATS):
                break
            continue
        copy(walk.floor, trial)
        if length == 0:
            wanted = at * ratio
            if not low < wanted < high:
                wanted = (at + (low if ratio > 1 else min(high, 2 * at))) / 2
            if attempt > len(_RETREATS) + 1:
                break
            continue
        along = dot(chord, best)
        step = min(max(-along / length, 0.55 * (low - at)), 0.55 * (high - at), 3 * at)
        gain, is_cut = -step * (2 * along + step * length), step != -along / length
        if gain * (1 + 2 * is_cut) < tolerance + _SHARE * max(least - gain - walk.to_beat, 0):
            if is_cut:
                break
            return least - gain, grade * math.sqrt(at + step)
        wanted = at + step
    return least, grade * math.sqrt(at)


@inner_kernel
def enter(tolerance: float, ratio: float, fluid: Fluid, problem: Problem, walker: Walker) -> None:
    """Go from the walk's place to the floor of its valley, if there is any."""
    walk = walker.walk
    walk.chi2 = math.inf
    _take_bearings(fluid, walker)
    copy(walker.place, walker.trial)
    if abs(walk.grade) > _LEAST_GRADE:
        walk.chi2, _ = _cross(walk.grade, tolerance, ratio, fluid, problem, walker)
    if walk.chi2 < math.inf:
        copy(walk.floor, walker.place)


@inner_kernel
def _step(
    j: Integer, k: Integer, stride: float, grade: float, fluid: Fluid, walker: Walker
) -> bool:
    """Put the trial a stride along one axis, and on a contour by means of another."""
    trial, tilt, region = walker.trial, walker.walk.tilt, walker.region
    copy(walker.place, trial)
    trial[j] = min(max(trial[j] + stride, 0.0), 1.0)
    reach = 0.5 * scale_at(trial[k], k, region)
    drift = min(max(-tilt[j] / tilt[k] * (trial[j] - walker.place[j]), -reach), reach)
    for share in (1.0, 0.0):  # the tangent can lead to where there is no potential
        trial[k] = min(max(walker.place[k] + share * drift, 0.0), 1.0)
        if not math.isnan(grade_at(trial, fluid, region)):
            break
    if onto_contour(trial, k, grade, fluid, region):
        return True
    # The valley may leave the prior.
    return not 0 < trial[k] < 1 and onto_contour(trial, j, grade, fluid, region)


@inner_kernel
def _follow_axis(j: Integer, k: Integer, fluid: Fluid, problem: Problem, walker: Walker) -> bool:
    """Search along the floor by one axis, and across it by another. Return whether it turned."""
    walk, place, gaps, rises = walker.walk, walker.place, walker.walk.gaps, walker.walk.rises
    for side in range(2):  # how far off the nearest worse place is, below and above
        gaps[side], rises[side] = (0.0 if place[j] == side else math.inf), math.inf
    first = _FIRST_STRIDE * scale_at(place[j], j, walker.region)
    stride, grade, trend = math.copysign(first, 0.5 - place[j]), walk.grade, 0.0
    for _ in range(_FOLLOWING_STEPS):
        walk.steps += 1
        side, chi2, moved, found = int(stride > 0), math.inf, abs(stride), grade
        wanted = grade * math.exp(min(max(trend * stride, -0.5), 0.5))
        if _step(j, k, stride, wanted, fluid, walker):
            moved = (walker.trial[j] - place[j]) * math.copysign(1.0, stride)
            if moved > 0.01 * abs(stride):
                chi2, found = _cross(wanted, 4 * _NEGLIGIBLE, 0.9, fluid, problem, walker)
            else:
                moved = 0.0
        if chi2 < math.inf:
            trend = math.log(found / grade) / math.copysign(moved, stride)
        if chi2 < walk.chi2:
            # What failed from further off may not fail from here.
            gaps[side] = max(gaps[side] - moved, 1.8 * moved if rises[side] == math.inf else 0.0)
            gaps[1 - side], rises[1 - side] = moved, walk.chi2 - chi2
            rises[side] += walk.chi2 - chi2
            walk.chi2, grade = chi2, found
            copy(walk.floor, place)
            copy(place, walker.trial)
            gaps[side] *= 0 < place[j] < 1
            _take_bearings(fluid, walker)
            steepness = abs(walk.tilt[k]) * scale_at(place[k], k, walker.region)
            if abs(walk.tilt[j]) * scale_at(place[j], j, walker.region) > 3 * steepness:
                return True
        else:
            gaps[side], rises[side] = moved, chi2 - walk.chi2
        stride = _next_stride(first, walker)
        if abs(stride) < _LEAST_STRIDE * first:
            break
    return False


@inline_kernel
def _next_stride(first: float, walker: Walker) -> float:
    """Return where the floor could be lower, or 0."""
    walk, gaps, rises = walker.walk, walker.walk.gaps, walker.walk.rises
    least_gain = _NEGLIGIBLE + _SHARE * max(walk.chi2 - walk.to_beat, 0)
    if max(gaps[0], gaps[1], rises[0], rises[1]) < math.inf and min(gaps[0], gaps[1]) > 0:
        down, up = rises[0] / gaps[0], rises[1] / gaps[1]
        curvature = (down + up) / (gaps[0] + gaps[1])
        vertex = (curvature * gaps[1] - up) / (2 * curvature)
        # A floor can be lopsided, so the parabola alone does not end the search.
        side = int(down * gaps[1] > up * gaps[0])
        if max(down * gaps[1], up * gaps[0]) < 8 * least_gain:
            return 0.0
        if abs(vertex) > 0.15 * gaps[int(vertex > 0)]:
            return float(vertex)
        return float((2 * side - 1) * 0.35 * gaps[side])
    for side in range(2):
        gap, behind, fall = gaps[side], gaps[1 - side], rises[1 - side]
        if gap == math.inf:
            return (2 * side - 1) * (2 * behind if fall < math.inf else first)
        hope = fall / behind * gap if fall < math.inf else (math.inf if gap > first / 5 else 0.0)
        if gap > 0 and hope > 2 * least_gain:
            return float((2 * side - 1) * 0.45 * gap)
    return 0.0


@inner_kernel
def follow(fluid: Fluid, problem: Problem, walker: Walker) -> bool:
    """Go to the lowest place of the valley below the walk's. Return whether there is one."""
    walk, size = walker.walk, walker.region.count
    enter(4 * _NEGLIGIBLE, 0.8, fluid, problem, walker)
    if walk.chi2 == math.inf:
        return False
    _take_bearings(fluid, walker)
    for _ in range(6):
        before, has_turned = walk.chi2, False
        for j in range(size):
            copy(walker.place, walker.trial)
            k = _steepest(np.False_, walker)
            if j != k and not has_turned and walk.tilt[k] != 0:
                has_turned = _follow_axis(j, k, fluid, problem, walker)
        if not has_turned and (size == 2 or before - walk.chi2 < 2 * _NEGLIGIBLE):
            break
    copy(walker.place, walker.trial)
    is_close = walk.chi2 < walk.to_beat + 20 * _NEGLIGIBLE
    if is_close and _cross(walk.grade, TOLERANCE, 0.97, fluid, problem, walker)[0] < math.inf:
        copy(walk.floor, walker.place)
    return True


@inner_kernel
def is_broad(fluid: Fluid, walker: Walker) -> bool:
    """Return whether Gauss-Newton can go on from where `follow` has ended."""
    walk = walker.walk
    copy(walker.place, walker.trial)
    k = _steepest(np.False_, walker)
    size = miss_at(walker.place, walk.grade, fluid, walker.region)[1]
    return bool(abs(walk.tilt[k]) * scale_at(walker.place[k], k, walker.region) < _BROAD * size)
