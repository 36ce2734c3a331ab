"""The CLASS runs that calibrate the fast engine: where they are, and what dark energy they have."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.history import History, history_of
from cosmogen_esr.cosmology.parameters import INDEX, LIMITS, NEUTRINO_MASS, PLANCK, Cosmology
from cosmogen_esr.errors import InputError, ModelError
from cosmogen_esr.expressions.parsing import parse

SPREAD = Cosmology(
    h=0, omega_cdm=0.004, omega_b=3e-4, n_s=0.01, tau_reio=0.012, logA=0.03, A_planck=0
)
"""The standard deviation of each parameter among the runs. The acoustic angle sets h."""
_ANGLE_SPREAD = 8e-4  # relative; Planck measures it to 3e-4
_H_RANGE = (0.5, 0.95)


@dataclass(frozen=True)
class DesignPoint:
    history: History
    cosmology: Cosmology[float]


def design(
    centre: Cosmology[float], neutrino_mass: float, runs: int, is_coupled: bool = False
) -> list[DesignPoint]:
    """Return quasi-random points around `centre`, all near the acoustic angle that Planck sees."""
    history_at = _coupled_history if is_coupled else _history
    points = list(islice(_points(centre, neutrino_mass, history_at), runs))
    if len(points) < runs:
        raise InputError(
            f"the fast engine cannot be calibrated at omega_b = {centre.omega_b:g} and omega_cdm = "
            f"{centre.omega_cdm:g}: no h from {_H_RANGE[0]} to {_H_RANGE[1]} fits the CMB there."
        )
    return points


def _points(
    centre: Cosmology[float], neutrino_mass: float, history_at: Callable[[FloatArray, int], History]
) -> Iterator[DesignPoint]:
    from scipy.stats import norm, qmc  # slow to load, and only a new calibration needs them

    expansion = background.new_expansion(neutrino_mass)
    observed = _angle(
        np.ones(len(background.NODES)), PLANCK, background.new_expansion(NEUTRINO_MASS)
    )
    for index, draws in enumerate(qmc.Sobol(15, rng=0).random(4096)):
        normal = norm.ppf(0.005 + 0.99 * draws[:8])
        if index % 7 == 0:  # where models end up when h cannot reach the angle
            normal[[INDEX.omega_cdm, -1]] *= 3
        values = np.array(centre) + np.array(SPREAD) * normal[:7]
        cosmology = Cosmology(*np.clip(values, *np.array(LIMITS).T).tolist())
        angle = observed * (1 + _ANGLE_SPREAD * normal[-1])
        with suppress(ModelError):  # a coupling can leave no dark matter
            history = history_at(draws[8:], index)
            if h := _h_for(angle, history.at_background_nodes, cosmology, expansion):
                cosmology = cosmology._replace(h=h)
                yield DesignPoint(history.at(cosmology, neutrino_mass), cosmology)


def _coupled_history(draws: FloatArray, index: int) -> History:
    """Return f = f_past + (f_today − f_past)·aᵖ, perhaps with an early decay or a late burst."""
    today, past, power, amount, end, suddenness, scale = draws.tolist()
    reach = min(1, 0.25 + scale)
    f_today, f_past = reach * (-3.5 + 5 * today), reach * (-1 + 2.2 * past)
    coupling = f"{f_past!r} + {f_today - f_past!r}*a**{0.5 * 40**power!r}"
    if index % 6 == 0:
        a_end = 0.1 * 10**-end
        coupling += f" - {(2 + 0.9 * amount + f_past) * a_end!r}/(a + {a_end!r})"
    elif index % 5 in (1, 3):
        # Distances hardly see a late burst, so a good fit can lose nearly all its dark matter.
        p, share = 8 * 12**suddenness, 0.4 - 0.9 * amount**3
        coupling = f"{f_past / 3!r} + {-(p + 3) * math.log(1 - share)!r}*a**{p!r}"
    return history_of("coupled", parse(coupling), np.empty(0))


def _history(draws: FloatArray, index: int) -> History:
    """Return w = w_past + (w_today − w_past)·aᵖ, perhaps with a part that thaws and then tracks."""
    today, past, power, amount, thaw, slope, scale = draws.tolist()
    # Most best fits lie near w = -1, and the rest anywhere in [-3, 0].
    reach = min(1, 0.15 + 1.2 * scale)
    w_today = -1.05 + reach * (-1.95 + 3 * today)
    w_past = -1 + reach * (-1.6 + 2.4 * past)
    p = 0.3 * 40**power
    density = f"a**({-3 * (1 + w_past)!r})*exp({3 * (w_today - w_past) / p!r}*(1 - a**{p!r}))"
    if index % 3 == 0:
        a_thaw = 10 ** (-1 - 4 * thaw**0.7)
        dilution = 3 - 0.6 * slope**3
        # Matter is 0.45 times dark energy today, so this is up to 3% of it once it has thawed.
        share = 0.03 * 0.45 * amount * max(a_thaw, 1e-3) ** (dilution - 3)
        density += f" + {share!r}/(a + {a_thaw!r})**{dilution!r}"
    return history_of("fluid", parse(f"1/({density})"), np.empty(0))


def _angle(
    density: FloatArray, cosmology: Cosmology[float], expansion: background.Expansion
) -> float:
    background.expand(density, cosmology.h, cosmology.omega_b + cosmology.omega_cdm, expansion)
    return background.acoustic_angle(cosmology.omega_b, expansion)


def _h_for(
    angle: float, density: FloatArray, cosmology: Cosmology[float], expansion: background.Expansion
) -> float | None:
    from scipy.optimize import brentq

    def excess(h: float) -> float:
        return _angle(density, cosmology._replace(h=h), expansion) - angle

    low = max(_H_RANGE[0], 1.1 * math.sqrt(cosmology.omega_b + cosmology.omega_cdm))
    return brentq(excess, low, _H_RANGE[1]) if excess(low) < 0 < excess(_H_RANGE[1]) else None
