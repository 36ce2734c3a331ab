"""A run's models, and how a stage has the pool fit some of them."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.campaign import baselines, jobs
from cosmogen_esr.campaign.folder import RunFolder
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.units import Unit, complete
from cosmogen_esr.catalogue.format import ORIGINS
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.inference.ranking import is_confirmed
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import EngineName, Stage
from cosmogen_esr.settings.schema import Campaign

FAST_UNIT = 1024


@dataclass(frozen=True)
class Context:
    campaign: Campaign
    folder: RunFolder
    pools: dict[Stage, Pool]  # a stage without one computes nothing, but keeps what is finished
    progress: Progress
    checkpoint: Callable[[Callable[[], "Population"], str], None]  # lets users browse a long stage


@dataclass(frozen=True)
class Population:
    formulas: Formulas
    models: Results
    baselines: Results  # each from the screen's engine, then from the confirming one
    searched: dict[str, int]  # the counts of the enumeration and of evolution

    def count(self, status: Status) -> int:
        return int(np.count_nonzero(self.models.columns["status"] == status))

    def passed(self) -> IntArray:
        """Return the rows that passed the pre-test."""
        columns = self.models.columns
        is_tested = ~np.isnan(columns.get("pretest/penalty", np.nan))
        return np.flatnonzero(is_tested & (columns["status"] != Status.REJECTED))

    def counts(self) -> dict[str, int]:
        columns = self.models.columns
        is_ok = columns["status"] == Status.OK
        return self.searched | {
            "models": len(self.models),
            "passed": len(self.passed()),
            "screened": int(np.count_nonzero(is_ok | np.isfinite(columns["chi2_fast"]))),
            "confirmed": int(np.count_nonzero(is_ok & is_confirmed(columns))),
            "failed": self.count(Status.FAILED),
            "rejected": self.count(Status.REJECTED),
        }

    def batches(self, rows: IntArray, size: int) -> list[IntArray]:
        """Split rows so that no batch spans two complexities: a higher limit only adds some."""
        levels = np.split(
            rows, np.flatnonzero(np.diff(self.models.columns["complexity"][rows])) + 1
        )
        return [level[i : i + size] for level in levels for i in range(0, len(level), size)]

    def name_of(self, batch: IntArray) -> str:
        """Return the name of a batch's work unit: its first id."""
        first, origin = (self.models.columns[name][batch[0]] for name in ("id", "origin"))
        is_evolved = ORIGINS[origin] == "evolved"
        return evolved_name(first, self.formulas[batch]) if is_evolved else str(first)

    def rows_named(self, names: Collection[str]) -> IntArray:
        """Return the rows whose own work units have these names."""
        ids = [int(first) for name in names if (first := name.partition("-")[0]).isdecimal()]
        rows = np.flatnonzero(np.isin(self.models.columns["id"], ids))
        return rows[[self.name_of(row) in names for row in rows.reshape(-1, 1)]]


def evolved_name(first: int, formulas: Formulas) -> str:
    """Name a unit by its formulas too: in an extended run, an evolved id is another model's."""
    digest = hashlib.sha256(b"\n".join(formulas.text().tolist())).hexdigest()
    return f"{first}-{digest[:12]}"


def new_population(campaign: Campaign, identity: Columns, counts: dict[str, int]) -> Population:
    """Return pending models, given the columns that say which they are."""
    formulas = campaign.formulas(identity["codes"])
    models = Results(formulas.text(), formulas.complexity)
    models.columns |= identity
    return Population(formulas, models, baselines.new_baselines(campaign, models.reasons), counts)


def pretest_job(campaign: Campaign, formulas: Formulas) -> Columns:
    """Return the pre-test's columns, with the status that they leave each model in."""
    outcome = jobs.pretest_job(campaign, formulas)
    status = np.where(outcome["reason"], Status.REJECTED, Status.PENDING)
    return outcome | {"status": status.astype(np.uint8)}


def fit_models(
    context: Context, stage: Stage, engine: EngineName, population: Population, rows: IntArray
) -> bool:
    """Fit these models, and any baseline that the stage has not. Return whether all are done."""
    campaign, chains = context.campaign, context.folder.path.absolute() / "chains"
    units: list[Unit] = []
    targets: list[tuple[Results, IntArray]] = []

    def add(name: str, engine: EngineName, settings: Campaign, formulas: Formulas) -> None:
        job = partial(jobs.fit_job, settings, engine, formulas, chains / name)
        units.append(Unit(name, len(formulas), job))

    for index, name in enumerate(baselines.NAMES):
        row, is_lambda_cdm = 2 * index + (stage == "confirm"), index == 0
        # Chains take hours, so only ΛCDM gets one.
        own_engine = "fast" if engine == "montepython" and not is_lambda_cdm else engine
        is_wanted = own_engine == engine or stage == "screen"
        if is_wanted and population.baselines.columns["status"][row] == Status.PENDING:
            add(
                "baseline" if is_lambda_cdm else name,
                own_engine,
                *baselines.baseline(campaign, name),
            )
            targets.append((population.baselines, np.array([row])))
    for batch in population.batches(rows, FAST_UNIT if engine == "fast" else 1):
        add(population.name_of(batch), engine, campaign, population.formulas[batch])
        targets.append((population.models, batch))
    store, finished = context.folder.store(stage), 0
    for index, fits in complete(units, store, context.pools.get(stage), context.progress):
        table, own_rows = targets[index]
        table.record(own_rows, fits)
        context.checkpoint(lambda: population, stage)
        finished += 1
    return finished == len(units)
