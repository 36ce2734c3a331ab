"""Write a run's catalogue: a part of it now and then while it runs, and all of it at its end."""

import math
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign.baselines import new_baselines
from cosmogen_esr.campaign.blocks import Block, Shelf, groups
from cosmogen_esr.campaign.folder import RunFolder
from cosmogen_esr.campaign.pool import Pool, local_pool
from cosmogen_esr.campaign.population import Amendment, Population
from cosmogen_esr.catalogue.assembly import Jobs, write_catalogue
from cosmogen_esr.catalogue.format import Header
from cosmogen_esr.catalogue.results import Results, joined, layout, taken
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.calibration import Coverage, coverage_of
from cosmogen_esr.engines.protocol import model_at, point_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.engines.residuals import Panel, panels
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.progress import Progress, no_progress
from cosmogen_esr.settings.choices import STAGES
from cosmogen_esr.settings.schema import Campaign

_INTERVAL = 60.0  # seconds
_WORK_PER_WRITING = 100
_SNAPSHOT_ROWS, _SNAPSHOT_BLOCKS = 2**17, 1024
_GROUP_ROWS = 2**17


class _Rows:
    """Some blocks of a population, as the table of a catalogue."""

    def __init__(self, population: Population, blocks: Sequence[Block], pool: Pool) -> None:
        self._shelf, self._amendment = population.shelf, population.amendment
        self._blocks, self._pool = blocks, pool
        self._ends = list(accumulate((block.size for block in blocks), initial=0))
        texts = {text for block in blocks for text in block.summary.reasons}
        for table in (self._amendment.cells, *population.baselines.values()):
            texts.update(text.decode() for text in table.get("reason", ()))
        self.reasons = [verdict.reason for verdict in Verdict]
        self.reasons += sorted(texts.difference(self.reasons))

    def __len__(self) -> int:
        return self._ends[-1]

    def like(self) -> Columns:
        jobs = (partial(self._shelf.like, group) for group in groups(self._blocks, _GROUP_ROWS))
        amended = {name: x for name, x in self._amendment.cells.items() if name != "reason"}
        return layout([*self._pool.in_order(jobs), amended])

    def reader(self, start: int, stop: int) -> Callable[[], Columns]:
        first, last = bisect_right(self._ends, start) - 1, bisect_left(self._ends, stop)
        rows = slice(start - self._ends[first], stop - self._ends[first])
        blocks = self._blocks[first:last]
        return partial(_read, self._shelf, blocks, self.reasons, self._amendment, rows)


def _read(
    shelf: Shelf, blocks: Sequence[Block], reasons: list[str], amendment: Amendment, rows: slice
) -> Columns:
    tables = [shelf.read(block, reasons=reasons) for block in blocks]
    for table in tables:
        amendment.apply(table)
    return taken(joined([table.columns for table in tables]), rows)


def _snapshot(blocks: Sequence[Block], by: str) -> list[Block]:
    """Return the blocks that hold the Pareto front, and the best others while there is room."""
    front: dict[int, tuple[float, int]] = {}
    for index, block in enumerate(blocks):
        for level, chi2 in block.summary.front.items():
            front[level] = min(front.get(level, (math.inf, index)), (chi2, index))
    chosen = {index for _, index in front.values()}
    order = np.argsort([block.summary.best.get(by, math.inf) for block in blocks], kind="stable")
    has_room = np.cumsum([blocks[index].size for index in order]) <= _SNAPSHOT_ROWS
    chosen.update(order[has_room][:_SNAPSHOT_BLOCKS].tolist())
    return [blocks[index] for index in sorted(chosen)]


class Writer:
    def __init__(
        self, campaign: Campaign, provenance: dict[str, Any], folder: RunFolder, pool: Pool
    ) -> None:
        self._campaign, self._provenance = campaign, provenance
        self._folder, self._pool = folder, pool
        # A finished catalogue stays until the end, since it shows more than any snapshot.
        self._due = math.inf if folder.has_finished_catalogue else time.monotonic() + _INTERVAL

    def snapshot(
        self, population: Callable[[], Population], stage: str, patient: bool = True
    ) -> None:
        """Write the best blocks, if that is due. This rank does it, since the workers are busy."""
        start = time.monotonic()
        if self._due < (start if patient else math.inf):
            known = population()
            with local_pool(1) as pool:
                blocks = _snapshot(known.blocks, self._campaign.rank_by)
                self._write(known, blocks, stage, pool, no_progress)
            now = time.monotonic()
            self._due = now + max(_INTERVAL, _WORK_PER_WRITING * (now - start))

    def finish(self, population: Population, progress: Progress) -> None:
        self._write(population, population.blocks, None, self._pool, progress)
        self._folder.note_finished_catalogue()

    def _write(
        self,
        population: Population,
        blocks: Sequence[Block],
        unfinished: str | None,
        pool: Pool,
        progress: Progress,
    ) -> None:
        def run(jobs: Jobs) -> None:
            done = 0
            for rows, _ in pool.run(jobs):
                progress("catalogue", done := done + rows, len(models))

        seconds = dict.fromkeys(STAGES, 0.0) | self._folder.seconds
        settings, counts = self._campaign.model_dump(mode="json"), population.counts()
        header = Header(settings, self._provenance, counts, seconds, len(self._pool), unfinished)
        models, residuals = _Rows(population, blocks, pool), None if unfinished else self._residuals
        baselines = self._baselines(population, models.reasons)
        write_catalogue(self._folder.catalogue, header, models, baselines, residuals, run)

    def _baselines(self, population: Population, reasons: list[str]) -> Results:
        table = new_baselines(self._campaign, reasons)
        for row, fit in sorted(population.baselines.items()):
            table.record(np.array([row]), fit)
        return table

    def _residuals(self, rows: Columns) -> list[Panel]:
        """Return the fast engine's residuals at each row's best fit."""
        campaign = self._campaign
        coverage = coverage_of(campaign)
        fast = fast_engine(
            campaign, coverage if coverage.file.exists() else Coverage(campaign.perturbations)
        )
        models = (
            model_at(campaign.ansatz, parse(text.decode()), point_of(campaign, rows, row))
            for row, text in enumerate(rows["formula"])
        )
        return panels(fast.data, np.array([fast.observables(*model) for model in models]))
