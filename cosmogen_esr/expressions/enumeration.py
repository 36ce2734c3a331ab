"""Every model of a grammar, once each: size n is built from the unique functions below n."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.expressions.budget import check_feasible, tree_counts
from cosmogen_esr.expressions.families import extend_families
from cosmogen_esr.expressions.formulas import ANSATZ_NODES, Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.levels import levels
from cosmogen_esr.expressions.plan import Plan, temporary_plan
from cosmogen_esr.expressions.scratch import Column, Report, Runner, part_of, serially
from cosmogen_esr.expressions.space import Space

_SHARE_BEFORE_FAMILIES = 0.6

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


@dataclass(frozen=True)
class Enumerated:
    """An enumeration in files, from which any worker can read the models."""

    columns: dict[str, Column]
    counts: tuple[int, ...]
    """The models of each complexity, from the least."""
    trees: int
    functions: int

    def __len__(self) -> int:
        return sum(self.counts)

    def read(self, start: int, stop: int) -> Columns:
        """Return the `codes`, canonical `fingerprint` and `family` of a range of ids."""
        ids = range(len(self))[start:stop]
        return {name: column.read(ids) for name, column in self.columns.items()}


def result_columns(plan: Plan) -> dict[str, Column]:
    """Return the files that outlast an enumeration."""
    codes = plan.columns("models")[0]
    return {"codes": codes, "fingerprint": plan.canonical, "family": plan.family}


def carry_out(plan: Plan, run: Runner, progress: Progress | None = None) -> Enumerated:
    """Run the work units of a plan that are not yet done."""
    trees = list(islice(tree_counts(plan.grammar), plan.width))

    def report(size: int) -> Report:
        def tell(share: float) -> None:
            if progress is not None:
                own = min(int(share * trees[size - 1]), trees[size - 1])
                progress(sum(trees[: size - 1]) + own, sum(trees))

        return tell

    for found in levels(plan, run, lambda size: part_of(report(size), 0, _SHARE_BEFORE_FAMILIES)):
        extend_families(plan, found, run, part_of(report(len(found)), _SHARE_BEFORE_FAMILIES, 1))
    if progress is not None:
        progress(sum(trees), sum(trees))
    counts = tuple(len(level.models) for level in found)
    return Enumerated(result_columns(plan), counts, sum(trees), found[-1].functions.stop)


def enumerate_models(
    grammar: Grammar,
    max_complexity: int,
    space: Space,
    progress: Progress | None = None,
    partition_size: int | None = None,
) -> Enumeration:
    """Return the models up to `max_complexity`. A higher limit only appends to the result."""
    check_feasible(grammar, max_complexity, space)
    with temporary_plan(grammar, space, max_complexity - ANSATZ_NODES, partition_size) as plan:
        found = carry_out(plan, serially, progress)
        models = found.read(0, len(found))
    formulas = Formulas(models["codes"], plan.constants, grammar.variable)
    return Enumeration(
        formulas, models["fingerprint"], models["family"], found.trees, found.functions
    )
