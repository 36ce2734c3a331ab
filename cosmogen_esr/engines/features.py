"""The few numbers through which a model reaches the CMB and σ₈."""

from typing import NamedTuple

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.compiled import kernel
from cosmogen_esr.cosmology.background import (
    PANELS,
    Expansion,
    acoustic_angle,
    grow,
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


FEATURE = Features(*range(len(Features._fields)))
_EQUALITY_NODE, _STAR_NODE, _AFTER_NODE = 3, 5, 10


@kernel
def measure(point: FloatArray, expansion: Expansion, out: FloatArray) -> None:
    """Fill in the features at a point, after `expand`."""
    grow(point[INDEX.omega_b] + point[INDEX.omega_cdm], expansion)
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
    out[FEATURE.angle] = acoustic_angle(point[INDEX.omega_b], expansion)
    out[FEATURE.omega_cdm] = point[INDEX.omega_cdm]
    out[FEATURE.omega_b] = point[INDEX.omega_b]
    out[FEATURE.n_s] = point[INDEX.n_s]
    out[FEATURE.tau_reio] = point[INDEX.tau_reio]
    out[FEATURE.logA] = point[INDEX.logA]
    out[FEATURE.ln_h] = elementary.log(point[INDEX.h])
    out[FEATURE.growth] = expansion.growth[PANELS]
    out[FEATURE.lag_far] = far
    out[FEATURE.lag] = middle
    out[FEATURE.lag_near] = near
    out[FEATURE.isw] = isw
    out[FEATURE.isw_far] = isw_far
    out[FEATURE.dark_equality] = expansion.dark_fraction[_EQUALITY_NODE]
    out[FEATURE.dark_star] = expansion.dark_fraction[_STAR_NODE]
    out[FEATURE.dark_after] = expansion.dark_fraction[_AFTER_NODE]
