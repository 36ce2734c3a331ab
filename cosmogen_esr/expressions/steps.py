"""The steps of a loaded formula: which of them can fail, and running them over a grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.compiled import (
    inner_kernel,
    kernel,
    template_kernel,
)
from cosmogen_esr.expressions.jets import is_lost
from cosmogen_esr.expressions.operators import (
    ANY_SCALE,
    ARITY,
    DIVIDES,
    MUST_BE_POSITIVE,
    OPERAND_ZERO,
    POW,
    SCALE,
    SQRT,
    ZERO_TOO,
)
from cosmogen_esr.expressions.registers import (
    BLOCK_NODES,
    Block,
    Register,
    common_sign,
    convert,
    has_negative,
    lanes_in_block,
    last_of,
    normalise,
    spread,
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
NEEDS_SECOND = 4
"""Only the second derivative can tell, and a lean run leaves it out."""

STEP = np.dtype(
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


@inner_kernel
def plan_checks(steps: NDArray[Any], registers: Register, count: int, at_zero: int) -> None:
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


@kernel
def run_steps(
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
                return NEEDS_SECOND  # to tell a double zero from noise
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
        first, second = left if is_head else x, right if is_head else y
        apply_on_grid(step.code, first, second, spares[1], result)
    normalise(result, lanes)
