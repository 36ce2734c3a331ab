"""A run's models and baselines, as the first rank knows them."""

import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.campaign import baselines, jobs
from cosmogen_esr.campaign.blocks import Block, Shelf
from cosmogen_esr.campaign.folder import RunFolder
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.units import Unit
from cosmogen_esr.catalogue.format import ORIGINS
from cosmogen_esr.catalogue.results import Results, joined, taken
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.inference.confirmation import Correction
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import EngineName, Stage
from cosmogen_esr.settings.schema import Campaign

_COUNTS = ("passed", "screened", "confirmed", "failed", "rejected", "pending")


@dataclass(frozen=True)
class Context:
    campaign: Campaign
    folder: RunFolder
    pool: Pool
    stages: Collection[Stage]  # any other computes nothing, but keeps what it has finished
    progress: Progress
    checkpoint: Callable[[Callable[[], "Population"], str], None]  # lets users browse a long stage

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.campaign, self.folder.path.absolute())

    def pool_of(self, stage: Stage) -> Pool | None:
        return self.pool if stage in self.stages else None


@dataclass(frozen=True)
class Amendment:
    """What confirmation changes in the rows of the screen."""

    ids: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
    cells: Columns = field(default_factory=dict)
    """Those of the confirmed rows, with reasons as text."""
    counts: dict[str, int] = field(default_factory=dict)
    correction: Correction | None = None
    only_ranked: int | None = None
    """The engine whose rows cannot be compared with the others."""

    def apply(self, table: Results) -> None:
        if self.correction:
            table.columns |= self.correction.applied(table.columns)
        if (is_here := np.isin(self.ids, table.columns["id"])).any():
            rows = np.searchsorted(table.columns["id"], self.ids[is_here])
            table.put(rows, taken(self.cells, is_here))
        if self.only_ranked is not None:
            table.columns["ranked"] = table.columns["engine"] == self.only_ranked


@dataclass(frozen=True)
class Population:
    shelf: Shelf
    blocks: list[Block]
    searched: dict[str, int]  # the counts of the enumeration and of evolution
    ids: IntArray | None = None  # of the rows, where those are not their places
    baselines: dict[int, Columns] = field(default_factory=dict)  # the fits, by their row
    amendment: Amendment = field(default_factory=Amendment)

    def __len__(self) -> int:
        return self.blocks[-1].start + self.blocks[-1].size if self.blocks else 0

    def counts(self) -> dict[str, int]:
        total = Counter(self.amendment.counts)
        for block in self.blocks:
            total.update(block.summary.counts)
        return self.searched | {"models": len(self)} | {name: total[name] for name in _COUNTS}

    def complexities(self) -> set[int]:
        """Return those at which some model has a fit."""
        return {level for block in self.blocks for level in block.summary.front}

    def rows(self, ids: Iterable[int]) -> Columns:
        """Return, in order and as the screen left them, the rows that have any of these ids."""
        wanted = np.unique(np.fromiter(ids, np.int64))
        places = wanted if self.ids is None else np.searchsorted(self.ids, wanted)
        block_at = partial(bisect_right, [block.start for block in self.blocks])
        tables = [taken(self.shelf.read(self.blocks[0]).spelled(), slice(0))]  # even if none has
        for number, _ in groupby(places.tolist(), block_at):
            table = self.shelf.read(self.blocks[number - 1]).spelled()
            tables.append(taken(table, np.isin(table["id"], wanted)))
        return joined(tables)


def evolved_name(first: int, formulas: Formulas) -> str:
    """Name a unit by its formulas too: in an extended run, an evolved id is another model's."""
    digest = hashlib.sha256(b"\n".join(formulas.text().tolist())).hexdigest()
    return f"{first}-{digest[:12]}"


def name_of(campaign: Campaign, models: Columns, row: int) -> str:
    """Return the name of one model's work unit, and of its folder of chains."""
    model, is_evolved = models["id"][row], ORIGINS[models["origin"][row]] == "evolved"
    return (
        evolved_name(model, campaign.formulas(models["codes"])[row]) if is_evolved else str(model)
    )


def fitting(
    shelf: Shelf,
    name: str,
    engine: EngineName,
    formulas: Formulas,
    settings: Campaign | None = None,
) -> Unit:
    chains = shelf.folder / "chains" / name
    job = partial(jobs.fit_job, settings or shelf.campaign, engine, formulas, chains)
    return Unit(name, len(formulas), job)


def baseline_units(shelf: Shelf, stage: Stage, engine: EngineName) -> dict[int, Unit]:
    """Return the fits of baselines that a stage makes, by their row."""
    units = {}
    for index, name in enumerate(baselines.NAMES):
        is_lambda_cdm = index == 0
        # Chains take hours, so only ΛCDM gets one.
        own_engine = "fast" if engine == "montepython" and not is_lambda_cdm else engine
        if own_engine == engine or stage == "screen":
            settings, formula = baselines.baseline(shelf.campaign, name)
            unit = fitting(
                shelf, "baseline" if is_lambda_cdm else name, own_engine, formula, settings
            )
            units[2 * index + (stage == "confirm")] = unit
    return units
