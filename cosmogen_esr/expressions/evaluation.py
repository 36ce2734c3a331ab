"""A formula and its derivatives on a grid, for kernels that try many values of its parameters.

`load` turns a row of codes into steps, each with its own register, and runs those that hold no
parameter. `evaluate` runs the others.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.expressions import jets, residues
from cosmogen_esr.expressions.exact import Residues, residue_of
from cosmogen_esr.expressions.jets import Jet
from cosmogen_esr.expressions.operators import (
    ARITY,
    DIVIDES,
    EXP,
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    LOG,
    MUL,
    MUST_BE_POSITIVE,
    OPERAND_ZERO,
    POW,
    VARIABLE,
    ZERO_TOO,
)
from cosmogen_esr.expressions.postfix import Codes, node_count, operands_of
from cosmogen_esr.expressions.registers import JET, Register, read, write
from cosmogen_esr.expressions.rules import apply_on_grid, zero_of_base

DEFINED = 0
CROSSES_ZERO = 1
"""f is defined, but it or one of its factors changes sign or is zero."""
POLE = 2
"""A divisor changes sign or is zero."""
NOT_REAL = 3
"""The logarithm, or a fractional power, of a number that is not positive."""

FIRST_ORDER = np.int64(1)
"""For kernels: Numba compiles `evaluate` once more for each literal `order` that it is given."""

_STEP = np.dtype(
    [
        ("code", np.int64),
        ("left", np.int64),  # The operands' steps: one and the same for a unary operator.
        ("right", np.int64),
        ("nodes", np.int64),  # 1 if the variable does not appear.
        ("at_zero", np.int64),  # The status if the result has a zero.
        ("has_parameter", np.bool_),
        ("must_be_positive", np.bool_),
        ("is_checked", np.bool_),
    ],
    align=True,
)
_LOADED = np.dtype([("steps", np.int64), ("status", np.int64)], align=True)


class Workspace(NamedTuple):
    """The loaded model and its results: f = value·exp(log_scale), and so for the derivatives.

    `log_scale` is 0 where 1e-100 < |f| < 1e100, unless a factor is outside that range. Where
    cancellation leaves fewer than four digits, the value and derivatives are NaN.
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


def new_workspace(grid: FloatArray, width: int) -> Workspace:
    """Return room for formulas of up to `width` nodes, on ascending values of the variable."""
    capacity = 2 * width  # A power takes three steps, and fewer than half the nodes are powers.
    value, first, second, log_scale = np.zeros((4, len(grid)))
    return Workspace(
        grid=np.array(grid, np.float64),
        value=value,
        first=first,
        second=second,
        log_scale=log_scale,
        registers=np.zeros((capacity, len(grid)), JET),
        steps=np.zeros(capacity, _STEP),
        step_of_node=np.zeros(width, np.int64),
        exact_stack=np.zeros(width, residues.RESIDUE),
        loaded=np.zeros(1, _LOADED),
    )


@kernel
def load(code_row: Codes, constants: FloatArray, workspace: Workspace) -> None:
    """Make this the model that `evaluate` computes."""
    if node_count(code_row) > len(workspace.step_of_node):
        raise ValueError("the formula is wider than the workspace")
    count = _translate(code_row, constants, workspace)
    _plan_checks(workspace.steps, workspace.registers, count)
    workspace.loaded[0].steps = count
    workspace.loaded[0].status = _run(workspace.steps[:count], workspace.registers, np.False_)


@kernel
def evaluate(parameters: FloatArray, order: int | np.int64, workspace: Workspace) -> int:
    """Fill the results with `order` derivatives, unless the status is `POLE` or `NOT_REAL`."""
    status: int = workspace.loaded[0].status
    if status >= POLE:
        return status
    steps = workspace.steps[: workspace.loaded[0].steps]
    for index in range(len(steps)):
        if steps[index].has_parameter and ARITY[steps[index].code] == 0:
            number = steps[index].code - FIRST_PARAMETER
            if number >= len(parameters):
                raise ValueError("the formula has more parameters than were given")
            write(workspace.registers[index, 0], jets.constant(parameters[number]))
    status = max(status, _run(steps, workspace.registers, np.True_))
    if status < POLE:
        result = workspace.registers[len(steps) - 1]
        varies = steps[-1].nodes > 1
        for node in range(len(workspace.grid)):
            f = result[node if varies else 0]
            workspace.value[node] = f.value
            workspace.first[node] = f.first
            workspace.log_scale[node] = f.log_scale
            if order > 1:
                workspace.second[node] = f.second
    return status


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
            _set_operator(steps, count, code, left, right)
        step_of_node[node] = count
        count += 1
    return int(count)


