"""A run's models, and how a stage has the pool fit some of them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.campaign import jobs
from cosmogen_esr.campaign.folder import RunFolder
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.units import Unit, complete
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.inference.ranking import is_confirmed
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import EngineName, Stage
from cosmogen_esr.settings.schema import Campaign

_FAST_UNIT = 1024


@dataclass(frozen=True)
class Context:
    campaign: Campaign
    folder: RunFolder
    pools: dict[Stage, Pool]  # a stage without one computes nothing, but keeps what is finished
    progress: Progress


@dataclass(frozen=True)
class Population:
    formulas: Formulas
    models: Results
    baselines: Results  # ΛCDM from the screen's engine, then from the confirming one
    enumerated: dict[str, int]

    def count(self, status: Status) -> int:
        return int(np.count_nonzero(self.models.columns["status"] == status))

    def passed(self) -> IntArray:
        """Return the ids that passed the pre-test."""
        columns = self.models.columns
        is_tested = ~np.isnan(columns.get("pretest/penalty", np.nan))
        return np.flatnonzero(is_tested & (columns["status"] != Status.REJECTED))

    def counts(self) -> dict[str, int]:
        columns = self.models.columns
        is_ok = columns["status"] == Status.OK
        return self.enumerated | {
            "models": len(self.models),
            "passed": len(self.passed()),
            "screened": int(np.count_nonzero(is_ok | np.isfinite(columns["chi2_fast"]))),
            "confirmed": int(np.count_nonzero(is_ok & is_confirmed(columns))),
            "failed": self.count(Status.FAILED),
            "rejected": self.count(Status.REJECTED),
        }

    def batches(self, ids: IntArray, size: int) -> list[IntArray]:
        """Split ids so that no batch spans two complexities: a higher limit then only adds some."""
        levels = np.split(ids, np.flatnonzero(np.diff(self.models.columns["complexity"][ids])) + 1)
        return [level[i : i + size] for level in levels for i in range(0, len(level), size)]


def fit_models(
    context: Context, stage: Stage, engine: EngineName, population: Population, ids: IntArray
) -> bool:
    """Fit these models, and ΛCDM if the stage has not yet. Return whether all have a result."""
    campaign, chains = context.campaign, context.folder.path.absolute() / "chains"

    def unit(name: str, settings: Campaign, formulas: Formulas) -> Unit:
        job = partial(jobs.fit_job, settings, engine, formulas, chains / name)
        return Unit(name, len(formulas), job)

    batches = population.batches(ids, _FAST_UNIT if engine == "fast" else 1)
    units = [unit(str(batch[0]), campaign, population.formulas[batch]) for batch in batches]
    targets = [(population.models, batch) for batch in batches]
    baseline = np.array([int(stage == "confirm")])
    if population.baselines.columns["status"][baseline] == Status.PENDING:
        units.insert(0, unit("baseline", jobs.for_baseline(campaign), parse(jobs.LAMBDA_CDM)))
        targets.insert(0, (population.baselines, baseline))
    store, finished = context.folder.store(stage), 0
    for index, fits in complete(units, store, context.pools.get(stage), context.progress):
        table, rows = targets[index]
        table.record(rows, fits)
        finished += 1
    return finished == len(units)
