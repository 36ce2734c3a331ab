"""Dark energy as a fluid: its history on a grid, and whether a fit may use it."""

import math
from typing import Any, NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Integer, Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.cosmology.ansatze import coupled, quintessence
from cosmogen_esr.cosmology.ansatze.direct import fill_doubts, fill_history, slope_of_w
from cosmogen_esr.cosmology.ansatze.potential import TABLE_NODES
from cosmogen_esr.cosmology.background import EXTRA, KIND, LENGTH, NODES, photons_and_neutrinos
from cosmogen_esr.cosmology.parameters import NEUTRINO_MASS, PLANCK
from cosmogen_esr.cosmology.paths import thin_out
from cosmogen_esr.cosmology.space import (
    ANSATZE,
    COUPLED,
    EOS,
    QUINTESSENCE,
    ROLLING,
    SPLIT,
    AnsatzName,
)
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions import elementary, evaluation
from cosmogen_esr.expressions.evaluation import Workspace, evaluate, new_workspace

EARLIEST = 1e-14  # the scale factor at which CLASS starts
DENSITY_FLOOR = math.exp(-100)  # below it, CLASS is given a constant
W_MATTERS_ABOVE = 1e-3  # the share of the total above which w must keep to its limits
_MOST_DOUBT = 3e-3  # in ln ρ, summed over the dense grid and weighted by its share
_NEAR = 0.3  # in w
_ROUNDING = 1e-9  # w = 0 is the limit of a tracker, and rounding must not decide its fate

COARSE_GRID = np.concatenate([[EARLIEST], NODES])
"""What a search over D uses: the background's nodes, and the start."""


def _dense_grid() -> FloatArray:
    spans = (
        np.geomspace(EARLIEST, 1e-5, 28, endpoint=False),
        [1e-10],
        np.geomspace(1e-5, 0.1, 93, endpoint=False),
        np.linspace(0.1, 0.99, 112),
        1 - np.geomspace(5e-3, 1e-5, 10),
    )
    extra = np.concatenate(spans)
    is_new = np.abs(np.log(extra[:, None] / COARSE_GRID)).min(axis=1) > 5e-6
    return np.sort(np.concatenate([COARSE_GRID, extra[is_new]]))


DENSE_GRID = _dense_grid()
"""What every result is checked on, and CLASS is given. It contains the coarse grid."""

_ROOM = np.dtype(
    [
        ("kind", np.int64),  # of the history
        ("is_dense", np.int64),
        *((name, np.float64, len(DENSE_GRID)) for name in ("a", "ln_a", "w_slope")),
        *quintessence.ROOM,
        *coupled.ROOM,
    ],
    align=True,
)


class Universe(NamedTuple):
    """What a history that rolls depends on."""

    h: float = PLANCK.h
    omega_matter: float = PLANCK.omega_b + PLANCK.omega_cdm
    neutrino_mass: float = NEUTRINO_MASS


class Fluid(NamedTuple):
    """A loaded formula, and its history on a grid at the latest value of its parameters."""

    ansatz: int
    workspace: Workspace
    steps: FloatArray  # of ln a, between the nodes
    density: FloatArray  # ρ/ρ₀
    w: FloatArray
    to_ratio: FloatArray  # times the density: dark energy over all else, in Planck's cosmology
    between: FloatArray  # on the dense grid: a value that w takes before each node
    doubt: FloatArray  # and about how wrong the change of ln ρ is in that step
    excess: FloatArray  # one entry: how far `judge` found w beyond its limits
    near: IntArray  # one entry: a bit for each `Verdict` on w that was almost reached
    background_nodes: IntArray  # where the grid has the background's NODES, if it does
    room: Record  # for the ansätze that integrate their history


