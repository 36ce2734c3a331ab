"""The linear matter spectrum of any model, from a few runs of CLASS for ΛCDM and our growth.

In Mpc, the transfer function depends only on ω_cdm and ω_b. It is interpolated between runs at a
fixed k·r_s, so that the acoustic wiggles stay in place. The massive neutrino slows the growth of
small scales, which is a power of the growth factor at each k.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cache import PACKAGE, cache_folder, replacing
from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.background import EARLY_NODES, Expansion
from cosmogen_esr.cosmology.history import History, history_of
from cosmogen_esr.cosmology.parameters import NEUTRINO_MASS, PLANCK, Cosmology
from cosmogen_esr.engines.class_build import class_identity
from cosmogen_esr.engines.class_solver import ClassSolver, class_input, shared_input
from cosmogen_esr.engines.halofit import LN_K
from cosmogen_esr.engines.structure import (
    ROOTS,
    TIMES,
    WITH_POWER,
    Structure,
    ln_primordial,
    ln_transfer,
    path_of,
    solved_expansion,
)
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.schema import Campaign

_NODES = 9, 3  # in ln ω_cdm and ln ω_b
_LN_KR = np.linspace(LN_K[0] - 3.5, LN_K[-1] - 2, 768)  # r_s is about e⁻³ Hubble lengths
_TWO_TIMES = np.array([0, 20])  # today and z = 1
# Our growth starts at last scattering. Dark energy before then lowers σ₈ by a few times its share.
_MOST_EARLY_SHARE = 1e-3


@dataclass(frozen=True)
class TransferRange:
    """The settings that one table serves."""

    neutrino_mass: float = NEUTRINO_MASS
    omega_cdm: tuple[float, float] = (0.01, 1.0)
    omega_b: tuple[float, float] = (0.015, 0.032)

    @property
    def file(self) -> Path:
        if self == TransferRange():
            return PACKAGE / "engines" / "calibrations" / "transfer.npz"
        recipe = repr((self, class_identity(), _NODES, WITH_POWER)).encode()
        return (
            cache_folder("calibrations") / f"transfer-{hashlib.sha256(recipe).hexdigest()[:12]}.npz"
        )

    @property
    def runs(self) -> list[Cosmology[float]]:
        """Chebyshev's nodes, each with Ω_m = 0.3."""
        axes = [
            np.exp(np.interp(chebpts1(count), [-1, 1], np.log(ends))).tolist()
            for count, ends in zip(_NODES, (self.omega_cdm, self.omega_b), strict=True)
        ]
        return [
            PLANCK._replace(h=math.sqrt((cdm + b) / 0.3), omega_cdm=cdm, omega_b=b)
            for cdm, b in product(*axes)
        ]

    def place(self, cosmology: Cosmology[float]) -> tuple[float, float]:
        """Return the two densities, mapped from their ranges to [−1, 1]."""
        x, y = (
            2 * math.log(value / low) / math.log(high / low) - 1
            for value, (low, high) in zip(
                (cosmology.omega_cdm, cosmology.omega_b),
                (self.omega_cdm, self.omega_b),
                strict=True,
            )
        )
        return x, y


def transfer_range(campaign: Campaign) -> TransferRange:
    """Return the shipped range, widened to the campaign's priors if they leave it."""

    def widened(name: str) -> tuple[float, float]:
        ends = (*getattr(TransferRange, name), *campaign.parameters.bounds(name))
        return min(ends), max(ends)

    return TransferRange(campaign.neutrino_mass, widened("omega_cdm"), widened("omega_b"))


def measure_transfer(
    cosmology: Cosmology[float], neutrino_mass: float, time_limit: float
) -> FloatArray:
    """Run CLASS. Return ln(Δ²/primordial) as p + q·ln(growth): [p or q, `_LN_KR`]."""
    history = history_of("fluid", parse("1"), np.empty(0))
    shared = shared_input("ppf", neutrino_mass, with_spectra=False) | WITH_POWER
    outputs = ClassSolver(shared, time_limit).run(class_input(history, cosmology, shared))
    expansion = solved_expansion(
        history.at_background_nodes, cosmology, background.new_expansion(neutrino_mass)
    )
    ln_k = _LN_KR - math.log(background.sound_horizon(cosmology.omega_b, expansion))
    transfer = ln_transfer(outputs, cosmology, ROOTS[_TWO_TIMES], ln_k)
    terms = _growth_terms(path_of(expansion).growth[_TWO_TIMES])
    return np.asarray(np.linalg.solve(terms, transfer))


def _growth_terms(growth: FloatArray) -> FloatArray:
    return np.column_stack([np.ones(len(growth)), np.log(growth)])


def save_transfer(runs: Sequence[FloatArray], path: Path) -> None:
    """Write the Chebyshev series through what was measured at a range's `runs`."""
    design = np.kron(*(chebvander(chebpts1(count), count - 1) for count in _NODES))
    series = np.linalg.solve(design, np.reshape(runs, (len(runs), -1)))
    with replacing(path) as temporary:
        np.savez_compressed(temporary, series=series.astype(np.float32))


@dataclass(frozen=True)
class Transfer:
    covered: TransferRange
    series: FloatArray
    room: Expansion

    def __call__(self, history: History, cosmology: Cosmology[float]) -> Structure:
        return self.structure(history.at_background_nodes, cosmology)

    def structure(self, density: FloatArray, cosmology: Cosmology[float]) -> Structure:
        expansion = solved_expansion(density, cosmology, self.room)
        path, place = path_of(expansion), self.covered.place(cosmology)
        first, second = (
            np.cos(np.arange(count) * math.acos(min(max(x, -1), 1)))
            for count, x in zip(_NODES, place, strict=True)
        )
        ln_kr = LN_K + np.log(background.sound_horizon(cosmology.omega_b, expansion))
        tables = (np.outer(first, second).ravel() @ self.series).reshape(2, -1)
        parts = np.array([np.interp(ln_kr, _LN_KR, table) for table in tables])
        parts[0] += ln_primordial(cosmology, LN_K)
        is_covered = max(map(abs, place)) < 1 + 1e-9
        is_late = expansion["dark_fraction"][2 : EARLY_NODES + 1].max() < _MOST_EARLY_SHARE
        ln_linear = _growth_terms(path.growth[TIMES]) @ parts
        return Structure(path, ln_linear, bool(is_covered and is_late))


@cache
def load_transfer(covered: TransferRange) -> Transfer:
    with np.load(covered.file) as arrays:
        series = arrays["series"].astype(float)
    return Transfer(covered, series, background.new_expansion(covered.neutrino_mass))
