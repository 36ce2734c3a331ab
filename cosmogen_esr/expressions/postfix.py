"""The shape of a row of postfix codes."""

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.expressions.operators import ARITY, PADDING

Codes = NDArray[np.uint8]


@inner_kernel
def node_count(row: Codes) -> int:
    """Return the number of codes before the padding."""
    count = len(row)
    while count > 0 and row[count - 1] == PADDING:
        count -= 1
    return count


@inner_kernel
def subtree_start(row: Codes, root: int) -> int:
    """Return where the subtree that ends at `root` begins."""
    start = root
    missing = ARITY[row[root]]
    while missing > 0:
        start -= 1
        missing += ARITY[row[start]] - 1
    return start


@inner_kernel
def operands_of(row: Codes, root: int) -> tuple[int, int]:
    """Return where an operator's first and last operands end: one place, if it is unary."""
    last = root - 1
    return (subtree_start(row, last) - 1 if ARITY[row[root]] == 2 else last), last
