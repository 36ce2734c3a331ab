"""What a search finds for one model."""

import math

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, Record
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.fluid import Fluid, density_at_nodes
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.cosmology.scatter import AXES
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
    ],
    align=True,
)


@inner_kernel
def finish(
    point: FloatArray, dense: Fluid, room: FloatArray, problem: Problem, fit: Record
) -> None:
    """Fit in full, from a point, the history that was last traced on the dense grid."""
    density_at_nodes(dense, room)
    copy(point, problem.point)
    fit.chi2 = settle(room, problem)
    copy(problem.point if fit.chi2 < math.inf else problem.box.start[:], fit.point)
    box, is_on_bound = problem.box, False
    for i in box.free[: box.count]:
        is_on_bound |= not box.lower[i] < fit.point[i] < box.upper[i]
    if is_on_bound:  # a warm start can stay in a false minimum there, as at the least τ
        restart(box.start[:], problem)
        chi2 = settle(room, problem)
        if chi2 < fit.chi2 - 1e-3:
            fit.chi2 = chi2
            copy(problem.point, fit.point)
