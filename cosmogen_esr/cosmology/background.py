"""The expansion of a flat universe, and the linear growth of matter in it.

Densities are in units of the critical density for h = 1, and lengths in c / (100 km/s/Mpc).
Time is s = √a, in which conformal time is nearly linear while matter dominates.
"""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.cosmology.parameters import N_UR, NEUTRINO_TEMPERATURE, T_CMB
from cosmogen_esr.cosmology.paths import KNOT, read_path, time_of_closure
from cosmogen_esr.cosmology.space import ROLLING, SMOOTH, SPLIT
from cosmogen_esr.expressions import elementary
from cosmogen_esr.expressions.elementary import fma

A_STAR = 1 / 1091  # last scattering, held fixed: the calibration absorbs the offset
HUBBLE_LENGTH = 2997.92458  # our unit of length, in Mpc
EARLY_NODES = 6  # Gauss-Legendre nodes before last scattering
PANELS = 20  # steps of Simpson's rule and of Runge-Kutta since then

_BOLTZMANN = 8.617333262e-5  # eV/K
OMEGA_GAMMA = 4.481627e-7 * T_CMB**4  # the factor is 4σ/c³ over the critical density
_MOMENTA = np.polynomial.laguerre.laggauss(40)


def _neutrino_density(a: FloatArray, neutrino_mass: float) -> FloatArray:
    """Return ρa⁴ of the massive neutrino, from its Fermi-Dirac distribution."""
    momentum, weight = _MOMENTA
    mass = neutrino_mass / (_BOLTZMANN * T_CMB * NEUTRINO_TEMPERATURE) * a
    energy = np.hypot(momentum, mass[:, None])
    integral: FloatArray = energy @ (weight * momentum**2 / (1 + np.exp(-momentum)))
    return OMEGA_GAMMA * 15 / math.pi**4 * NEUTRINO_TEMPERATURE**4 * integral


def photons_and_neutrinos(a: FloatArray, neutrino_mass: float) -> FloatArray:
    """Return ρa⁴ of everything but baryons, cold dark matter and dark energy."""
    massless: float = OMEGA_GAMMA * (1 + N_UR * 7 / 8 * (4 / 11) ** (4 / 3))
    return massless + _neutrino_density(a, neutrino_mass)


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
LATE_ROOTS = _S[EARLY_NODES:]
"""s at the edges and the middles of the panels, from last scattering to today."""
_COUNT = len(NODES)
KIND, LENGTH, EXTRA = range(_COUNT, _COUNT + 3)
HISTORY = EXTRA + 36 * KNOT
"""The size of a history, as kernels pass it on: ρ/ρ₀ at `NODES`, and then its `KIND`.

From `EXTRA` on, one that is split has w at `NODES`, and one that rolls has a path of that `LENGTH`.
A smooth one may end after its density.
"""
LEAST_CDM = 1e-3  # the share of cold dark matter that a coupling must leave, at every node
_LN_A = np.log(NODES)
_WIDTHS = np.diff(LATE_ROOTS[::2])
_EDGES = LATE_ROOTS[::2] ** 2
_INVERSE_A = 1 / NODES
_A4 = NODES**4
_SIMPSON = np.zeros(_COUNT)
for _offset, _share in enumerate((1 / 6, 4 / 6, 1 / 6)):
    _SIMPSON[EARLY_NODES + _offset :: 2][:PANELS] += _share * _WIDTHS

DRAG = np.array(
    [
        [0.0182065, 0.0237998, 0.0022026, 0.0054129, 0.0004996],
        [-0.0317833, -0.0223205, -0.0061931, -0.003766, 0.0],
        [-0.0011732, 0.0011223, 0.00185, 0.0, 0.0],
        [0.0009777, 0.0009836, 0.0, 0.0, 0.0],
        [0.0005491, 0.0, 0.0, 0.0, 0.0],
    ]
)
"""ln(r_drag / `sound_horizon`) as a polynomial in `drag_variables`: benchmarks/drag_epoch.py."""

Expansion = Record
_EXPANSION = np.dtype(
    [
        ("light", np.float64, _COUNT),  # `photons_and_neutrinos`, at NODES
        ("omega_nu", np.float64),
        ("omega_b", np.float64),
        ("sound", np.float64, EARLY_NODES),  # the speed of sound at that ω_b, times the weight
        ("rate", np.float64, _COUNT),  # d(conformal time)/ds, at NODES
        ("dark_fraction", np.float64, _COUNT),  # dark energy's share of the total, at NODES
        ("rolled", np.float64, _COUNT),  # ρ/ρ₀ of a history that rolls, at this Ω_m
        ("is_split", np.int64),
        ("gained", np.float64, _COUNT),  # ρa³ that cold dark matter has from the vacuum
        ("inertia", np.float64, _COUNT),  # matter's ρa³ over that at `A_STAR`, and over a
        ("inverse_a", np.float64, _COUNT),
        # The rest is at the edges of the panels, from last scattering to today.
        ("distance", np.float64, PANELS + 1),  # comoving
        ("growth", np.float64, PANELS + 1),  # δρ over what it would be without dark energy
        ("momentum", np.float64, PANELS + 1),  # −a div v, over δ today
        ("room", np.float64, (5, PANELS)),
        # A loop of constant length would be unrolled, and then not be vectorised.
        ("panels", np.int64),
    ],
    align=True,
)