@inner_kernel
def _set_number(step: Any, number: float, register: Register) -> None:
    step.code = FIRST_CONSTANT
    step.nodes = 1
    step.has_parameter = False
    write(register[0], jets.constant(number))


@inner_kernel
def _set_leaf(
    step: Any, code: np.int64, constants: FloatArray, grid: FloatArray, register: Register
) -> None:
    if code >= FIRST_CONSTANT:
        _set_number(step, constants[code - FIRST_CONSTANT], register)
        return
    step.code = code
    step.has_parameter = code != VARIABLE
    step.nodes = len(grid) if code == VARIABLE else 1
    if code == VARIABLE:
        for node in range(len(grid)):
            write(register[node], Jet(grid[node], grid[node], grid[node], 0.0, 0.0))


@inner_kernel
def _set_operator(
    steps: NDArray[Any], index: np.int64, code: np.int64, left: np.int64, right: np.int64
) -> None:
    step = steps[index]
    step.code = code
    step.left = left
    step.right = right
    step.nodes = max(steps[left].nodes, steps[right].nodes)
    step.has_parameter = steps[left].has_parameter or steps[right].has_parameter


@inner_kernel
def _plan_checks(steps: NDArray[Any], registers: Register, count: int) -> None:
    """Work out, from the root down, what a zero of each step would mean.

    A product hands the question to its factors, so a double zero between two nodes is seen.
    """
    for index in range(count):
        steps[index].at_zero = DEFINED
        steps[index].must_be_positive = False
    steps[count - 1].at_zero = CROSSES_ZERO
    for index in range(count - 1, -1, -1):
        step = steps[index]
        handed_down = False
        for side in range(ARITY[step.code]):
            operand = steps[step.right if side else step.left]
            zero = OPERAND_ZERO[step.code, side]
            if step.code == POW and side == 0:
                zero = zero_of_base(registers[step.right, 0].value)
            if zero == ZERO_TOO:
                operand.at_zero = step.at_zero
                handed_down = True
            elif zero == DIVIDES:
                operand.at_zero = POLE
            elif zero == MUST_BE_POSITIVE:
                operand.at_zero = NOT_REAL
                operand.must_be_positive = True
        step.is_checked = step.must_be_positive or (step.at_zero != DEFINED and not handed_down)


@inner_kernel
def _run(steps: NDArray[Any], registers: Register, with_parameters: np.bool_) -> int:
    """Run either the steps that hold a parameter or those that hold none."""
    status = DEFINED
    for index in range(len(steps)):
        step = steps[index]
        if step.has_parameter != with_parameters:
            continue
        result = registers[index][: step.nodes]
        if ARITY[step.code] > 0:
            left = registers[step.left][: steps[step.left].nodes]
            right = registers[step.right][: steps[step.right].nodes]
            apply_on_grid(step.code, left, right, result)
        if step.is_checked:
            sign = _common_sign(result)
            if sign < 0 and step.must_be_positive:
                return NOT_REAL
            if sign == 0:
                status = max(status, step.at_zero)
                if status >= POLE:
                    break
    return status


@inline_kernel
def _common_sign(register: Register) -> int:
    """Return the sign that all known nodes share, or 0; and make the unknown ones NaN."""
    positive = negative = zero = False
    for node in range(len(register)):
        x = read(register[node])
        if jets.is_lost(x):
            write(register[node], Jet(math.nan, math.nan, math.nan, 0.0, 0.0))
        else:
            positive |= x.value > x.error
            negative |= x.value < -x.error
            zero |= abs(x.value) <= x.error
    return 0 if zero else int(positive) - int(negative)
