"""Matter along the line of sight: from our background or from CLASS, to what lensing needs."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.background import EARLY_NODES, HUBBLE_LENGTH, LATE_ROOTS, Expansion
from cosmogen_esr.cosmology.parameters import Cosmology
from cosmogen_esr.engines.class_solver import ClassInput
from cosmogen_esr.engines.halofit import LN_K, halofit
from cosmogen_esr.likelihoods.observables import interpolation
from cosmogen_esr.likelihoods.shear import MULTIPOLES, REDSHIFTS, SLICES, LightCone

WITH_POWER: ClassInput = {"z_max_pk": 6.5, "P_k_max_1/Mpc": 10}
"""What makes CLASS return the linear spectrum. Halofit needs little of it at higher k."""
ROOTS = (1 + np.append(0, REDSHIFTS)) ** -0.5
"""s = √a today, and then at each step along the line of sight."""
TIMES = np.append(0, SLICES + 1)
"""The places in `ROOTS` at which spectra are given."""

_LN_PIVOT = math.log(0.05)
_FROM_EDGES = interpolation(LATE_ROOTS[::2], ROOTS).toarray()
_FROM_NODES = interpolation(LATE_ROOTS, ROOTS).toarray()
_SLOPES = (interpolation(LATE_ROOTS, ROOTS * (1 + 1e-7)).toarray() - _FROM_NODES) / 2e-7  # in ln a


class Path(NamedTuple):
    """The background at `ROOTS`. Densities are 8πGρ/3c², and lengths are in Mpc."""

    distance: FloatArray
    total: FloatArray  # H²/c²
    matter: FloatArray  # with the massive neutrino
    dark_enthalpy: FloatArray  # ρ + p of dark energy
    growth: FloatArray  # in any unit
    neutrino_share: float  # of matter, today


class Structure(NamedTuple):
    path: Path
    ln_linear: FloatArray  # ln Δ², [`TIMES`, `LN_K`]
    is_trusted: bool = True


def solved_expansion(
    density: FloatArray, cosmology: Cosmology[float], room: Expansion
) -> Expansion:
    """Return the background and the growth. `room` is any expansion with the same neutrino."""
    expansion, matter = room.copy(), cosmology.omega_b + cosmology.omega_cdm
    background.expand(density, cosmology.h, matter, expansion)
    background.grow(matter, expansion)
    return expansion


def path_of(expansion: Expansion) -> Path:
    """Return a path whose growth is a while matter dominates."""
    late = slice(EARLY_NODES, None)
    total = (2 * LATE_ROOTS / expansion["rate"][late]) ** 2  # ρa⁴, as the next three
    dark = total * expansion["dark_fraction"][late]
    a = LATE_ROOTS**2
    matter = total - dark - expansion["light"][late] + expansion["omega_nu"] * a
    unit = 1 / (HUBBLE_LENGTH**2 * ROOTS**6)
    return Path(
        distance=HUBBLE_LENGTH * (_FROM_EDGES @ expansion["distance"]),
        total=unit * (_FROM_NODES @ (total / a)),
        matter=unit * (_FROM_NODES @ (matter / a)),
        dark_enthalpy=_SLOPES @ (dark / a**4) / (-3 * HUBBLE_LENGTH**2),
        growth=ROOTS**2 * (_FROM_EDGES @ expansion["growth"]),
        neutrino_share=expansion["omega_nu"] / matter[-1],
    )


def ln_primordial(cosmology: Cosmology[float], ln_k: FloatArray) -> FloatArray:
    return cosmology.logA - math.log(1e10) + (cosmology.n_s - 1) * (ln_k - _LN_PIVOT)


def ln_transfer(
    outputs: Mapping[str, Any], cosmology: Cosmology[float], roots: FloatArray, ln_k: FloatArray
) -> FloatArray:
    """Return ln of CLASS's linear Δ² over the primordial one, [time, wavenumber]."""
    from scipy.interpolate import CubicSpline  # slow to load, and the fast engine needs none

    own = np.log(outputs["k"])
    ln_power = CubicSpline((1 + outputs["power_z"]) ** -0.5, np.log(outputs["power"].T))(roots)
    known = ln_power + 3 * own - math.log(2 * math.pi**2) - ln_primordial(cosmology, own)
    # Modes that entered the horizon before equality have amplitudes that are linear in ln k.
    rise = (np.exp((known[:, -3] - known[:, -1]) / 2) - 1) / (own[-3] - own[-1])
    beyond = 2 * np.log1p(rise[:, None] * (ln_k - own[-1]).clip(0))
    return np.asarray(CubicSpline(own, known, axis=1)(ln_k.clip(max=own[-1])) + beyond)


def structure_from(outputs: Mapping[str, Any], cosmology: Cosmology[float]) -> Structure:
    """Return the structure in a run of CLASS that had `WITH_POWER`."""
    from scipy.interpolate import CubicSpline

    columns = [outputs[name] for name in ("distance", "H", "matter", "dark_enthalpy", "growth")]
    spline = CubicSpline((1 + outputs["z"]) ** -0.5, columns, axis=1)
    distance, hubble, matter, enthalpy, growth = spline(ROOTS)
    path = Path(distance, hubble**2, matter, enthalpy, growth, outputs["neutrino_share"])
    transfer = ln_transfer(outputs, cosmology, ROOTS[TIMES], LN_K)
    return Structure(path, transfer + ln_primordial(cosmology, LN_K))


def light_cone(structure: Structure, h: float) -> LightCone:
    path, times = structure.path, TIMES[1:]
    k = (MULTIPOLES + 0.5) / path.distance[times, None]
    share = path.matter / path.total
    enthalpy = path.dark_enthalpy[times] / path.total[times]
    spectrum = halofit(
        structure.ln_linear[1:], np.log(k), share[times], enthalpy, path.neutrino_share, h
    )
    return LightCone(
        distance=path.distance[1:],
        hubble=np.sqrt(path.total[1:]),
        matter=path.matter[1:] / (1 + REDSHIFTS) ** 3,
        growth=path.growth[1:] / path.growth[0],
        Omega_m=share[0],
        power=2 * math.pi**2 * spectrum / (k * k * k),
    )
