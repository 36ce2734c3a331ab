"""One size of an enumeration: its phases of work units, and the rows that pass between them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.expressions.candidates import Candidates
from cosmogen_esr.expressions.plan import LIGHT, Plan
from cosmogen_esr.expressions.scratch import Report, Runner, Shuffle


class Level(NamedTuple):
    """The rows of each table that have one size."""

    functions: range
    """Those of the last size are counted, but not kept."""
    models: range
    substitutes: range
    """The functions that vary with D and do not hold the variable."""
    flat: range
    """The models that are constant up to a factor."""


@dataclass(frozen=True, eq=False)
class Step:
    """What the units of one size share."""

    plan: Plan
    earlier: Sequence[Level]
    count: int
    """The numbers of candidates are below this."""

    @property
    def size(self) -> int:
        return len(self.earlier) + 1

    @property
    def before(self) -> Level:
        return self.earlier[-1] if self.earlier else Level._make([range(0)] * len(Level._fields))

    @property
    def span(self) -> int:
        """How many numbers a unit routes, or appends."""
        return self.plan.unit_size(self.count) * LIGHT

    @property
    def partitions(self) -> int:
        return self.count // self.plan.unit_size(self.count) + 1

    def candidates(self) -> Candidates:
        known = self.plan.functions(self.before.functions.stop)
        by_size = [level.functions for level in self.earlier]
        return Candidates(self.plan.grammar, self.plan.space, known, by_size)

    def shuffle(self, name: str, table: str, senders: int, receivers: int) -> Shuffle:
        """Return a shuffle of a table's rows, each with the number that gives its order."""
        fields = [(field, kind[0], kind[1:]) for field, kind in self.plan.fields(table).items()]
        row = np.dtype([("number", np.int64), *fields])
        return self.plan.scratch.shuffle(f"{self.size}.{name}", row, senders, receivers)

    def complete(
        self, phase: str, job: Callable[..., int], units: Iterable[Any], run: Runner, report: Report
    ) -> list[int]:
        """Call `job` for each of the `units`, with this step, the unit's number and the unit."""
        jobs = [partial(job, self, *numbered) for numbered in enumerate(units)]
        return self.plan.scratch.complete(f"{self.size}.{phase}", jobs, run, report)


def send(
    shuffle: Shuffle,
    unit: int,
    start: int,
    numbers: IntArray,
    columns: Sequence[NDArray[Any]],
    receivers: IntArray,
) -> None:
    """Send a unit's rows, from `start` in the shuffle's file."""
    rows = np.empty(len(numbers), shuffle.rows.row)
    for field, column in zip(rows.dtype.names or (), (numbers, *columns), strict=True):
        rows[field] = column
    shuffle.send(unit, start, rows, receivers)


def receive(shuffle: Shuffle, unit: int) -> list[NDArray[Any]]:
    """Return the numbers and the other columns, in the order of the numbers."""
    rows = shuffle.receive(unit)
    rows = rows.take(np.argsort(rows["number"]))
    return [np.ascontiguousarray(rows[field]) for field in rows.dtype.names or ()]
