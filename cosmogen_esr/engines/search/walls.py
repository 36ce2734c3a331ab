"""The most dark energy that a history allows, as a constraint on the cosmological parameters.

With more, a field has left its path before today, or a vacuum has taken all of the dark matter.
A wall is the least ratio of that matter to dark energy, or 0 if there is none.
"""

import math

from cosmogen_esr.arrays import FloatArray, Record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.background import (
    EXTRA,
    LEAST_CDM,
    NODES,
    Expansion,
    dark_energy_today,
    end_of_path,
    kind_of,
)
from cosmogen_esr.cosmology.parameters import INDEX
from cosmogen_esr.cosmology.paths import time_of_closure
from cosmogen_esr.cosmology.space import ROLLING, SPLIT
from cosmogen_esr.engines.search.quadratic import Quadratic, keep_under

_HALVINGS = 22
_CLEARANCE = 1 + 1e-9


@inline_kernel
def _amounts(history: FloatArray, point: FloatArray, expansion: Expansion) -> tuple[float, float]:
    """Return dark energy, and the matter that it is held against."""
    matter = point[INDEX.omega_b] + point[INDEX.omega_cdm]
    held = point[INDEX.omega_cdm] if kind_of(history) == SPLIT else matter + expansion.omega_nu
    return dark_energy_today(point[INDEX.h], matter, expansion), held


@inner_kernel
def find_wall(
    history: FloatArray, near: FloatArray, far: FloatArray, expansion: Expansion
) -> float:
    """Return any wall, given a point at which the history is not defined, and one where it is."""
    wall = 0.0
    if kind_of(history) == SPLIT:
        for i in range(len(NODES)):
            wall = max(
                wall, history[i] * (1 + history[EXTRA + i]) * NODES[i] ** 3 / (LEAST_CDM - 1)
            )
    elif kind_of(history) == ROLLING:
        path = history[EXTRA : end_of_path(history)]
        inside, outside = _amounts(history, near, expansion), _amounts(history, far, expansion)
        low, high = math.log(inside[0] / inside[1]), math.log(outside[0] / outside[1])
        if low < high and not math.isnan(time_of_closure(path, low)):
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                is_open = math.isnan(time_of_closure(path, middle))
                low, high = (low, middle) if is_open else (middle, high)
            wall = math.exp(-low)
    return wall * _CLEARANCE


@inner_kernel
def back_off(
    wall: float, history: FloatArray, box: Record, expansion: Expansion, point: FloatArray
) -> None:
    """Lower h to the wall, as far as its prior allows."""
    dark, held = _amounts(history, point, expansion)
    if dark * wall > held:
        h = math.sqrt(point[INDEX.h] ** 2 - dark + held / wall)
        point[INDEX.h] = max(h, box.lower[INDEX.h])


@inner_kernel
def keep_inside(
    wall: float,
    history: FloatArray,
    box: Record,
    expansion: Expansion,
    point: FloatArray,
    quadratic: Quadratic,
) -> float:
    """Turn a planned step along the wall, if it would cross. Return what that costs in χ²."""
    dark, held = _amounts(history, point, expansion)
    for k in range(box.count):
        index, slope = box.free[k], 0.0
        if index == INDEX.h:
            slope = 2 * point[index] * wall
        elif index in (INDEX.omega_cdm, INDEX.omega_b):
            slope = -wall - (index == INDEX.omega_cdm or kind_of(history) != SPLIT)
        quadratic.limit[k] = slope
    return keep_under(max(held - dark * wall, 0.0), quadratic)
