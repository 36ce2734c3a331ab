"""A formula and its derivatives on a grid, for kernels that try many values of its parameters.

`load` turns a row of codes into steps, each with its own register, and runs those that hold no
parameter. `evaluate` runs the others.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import (
    address_of,
    call_at,
    inline_kernel,
    inner_kernel,
    kernel,
)
from cosmogen_esr.expressions import residues
from cosmogen_esr.expressions.exact import Residues, residue_of
from cosmogen_esr.expressions.operators import (
    ARITY,
    CUBE,
    EXP,
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    LOG,
    MUL,
    POW,
    SQRT,
    SQUARE,
    VARIABLE,
)
from cosmogen_esr.expressions.postfix import Codes, node_count, operands_of
from cosmogen_esr.expressions.registers import (
    BLOCK_NODES,
    Block,
    Register,
    new_registers,
    nodes_in_block,
    write_number,
    write_variable,
)
from cosmogen_esr.expressions.steps import (
    CROSSES_ZERO,
    DEFINED,
    NEEDS_SECOND,
    NOT_REAL,
    POLE,
    STEP,
    plan_checks,
    run_steps,
)

__all__ = [
    "CROSSES_ZERO",
    "DEFINED",
    "FIRST_ORDER",
    "NOT_REAL",
    "POLE",
    "Workspace",
    "evaluate",
    "load",
    "new_workspace",
]

FIRST_ORDER = np.int64(1)
"""For kernels: Numba compiles `evaluate` once more for each literal `order` that it is given."""

_LOADED = np.dtype(
    [
        ("steps", np.int64),
        ("status", np.int64),  # Of the steps without a parameter.
        ("at_zero", np.int64),
        ("has_root", np.int64),  # At a double zero, a root's slope takes the second derivative.
        ("run", np.int64),  # The address of `run_steps`, in this process.
        ("scaled_nodes", np.int64),  # The latest result has no scale from this node on.
    ],
    align=True,
)
_LARGEST_ERROR = 1e-4


class Workspace(NamedTuple):
    """The loaded model and its results: f = value·exp(log_scale), and so for the derivatives.

    `log_scale` is 0 where 1e-100 < |f| < 1e100, unless a factor is outside that range. Where
    cancellation leaves fewer than four digits, the value and derivatives are NaN; if it does so at
    every node, that counts as a zero. If f may be zero, only the value is NaN, and only where it
    is also uncertain by more than 1e-4.
    """

    grid: FloatArray
    value: FloatArray
    first: FloatArray
    """df/d ln a."""
    second: FloatArray
    log_scale: FloatArray
    registers: Register
    steps: NDArray[Any]
    step_of_node: IntArray
    exact_stack: Residues
    loaded: NDArray[Any]


def new_workspace(grid: FloatArray, width: int, may_be_zero: bool = False) -> Workspace:
    """Return room for formulas of up to `width` nodes, on ascending values of the variable."""
    capacity = 2 * width  # A power takes three steps, and fewer than half the nodes are powers.
    value, first, second, log_scale = np.zeros((4, len(grid)))
    loaded = np.zeros(1, _LOADED)
    loaded["at_zero"], loaded["run"] = DEFINED if may_be_zero else CROSSES_ZERO, _address_of_run()
    return Workspace(
        grid=np.array(grid, np.float64),
        value=value,
        first=first,
        second=second,
        log_scale=log_scale,
        registers=new_registers(capacity + 2, len(grid)),  # The last two are spare.
        steps=np.zeros(capacity, STEP),
        step_of_node=np.zeros(width, np.int64),
        exact_stack=np.zeros(width, residues.RESIDUE),
        loaded=loaded,
    )


@cache
def _address_of_run() -> int:
    return address_of(run_steps, np.zeros(1, STEP), new_registers(1, 1), 1, True, True)


@inline_kernel
def _run_loaded(workspace: Workspace, with_parameters: np.bool_, is_lean: bool | np.bool_) -> int:
    loaded, nodes = workspace.loaded[0], len(workspace.grid)
    steps = workspace.steps[: loaded.steps]
    return int(call_at(loaded.run, (steps, workspace.registers, nodes, with_parameters, is_lean)))


@kernel
def load(code_row: Codes, constants: FloatArray, workspace: Workspace) -> None:
    """Make this the model that `evaluate` computes."""
    if node_count(code_row) > len(workspace.step_of_node):
        raise ValueError("the formula is wider than the workspace")
    count = _translate(code_row, constants, workspace)
    plan_checks(workspace.steps, workspace.registers, count, workspace.loaded[0].at_zero)
    loaded = workspace.loaded[0]
    loaded.steps, loaded.has_root = count, False
    for step in workspace.steps[:count]:
        loaded.has_root |= step.code == SQRT
    loaded.status = _run_loaded(workspace, np.False_, np.False_)


@kernel
def evaluate(parameters: FloatArray, order: int | np.int64, workspace: Workspace) -> int:
    """Fill the results with `order` derivatives, unless the status is `POLE` or `NOT_REAL`."""
    loaded, registers = workspace.loaded[0], workspace.registers
    status: int = loaded.status
    if status >= POLE:
        return status
    steps = workspace.steps[: loaded.steps]
    for index in range(len(steps)):
        if steps[index].has_parameter and steps[index].arity == 0:
            number = steps[index].code - FIRST_PARAMETER
            if number >= len(parameters):
                raise ValueError("the formula has more parameters than were given")
            write_number(registers[index], parameters[number])
    nodes, is_lean = len(workspace.grid), bool(order < 2 and not loaded.has_root)
    found = _run_loaded(workspace, np.True_, is_lean)
    if found == NEEDS_SECOND:
        found = _run_loaded(workspace, np.True_, np.False_)
    status = max(status, found)
    if status < POLE:
        loaded.scaled_nodes = 0
        for block in range(registers.shape[1]):
            f = registers[len(steps) - 1, block]
            start, count = block * BLOCK_NODES, nodes_in_block(block, nodes)
            _copy(f.value, count, workspace.value[start:])
            _copy(f.first, count, workspace.first[start:])
            _copy(f.log_scale, count, workspace.log_scale[start:])
            if f.head:
                loaded.scaled_nodes = start + min(f.head, count)
            if order > 1:
                _copy(f.second, count, workspace.second[start:])
            if loaded.at_zero == DEFINED:
                _mark_unknown(f, count, workspace.value[start:])
    return status


@inline_kernel
def _mark_unknown(f: Block, count: int, value: FloatArray) -> None:
    for node in range(count):
        size = max(abs(f.value[node]), 0.0 if f.log_scale[node] > 0 else 1.0)
        value[node] = np.nan if f.error[node] > _LARGEST_ERROR * size else f.value[node]


@inline_kernel
def _copy(source: FloatArray, count: int, target: FloatArray) -> None:
    for node in range(count):
        target[node] = source[node]


@inner_kernel
def _translate(row: Codes, constants: FloatArray, workspace: Workspace) -> int:
    """Write a row's steps and the registers of its known leaves; return the number of steps."""
    steps, step_of_node = workspace.steps, workspace.step_of_node
    count = np.int64(0)
    for node in range(node_count(row)):
        code = np.int64(row[node])
        if ARITY[code] == 0:
            _set_leaf(steps[count], code, constants, workspace.grid, workspace.registers[count])
        else:
            first, last = operands_of(row, node)
            left, right = step_of_node[first], step_of_node[last]
            if code == POW:
                exponent = residue_of(row[first + 1 : node], constants, workspace.exact_stack)
                if not residues.is_whole(exponent):
                    _set_operator(steps, count, np.int64(LOG), left, left)
                    _set_operator(steps, count + 1, np.int64(MUL), right, count)
                    code, left, right = np.int64(EXP), count + 1, count + 1
                    count += 2
                else:
                    # The exponent's own steps stay, since they may be undefined.
                    whole = float(residues.as_whole(exponent))
                    _set_number(steps[count], whole, workspace.registers[count])
                    right = count
                    count += 1
            elif code == SQUARE:
                code = np.int64(MUL)
            elif code == CUBE:
                _set_operator(steps, count, np.int64(MUL), left, left)
                code, left = np.int64(MUL), count
                count += 1
            _set_operator(steps, count, code, left, right)
        step_of_node[node] = count
        count += 1
    return int(count)


@inner_kernel
def _set_number(step: Any, number: float, register: Register) -> None:
    step.code = FIRST_CONSTANT
    step.varies = False
    step.has_parameter = False
    write_number(register, number)


@inner_kernel
def _set_leaf(
    step: Any, code: np.int64, constants: FloatArray, grid: FloatArray, register: Register
) -> None:
    if code >= FIRST_CONSTANT:
        _set_number(step, constants[code - FIRST_CONSTANT], register)
        return
    step.code = code
    step.has_parameter = code != VARIABLE
    step.varies = code == VARIABLE
    if code == VARIABLE:
        write_variable(register, grid)


@inner_kernel
def _set_operator(
    steps: NDArray[Any], index: np.int64, code: np.int64, left: np.int64, right: np.int64
) -> None:
    step = steps[index]
    step.code = code
    step.left = left
    step.right = right
    step.varies = steps[left].varies or steps[right].varies
    step.has_parameter = steps[left].has_parameter or steps[right].has_parameter
