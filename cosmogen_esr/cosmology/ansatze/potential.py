"""A potential between the nodes of a short table, which moves along with the field."""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, Integer, Record
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.cosmology.paths import Quintic, quintic, quintic_at
from cosmogen_esr.expressions import elementary
from cosmogen_esr.expressions.evaluation import POLE, Workspace, evaluate
from cosmogen_esr.expressions.regridding import move_grid

TABLE_NODES = 16
REACH = 3  # a table must be good for this many cells ahead of the field
_CELLS = TABLE_NODES - 1
_WIDEST = 0.4

TABLE = [
    ("cells", np.float64, (6, _CELLS)),  # the `Quintic` of f over its unit, in each
    ("misses", np.float64, _CELLS),  # of each cell, over what is allowed
    ("nodes", np.float64, (3, TABLE_NODES)),  # f and its derivatives, over the unit
    ("origin", np.float64),
    ("cell", np.float64),  # its width in φ,
    ("per_cell", np.float64),
    ("next_cell", np.float64),  # the next table's,
    ("least_cell", np.float64),  # and the least that is tried
    ("low", np.float64),  # the range of φ in which the table is good
    ("high", np.float64),
    ("unit", np.float64),  # f near the start, as in a `Workspace`; 0 before the first table
    ("unit_scale", np.float64),
    ("met_singularity", np.int64),
    ("tolerance", np.float64),
]
"""The table's part of a fluid's room."""


@inline_kernel
def forget_table(phi: float, table: Record) -> None:
    """Prepare for a field that starts here. Most singularities are at φ = 0."""
    size = abs(phi) if phi != 0 else 1.0
    table.next_cell, table.least_cell = min(size / 8, _WIDEST), 3e-4 * min(size, 1.0)
    table.unit, table.met_singularity = 0.0, 0


@inner_kernel
def tabulate(
    phi: float, direction: Integer, floor: float, values: FloatArray, f: Workspace, table: Record
) -> bool:
    """Tabulate around φ, and mostly in a direction of ±1. Return whether any table is good.

    Errors count against f or, if that is smaller, against `floor`.
    """
    # φ is on a node, where the slope is exact: on a hilltop, all depends on its tenth digit.
    own, cell = _CELLS // 2 - 5 * direction + (direction < 0), table.next_cell
    while cell >= table.least_cell:
        origin = phi - own * cell
        move_grid(origin, cell, f)
        if evaluate(values, np.int64(2), f) >= POLE:
            table.met_singularity = 1
        else:
            worst = _fill_cells(cell, floor, f, table)
            first = last = own
            while first > 0 and table.misses[first - 1] < 1:
                first -= 1
            while last < _CELLS and table.misses[last] < 1:
                last += 1
            if min(own - first + 2 * (direction > 0), last - own + 2 * (direction < 0)) > REACH:
                table.origin, table.cell, table.per_cell = origin, cell, 1 / cell
                table.low, table.high = origin + first * cell, origin + last * cell
                growth = 4 if worst < 5e-4 else (2 if worst < 0.02 else 1)
                table.next_cell = min(cell * growth, _WIDEST)
                return True
        cell *= 0.4
        table.unit *= floor > 0  # the first good table sets the unit
    return False


@inline_kernel
def _fill_cells(cell: float, floor: float, f: Workspace, table: Record) -> float:
    """Return the worst miss: how far the derivatives are from explaining a cell's change."""
    if table.unit == 0:
        middle = _CELLS // 2
        middle += abs(f.value[middle + 1]) > abs(f.value[middle])
        table.unit, table.unit_scale = f.value[middle], f.log_scale[middle]
    y, slope, bend = table.nodes[0], table.nodes[1], table.nodes[2]
    c, tolerance, per_unit, scale = table.cells, table.tolerance, 1 / table.unit, table.unit_scale
    is_scaled = scale != 0 or f.loaded[0].scaled_nodes > 0
    for i in range(len(f.value)):
        factor = elementary.exp(f.log_scale[i] - scale) * per_unit if is_scaled else per_unit
        y[i], slope[i], bend[i] = f.value[i] * factor, f.first[i] * factor, f.second[i] * factor
    for i in range(len(f.value) - 1):
        piece = quintic((y[i], slope[i], bend[i]), (y[i + 1], slope[i + 1], bend[i + 1]), cell)
        c[0, i], c[1, i], c[2, i], c[3, i], c[4, i], c[5, i] = piece
        allowed = 3 * tolerance * (abs(y[i]) + abs(y[i + 1]) + floor)
        table.misses[i] = abs(piece.c5) / allowed
    worst = 0.0
    for miss in table.misses:
        worst = max(worst, miss if miss < 1 else math.inf)
    return worst


@inline_kernel
def look_up(phi: float, table: Record) -> tuple[float, float, float]:
    """Return f and its two derivatives in φ, over the table's unit."""
    place = (phi - table.origin) * table.per_cell
    i = min(max(np.int64(place), 0), _CELLS - 1)
    c = table.cells
    piece = Quintic(c[0, i], c[1, i], c[2, i], c[3, i], c[4, i], c[5, i])
    value, slope, bend = quintic_at(piece, place - i)
    return value, slope * table.per_cell, bend * table.per_cell**2
