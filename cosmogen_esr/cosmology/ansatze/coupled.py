"""The `coupled` ansatz: a vacuum that gains Q = H ρ_vac f(a) from geodesic cold dark matter.

The vacuum, with what the matter has gained since early times, is one conserved fluid of density
ρ = 3a⁻³ ∫ ρ_vac a³ dln a and pressure −ρ_vac. That fluid's history is what this gives. So the
vacuum is −wρ, and cold dark matter is ω_cdm/a³ + (1 + w)ρ.
"""

import math

from cosmogen_esr.arrays import FloatArray, Record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.ansatze.direct import mean_of_cubic, plain_values
from cosmogen_esr.cosmology.background import LEAST_CDM, dark_energy_today, new_expansion
from cosmogen_esr.cosmology.parameters import NEUTRINO_MASS, PLANCK
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions import elementary
from cosmogen_esr.expressions.evaluation import Workspace

_MOST_DOUBT = 3e-3  # in ln ρ_vac, summed over the dense grid and weighted by its share
_LEAST, _MOST = 1e-12, 1e250  # of ρ/ρ_vac

ROOM = [("dark_per_cdm", float)]  # today, in Planck's cosmology


def settings() -> dict[str, float]:
    matter = PLANCK.omega_b + PLANCK.omega_cdm
    dark = dark_energy_today(PLANCK.h, matter, new_expansion(NEUTRINO_MASS))
    return {"dark_per_cdm": dark / PLANCK.omega_cdm}


@inner_kernel
def fill(f: Workspace, steps: FloatArray, density: FloatArray, w: FloatArray, room: Record) -> int:
    """Fill in the history, given f on the grid."""
    rate, last = f.value, len(steps)
    if not plain_values(f, rate):
        return Verdict.IMPRECISE.value
    if not rate[0] > -3:
        return Verdict.EARLY.value
    # From node to node, ρ/ρ_vac − 1 is multiplied by one number and gains another.
    kept, gained = room.w_slope, w
    for i in range(last):
        step = steps[i]
        mean = mean_of_cubic(rate[i], rate[i + 1], f.first[i] * step, f.first[i + 1] * step)
        density[i], rise = mean * step, (3 + mean) * step
        lost = -elementary.expm1(-rise)
        bulge = _bulge((rate[i] - mean) * step, (rate[i + 1] - mean) * step, rise)
        kept[i] = 1 - lost
        gained[i + 1] = (lost / rise if rise != 0 else 1.0) * (3 * step * bulge - rise)
    w[0] = excess = -rate[0] / (3 + rate[0])
    for i in range(last):
        w[i + 1] = excess = min(max(excess * kept[i] + gained[i + 1], _LEAST - 1), _MOST)
    if not excess < _MOST:
        return Verdict.IMPRECISE.value
    density[last] = logarithm = 0.0
    for i in range(last - 1, -1, -1):
        logarithm -= density[i]
        density[i] = logarithm
    is_negative = False
    for i in range(len(w)):
        ratio = max(1 + w[i], _LEAST)
        density[i] = elementary.exp(density[i] + elementary.log(ratio / (1 + excess)))
        w[i] = -1 / ratio
        room.w_slope[i] = w[i] * (rate[i] + 3 * (1 + w[i]))
        is_negative |= (1 + w[i]) * density[i] * f.grid[i] ** 3 * room.dark_per_cdm < LEAST_CDM - 1
    if is_negative:
        return Verdict.NEGATIVE_MATTER.value
    is_doubtful = room.is_dense and not _doubt(f, steps, density, w) < _MOST_DOUBT
    return Verdict.IMPRECISE.value if is_doubtful else Verdict.VIABLE.value


@inline_kernel
def _bulge(left: float, right: float, rise: float) -> float:
    """Return ∫ exp(g) over that of a straight g, if its slopes exceed its `rise` by these."""
    damping = 1 / (1 + rise * rise * (1 / 30))
    even, odd = (left - right) * math.sqrt(damping), (left + right) * rise * damping
    return elementary.exp(min(max(even * (1 / 12) - odd * (1 / 120), -1.0), 1.0))


@inline_kernel
def _doubt(f: Workspace, steps: FloatArray, density: FloatArray, w: FloatArray) -> float:
    """Slopes that do not explain the change in f show that it varies between the nodes."""
    total = share = 0.0
    for i in range(len(steps)):
        change = f.value[i + 1] - f.value[i]
        miss = abs((f.first[i] + f.first[i + 1]) / 2 * steps[i] - change) / 3
        # An error moves all of the vacuum before the step, but at most the whole of that within it.
        before = (miss if miss < abs(change) else abs(change)) * share if share > 0 else 0.0
        share = min(-w[i + 1] * density[i + 1] * f.grid[i + 1] ** 3, 1.0)
        within = min(miss, 1.0) * share if miss < math.inf else 0.0
        total += max(before, within) * steps[i]
    return total