def new_fluid(
    ansatz: AnsatzName, grid: FloatArray, width: int, universe: Universe | None = None
) -> Fluid:
    """Return room for formulas of up to `width` nodes, on a grid that ends at a = 1.

    A history that rolls is traced in Planck's universe, or else in the one given.
    """
    light = photons_and_neutrinos(grid, NEUTRINO_MASS)
    others = (PLANCK.omega_b + PLANCK.omega_cdm) / grid**3 + light / grid**4
    own = ANSATZE[ansatz]
    is_field = own.code == QUINTESSENCE
    nodes = np.arange(1.0, TABLE_NODES + 1) if is_field else grid
    return Fluid(
        ansatz=own.code,
        workspace=new_workspace(nodes, width, may_be_zero=is_field or not own.up_to_factor),
        steps=np.diff(np.log(grid)),
        density=np.empty(len(grid)),
        w=np.empty(len(grid)),
        to_ratio=(PLANCK.h**2 - others[-1]) / others,
        between=np.full(len(grid), np.nan),
        doubt=np.zeros(len(grid)),
        excess=np.zeros(1),
        near=np.zeros(1, np.int64),
        background_nodes=np.searchsorted(grid, NODES),
        room=_new_room(ansatz, grid, universe),
    )


def _new_room(ansatz: AnsatzName, grid: FloatArray, universe: Universe | None) -> Record:
    own, is_dense = ANSATZE[ansatz], len(grid) == len(DENSE_GRID)
    fixed: dict[str, Any] = {"kind": own.kind, "is_dense": is_dense}
    if not own.has_closed_form:
        a = np.pad(grid, (0, len(DENSE_GRID) - len(grid)), "edge")
        fixed |= {"a": a, "ln_a": np.log(a)}
        fixed |= quintessence.settings(is_dense, bool(universe), *(universe or Universe()))
        fixed |= coupled.settings()
    return new_record(_ROOM, **fixed)


@inner_kernel
def trace(parameters: FloatArray, order: Integer, fluid: Fluid) -> int:
    """Fill in the density and w; return whether they are defined."""
    if fluid.ansatz == QUINTESSENCE:
        return quintessence.trace(parameters, fluid.workspace, fluid.density, fluid.w, fluid.room)
    status = evaluate(parameters, order, fluid.workspace)
    if status == evaluation.NOT_REAL:
        return Verdict.NOT_REAL.value
    if status == evaluation.POLE:
        return Verdict.DIVISION.value
    if status == evaluation.CROSSES_ZERO:
        return Verdict.POLE.value
    if fluid.ansatz == COUPLED:
        return coupled.fill(fluid.workspace, fluid.steps, fluid.density, fluid.w, fluid.room)
    is_known = fill_history(fluid.ansatz, fluid.workspace, fluid.steps, fluid.density, fluid.w)
    return Verdict.VIABLE.value if is_known else Verdict.IMPRECISE.value


@kernel
def density_at_nodes(fluid: Fluid, out: FloatArray) -> None:
    """Pick out the `HISTORY` that the background needs."""
    room, nodes = fluid.room, fluid.background_nodes
    for node in range(len(nodes)):
        out[node] = fluid.density[nodes[node]]
    out[KIND] = room.kind
    if room.kind == SPLIT:
        for node in range(len(nodes)):
            out[EXTRA + node] = fluid.w[nodes[node]]
    elif room.kind == ROLLING:
        out[LENGTH] = thin_out(room.path[: room.length], room.today, out[EXTRA:])


@inline_kernel
def sign_of_f(fluid: Fluid) -> int:
    """Return it today, after a `trace`; or a field's direction, which changes on a hilltop."""
    if fluid.ansatz == QUINTESSENCE:
        return int(fluid.room.direction)
    return 1 if fluid.workspace.value[-1] > 0 else -1


