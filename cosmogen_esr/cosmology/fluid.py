"""Dark energy as a fluid: its history on a grid, and whether a fit may use it."""

import math
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.cosmology.ansatze import doubt_in_step, fill_history, slope_of_w
from cosmogen_esr.cosmology.background import NODES, photons_and_neutrinos
from cosmogen_esr.cosmology.parameters import NEUTRINO_MASS, PLANCK
from cosmogen_esr.cosmology.space import ANSATZE, AnsatzName
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions import evaluation
from cosmogen_esr.expressions.evaluation import Workspace, evaluate, new_workspace

EARLIEST = 1e-14  # the scale factor at which CLASS starts
DENSITY_FLOOR = math.exp(-100)  # below it, CLASS is given a constant
W_MATTERS_ABOVE = 1e-3  # the share of the total above which w must keep to its limits
_MOST_DOUBT = 3e-3  # in ln ρ, summed over the dense grid and weighted by its share
_ROUNDING = 1e-9  # w = 0 is the limit of a tracker, and rounding must not decide its fate

COARSE_GRID = np.concatenate([[EARLIEST, 1e-10], NODES])
"""What a search over D uses: the background's nodes, and the start."""


def _dense_grid() -> FloatArray:
    spans = (
        np.geomspace(EARLIEST, 1e-5, 28, endpoint=False),
        np.geomspace(1e-5, 0.1, 93, endpoint=False),
        np.linspace(0.1, 0.99, 112),
        1 - np.geomspace(5e-3, 1e-5, 10),
    )
    extra = np.concatenate(spans)
    is_new = np.abs(np.log(extra[:, None] / COARSE_GRID)).min(axis=1) > 5e-6
    return np.sort(np.concatenate([COARSE_GRID, extra[is_new]]))


DENSE_GRID = _dense_grid()
"""What every result is checked on, and CLASS is given. It contains the coarse grid."""


class Fluid(NamedTuple):
    """A loaded formula, and its history on a grid at the latest value of its parameters."""

    ansatz: int
    workspace: Workspace
    steps: FloatArray  # of ln a, between the nodes
    density: FloatArray  # ρ/ρ₀
    w: FloatArray
    to_ratio: FloatArray  # times the density: dark energy over all else, in Planck's cosmology
    excess: FloatArray  # one entry: how far `judge` found w beyond its limits
    background_nodes: IntArray  # where the grid has the background's NODES, if it does


def new_fluid(ansatz: AnsatzName, grid: FloatArray, width: int) -> Fluid:
    """Return room for formulas of up to `width` nodes, on a grid that ends at a = 1."""
    light = photons_and_neutrinos(grid, NEUTRINO_MASS)
    others = (PLANCK.omega_b + PLANCK.omega_cdm) / grid**3 + light / grid**4
    return Fluid(
        ansatz=ANSATZE[ansatz].code,
        workspace=new_workspace(grid, width, may_be_zero=not ANSATZE[ansatz].up_to_factor),
        steps=np.diff(np.log(grid)),
        density=np.empty(len(grid)),
        w=np.empty(len(grid)),
        to_ratio=(PLANCK.h**2 - others[-1]) / others,
        excess=np.zeros(1),
        background_nodes=np.searchsorted(grid, NODES),
    )


@inner_kernel
def trace(parameters: FloatArray, order: Integer, fluid: Fluid) -> int:
    """Fill in the density and w; return whether they are defined."""
    status = evaluate(parameters, order, fluid.workspace)
    if status == evaluation.NOT_REAL:
        return Verdict.NOT_REAL.value
    if status == evaluation.POLE:
        return Verdict.DIVISION.value
    if status == evaluation.CROSSES_ZERO:
        return Verdict.POLE.value
    is_known = fill_history(fluid.ansatz, fluid.workspace, fluid.steps, fluid.density, fluid.w)
    return Verdict.VIABLE.value if is_known else Verdict.IMPRECISE.value


@inner_kernel
def density_at_nodes(fluid: Fluid, out: FloatArray) -> None:
    """Pick out the density that the background needs."""
    for node in range(len(out)):
        out[node] = fluid.density[fluid.background_nodes[node]]


@kernel
def w_slope(fluid: Fluid, i: int) -> float:
    """Return dw/dln a at a node, after a `trace` of order 2."""
    slope = slope_of_w(fluid.ansatz, fluid.workspace, i)
    return slope if math.isfinite(slope) else 0.0


@inline_kernel
def exceeds_share(fluid: Fluid, i: int, share: float) -> bool:
    """Return whether dark energy is at least this share of the total at a node."""
    return bool(fluid.density[i] * fluid.to_ratio[i] * (1 - share) >= share)


@kernel
def judge(
    parameters: FloatArray, order: Integer, w_limits: tuple[float, float], fluid: Fluid
) -> int:
    """`trace` the fluid, and return whether a fit may use it at these parameters."""
    fluid.excess[0] = math.inf
    verdict = trace(parameters, order, fluid)
    if verdict != Verdict.VIABLE.value:
        return verdict
    lowest, highest, is_finite, doubt = math.inf, -math.inf, True, 0.0
    is_dense = len(fluid.w) == len(DENSE_GRID)
    for i in range(len(fluid.w)):
        if exceeds_share(fluid, i, W_MATTERS_ABOVE):
            between = fluid.w[i]
            if is_dense and i > 0:
                between = _w_before(fluid, i)
                doubt += _doubt_before(fluid, between, i)
            lowest, highest = min(lowest, fluid.w[i], between), max(highest, fluid.w[i], between)
            is_finite &= math.isfinite(fluid.w[i] + fluid.density[i])
    at_start = fluid.w[0] if fluid.density[0] > DENSITY_FLOOR else -math.inf
    below, above = w_limits[0] - lowest, highest - w_limits[1]
    fluid.excess[0] = max(0.0, at_start, below, above)
    if not at_start < _ROUNDING:
        return Verdict.EARLY.value
    if max(below, above) > _ROUNDING:
        return Verdict.W_TOO_LOW.value if below > above else Verdict.W_TOO_HIGH.value
    return Verdict.VIABLE.value if is_finite and doubt < _MOST_DOUBT else Verdict.IMPRECISE.value


@inline_kernel
def _doubt_before(fluid: Fluid, between: float, i: int) -> float:
    doubt = doubt_in_step(fluid.ansatz, fluid.workspace, fluid.steps[i - 1], fluid.w, between, i)
    return float(doubt * min(fluid.density[i] * fluid.to_ratio[i], 1.0))


@inner_kernel
def _w_before(fluid: Fluid, i: int) -> float:
    """Return a value that w takes between a node and the one before, while dark energy matters."""
    density, w = fluid.density, fluid.w
    if exceeds_share(fluid, i - 1, W_MATTERS_ABOVE):  # the mean, which shows a step between them
        growth = math.log(density[i] / density[i - 1]) / fluid.steps[i - 1]
        # Between close nodes, rounding would decide whether the mean keeps to a limit.
        mean = -1 - growth / 3
        return float(mean if abs(mean - w[i]) > 1e-3 else w[i])
    # Where dark energy starts to matter. Without this, viability would flicker as D changes.
    here, before = (
        math.log(density[i] * fluid.to_ratio[i]),
        math.log(density[i - 1] * fluid.to_ratio[i - 1]),
    )
    fraction = (here - math.log(W_MATTERS_ABOVE / (1 - W_MATTERS_ABOVE))) / (here - before)
    return float(w[i] + fraction * (w[i - 1] - w[i]) if fraction > 0 else -math.inf)
