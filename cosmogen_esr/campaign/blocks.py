"""A run's rows, in blocks that any worker can read from the run's folder.

The first rank holds only each block's place and summary.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign.units import UnitStore
from cosmogen_esr.catalogue.results import Results, layout, taken
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import CosmogenError
from cosmogen_esr.inference.ranking import is_confirmed, is_ranked, precedence
from cosmogen_esr.settings.choices import Stage
from cosmogen_esr.settings.schema import Campaign

SMALLEST_BLOCK, LARGEST_BLOCK = 512, 8192


class Summary(NamedTuple):
    counts: dict[str, int]
    best: dict[str, float]
    """The least `precedence` in χ² and in the campaign's ranking, if any row has one."""
    front: dict[int, float]
    """The least `precedence` in χ² at each complexity."""
    reasons: tuple[str, ...]
    """Those that are no `Verdict`'s."""


@dataclass(frozen=True)
class Block:
    start: int  # its first row
    size: int
    source: Callable[[], Columns] = field(repr=False)
    """Gives the columns that say which models these are; for evolved ones, their fits too."""
    summary: Summary
    stages: tuple[Stage, ...] = ()
    """Those that have left a unit for it."""
    skipped: int = 0
    """A part of a block shares that block's source and pre-test, and begins so far into them."""

    def unit(self, stage: Stage) -> str:
        return str(self.start - self.skipped if stage == "pretest" else self.start)

    def own(self, table: Columns) -> Columns:
        return taken(table, slice(self.skipped, self.skipped + self.size))

    def after(self, stage: Stage, summary: Summary) -> "Block":
        return replace(self, summary=summary, stages=(*self.stages, stage))


def pending_blocks(
    counts: Iterable[int], reader: Callable[[int, int], Callable[[], Columns]]
) -> list[Block]:
    """Split levels of so many models. No block spans two, so a higher limit only adds blocks.

    Their size grows as the root of the level's, which balances the cost of a unit against the wait
    for the last one.
    """
    blocks, first = [], 0
    for count in counts:
        size = 2 ** math.ceil(math.log2(4 * math.sqrt(count or 1)))
        size = min(max(size, SMALLEST_BLOCK), LARGEST_BLOCK)
        for start in range(first, first + count, size):
            rows = min(size, first + count - start)
            summary = Summary({"pending": rows}, {}, {}, ())
            blocks.append(Block(start, rows, reader(start, start + rows), summary))
        first += count
    return blocks


def groups(blocks: Iterable[Block], rows: int) -> Iterator[list[Block]]:
    """Yield consecutive blocks, with up to so many rows between them."""
    group: list[Block] = []
    size = 0
    for block in blocks:
        if group and size + block.size > rows:
            yield group
            group, size = [], 0
        group.append(block)
        size += block.size
    if group:
        yield group


def tally(columns: Columns) -> Counter[str]:
    status = columns["status"]
    is_ok, is_tested = status == Status.OK, ~np.isnan(columns.get("pretest/penalty", np.nan))
    masks = {
        "passed": is_tested & (status != Status.REJECTED),
        "screened": is_ok | np.isfinite(columns["chi2_fast"]),
        "confirmed": is_ok & is_confirmed(columns),
        "failed": status == Status.FAILED,
        "rejected": status == Status.REJECTED,
        "pending": status == Status.PENDING,
    }
    return Counter({name: int(np.count_nonzero(mask)) for name, mask in masks.items()})


def summary_of(columns: Columns, reasons: list[str], by: str) -> Summary:
    best, front, has_fit = {}, {}, is_ranked(columns)
    if has_fit.any():
        best = {name: float(precedence(columns, name).min()) for name in ("chi2", by)}
        chi2, complexity = precedence(columns, "chi2"), columns["complexity"]
        levels = np.unique(complexity[has_fit]).tolist()
        front = {level: float(chi2[complexity == level].min()) for level in levels}
    return Summary(dict(tally(columns)), best, front, tuple(reasons[len(Verdict) :]))


def add_unit(table: Results, stage: Stage, unit: Columns) -> None:
    """The screen's unit has a row for each model that the pre-test left pending."""
    if stage == "pretest":
        table.put(slice(None), unit)
    else:
        table.put(np.flatnonzero(table.columns["status"] == Status.PENDING), unit)


@dataclass(frozen=True)
class Shelf:
    """All that a worker needs to read a run's blocks."""

    campaign: Campaign
    folder: Path  # absolute

    def store(self, stage: str) -> UnitStore:
        return UnitStore.of(self.folder, stage)

    def read(
        self, block: Block, only: Collection[str] | None = None, reasons: Iterable[str] = ()
    ) -> Results:
        """Return a block's rows. `only` spares the formulas' text, and the fits' other columns."""
        table = self._unfitted(block, with_text=only is None, reasons=reasons)
        for stage in block.stages:
            unit = self._unit(block, stage, only if stage == "screen" else None)
            add_unit(table, stage, block.own(unit) if stage == "pretest" else unit)
        return table

    def like(self, blocks: Iterable[Block]) -> Columns:
        """Return the columns that these blocks have between them, with no rows."""
        tables = []
        for block in blocks:
            tables.append(self._unfitted(block, with_text=True).like())
            for stage in block.stages:
                tables.append(self._unit(block, stage, with_rows=False))
                del tables[-1]["reason"]  # it is stored as a code
        return layout(tables)

    def _unfitted(self, block: Block, with_text: bool, reasons: Iterable[str] = ()) -> Results:
        known = block.own(block.source())
        formulas = self.campaign.formulas(known["codes"])
        text = formulas.text() if with_text else np.zeros(block.size, "S1")
        table = Results(text, formulas.complexity, list(reasons))
        table.put(slice(None), known)
        return table

    def _unit(
        self,
        block: Block,
        stage: Stage,
        only: Collection[str] | None = None,
        with_rows: bool = True,
    ) -> Columns:
        store, name = self.store(stage), block.unit(stage)
        if (unit := store.load(name, only, with_rows)) is None:
            raise CosmogenError(
                f"work unit {name} in {store.folder} is damaged, or this rank cannot see it. "
                "All ranks must share the run's folder. The same command does the unit again."
            )
        return unit