@kernel
def w_slope(fluid: Fluid, i: int) -> float:
    """Return dw/dln a at a node, after a `trace` of order 2."""
    is_direct = fluid.ansatz <= EOS
    slope = slope_of_w(fluid.ansatz, fluid.workspace, i) if is_direct else fluid.room.w_slope[i]
    return float(slope) if math.isfinite(slope) else 0.0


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
    doubt = _look_between(fluid) if fluid.room.is_dense else 0.0
    most_below = most_above = np.int64(0)
    unknown = 0
    for i in range(len(fluid.w)):
        w, between, matters = fluid.w[i], fluid.between[i], exceeds_share(fluid, i, W_MATTERS_ABOVE)
        lowest, highest = between if between < w else w, between if between > w else w
        most_below = max(most_below, _bits_if_positive(w_limits[0] + _NEAR - lowest, matters))
        most_above = max(most_above, _bits_if_positive(highest - (w_limits[1] - _NEAR), matters))
        unknown |= matters & (not abs(w + fluid.density[i]) < math.inf)
    at_start = fluid.w[0] if fluid.density[0] > DENSITY_FLOOR else -math.inf
    below = float(np.int64(most_below).view(np.float64)) - _NEAR
    above = float(np.int64(most_above).view(np.float64)) - _NEAR
    fluid.near[0] = (
        (at_start > -_NEAR) << Verdict.EARLY.value
        | (most_above > 0) << Verdict.W_TOO_HIGH.value
        | (most_below > 0) << Verdict.W_TOO_LOW.value
    )
    fluid.excess[0] = max(0.0, at_start, below, above)
    if not at_start < _ROUNDING:
        return Verdict.EARLY.value
    if max(below, above) > _ROUNDING:
        return Verdict.W_TOO_LOW.value if below > above else Verdict.W_TOO_HIGH.value
    return Verdict.VIABLE.value if not unknown and doubt < _MOST_DOUBT else Verdict.IMPRECISE.value


@inline_kernel
def _bits_if_positive(x: float, counts: bool) -> np.int64:
    """Positive numbers rise with their bits, and only a maximum of integers is vectorised."""
    return np.float64(x if counts & (x > 0) else 0.0).view(np.int64)


@inner_kernel
def _look_between(fluid: Fluid) -> float:
    """Fill in `between` where dark energy matters, and return the sum of the doubts."""
    first = 1
    while first < len(fluid.w) and not exceeds_share(fluid, first, W_MATTERS_ABOVE):
        first += 1
    density, w, between = fluid.density, fluid.w, fluid.between
    nodes = range(np.uint64(first), np.uint64(len(w)))
    for i in nodes:  # The mean w shows a step between the nodes.
        before = i - np.uint64(1)
        mean = -1 - elementary.log(density[i] / density[before]) / (3 * fluid.steps[before])
        # Between close nodes, rounding would decide whether the mean keeps to a limit.
        between[i] = mean if abs(mean - w[i]) > 1e-3 else w[i]
    mattered = exceeds_share(fluid, first - 1, W_MATTERS_ABOVE)
    for i in range(first, len(w)):
        matters = exceeds_share(fluid, i, W_MATTERS_ABOVE)
        if matters and not mattered:
            between[i] = _w_at_onset(fluid, i)
        mattered = matters
    fill_doubts(fluid.ansatz, fluid.workspace, fluid.steps, w, between, first, fluid.doubt)
    total = 0.0
    for i in nodes:
        if fluid.doubt[i] > 0 and exceeds_share(fluid, i, W_MATTERS_ABOVE):
            total += fluid.doubt[i] * min(density[i] * fluid.to_ratio[i], 1.0)
    return total


@inner_kernel
def _w_at_onset(fluid: Fluid, i: int) -> float:
    """Return w where dark energy starts to matter. Without it, viability would flicker with D."""
    density, w = fluid.density, fluid.w
    here, before = (
        math.log(density[i] * fluid.to_ratio[i]),
        math.log(density[i - 1] * fluid.to_ratio[i - 1]),
    )
    fraction = (here - math.log(W_MATTERS_ABOVE / (1 - W_MATTERS_ABOVE))) / (here - before)
    return float(w[i] + fraction * (w[i - 1] - w[i]) if fraction > 0 else -math.inf)
