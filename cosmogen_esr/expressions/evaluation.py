"""A formula and its derivatives on a grid, for kernels that try many values of its parameters.

`load` turns a row of codes into steps, each with its own register, and runs those that hold no
parameter. `evaluate` runs the others.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel, template_kernel
from cosmogen_esr.expressions import residues
from cosmogen_esr.expressions.exact import Residues, residue_of
from cosmogen_esr.expressions.jets import is_lost
from cosmogen_esr.expressions.operators import (
    ANY_SCALE,
    ARITY,
    CUBE,
    DIVIDES,
    EXP,
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    LOG,
    MUL,
    MUST_BE_POSITIVE,
    OPERAND_ZERO,
    POW,
    SCALE,
    SQRT,
    SQUARE,
    VARIABLE,
    ZERO_TOO,
)
from cosmogen_esr.expressions.postfix import Codes, node_count, operands_of
from cosmogen_esr.expressions.registers import (
    BLOCK_NODES,
    Block,
    Register,
    common_sign,
    convert,
    has_negative,
    lanes_in_block,
    last_of,
    new_registers,
    nodes_in_block,
    normalise,
    spread,
    write_number,
    write_variable,
)
from cosmogen_esr.expressions.rules import apply_on_grid, zero_of_base

DEFINED = 0
CROSSES_ZERO = 1
"""f is defined, but it or one of its factors changes sign or is zero."""
POLE = 2
"""A divisor changes sign or is zero."""
NOT_REAL = 3
"""The logarithm, or a fractional power, of a number that is not positive; or the square root of
a negative one."""

FIRST_ORDER = np.int64(1)
"""For kernels: Numba compiles `evaluate` once more for each literal `order` that it is given."""

_STEP = np.dtype(
    [
        ("code", np.int64),
        ("arity", np.int64),
        ("left", np.int64),  # The operands' steps: one and the same for a unary operator.
        ("right", np.int64),
        ("at_zero", np.int64),  # The status if the result has a zero.
        ("has_parameter", np.bool_),
        ("varies", np.bool_),  # Without the variable, a step is computed at one node only,
        ("is_spread", np.bool_),  # and copied to the others if they are needed.
        ("was_spread", np.bool_),
        ("must_be_positive", np.bool_),
        ("is_checked", np.bool_),
    ],
    align=True,
)
_LOADED = np.dtype(
    [
        ("steps", np.int64),
        ("status", np.int64),  # Of the steps without a parameter.
        ("at_zero", np.int64),
        ("has_root", np.int64),  # At a double zero, a root's slope takes the second derivative.
        ("scaled_nodes", np.int64),  # The latest result has no scale from this node on.
    ],
    align=True,
)
_NEEDS_SECOND = NOT_REAL + 1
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
    return Workspace(
        grid=np.array(grid, np.float64),
        value=value,
        first=first,
        second=second,
        log_scale=log_scale,
        registers=new_registers(capacity + 2, len(grid)),  # The last two are spare.
        steps=np.zeros(capacity, _STEP),
        step_of_node=np.zeros(width, np.int64),
        exact_stack=np.zeros(width, residues.RESIDUE),
        loaded=np.array([(0, DEFINED, DEFINED if may_be_zero else CROSSES_ZERO, 0, 0)], _LOADED),
    )


@kernel
def load(code_row: Codes, constants: FloatArray, workspace: Workspace) -> None:
    """Make this the model that `evaluate` computes."""
    if node_count(code_row) > len(workspace.step_of_node):
        raise ValueError("the formula is wider than the workspace")
    count = _translate(code_row, constants, workspace)
    _plan_checks(workspace.steps, workspace.registers, count, workspace.loaded[0].at_zero)
    loaded, steps, nodes = workspace.loaded[0], workspace.steps[:count], len(workspace.grid)
    loaded.steps, loaded.has_root = count, False
    for step in steps:
        loaded.has_root |= step.code == SQRT
    loaded.status = _run(steps, workspace.registers, nodes, np.False_, np.False_)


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
    found = _run(steps, registers, nodes, np.True_, is_lean)
    if found == _NEEDS_SECOND:
        found = _run(steps, registers, nodes, np.True_, np.False_)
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


@inner_kernel
def _plan_checks(steps: NDArray[Any], registers: Register, count: int, at_zero: int) -> None:
    """Work out, from the root down, what a zero of each step would mean.

    A product hands the question to its factors, so a double zero between two nodes is seen.
    """
    for index in range(count):
        step = steps[index]
        step.at_zero, step.arity = DEFINED, ARITY[step.code]
        step.must_be_positive = step.is_spread = step.was_spread = False
    steps[count - 1].is_spread = not steps[count - 1].varies
    steps[count - 1].at_zero = at_zero
    for index in range(count - 1, -1, -1):
        step = steps[index]
        handed_down = False
        for side in range(step.arity):
            operand = steps[step.right if side else step.left]
            operand.is_spread = step.varies and not operand.varies
            zero = OPERAND_ZERO[step.code, side]
            if step.code == POW and side == 0:
                zero = zero_of_base(registers[step.right, 0].value[0])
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
def _run(
    steps: NDArray[Any],
    registers: Register,
    grid_nodes: int,
    with_parameters: np.bool_,
    is_lean: bool | np.bool_,
) -> int:
    """Run either the steps that hold a parameter or those that hold none."""
    status, spares = DEFINED, (registers[-2, 0], registers[-1, 0])
    for index in range(len(steps)):
        step = steps[index]
        if step.has_parameter != with_parameters:
            continue
        nodes = grid_nodes if step.varies else 1
        if step.code == SQRT and has_negative(registers[step.left], nodes):
            return NOT_REAL
        for block in range((nodes - 1) // BLOCK_NODES + 1 if step.arity else 0):
            x, y = registers[step.left, block], registers[step.right, block]
            lanes = lanes_in_block(block, nodes) if step.varies else 1
            _apply(step, x, y, lanes, is_lean and step.varies, spares, registers[index, block])
        if step.is_checked:
            if is_lean and step.varies and is_lost(last_of(registers[index], nodes)):
                return _NEEDS_SECOND  # to tell a double zero from noise
            sign = common_sign(registers[index], nodes)
            if sign < 0 and step.must_be_positive:
                return NOT_REAL
            if sign == 0:
                status = max(status, step.at_zero)
                if status >= POLE:
                    break
        if step.is_spread:
            spread(registers[index], grid_nodes, not step.was_spread)
            step.was_spread = True
    return status


@template_kernel
def _apply(
    step: Any,
    x: Block,
    y: Block,
    lanes: int,
    is_lean: bool | np.bool_,
    spares: tuple[Block, Block],
    result: Block,
) -> None:
    """Apply a rule to the early nodes, where most scales are, and then to the others."""
    head, scale = min(max(x.head, y.head), lanes), SCALE[step.code]
    left, right = x, y
    if head and scale != ANY_SCALE:
        left = spares[0] if convert(x, y, scale, head, spares[0]) else x
        right = spares[1] if step.arity > 1 and convert(y, x, scale, head, spares[1]) else y
    result.unusual = result.stop = 0
    while np.int64(result.stop) < lanes:
        is_head = np.int64(result.stop) < head
        result.start, result.stop = result.stop, head if is_head else lanes
        result.is_lean = is_lean and not is_head
        apply_on_grid(step.code, left if is_head else x, right if is_head else y, result)
    normalise(result, lanes)
