"""The best fit and the evidence of a model, by trying thousands of values of its parameters."""

from functools import cache

import numba
import numpy as np
from scipy.stats import qmc

from cosmogen_esr.cosmology.background import HISTORY
from cosmogen_esr.cosmology.fluid import DENSE_GRID, density_at_nodes, judge
from cosmogen_esr.cosmology.priors import fixed_values, free_masks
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


def ridge_minimum(engine, formula):
    """The same for any free parameters, with `phi_i`, by six colonies that can climb a ridge.

    Each breeds from differences of its members, so its steps shrink and turn as the ridge does.
    """
    priors, rng = engine.campaign.parameters.priors, np.random.default_rng(0)
    axes = np.flatnonzero(free_masks(formula, priors) >> np.arange(3) & 1)
    known = fixed_values(formula, priors)
    low, high, _ = np.array(priors, float)[axes].T

    def chi2_at(places):
        values, x = np.repeat(known, places.size // len(axes), 0), places.reshape(-1, len(axes))
        values[:, axes] = low * (high / low) ** x if low.min() > 0 else low + x * (high - low)
        return profiled(engine, formula, values).reshape(places.shape[:-1])

    trials = qmc.Sobol(len(axes), rng=1).random(2 ** (7 + 2 * len(axes)))
    trials = (1.04 * trials - 0.02).clip(0, 1)  # some on the bounds,
    trials[::4, 0] = 0.5 + 0.5 * (2 * trials[::4, 0] - 1) ** 5  # and some near the middle
    heights, colonies = chi2_at(trials), []
    is_left = np.isfinite(heights)
    while is_left.any() and len(colonies) < 6:
        apart = np.linalg.norm(trials - trials[is_left][heights[is_left].argmin()], axis=1)
        colonies.append(np.argsort(np.where(apart < 0.1, heights.clip(max=1e9), 1e10))[:12])
        is_left &= apart > 0.2
    places, chi2 = trials[np.array(colonies, int)], heights[np.array(colonies, int)]
    for generation in range((15 if len(axes) == 1 else 200) if colonies else 0):
        if generation in (40, 90):
            best = np.argsort(chi2.min(axis=1))[: 3 if generation == 40 else 2]
            places, chi2 = places[best], chi2[best]
        rows = np.arange(len(places))[:, None]
        parents = places[rows, np.argsort(chi2)[rows, rng.integers(5, size=chi2.shape)]]
        steps = np.subtract(*places[rows, rng.integers(12, size=(2, *chi2.shape))])
        jitter = 0.03 * rng.random(steps.shape) ** 3 * np.abs(steps).max(axis=2, keepdims=True)
        steps = rng.uniform(0.3, 1.3, (*chi2.shape, 1)) * steps + rng.normal(0, jitter)
        bred = (parents + steps).clip(0, 1)
        found = chi2_at(bred)
        places[found < chi2], chi2 = bred[found < chi2], np.minimum(chi2, found)
    return chi2.min(initial=np.inf)
