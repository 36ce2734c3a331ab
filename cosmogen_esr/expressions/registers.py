"""Storage for one jet at each node of a grid, and the loops that apply a rule to it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.compiled import inline_kernel, template_kernel
from cosmogen_esr.expressions.jets import Jet, normalised

Register = NDArray[Any]
"""Records of type `JET`: one for each node, or a single one if the variable does not appear."""

JET = np.dtype([(name, np.float64) for name in Jet._fields], align=True)


@inline_kernel
def read(cell: Any) -> Jet:
    return Jet(cell.value, cell.first, cell.second, cell.error, cell.log_scale)


@inline_kernel
def write(cell: Any, x: Jet) -> None:
    cell.value = x.value
    cell.first = x.first
    cell.second = x.second
    cell.error = x.error
    cell.log_scale = x.log_scale


@template_kernel
def map_unary(rule: Callable[[Jet], Jet], x: Register, result: Register) -> None:
    for node in range(len(result)):
        write(result[node], normalised(rule(read(x[node]))))


@template_kernel
def map_binary(rule: Callable[[Jet, Jet], Jet], x: Register, y: Register, result: Register) -> None:
    for node in range(len(result)):
        left = read(x[node if len(x) > 1 else 0])
        right = read(y[node if len(y) > 1 else 0])
        write(result[node], normalised(rule(left, right)))
