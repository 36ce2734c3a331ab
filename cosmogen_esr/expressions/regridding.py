"""Evaluate a loaded formula on a grid that moves."""

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.compiled import call_at, inner_kernel
from cosmogen_esr.expressions.evaluation import Workspace, evaluate
from cosmogen_esr.expressions.jets import Jet
from cosmogen_esr.expressions.operators import VARIABLE
from cosmogen_esr.expressions.registers import write

_VECTOR = 4


@inner_kernel
def move_grid(first: float, spacing: float, workspace: Workspace) -> None:
    """Space the nodes evenly. Derivatives are then in the variable itself, and not its logarithm.

    The workspace must have at most one block of nodes, in whole vectors.
    """
    loaded, nodes = workspace.loaded[0], len(workspace.grid)
    steps, registers = workspace.steps[: loaded.steps], workspace.registers
    for index in range(len(steps)):
        if steps[index].code == VARIABLE:
            for node in range(nodes):
                write(registers[index, 0], node, Jet(first + node * spacing, 1.0, 0.0, 0.0, 0.0))
    loaded.status = call_at(loaded.run, (steps, registers, nodes, np.False_, np.False_))


@inner_kernel
def evaluate_at(x: float, parameters: FloatArray, f: Workspace) -> int:
    """Give the first node the results at one value of the variable, with two derivatives."""
    short = Workspace(
        f.grid[:_VECTOR],
        f.value,
        f.first,
        f.second,
        f.log_scale,
        f.registers,
        f.steps,
        f.step_of_node,
        f.exact_stack,
        f.loaded,
    )
    move_grid(x, 0.0, short)
    status = evaluate(parameters, np.int64(2), short)
    for step in f.steps[: f.loaded[0].steps]:
        step.was_spread = False  # not to the whole grid
    return status
