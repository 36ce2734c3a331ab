"""How large an enumeration will be, before any of it is done."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.formulas import ANSATZ_NODES
from cosmogen_esr.expressions.grammar import Grammar

LARGEST_COMPLEXITY = 40
# For the paper's grammar, n trees hold about n**0.8 functions, from complexity 8 to 13.
_FUNCTIONS_EXPONENT = 0.8
# The peak, over the functions of all sizes: most are of the last size, and are not kept.
_BYTES_PER_FUNCTION = 70
_BYTES_PER_FUNCTION_AND_WORD = 25


def tree_counts(grammar: Grammar) -> Iterator[int]:
    """Yield the number of raw trees of 1, 2, ... nodes."""
    arities = [len(operator.operands) for operator in grammar.chosen_operators]
    counts = [len(grammar.leaf_codes)]
    while True:
        yield counts[-1]
        pairs = sum(x * y for x, y in zip(counts[:-1], reversed(counts[:-1]), strict=True))
        counts.append(arities.count(1) * counts[-1] + arities.count(2) * pairs)


def check_feasible(grammar: Grammar, max_complexity: int, mask_words: int) -> None:
    """Refuse a complexity that has no formula, or too many for this machine's memory."""
    if max_complexity <= ANSATZ_NODES:
        raise InputError(
            f"max_complexity is {max_complexity}, but the simplest formula has complexity "
            f"{ANSATZ_NODES + 1}: its one node, plus {ANSATZ_NODES}."
        )
    memory = _memory()
    bytes_each = _BYTES_PER_FUNCTION + _BYTES_PER_FUNCTION_AND_WORD * mask_words
    needed = 0.0
    complexities = range(ANSATZ_NODES + 1, min(max_complexity, LARGEST_COMPLEXITY) + 1)
    for complexity, trees in zip(complexities, tree_counts(grammar), strict=False):
        needed += bytes_each * trees**_FUNCTIONS_EXPONENT
        if needed > memory:
            raise InputError(
                f"max_complexity {max_complexity} cannot fit in memory: complexity {complexity} "
                f"needs about {needed / 1e9:.0f} GB, and this machine has {memory / 1e9:.0f} GB. "
                f"Use {complexity - 1} or less, or a smaller grammar."
            )
    if max_complexity > LARGEST_COMPLEXITY:
        raise InputError(f"max_complexity is {max_complexity}; the limit is {LARGEST_COMPLEXITY}.")


def _memory() -> int:
    """Return the bytes of physical memory, or a container's limit if that is less."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory
