"""The interacting vacuum in Planck's cosmology, with none of our integrators."""

from typing import NamedTuple

import numpy as np
from scipy.integrate import quad, solve_ivp
from scipy.interpolate import CubicSpline

from cosmogen_esr.cosmology.background import photons_and_neutrinos
from cosmogen_esr.cosmology.parameters import PLANCK

MATTER = PLANCK.omega_b + PLANCK.omega_cdm
_LN_A = np.linspace(-12, 0, 500)
_LIGHT = CubicSpline(_LN_A, photons_and_neutrinos(np.exp(_LN_A), 0.06))
_DARK = PLANCK.h**2 - MATTER - _LIGHT(0)


def constant_coupling(q, a):
    """Return H/(100 km/s/Mpc), and cold dark matter's density in its square."""
    vacuum = _DARK * (3 + q) / 3 * a**q
    cdm = PLANCK.omega_cdm / a**3 - q / (3 + q) * vacuum
    light = photons_and_neutrinos(a, 0.06) / a**4
    return np.sqrt(PLANCK.omega_b / a**3 + cdm + vacuum + light), cdm


class Solution(NamedTuple):
    hubble: np.ndarray
    growth: np.ndarray  # of δ, over today's
    rate: np.ndarray  # the velocity's


def integrated(f, a, neutrino=0.0):
    """Solve both continuity equations, and the second-order one for δ, up to a[-1] = 1.

    `neutrino` is the part of ω_ν that clusters.
    """

    def rates(time, state):
        vacuum, matter, delta, speed = state  # ρ_vac, ρ_m a³, δ and −div v
        scale = np.exp(time)
        hubble = np.sqrt(matter / scale**3 + vacuum + _LIGHT(time) / scale**4)
        transfer = f(scale) * vacuum
        loss = transfer * scale**3
        pull = 1.5 * (matter + neutrino) / scale**3 * delta / hubble
        dilution = loss / (matter + neutrino) * delta
        return transfer, -loss, speed / hubble + dilution, pull - 2 * speed

    def vacuum(time):
        return np.exp(-quad(lambda x: f(np.exp(x)), time, 0)[0])

    today = _DARK / (1 - quad(lambda x: f(np.exp(x)) * vacuum(x) * np.exp(3 * x), -12, 0)[0])
    first, offset = np.exp(-12), 2 / 3 * _LIGHT(-12) / MATTER
    hubble = np.sqrt(MATTER / first**3 + _LIGHT(-12) / first**4)
    start = today * vacuum(-12), MATTER, first + offset, first * hubble
    found = solve_ivp(rates, (-12, 0), start, "DOP853", np.log(a), rtol=1e-9, atol=0)
    density, matter, delta, speed = found.y
    hubble = np.sqrt(matter / a**3 + density + _LIGHT(np.log(a)) / a**4)
    return Solution(hubble, delta / delta[-1], speed / (hubble * delta))
