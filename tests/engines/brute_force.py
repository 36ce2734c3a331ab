"""The best fit and the evidence of a model, by trying thousands of values of its parameters."""

from functools import cache

import numba
import numpy as np
from scipy.stats import qmc

from cosmogen_esr.cosmology.background import HISTORY
from cosmogen_esr.cosmology.fluid import DENSE_GRID, density_at_nodes, judge
from cosmogen_esr.cosmology.space import ANSATZE
from cosmogen_esr.engines.search.profile import profile, restart
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.parsing import parse

_NEAR_ONE = np.geomspace(1e-4, 0.3, 150)
SCAN = np.sort(np.concatenate([np.geomspace(1e-5, 1e3, 3000), 1 - _NEAR_ONE, 1 + _NEAR_ONE]))


@numba.njit(nogil=True, _nrt=False)
def _scan(values, w_limits, fluid, problem, density, chi2):
    for i in range(len(values)):
        if judge(values[i], np.int64(1), w_limits, fluid) == 0:
            density_at_nodes(fluid, density)
            restart(problem.box.start[:], problem)
            chi2[i] = profile(density, np.inf, 1e-4, problem)


def profiled(engine, formula, values):
    """Return χ² at each row of values, fitted from scratch; infinite where it is not viable."""
    fluid, chi2 = engine.fitter.fluid(DENSE_GRID, formula), np.full(len(values), np.inf)
    load(formula.codes[0], formula.constants, fluid.workspace)
    room = engine.fitter.problem(), np.zeros(HISTORY), chi2
    _scan(np.ascontiguousarray(values), engine.campaign.pretest.w_limits, fluid, *room)
    return chi2 + _floor(engine)


@cache
def _floor(engine):
    """Return the part of χ² that no model changes, and the search leaves out."""
    formula = parse(ANSATZE[engine.campaign.ansatz].lambda_cdm)
    searched = engine.fitter.best_fits(formula, np.zeros((1, 3)), np.zeros(1, np.int64))
    return (engine.fit(formula)["chi2"] - searched["chi2"]).item()


def scan_minimum(engine, formula, values=SCAN):
    """Return the least χ², and the D that has it."""
    chi2 = profiled(engine, formula, values[:, None])
    return chi2.min(), values[chi2.argmin()]


def cloud_minimum(engine, formula, trials=4096):
    """Return the least χ² of quasi-random trials over D's prior, bred for 30 generations."""
    low, high, is_logarithmic = engine.campaign.parameters.prior("D")
    size, rng = int(formula.parameter_count[0]), np.random.default_rng(0)

    def chi2_at(places):
        values = low * (high / low) ** places if is_logarithmic else low + places * (high - low)
        return profiled(engine, formula, values)

    places = qmc.Sobol(size, rng=1).random(trials)
    chi2 = chi2_at(places)
    for spread in np.geomspace(0.03, 1e-4, 30):
        best = np.argsort(chi2)[:16]
        places, chi2 = places[best], chi2[best]
        x, y, z = places[rng.integers(16, size=(3, 32))]
        bred = np.clip(x + 0.6 * (y - z) + spread * rng.normal(size=x.shape), 0, 1)
        places, chi2 = np.vstack([places, bred]), np.append(chi2, chi2_at(bred))
    return chi2.min()
