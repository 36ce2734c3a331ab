"""Where in a region a field rolls by a given amount, found without integrating its path.

A start's grade is V′/V there, times the boost that a hilltop gives. By today, the field has lost
about a quarter of the grade squared in ln ρ. So data hold a potential to a contour of the grade,
which beside a hilltop or a cliff is far narrower than the spacing of any trials.
"""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, Integer, Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.ansatze.quintessence import slope_at_start
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.region import AXES, move_to, place_at, scale_at

GENTLE = 0.45
"""A grade whose effect real data can just see."""
MOST_CROSSINGS = 1024
_LINES = {2: 17, 3: 7}
_LINE_GAPS = 19  # so that no inner sample is on another line
_HALVINGS = 36  # of a gap that holds the contour,
_BLIND_HALVINGS = 7  # and of one that may
_SECANT_STEPS = 40

Crossings = Record
"""The places at which a lattice of lines crosses the contours of a grade of about ±`GENTLE`."""
_CROSSINGS = np.dtype(
    [
        ("lines", np.int64),  # side by side, along each other axis
        ("used", np.int64),
        ("quantiles", np.float64, (MOST_CROSSINGS, AXES)),
        ("grade", np.float64, MOST_CROSSINGS),
        ("line", np.float64, AXES),  # the quantiles of the latest place
        ("ahead", np.float64, (_HALVINGS + 2, 2)),  # a stack of quantiles, with their grades
    ],
    align=True,
)


def new_crossings(axes: int) -> Crossings:
    return new_record(_CROSSINGS, lines=_LINES[axes])


@inner_kernel
def _slope_at(place: FloatArray, fluid: Fluid, region: Record) -> tuple[float, float]:
    move_to(place, region)
    return slope_at_start(region.parameters[:], fluid.workspace)


@inline_kernel
def grade_at(place: FloatArray, fluid: Fluid, region: Record) -> float:
    slope, boost = _slope_at(place, fluid, region)
    return slope * boost


@inline_kernel
def _grade_on_line(k: Integer, x: float, fluid: Fluid, region: Record, found: Crossings) -> float:
    found.line[k] = x
    place_at(found.line[:], region, region.place[:])
    return grade_at(region.place[:], fluid, region)


@inner_kernel
def find_crossings(fluid: Fluid, region: Record, found: Crossings) -> None:
    found.used = 0
    for k in range(region.count):
        for line in range(found.lines ** (region.count - 1)):
            for other in range(region.count):
                if other != k:
                    found.line[other] = line % found.lines / (found.lines - 1)
                    line //= found.lines
            _scan(k, fluid, region, found)


@inner_kernel
def _scan(k: Integer, fluid: Fluid, region: Record, found: Crossings) -> None:
    x, grade = 0.0, _grade_on_line(k, 0.0, fluid, region, found)
    for gap in range(_LINE_GAPS):
        top, new = 0, (gap + 1) / _LINE_GAPS
        while top >= 0:
            found.ahead[top, 0] = new
            found.ahead[top, 1] = _grade_on_line(k, new, fluid, region, found)
            while top >= 0:
                far, other = found.ahead[top, 0], found.ahead[top, 1]
                if _hides_contour(grade, other, (far - x) * _LINE_GAPS):
                    top, new = top + 1, (x + far) / 2
                    break
                if (abs(grade) <= GENTLE) != (abs(other) <= GENTLE):
                    is_near = abs(grade) <= GENTLE
                    _add(k, x if is_near else far, grade if is_near else other, found)
                x, grade, top = far, other, top - 1


@inline_kernel
def _hides_contour(left: float, right: float, width: float) -> bool:
    """Return whether to halve a gap with these grades at its ends. Whole ones are 1 wide."""
    is_blind = width <= 0.5**_BLIND_HALVINGS
    if math.isnan(left) or math.isnan(right):
        return math.isnan(left) != math.isnan(right) and not is_blind
    least, most = min(abs(left), abs(right)), max(abs(left), abs(right))
    if width <= 0.5**_HALVINGS or most <= GENTLE:
        return False
    # Between opposite slopes there is a flat place, or a pole.
    return left * right < 0 or least <= 0.7 * GENTLE


@inline_kernel
def _add(k: Integer, x: float, grade: float, found: Crossings) -> None:
    if found.used < MOST_CROSSINGS and abs(grade) > 0.1 * GENTLE:
        found.line[k], found.grade[found.used] = x, grade
        for axis in range(AXES):
            found.quantiles[found.used, axis] = found.line[axis]
        found.used += 1


@inner_kernel
def miss_at(place: FloatArray, grade: float, fluid: Fluid, region: Record) -> tuple[float, float]:
    """Return how far V′/V is from what would give this grade, and the size of that."""
    slope, boost = _slope_at(place, fluid, region)
    return slope - grade / boost, abs(grade) / boost


@inner_kernel
def onto_contour(place: FloatArray, k: Integer, grade: float, fluid: Fluid, region: Record) -> bool:
    """Move a place along an axis to a grade, by secants. It stops at a bound in the way."""
    x, reach = place[k], 0.5 * scale_at(place[k], k, region)
    before = missed_before = below = above = math.nan
    for _ in range(_SECANT_STEPS):
        place[k] = x
        miss, size = miss_at(place, grade, fluid, region)
        if abs(miss) < 2e-4 * size:
            return True
        if math.isnan(miss):
            if math.isnan(before):
                return False
            x = (x + before) / 2
            continue
        below, above = (x, above) if miss < 0 else (below, x)
        step = (before - x) * miss / (miss - missed_before)
        if math.isnan(before):
            step = math.copysign(1e-7 * reach, 0.5 - x)
        is_slow = abs(miss) > 0.5 * abs(missed_before)
        before, missed_before = x, miss
        x = min(max(x + min(max(step, -reach), reach), 0.0), 1.0)
        if not math.isnan(below + above) and (is_slow or not (x - below) * (x - above) < 0):
            x = (below + above) / 2
        if not abs(x - before) > 0:
            break
    return False
