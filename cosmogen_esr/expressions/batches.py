"""Exact arithmetic on many functions at once, whose inversions then cost as much as one."""

from typing import Any, NamedTuple

import numpy as np

from cosmogen_esr.arrays import IntArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.expressions import residues
from cosmogen_esr.expressions.exact import Residues
from cosmogen_esr.expressions.modular import invert_all
from cosmogen_esr.expressions.operators import EXP, POW
from cosmogen_esr.expressions.residues import Residue
from cosmogen_esr.expressions.rules import apply_exactly

BATCH = 256


class Waiting(NamedTuple):
    """Up to `BATCH` cells that wait for the inverse of a number. Their count travels apart."""

    places: IntArray
    numbers: IntArray
    inverses: IntArray


def new_waiting() -> Waiting:
    return Waiting(*np.zeros((3, BATCH), np.int64))


@inline_kernel
def apply_or_defer(code: int, x: Residue, y: Residue, cell: Any) -> bool:
    """Write an operator's result; or return True, and write what `exponentiate` makes it from."""
    is_deferred = code == EXP or (code == POW and not residues.is_whole(y))
    if not is_deferred:
        x = apply_exactly(code, x, y)
    elif code == POW:
        x = residues.log_of_power(x, y)
    residues.write(cell, x)
    return is_deferred


@inner_kernel
def exponentiate(cells: Residues, waiting: Waiting, count: Integer) -> None:
    for index in range(count):
        waiting.numbers[index] = cells[waiting.places[index]].exp_bottom
    invert_all(waiting.numbers[:count], waiting.inverses)
    for index in range(count):
        cell = cells[waiting.places[index]]
        residues.write(cell, residues.exp_given(residues.read(cell), waiting.inverses[index]))


@inner_kernel
def complete(cells: Residues, waiting: Waiting, count: Integer) -> None:
    """Give the waiting cells their inverse and their growth."""
    for index in range(count):
        waiting.numbers[index] = cells[waiting.places[index]].value
    invert_all(waiting.numbers[:count], waiting.inverses)
    for index in range(count):
        cell = cells[waiting.places[index]]
        cell.inverse = waiting.inverses[index]
        cell.growth = residues.growth(residues.read(cell))
