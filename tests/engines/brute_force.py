"""The best fit of a model by trying thousands of values of D, each from scratch."""

import numba
import numpy as np

from cosmogen_esr.cosmology.background import NODES
from cosmogen_esr.cosmology.fluid import DENSE_GRID, density_at_nodes, judge, new_fluid
from cosmogen_esr.engines.profile import forget_jacobian, new_descent, profile
from cosmogen_esr.expressions.evaluation import load

_NEAR_ONE = np.geomspace(1e-4, 0.3, 150)
SCAN = np.sort(np.concatenate([np.geomspace(1e-5, 1e3, 3000), 1 - _NEAR_ONE, 1 + _NEAR_ONE]))


@numba.njit(nogil=True)
def _scan(values, w_limits, fluid, problem, descent):
    chi2, density = np.full(len(values), np.inf), np.zeros(len(NODES))
    for i in range(len(values)):
        if judge(values[i : i + 1], np.int64(1), w_limits, fluid) == 0:
            density_at_nodes(fluid, density)
            descent.point[:] = problem.box.start
            forget_jacobian(descent)
            chi2[i] = profile(density, np.inf, 1e-4, problem, descent)
    return chi2


def scan_minimum(engine, formula, values=SCAN):
    """Return the least χ², and the D that has it."""
    fluid = new_fluid(DENSE_GRID, formula.codes.shape[1])
    load(formula.codes[0], formula.constants, fluid.workspace)
    problem = engine._problem(engine._search_polynomial, engine._search_scorer)
    descent = new_descent(problem.box, problem.scorer)
    chi2 = _scan(values, engine.campaign.pretest.w_limits, fluid, problem, descent)
    return chi2.min() + problem.scorer.floors.sum(), values[chi2.argmin()]
