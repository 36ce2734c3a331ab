"""What a search finds for one model."""

import math

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, Record
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.background import (
    EXTRA,
    HISTORY,
    Expansion,
    end_of_path,
    kind_of,
    today_on,
)
from cosmogen_esr.cosmology.fluid import DENSE_GRID, Fluid, density_at_nodes, judge, w_slope
from cosmogen_esr.cosmology.parameters import INDEX, NAMES
from cosmogen_esr.cosmology.paths import read_path
from cosmogen_esr.cosmology.region import AXES
from cosmogen_esr.cosmology.space import ROLLING
from cosmogen_esr.engines.columns import HISTORY_SCALE_FACTORS
from cosmogen_esr.engines.search.profile import Problem, copy, restart, settle

BestFits = NDArray[np.void]
BEST_FIT = np.dtype(
    [
        ("verdict", np.int64),  # if the model is viable nowhere, the fault to report
        ("values", np.float64, AXES),  # of the formula's parameters
        ("at_edge", np.uint8, AXES),  # on the prior's bound, or where the model stops being viable
        ("point", np.float64, len(NAMES)),
        ("chi2", np.float64),  # less the likelihoods' floors
        ("viable_fraction", np.float64),  # of the prior
        ("occam", np.float64),  # the mean likelihood over that part, as a share of the best
        # The history at those values, so that the dense grid is needed only once.
        ("density", np.float64, HISTORY),
        ("w", np.float64, len(HISTORY_SCALE_FACTORS)),
        ("w_slope", np.float64),  # today
    ],
    align=True,
)
_HISTORY_NODES = np.abs(DENSE_GRID[:, None] - HISTORY_SCALE_FACTORS).argmin(axis=0)
_A = DENSE_GRID[_HISTORY_NODES]
_LN_A = np.log(_A)


@inner_kernel
def keep_history(w_limits: tuple[float, float], dense: Fluid, fit: Record) -> int:
    """Judge the loaded model at a fit's values. Keep the history, and return the verdict."""
    fit.verdict = judge(fit.values[:], np.int64(2), w_limits, dense)
    density_at_nodes(dense, fit.density[:])
    for i in range(len(_HISTORY_NODES)):
        fit.w[i] = dense.w[_HISTORY_NODES[i]]
    fit.w_slope = w_slope(dense, len(dense.w) - 1)
    return int(fit.verdict)


@inner_kernel
def move_w_to_point(expansion: Expansion, room: FloatArray, fit: Record) -> None:
    """A history that rolls was judged at Planck's Ω_m. Give its w at the fit's own."""
    history = fit.density[:]
    if kind_of(history) == ROLLING:
        path = history[EXTRA : end_of_path(history)]
        matter = fit.point[INDEX.omega_b] + fit.point[INDEX.omega_cdm]
        today = today_on(path, fit.point[INDEX.h], matter, expansion)
        if not math.isnan(today):
            density, slope = room[: len(_A)], room[len(_A) : 2 * len(_A)]
            read_path(path, today, _A, _LN_A, density, fit.w[:], slope)
            fit.w_slope = slope[-1]


@inner_kernel
def finish(point: FloatArray, problem: Problem, fit: Record) -> None:
    """Fit the kept history in full, from a point."""
    density = fit.density[:]
    copy(point, problem.point)
    fit.chi2 = settle(density, problem)
    copy(problem.point if fit.chi2 < math.inf else problem.box.start[:], fit.point)
    box, is_on_bound = problem.box, False
    for i in box.free[: box.count]:
        is_on_bound |= not box.lower[i] < fit.point[i] < box.upper[i]
    if is_on_bound:  # a warm start can stay in a false minimum there, as at the least τ
        restart(box.start[:], problem)
        chi2 = settle(density, problem)
        if chi2 < fit.chi2 - 1e-3:
            fit.chi2 = chi2
            copy(problem.point, fit.point)
