"""The `quintessence` ansatz: a canonical field that starts at rest, in the potential V₀ f(φ).

Time is N = ln a, φ is in reduced Planck units, and u = dφ/dN. With S = V + the other densities,
H² = S/(3 − u²/2), and the Klein-Gordon equation is

    du/dN = −(3 − u²/2) [u (V + (ρ − p)/2 of the others) + dV/dφ] / S.
"""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, Record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.ansatze.potential import REACH, TABLE, forget_table, look_up, tabulate
from cosmogen_esr.cosmology.background import (
    dark_energy_today,
    new_expansion,
    photons_and_neutrinos,
)
from cosmogen_esr.cosmology.paths import BEND, KNOT, LOG, SLOPE, read_path, time_of_closure
from cosmogen_esr.cosmology.space import START_AXIS
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions import elementary
from cosmogen_esr.expressions.evaluation import POLE, Workspace
from cosmogen_esr.expressions.regridding import evaluate_at

MOST_STEPS = 1024
MOST_TURNS = 6
LONGEST_ROLL = 15.0  # in N, from the field's thawing until today
_MOST_PASSES = 8
_MOST_FUTURE_STEPS = 160
_ANY_START = 1.0  # for a potential from which `phi_i` drops out
_FINEST_BALANCE = 1e-10  # a start's distance from a hilltop, over φ
_SHARPEST = 600.0  # −V″/V; to stay on a sharper hill takes a finer balance
_VIABLE = Verdict.VIABLE.value

# For a search; and for its result, which must be CLASS's even where the field falls off a cliff.
_PRECISION = {
    "step": (0.2, 0.07),  # the longest, in N
    "tolerance": (1e-4, 2e-6),  # of the table
    "stirring": (0.02, 0.002),  # V/ρ_m times the potential's steepness, where the steps begin
    "last_ratio": (12.0, 200.0),  # ρ/ρ_m where the path ends, so Ω_m is 0.08 or 0.005,
    "future": (1.0, 5.0),  # or else so long after today
}
# How far from N = 0 today may be, which only misplaces the radiation: for any Ω_m, and for one.
_OFFSETS = (1.0, 2e-3)
_UNIVERSE = ("ratio", "cold", "massless", "neutrino_early", "neutrino_late")  # over ρ_m today
ROOM = [
    *TABLE,
    *((name, np.float64) for name in _PRECISION if name != "tolerance"),
    *((name, np.float64) for name in ("offset", *_UNIVERSE)),
    ("path", np.float64, MOST_STEPS * KNOT),
    ("length", np.int64),  # of the part in use; 0 if there is no history
    ("today", np.float64),
    ("is_balanced", np.int64),  # on a hilltop, so finely that rounding decides when it falls
    ("direction", np.int64),  # in which the field sets off, or 0
]


def settings(
    is_dense: bool, is_own: bool, h: float, omega_matter: float, mass: float
) -> dict[str, float]:
    """Return the room's fixed values, for a universe with this ω_b + ω_cdm and neutrino mass."""
    expansion, zero = new_expansion(mass), np.zeros(1)
    early = float(photons_and_neutrinos(zero, mass)[0])
    massless = float(expansion.light[-1] - expansion.omega_nu)
    late = math.sqrt(max(expansion.omega_nu**2 - (early - massless) ** 2, 0))
    dark = dark_energy_today(h, omega_matter, expansion)
    densities = dark, omega_matter, massless, early - massless, late
    unit = omega_matter + expansion.omega_nu
    universe = {name: x / unit for name, x in zip(_UNIVERSE, densities, strict=True)}
    precision = {name: values[is_dense] for name, values in _PRECISION.items()}
    return universe | precision | {"offset": _OFFSETS[is_own]}


@inline_kernel
def _start(values: FloatArray) -> float:
    start = values[START_AXIS] if len(values) > START_AXIS else math.nan
    return _ANY_START if math.isnan(start) else start


@inner_kernel
def slope_at_start(values: FloatArray, f: Workspace) -> tuple[float, float]:
    """Return V′/V, or NaN; and about how much a negative V″ multiplies its effect by today.

    The second follows the linearised equation in ΛCDM, where the field's speed grows as exp(K t),
    with K² = 1 − 4V″/(3V) and tanh² t = Ω_Λ.
    """
    if evaluate_at(_start(values), values, f) >= POLE:
        return math.nan, 1.0
    rate = math.sqrt(1 + 4 / 3 * min(max(-f.second[0] / f.value[0], 0.0), _SHARPEST))
    damping = 2 / (rate + 1)
    return f.first[0] / f.value[0], elementary.exp(1.19 * (rate - 1)) * damping**2 * math.sqrt(
        damping
    )


@inner_kernel
def trace(
    values: FloatArray, f: Workspace, density: FloatArray, w: FloatArray, room: Record
) -> int:
    """Find the V₀ that closes the universe, and fill in the history."""
    start, height = _start(values), room.ratio
    for _ in range(_MOST_PASSES):
        verdict = _roll(start, height, values, f, room)
        path = room.path[: room.length]
        room.today = time_of_closure(path, elementary.log(room.ratio))
        if abs(room.today) <= room.offset:
            read_path(path, room.today, room.a[:], room.ln_a[:], density, w, room.w_slope[:])
            has_fallen = room.is_balanced and density[0] > 1 + 1e-6
            return Verdict.IMPRECISE.value if has_fallen else _VIABLE
        if math.isnan(room.today):
            room.length = 0
            return verdict
        # Without radiation, this would be the same path with today at N = 0.
        height *= elementary.exp(3 * room.today)
    room.length = 0
    return Verdict.NO_CLOSURE.value


