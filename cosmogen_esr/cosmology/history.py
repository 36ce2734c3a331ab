"""One model at one point, as the table of ρ(a) and w(a) that engines take."""

from dataclasses import dataclass

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology.background import NODES
from cosmogen_esr.cosmology.fluid import DENSE_GRID, DENSITY_FLOOR, judge, new_fluid, w_slope
from cosmogen_esr.cosmology.space import AnsatzName
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.formulas import Formulas

_INVISIBLE = 1e-10  # a share of the total at which no observable depends on w
_STEEPEST = 1e4


@dataclass(frozen=True)
class History:
    """Dark energy at each scale factor of `DENSE_GRID`, tamed where nothing can see it."""

    density: FloatArray  # ρ/ρ₀
    w: FloatArray
    w_slope: FloatArray  # dw/dln a

    @property
    def at_background_nodes(self) -> FloatArray:
        return self.density[np.searchsorted(DENSE_GRID, NODES)]


def history_of(
    ansatz: AnsatzName,
    formula: Formulas,
    parameters: FloatArray,
    w_limits: tuple[float, float] = (-np.inf, np.inf),
) -> History:
    """Return the history of one formula, or raise `ModelError` if it has none within limits."""
    fluid = new_fluid(ansatz, DENSE_GRID, formula.codes.shape[1])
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
    return History(
        density=np.maximum(fluid.density, DENSITY_FLOOR),
        w=w,
        w_slope=np.where(floored | wild, 0.0, slope),
    )
