"""One model at one point, as the table of ρ(a) and w(a) that engines take."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.compiled import kernel
from cosmogen_esr.cosmology.background import (
    EXTRA,
    HISTORY,
    KIND,
    NODES,
    Expansion,
    dark_energy_today,
    end_of_path,
    new_expansion,
    today_on,
)
from cosmogen_esr.cosmology.fluid import (
    DENSE_GRID,
    DENSITY_FLOOR,
    Universe,
    density_at_nodes,
    judge,
    new_fluid,
    w_slope,
)
from cosmogen_esr.cosmology.parameters import Cosmology
from cosmogen_esr.cosmology.paths import read_path
from cosmogen_esr.cosmology.space import ANSATZE, ROLLING, SPLIT, AnsatzName, check_variable
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.formulas import Formulas

_INVISIBLE = 1e-10  # a share of the total at which no observable depends on w
_STEEPEST = 1e4
_NO_LIMITS = (-np.inf, np.inf)


@dataclass(frozen=True)
class History:
    """Dark energy at each scale factor of `DENSE_GRID`, tamed where nothing can see it.

    If it depends on the cosmology, the first three are Planck's until `at` gives another's.
    """

    density: FloatArray  # ρ/ρ₀
    w: FloatArray
    w_slope: FloatArray  # dw/dln a
    at_background_nodes: FloatArray  # the `HISTORY` that `expand` takes, in any cosmology
    in_universe: Callable[[Universe], "History"] | None = None

    @property
    def is_split(self) -> bool:
        """Whether it is a vacuum of density −wρ, with (1 + w)ρ of cold dark matter."""
        return bool(self.at_background_nodes[KIND] == SPLIT)

    def at(self, cosmology: Cosmology[float], neutrino_mass: float) -> "History":
        """Return the history in this cosmology, or raise `ModelError` if it has none."""
        universe = Universe(cosmology.h, cosmology.omega_b + cosmology.omega_cdm, neutrino_mass)
        if self.is_split:
            dark = dark_energy_today(*universe[:2], new_expansion(neutrino_mass))
            gained = dark * self.density * (1 + self.w) * DENSE_GRID**3
            if gained.min() <= -cosmology.omega_cdm:
                raise ModelError(Verdict.NEGATIVE_MATTER.reason)
        return self if self.in_universe is None else self.in_universe(universe)


def history_of(
    ansatz: AnsatzName,
    formula: Formulas,
    parameters: FloatArray,
    w_limits: tuple[float, float] = _NO_LIMITS,
) -> History:
    """Return the history of one formula, or raise `ModelError` if it has none within limits."""
    check_variable(ansatz, formula)
    history = _traced(ansatz, formula, parameters, w_limits, None)
    if ANSATZE[ansatz].kind != ROLLING:
        return history
    return replace(history, in_universe=partial(_closing, history, ansatz, formula, parameters))


def _closing(
    known: History, ansatz: AnsatzName, formula: Formulas, values: FloatArray, universe: Universe
) -> History:
    """Trace a history that rolls again. If it only just closes the universe, that can fail."""
    try:
        return _traced(ansatz, formula, values, _NO_LIMITS, universe)
    except ModelError:
        packed, curves = known.at_background_nodes, np.zeros((3, len(DENSE_GRID)))
        expansion, grids = new_expansion(universe.neutrino_mass), (DENSE_GRID, np.log(DENSE_GRID))
        if not _read_at(packed, universe.h, universe.omega_matter, expansion, *grids, curves):
            raise
        return History(curves[0], curves[1], curves[2], packed)


@kernel
def _read_at(
    packed: FloatArray,
    h: float,
    omega_matter: float,
    expansion: Expansion,
    a: FloatArray,
    ln_a: FloatArray,
    out: FloatArray,
) -> bool:
    path = packed[EXTRA : end_of_path(packed)]
    today = today_on(path, h, omega_matter, expansion)
    if not math.isnan(today):
        read_path(path, today, a, ln_a, out[0], out[1], out[2])
    return not math.isnan(today)


def _traced(
    ansatz: AnsatzName,
    formula: Formulas,
    parameters: FloatArray,
    w_limits: tuple[float, float],
    universe: Universe | None,
) -> History:
    fluid = new_fluid(ansatz, DENSE_GRID, formula.codes.shape[1], universe)
    load(formula.codes[0], formula.constants, fluid.workspace)
    verdict = Verdict(judge(parameters, 2, w_limits, fluid))
    if verdict != Verdict.VIABLE:
        raise ModelError(verdict.reason)
    floored = fluid.density <= DENSITY_FLOOR
    # A diverging w would make CLASS's cubics overshoot between the nodes.
    wild = (fluid.density * fluid.to_ratio < _INVISIBLE) & ~(np.abs(fluid.w) < 10)
    w = np.where(floored | wild, -1.0, fluid.w)
    w[0] = min(w[0], -1e-9)  # CLASS refuses w = 0 at the start
    slope = np.array([w_slope(fluid, i) for i in range(len(w))])
    slope[-1] = np.clip(slope[-1], -_STEEPEST, _STEEPEST)  # a root of 1 - a has no slope today
    packed = np.zeros(HISTORY)
    density_at_nodes(fluid, packed)
    packed[: len(NODES)] = np.maximum(packed[: len(NODES)], DENSITY_FLOOR)
    return History(
        density=np.maximum(fluid.density, DENSITY_FLOOR),
        w=w,
        w_slope=np.where(floored | wild, 0.0, slope),
        at_background_nodes=packed,
    )