@inline_kernel
def _others(inverse_a: float, room: Record) -> tuple[float, float]:
    """Return ρ and (ρ − p)/2 of all but the field. The neutrino has one momentum."""
    cube, hot = inverse_a**3, room.neutrino_early * inverse_a
    neutrino = math.sqrt(hot * hot + room.neutrino_late**2)
    massless = room.massless * inverse_a
    density = (room.cold + massless + neutrino) * cube
    return density, (density - (massless + hot * hot / neutrino) * cube * (1 / 3)) * 0.5


@inline_kernel
def _acceleration(u: float, v: float, force: float, others: tuple[float, float]) -> float:
    return (0.5 * u * u - 3) * (u * (v + others[1]) + force) / (v + others[0])


@inner_kernel
def _roll(phi: float, height: float, values: FloatArray, f: Workspace, room: Record) -> int:
    """Follow a field from V = `height`, by Runge-Kutta. Return the fault that ends its path."""
    room.length = room.direction = 0
    forget_table(phi, room)
    if not tabulate(phi, np.int64(0), 0.0, values, f, room):
        return _lost(room)
    value, slope, bend = look_up(phi, room)
    if not abs(value) > 1e-6:
        return Verdict.NEGATIVE_POTENTIAL.value
    room.is_balanced = abs(slope) < _FINEST_BALANCE * abs(bend * phi)
    room.direction = -1 if slope * value > 0 else 1
    amplitude, steepness = height / value, max((slope / value) ** 2, abs(bend / value), 0.5)
    thaw = -elementary.log(steepness * height) / 3
    time, end = thaw + elementary.log(room.stirring) / 3, thaw + LONGEST_ROLL
    inverse_a, ahead_of_today = elementary.exp(-time), 0
    others = _others(inverse_a, room)
    # So far, u has grown as 1/S.
    total = others[0] + height
    power = 6 * (others[0] - others[1]) / total
    u = -3 * amplitude * slope / (power * total + 3 * (others[1] + height))
    phi, turns, least = phi + u / power, 0, height
    for k in range(0, MOST_STEPS * KNOT, KNOT):
        value, slope, bend = look_up(phi, room)
        v, force = amplitude * value, amplitude * slope
        hubble_squared = (v + others[0]) / (3 - 0.5 * u * u)
        kinetic = 0.5 * u * u * hubble_squared
        rho = v + kinetic
        if not (min(v, least) > -1e-4 * rho and rho > 0 and hubble_squared > 0):
            is_negative = min(v, least) <= 0
            return Verdict.NEGATIVE_POTENTIAL.value if is_negative else _lost(room)
        fall = -6 * kinetic / rho
        room.path[k], room.path[k + LOG], room.path[k + SLOPE] = time, elementary.log(rho), fall
        room.path[k + BEND] = 6 * (6 * kinetic + force * u) / rho - fall * fall
        room.length, ratio = k + KNOT, rho / inverse_a**3
        if ahead_of_today or ratio >= room.ratio:
            is_misplaced = not ahead_of_today and abs(time) > room.offset + room.step
            end, ahead_of_today = end if ahead_of_today else time + room.future, ahead_of_today + 1
            is_over = fall < -3 or ratio > room.last_ratio or ahead_of_today > _MOST_FUTURE_STEPS
            if is_misplaced or is_over:
                return Verdict.NO_CLOSURE.value
        if time >= end:
            return Verdict.NO_CLOSURE.value
        du = _acceleration(u, v, force, others)
        direction = np.int64(1 if u + du * room.step / 2 > 0 else -1)
        ahead, behind = phi + direction * REACH * room.cell, phi - direction * room.cell
        is_covered = room.low <= min(ahead, behind) and max(ahead, behind) <= room.high
        floor = 0.1 * rho / abs(amplitude)
        if not (is_covered or tabulate(phi, direction, floor, values, f, room)):
            return _lost(room)
        # A step resolves any oscillation or sudden push, and crosses under three cells.
        travel = (0.5 * room.step) ** 2 * room.per_cell * (u * u * room.per_cell + abs(du))
        haste = 0.2 * abs(amplitude * bend) / hubble_squared + 0.4 * du * du
        step = room.step / math.sqrt(1 + haste + travel)
        shrink = elementary.exp(-step / 2)
        middle, inverse_a = _others(inverse_a * shrink, room), inverse_a * shrink * shrink
        others, before = _others(inverse_a, room), u
        phi, u, least = _advance(phi, u, du, step, amplitude, middle, others, room)
        time, turns = time + step, turns + (u * before < -1e-24)
        if turns > MOST_TURNS:
            break
    return Verdict.OSCILLATES.value


@inline_kernel
def _advance(
    phi: float,
    u: float,
    du: float,
    step: float,
    amplitude: float,
    middle: tuple[float, float],
    end: tuple[float, float],
    room: Record,
) -> tuple[float, float, float]:
    """Return φ and u after a step, and the least V on the way."""
    half = step / 2
    u2, (v2, slope, _) = u + half * du, look_up(phi + half * u, room)
    du2 = _acceleration(u2, amplitude * v2, amplitude * slope, middle)
    u3, (v3, slope, _) = u + half * du2, look_up(phi + half * u2, room)
    du3 = _acceleration(u3, amplitude * v3, amplitude * slope, middle)
    u4, (v4, slope, _) = u + step * du3, look_up(phi + step * u3, room)
    du4 = _acceleration(u4, amplitude * v4, amplitude * slope, end)
    return (
        phi + step * (1 / 6) * (u + 2 * (u2 + u3) + u4),
        u + step * (1 / 6) * (du + 2 * (du2 + du3) + du4),
        min(amplitude * v2, amplitude * v3),
    )


@inline_kernel
def _lost(room: Record) -> int:
    return Verdict.SINGULAR_POTENTIAL.value if room.met_singularity else Verdict.IMPRECISE.value
