"""Evaluate a loaded formula on a grid that moves."""

import numpy as np

from cosmogen_esr.compiled import call_at, inner_kernel
from cosmogen_esr.expressions.evaluation import Workspace
from cosmogen_esr.expressions.jets import Jet
from cosmogen_esr.expressions.operators import VARIABLE
from cosmogen_esr.expressions.registers import write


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