def new_expansion(neutrino_mass: float) -> Expansion:
    light = photons_and_neutrinos(NODES, neutrino_mass)
    omega_nu = _neutrino_density(np.ones(1), neutrino_mass)[0]
    fixed = {"inertia": _INVERSE_A, "inverse_a": _INVERSE_A}
    return new_record(_EXPANSION, light=light, omega_nu=omega_nu, panels=PANELS, **fixed)


@kernel
def dark_energy_today(h: float, omega_matter: float, expansion: Expansion) -> float:
    """Return Ω_DE h² from closure (CosmoGen Eq. 4), given ω_b + ω_cdm."""
    return h * h - omega_matter - float(expansion.light[_COUNT - 1])


@inline_kernel
def kind_of(history: FloatArray) -> int:
    return int(history[KIND]) if len(history) > KIND else SMOOTH


@inline_kernel
def end_of_path(history: FloatArray) -> int:
    return EXTRA + int(history[LENGTH])


@inner_kernel
def today_on(path: FloatArray, h: float, omega_matter: float, expansion: Expansion) -> float:
    """Return the time at which a path closes this universe, or NaN."""
    ratio = dark_energy_today(h, omega_matter, expansion) / (omega_matter + expansion.omega_nu)
    return time_of_closure(path, elementary.log(ratio)) if ratio > 0 else math.nan


@inner_kernel
def _roll(history: FloatArray, h: float, omega_matter: float, out: Expansion) -> bool:
    path, nothing = history[EXTRA : end_of_path(history)], out.rolled[:0]
    today = today_on(path, h, omega_matter, out)
    if not math.isnan(today):
        read_path(path, today, NODES, _LN_A, out.rolled[:], nothing, nothing)
    return not math.isnan(today)


@inner_kernel
def _split(history: FloatArray, omega_dark: float, omega_matter: float, out: Expansion) -> None:
    """Give matter its share of a split history, or take back that of an earlier one."""
    out.is_split = kind_of(history) == SPLIT
    for i in range(_COUNT):
        out.gained[i] = 0.0
        if out.is_split:
            out.gained[i] = omega_dark * history[i] * (1 + history[EXTRA + i]) * NODES[i] ** 3
    omega_m = omega_matter + out.omega_nu
    for i in range(_COUNT):
        mass = (omega_m + out.gained[i]) / (omega_m + out.gained[EARLY_NODES])
        out.inertia[i] = _INVERSE_A[i] * (mass if out.is_split else 1.0)


@kernel
def expand(history: FloatArray, h: float, omega_matter: float, out: Expansion) -> None:
    """Solve the Friedmann equation (CosmoGen Eq. 7) for a `HISTORY`."""
    omega_dark = dark_energy_today(h, omega_matter, out)
    omega_dark = omega_dark if omega_dark > 0 else math.nan
    density, kind = history, kind_of(history)
    if kind == ROLLING:
        density = out.rolled[:]
        omega_dark = omega_dark if _roll(history, h, omega_matter, out) else math.nan
    if kind == SPLIT or out.is_split:
        _split(history, omega_dark, omega_matter, out)
    for i in range(_COUNT):
        dark = omega_dark * density[i] * _A4[i]
        inverse = 1 / math.sqrt(fma(omega_matter, NODES[i], out.light[i]) + dark)  # 1/(a²H)
        out.rate[i] = 2 * _S[i] * inverse
        out.dark_fraction[i] = dark * inverse * inverse
    distance = 0.0
    out.distance[PANELS] = distance
    for panel in range(PANELS - 1, -1, -1):
        i = EARLY_NODES + 2 * panel
        distance += _WIDTHS[panel] * (1 / 6) * (out.rate[i] + 4 * out.rate[i + 1] + out.rate[i + 2])
        out.distance[panel] = distance


@inline_kernel
def distance_to(node: int, expansion: Expansion) -> float:
    """Return the comoving distance to one of the `LATE_ROOTS`."""
    panel, i, rate = (node + 1) // 2, EARLY_NODES + node, expansion.rate
    if node % 2 == 0:
        return float(expansion.distance[panel])
    half = _WIDTHS[panel - 1] * (1 / 24) * (5 * rate[i + 1] + 8 * rate[i] - rate[i - 1])
    return float(expansion.distance[panel] + half)


@kernel
def grow(omega_matter: float, out: Expansion) -> None:
    """After `expand`, find the growth of matter."""
    _grow(omega_matter + out.omega_nu + out.gained[EARLY_NODES], out.inertia[:], out)


@inline_kernel
def grow_as_smooth(omega_matter: float, out: Expansion) -> None:
    """The same, as if no part of dark energy were matter."""
    _grow(omega_matter + out.omega_nu, out.inverse_a[:], out)


