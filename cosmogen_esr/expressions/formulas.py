"""A batch of formulas, as arrays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.expressions.operators import PADDING, PARAMETER_BIT, VARIABLE_NAME

FIELD_NAME = "phi"
"""The variable of a potential. It has the code that the scale factor has in other formulas."""
VARIABLE_NAMES = (VARIABLE_NAME, FIELD_NAME)
ANSATZ_NODES = 2
"""The paper counts the nodes of `A / f`."""


@dataclass(frozen=True, eq=False)
class Formulas:
    """One formula in each row of `codes`, in postfix order and padded with zeros."""

    codes: NDArray[np.uint8]
    constants: FloatArray = field(default_factory=lambda: np.empty(0))
    """The numbers that formulas refer to. None is negative: a minus sign is a node."""
    variable: str = VARIABLE_NAME

    def __post_init__(self) -> None:
        # One array type for every batch, or each kernel would be compiled again.
        object.__setattr__(self, "codes", np.require(self.codes, np.uint8, ("C", "W")))
        object.__setattr__(self, "constants", np.require(self.constants, np.float64, ("C", "W")))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: int | slice | list[int] | NDArray[Any]) -> "Formulas":
        return Formulas(np.atleast_2d(self.codes[rows]), self.constants, self.variable)

    @property
    def complexity(self) -> IntArray:
        """The paper's complexity: the nodes of f, plus 2."""
        complexity = np.full(len(self), ANSATZ_NODES, np.int64)
        for column in self.codes.T:
            complexity += column != PADDING
        return complexity

    @property
    def parameter_count(self) -> IntArray:
        """The number of the highest parameter in each formula, or 0 if it has none."""
        return np.frexp(self.parameter_mask)[1].astype(np.int64)

    @property
    def parameter_mask(self) -> IntArray:
        """Bit i is set if the formula holds parameter i."""
        mask = np.zeros(len(self), np.int64)
        for column in self.codes.T:
            mask |= PARAMETER_BIT[column]
        return mask

    def text(self) -> NDArray[np.bytes_]:
        """Return the formulas as fixed-width ASCII. Each parses back to the same tree."""
        # Not at the top, so that parsing does not import Numba.
        from cosmogen_esr.expressions.printing import print_rows

        return print_rows(self.codes, self.constants, self.variable)
