"""The few numbers through which a model reaches the CMB and σ₈."""

from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.cosmology.background import (
    NODES,
    PANELS,
    Expansion,
    acoustic_angle,
    grow,
    grow_as_smooth,
)
from cosmogen_esr.cosmology.parameters import INDEX
from cosmogen_esr.expressions import elementary


class Features(NamedTuple):
    """The place of each in an array. Below, x = χ/χ*, and the lag is 1 − `Expansion.growth`."""

    angle: int  # θ*
    omega_cdm: int
    omega_b: int
    n_s: int
    tau_reio: int
    logA: int
    ln_h: int
    growth: int  # today
    lag_far: int  # ∫ lag dx: this and the next two set the lensing
    lag: int  # ∫ lag (1 − x)² dx
    lag_near: int  # ∫ lag (1 − x)⁸ dx
    isw: int  # ∫ (d lag/dx)² x/(x + 0.1) dx, the late ISW power in Limber's approximation
    isw_far: int  # ∫ (d lag/dx)² x dx
    dark_equality: int  # dark energy's share of the total at z ≈ 2800
    dark_star: int  # at z ≈ 1170
    dark_after: int  # at z ≈ 150
    # A split history has the above as the smooth fluid with its expansion has them, and then:
    extra_growth: int  # how its own differ from those
    extra_lag_far: int
    extra_lag: int
    extra_lag_near: int
    extra_isw: int
    extra_isw_far: int
    gain: int  # ln of matter's ρa³ today, over that at last scattering
    gain_early: int  # the share of the total that matter has gained by z ≈ 1170


FEATURE = Features(*range(len(Features._fields)))
SMOOTH_FEATURES = FEATURE.extra_growth
"""How many a smooth history has."""
_EQUALITY_NODE, _STAR_NODE, _AFTER_NODE = 3, 5, 10


@inner_kernel
def _measure_growth(first: Integer, expansion: Expansion, out: FloatArray) -> None:
    """Fill in the six features from `growth` on, at this place."""
    distance, growth, parts = expansion.distance, expansion.growth, expansion.room
    per_distance = 1 / distance[0]
    for i in range(expansion.panels):
        x = (distance[i] + distance[i + 1]) / 2 * per_distance
        width = (distance[i] - distance[i + 1]) * per_distance
        area = width * (1 - (growth[i] + growth[i + 1]) / 2)
        power = (growth[i] - growth[i + 1]) ** 2 * x / (width * (x + 0.1))
        parts[0, i] = area
        parts[1, i] = area * (1 - x) ** 2
        parts[2, i] = area * (((1 - x) ** 2) ** 2) ** 2
        parts[3, i], parts[4, i] = power, power * (x + 0.1)
    far = middle = near = isw = isw_far = 0.0
    for i in range(PANELS):
        far, middle, near = far + parts[0, i], middle + parts[1, i], near + parts[2, i]
        isw, isw_far = isw + parts[3, i], isw_far + parts[4, i]
    for i, feature in enumerate((expansion.growth[PANELS], far, middle, near, isw, isw_far)):
        out[first + i] = feature


@inline_kernel
def copy_parameters(point: FloatArray, out: FloatArray) -> None:
    """Fill in the features that are parameters themselves."""
    out[FEATURE.omega_cdm] = point[INDEX.omega_cdm]
    out[FEATURE.omega_b] = point[INDEX.omega_b]
    out[FEATURE.n_s] = point[INDEX.n_s]
    out[FEATURE.tau_reio] = point[INDEX.tau_reio]
    out[FEATURE.logA] = point[INDEX.logA]


@kernel
def measure(point: FloatArray, expansion: Expansion, out: FloatArray) -> None:
    """Fill in the features at a point, after `expand`. This does a `grow`."""
    matter = point[INDEX.omega_b] + point[INDEX.omega_cdm]
    grow_as_smooth(matter, expansion)
    _measure_growth(np.int64(FEATURE.growth), expansion, out)
    out[FEATURE.angle] = acoustic_angle(point[INDEX.omega_b], expansion)
    copy_parameters(point, out)
    out[FEATURE.ln_h] = elementary.log(point[INDEX.h])
    out[FEATURE.dark_equality] = expansion.dark_fraction[_EQUALITY_NODE]
    out[FEATURE.dark_star] = expansion.dark_fraction[_STAR_NODE]
    out[FEATURE.dark_after] = expansion.dark_fraction[_AFTER_NODE]
    for i in range(SMOOTH_FEATURES, len(FEATURE)):
        out[i] = 0.0
    if expansion.is_split:
        grow(matter, expansion)
        _measure_growth(np.int64(FEATURE.extra_growth), expansion, out)
        for i in range(FEATURE.gain - FEATURE.extra_growth):
            out[FEATURE.extra_growth + i] -= out[FEATURE.growth + i]
        out[FEATURE.gain] = elementary.log(expansion.inertia[len(NODES) - 1])
        out[FEATURE.gain_early] = expansion.gained[_STAR_NODE] * expansion.rate[_STAR_NODE] ** 2 / 4
