"""Read a chain that MontePython wrote."""

from pathlib import Path

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.errors import ModelError

_IMPOSSIBLE = 1e29  # MontePython gives -ln L = 1e30 to a point that it could not compute


def best_step(folder: Path) -> dict[str, float]:
    """Return the columns, by name, of the step with the highest likelihood."""
    _, cost, columns = read_steps(folder)
    return {name: float(column[cost.argmin()]) for name, column in columns.items()}


def read_steps(folder: Path) -> tuple[FloatArray, FloatArray, Columns]:
    """Return how long the chain stayed at each step, −ln L there, and the columns by name."""
    lines = [
        line for chain in sorted(folder.glob("*__*.txt")) for line in chain.read_text().splitlines()
    ]
    name_file = next(folder.glob("*.paramnames"), None)
    if name_file is None or not lines:
        raise ModelError("MontePython wrote no chain")
    names = [line.split()[0] for line in name_file.read_text(encoding="utf-8").splitlines()]
    try:
        steps = np.loadtxt(lines, ndmin=2, usecols=range(len(names) + 2))
    except ValueError:
        raise ModelError("MontePython's chain is cut short or damaged") from None
    steps = steps[np.abs(steps[:, 1]) < _IMPOSSIBLE]
    if not len(steps):
        raise ModelError("the chain never left -ln L = 1e30: no point of it could be computed")
    return steps[:, 0], steps[:, 1], dict(zip(names, steps[:, 2:].T, strict=True))
