"""The expansion of a flat universe, and the linear growth of matter in it.

Densities are in units of the critical density for h = 1, and lengths in c / (100 km/s/Mpc).
Time is s = √a, in which conformal time is nearly linear while matter dominates.
"""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.cosmology.parameters import N_UR, NEUTRINO_MASS, NEUTRINO_TEMPERATURE, T_CMB

A_STAR = 1 / 1091  # last scattering, held fixed: the calibration absorbs the offset
EARLY_NODES = 6  # Gauss-Legendre nodes before last scattering
PANELS = 20  # steps of Simpson's rule and of Runge-Kutta since then

_BOLTZMANN = 8.617333262e-5  # eV/K
OMEGA_GAMMA = 4.481627e-7 * T_CMB**4  # the factor is 4σ/c³ over the critical density


def _neutrino_density(a: FloatArray) -> FloatArray:
    """Return ρa⁴ of the massive neutrino, from its Fermi-Dirac distribution."""
    momentum, weight = np.polynomial.laguerre.laggauss(40)
    mass = NEUTRINO_MASS / (_BOLTZMANN * T_CMB * NEUTRINO_TEMPERATURE) * a
    energy = np.hypot(momentum, mass[:, None])
    integral: FloatArray = energy @ (weight * momentum**2 / (1 + np.exp(-momentum)))
    return OMEGA_GAMMA * 15 / math.pi**4 * NEUTRINO_TEMPERATURE**4 * integral


def photons_and_neutrinos(a: FloatArray) -> FloatArray:
    """Return ρa⁴ of everything but baryons, cold dark matter and dark energy."""
    massless: float = OMEGA_GAMMA * (1 + N_UR * 7 / 8 * (4 / 11) ** (4 / 3))
    return massless + _neutrino_density(a)


def _nodes() -> tuple[FloatArray, FloatArray]:
    """Return s at all nodes, and the weights of the early ones."""
    s_star = math.sqrt(A_STAR)
    abscissa, weight = np.polynomial.legendre.leggauss(EARLY_NODES)
    # Panels are narrow at both ends: radiation fades at one, and dark energy rises at the other.
    t = np.linspace(0, 1, PANELS + 1)
    edges = s_star + (1 - s_star) * (0.35 * t + 0.65 * np.sin(math.pi * t / 2) ** 2)
    edges[-1] = 1
    late = np.interp(np.arange(2 * PANELS + 1) / 2, np.arange(PANELS + 1), edges)
    return np.concatenate([s_star * (abscissa + 1) / 2, late]), s_star * weight / 2


_S, _EARLY_WEIGHT = _nodes()
NODES = _S**2
"""The scale factors at which the background needs the density of dark energy."""
_COUNT = len(NODES)
_WIDTHS = np.diff(_S[EARLY_NODES::2])
_INVERSE_A = 1 / NODES
_A4 = NODES**4
_LIGHT = photons_and_neutrinos(NODES)
_LIGHT_TODAY = float(_LIGHT[-1])
OMEGA_NU = float(_neutrino_density(np.ones(1))[0])
_RADIATION = float(_LIGHT[0])


class Expansion(NamedTuple):
    rate: FloatArray  # d(conformal time)/ds, at NODES
    dark_fraction: FloatArray  # dark energy's share of the total, at NODES
    distance: FloatArray  # comoving, at the edges of the panels, from last scattering to today
    growth: FloatArray  # δ over what it would be without dark energy, at the same edges


def new_expansion() -> Expansion:
    return Expansion(np.empty(_COUNT), np.empty(_COUNT), np.empty(PANELS + 1), np.empty(PANELS + 1))


@kernel
def dark_energy_today(h: float, omega_matter: float) -> float:
    """Return Ω_DE h² from closure (CosmoGen Eq. 4), given ω_b + ω_cdm."""
    return h * h - omega_matter - _LIGHT_TODAY


@kernel
def expand(density: FloatArray, omega_dark: float, omega_matter: float, out: Expansion) -> None:
    """Solve the Friedmann equation (CosmoGen Eq. 7) for ρ_DE/ρ_DE,0 given at `NODES`."""
    for i in range(_COUNT):
        dark = omega_dark * density[i] * _A4[i]
        inverse = 1 / math.sqrt(omega_matter * NODES[i] + _LIGHT[i] + dark)  # 1/(a²H)
        out.rate[i] = 2 * _S[i] * inverse
        out.dark_fraction[i] = dark * inverse * inverse
    distance = 0.0
    out.distance[PANELS] = distance
    for panel in range(PANELS - 1, -1, -1):
        i = EARLY_NODES + 2 * panel
        distance += _WIDTHS[panel] * (1 / 6) * (out.rate[i] + 4 * out.rate[i + 1] + out.rate[i + 2])
        out.distance[panel] = distance
    _grow(omega_matter + OMEGA_NU, out.rate, out.growth)


@inner_kernel
def _grow(omega_m: float, rate: FloatArray, growth: FloatArray) -> None:
    """Integrate δ' = p/a and p' = (3/2) ω_m δ, in conformal time, by Runge-Kutta."""
    offset = 2 / 3 * _RADIATION / omega_m  # without dark energy, δ = a + offset (Mészáros)
    delta = A_STAR + offset
    p = A_STAR * 2 * _S[EARLY_NODES] / rate[EARLY_NODES]
    growth[0] = 1
    for panel in range(PANELS):
        i = EARLY_NODES + 2 * panel
        half = _WIDTHS[panel] * 0.5
        t0, t1, t2 = half * rate[i], half * rate[i + 1], half * rate[i + 2]
        u0, u1, u2 = t0 * _INVERSE_A[i], t1 * _INVERSE_A[i + 1], t2 * _INVERSE_A[i + 2]
        v0, v1, v2 = 1.5 * omega_m * t0, 1.5 * omega_m * t1, 1.5 * omega_m * t2
        # The four stages, multiplied out into one matrix, so that steps need not wait on them.
        uv = u1 * v1
        keep_delta = 1 + (2 * u1 * v0 + 2 * uv + 2 * u2 * v1 * (1 + u1 * v0)) * (1 / 3)
        keep_p = 1 + (2 * v1 * u0 + 2 * uv + 2 * v2 * u1 * (1 + v1 * u0)) * (1 / 3)
        from_p = ((u0 + u2) * (1 + 2 * uv) + 4 * u1) * (1 / 3)
        from_delta = ((v0 + v2) * (1 + 2 * uv) + 4 * v1) * (1 / 3)
        delta, p = keep_delta * delta + from_p * p, keep_p * p + from_delta * delta
        growth[panel + 1] = delta / (NODES[i + 2] + offset)


@kernel
def acoustic_angle(omega_b: float, expansion: Expansion) -> float:
    """Return the sound horizon over the distance, both at `A_STAR`."""
    loading = 0.75 * omega_b / OMEGA_GAMMA
    horizon = 0.0
    for i in range(EARLY_NODES):
        horizon += _EARLY_WEIGHT[i] * expansion.rate[i] / math.sqrt(3 * (1 + loading * NODES[i]))
    return horizon / float(expansion.distance[0])
