"""Every model of a grammar, once each: size n is built from the unique functions below n."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.expressions.budget import check_feasible, tree_counts
from cosmogen_esr.expressions.families import extend_families
from cosmogen_esr.expressions.formulas import ANSATZ_NODES, Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.levels import default_partition_size, levels
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.renaming import canonical_fingerprints
from cosmogen_esr.expressions.space import Space

Progress = Callable[[int, int], None]
"""Called with the number of raw trees that are accounted for, and their total."""


@dataclass(frozen=True, eq=False)
class Enumeration:
    """The models, ordered by complexity. A model's id is its row."""

    formulas: Formulas
    fingerprint: NDArray[np.uint64]
    """The canonical one, which no renaming of the parameters changes."""
    family: IntArray
    """The id of the first member of each model's family."""
    trees: int
    functions: int


def enumerate_models(
    grammar: Grammar,
    max_complexity: int,
    space: Space,
    progress: Progress | None = None,
    partition_size: int | None = None,
) -> Enumeration:
    """Return the models up to `max_complexity`. A higher limit only appends to the result."""
    check_feasible(grammar, max_complexity, space)
    width = max_complexity - ANSATZ_NODES
    trees = list(islice(tree_counts(grammar), width))
    constants = np.array(grammar.constants, np.float64)
    substitutes: list[Codes] = []
    family = np.empty(0, np.int64)
    function_count = 0
    for level in levels(grammar, width, space, partition_size or default_partition_size(space)):
        function_count += level.function_count
        substitutes.append(level.substitutes)
        family = extend_families(family, level.models, substitutes, constants, space)
        if progress is not None:
            progress(sum(trees[: len(substitutes)]), sum(trees))
    formulas = Formulas(level.models.codes, constants)
    fingerprint = level.models.fingerprint.view(np.uint64)
    if len(space.symmetries) > 1:
        fingerprint = canonical_fingerprints(formulas, space)
    return Enumeration(formulas, fingerprint, family, sum(trees), function_count)