@inner_kernel
def _grow(omega_m: float, inertia: FloatArray, out: Expansion) -> None:
    """Integrate δ' = μp/a and p' = (3/2) ω_m δ in conformal time, by Runge-Kutta.

    Matter's ρa³ is μ ω_m, and δ is μ δρ/ρ.
    """
    rate = out.rate
    offset = 2 / 3 * out.light[0] / omega_m  # without dark energy, δ = a + offset (Mészáros)
    delta = A_STAR + offset
    p = A_STAR * 2 * _S[EARLY_NODES] / rate[EARLY_NODES]
    out.growth[0], out.momentum[0] = delta, p
    keep_delta, from_p, keep_p, from_delta = out.room[0], out.room[1], out.room[2], out.room[3]
    for panel in range(out.panels):
        i = EARLY_NODES + 2 * panel
        half = _WIDTHS[panel] * 0.5
        t0, t1, t2 = half * rate[i], half * rate[i + 1], half * rate[i + 2]
        u0, u1, u2 = t0 * inertia[i], t1 * inertia[i + 1], t2 * inertia[i + 2]
        v0, v1, v2 = 1.5 * omega_m * t0, 1.5 * omega_m * t1, 1.5 * omega_m * t2
        # The four stages, multiplied out into one matrix, so that steps need not wait on them.
        uv, first, second = u1 * v1, u1 * v0, v1 * u0
        keep_delta[panel] = fma(fma(u2 * v1, 1 + first, first + uv), 2 / 3, 1.0)
        keep_p[panel] = fma(fma(v2 * u1, 1 + second, second + uv), 2 / 3, 1.0)
        from_p[panel] = fma(u0 + u2, fma(uv, 2 / 3, 1 / 3), 4 / 3 * u1)
        from_delta[panel] = fma(v0 + v2, fma(uv, 2 / 3, 1 / 3), 4 / 3 * v1)
    for panel in range(PANELS):
        delta, p = (
            fma(keep_delta[panel], delta, from_p[panel] * p),
            fma(keep_p[panel], p, from_delta[panel] * delta),
        )
        out.growth[panel + 1], out.momentum[panel + 1] = delta, p
    per_contrast = inertia[_COUNT - 1] / delta
    for edge in range(out.panels + 1):
        out.growth[edge] /= _EDGES[edge] + offset
        out.momentum[edge] *= per_contrast


@inline_kernel
def growth_rate(edge: int, omega_matter: float, expansion: Expansion) -> float:
    """Return the velocity's growth rate times δ/a, over δ today, after `grow`."""
    i = EARLY_NODES + 2 * edge
    # On the scale of σ₈ neutrinos do not cluster, and δ grows as a to the power 1 − 3f_ν/5.
    slowing = 1 - 0.6 * expansion.omega_nu / (omega_matter + expansion.omega_nu)
    return float(slowing * expansion.momentum[edge] * expansion.rate[i] / (2 * _S[i] * NODES[i]))


@kernel
def sound_horizon(omega_b: float, expansion: Expansion) -> float:
    """Return the comoving sound horizon at `A_STAR`."""
    if omega_b != expansion.omega_b:  # most fits move it seldom, or never
        expansion.omega_b, loading = omega_b, 0.75 * omega_b / OMEGA_GAMMA
        for i in range(EARLY_NODES):
            expansion.sound[i] = _EARLY_WEIGHT[i] / math.sqrt(3 * (1 + loading * NODES[i]))
    horizon = 0.0
    for i in range(EARLY_NODES):
        horizon += expansion.sound[i] * expansion.rate[i]
    return horizon


@kernel
def acoustic_angle(omega_b: float, expansion: Expansion) -> float:
    """Return the sound horizon over the distance, both at `A_STAR`."""
    return sound_horizon(omega_b, expansion) / float(expansion.distance[0])


@inline_kernel
def angle_response(expansion: Expansion) -> float:
    """Return d ln `acoustic_angle`/d ln Ω_DE h², for dark energy that comes late."""
    middles = edges = 0.0  # two sums, so that neither waits for itself
    for i in range(EARLY_NODES + 1, _COUNT, 2):
        middles += _SIMPSON[i] * expansion.rate[i] * expansion.dark_fraction[i]
        edges += _SIMPSON[i + 1] * expansion.rate[i + 1] * expansion.dark_fraction[i + 1]
    return (middles + edges) / (2 * float(expansion.distance[0]))


@kernel
def drag_variables(omega_b: float, expansion: Expansion) -> tuple[float, float]:
    """Recombination depends only on the baryons and on H at that time. Both are 0 near Planck."""
    return elementary.log(omega_b / 0.0224), elementary.log(expansion.rate[EARLY_NODES] / 4.6)


@kernel
def drag_horizon(omega_b: float, expansion: Expansion) -> float:
    """Return r_drag in Mpc."""
    x, y = drag_variables(omega_b, expansion)
    ratio = 0.0
    for i in range(len(DRAG) - 1, -1, -1):
        row = 0.0
        for j in range(len(DRAG) - 1 - i, -1, -1):
            row = fma(row, y, DRAG[i, j])
        ratio = fma(ratio, x, row)
    return HUBBLE_LENGTH * sound_horizon(omega_b, expansion) * elementary.exp(ratio)
