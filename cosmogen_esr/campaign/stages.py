"""A campaign, stage by stage: enumerate, pre-test, screen, refine and confirm."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cosmogen_esr.campaign import jobs, preparing
from cosmogen_esr.campaign.confirming import confirm, confirming_engine
from cosmogen_esr.campaign.folder import open_folder
from cosmogen_esr.campaign.forecast import expected_size, forecast
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import (
    Context,
    Population,
    fit_models,
    new_population,
    pretest_job,
)
from cosmogen_esr.campaign.refining import check_reach, refine
from cosmogen_esr.campaign.units import Unit, complete
from cosmogen_esr.campaign.writing import Writer
from cosmogen_esr.errors import InputError
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import STAGES, EngineName, Stage
from cosmogen_esr.settings.schema import Campaign

_PRETEST_UNIT = 4096


def run(campaign: Campaign, output: Path, until: Stage, pool: Pool, progress: Progress) -> Path:
    """Run or resume a campaign, and return the path of its catalogue."""
    engines = _engines(campaign, until)
    preparing.check(campaign, engines.values())
    check_reach(campaign)
    size = expected_size(campaign)

    def populate(context: Context) -> Population:
        if str(campaign.max_complexity) not in context.folder.store("enumerate").names():
            progress(forecast(campaign, size, engines, len(pool)), 0, 0)
        with context.folder.timing("enumerate"):
            return _enumerate(context)

    return conduct(campaign, output, until, pool, progress, populate, {})


def conduct(
    campaign: Campaign,
    output: Path,
    until: Stage,
    pool: Pool,
    progress: Progress,
    populate: Callable[[Context], Population],
    origin: dict[str, Any],
    search: Callable[[Context, Population], Population] = refine,
) -> Path:
    """Take the models that `populate` gives through the stages. `origin` joins the provenance."""
    pools = dict.fromkeys(STAGES[: STAGES.index(until) + 1], pool)
    engines = _engines(campaign, until)
    preparing.check(campaign, engines.values())
    settings, provenance = campaign.model_dump(mode="json"), preparing.provenance(campaign)
    with open_folder(output, settings, provenance | origin) as folder:
        writer = Writer(campaign, provenance | origin, folder, len(pool))
        context = Context(campaign, folder, pools, progress, writer.write_if_due)
        with folder.timing("prepare"):
            preparing.prepare(campaign, engines.values(), pool, progress)
        population = populate(context)
        with folder.timing("pretest"):
            _pretest(context, population)
        with folder.timing("screen"):
            fit_models(context, "screen", campaign.screen.engine, population, population.passed())
        population = search(context, population)
        if "confirm" in engines:
            writer.write(population, unfinished="confirm")  # to browse during the slowest stage
        with folder.timing("confirm"):
            confirm(context, population)
        writer.write(population)
    return folder.catalogue


def _engines(campaign: Campaign, until: Stage) -> dict[Stage, EngineName]:
    engines: dict[Stage, EngineName] = {"screen": campaign.screen.engine}
    if campaign.refine.generations:
        engines["refine"] = campaign.screen.engine
    if confirmer := confirming_engine(campaign):
        engines["confirm"] = confirmer
    if campaign.montepython.changes_likelihood and "montepython" not in engines.values():
        raise InputError(
            "montepython.likelihoods and class_arguments would be ignored: "
            'set confirm.engine or screen.engine to "montepython".'
        )
    return {stage: x for stage, x in engines.items() if STAGES.index(stage) <= STAGES.index(until)}


def _enumerate(context: Context) -> Population:
    campaign, store = context.campaign, context.folder.store("enumerate")
    unit = Unit(str(campaign.max_complexity), 1, partial(jobs.enumerate_job, campaign))
    [(_, found)] = complete([unit], store, context.pools["enumerate"], context.progress)
    counts = {name: int(found.pop(name)) for name in ("trees", "functions")}
    rows = len(found["codes"])
    identity = {"id": np.arange(rows), **found, "origin": np.zeros(rows, np.uint8)}
    return new_population(campaign, identity, counts)


def _pretest(context: Context, population: Population) -> None:
    models, store = population.models, context.folder.store("pretest")
    batches = population.batches(np.arange(len(models)), _PRETEST_UNIT)
    job = partial(pretest_job, context.campaign)
    units = [
        Unit(population.name_of(rows), len(rows), partial(job, population.formulas[rows]))
        for rows in batches
    ]
    for index, outcome in complete(units, store, context.pools.get("pretest"), context.progress):
        models.put(batches[index], outcome)
        context.checkpoint(lambda: population, "pretest")
