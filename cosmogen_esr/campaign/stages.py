"""A campaign, stage by stage: enumerate, pre-test, screen and confirm."""

from functools import partial
from pathlib import Path

import numpy as np

from cosmogen_esr.campaign import jobs, preparing
from cosmogen_esr.campaign.confirming import confirm, confirming_engine
from cosmogen_esr.campaign.folder import open_folder
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import Context, Population, fit_models
from cosmogen_esr.campaign.units import Unit, complete
from cosmogen_esr.catalogue.format import Header, write_catalogue
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import STAGES, EngineName, Stage
from cosmogen_esr.settings.schema import Campaign

_PRETEST_UNIT = 4096


def run(campaign: Campaign, output: Path, until: Stage, pool: Pool, progress: Progress) -> Path:
    """Run or resume a campaign, and return the path of its catalogue."""
    pools = dict.fromkeys(STAGES[: STAGES.index(until) + 1], pool)
    engines = {stage: name for stage, name in _engines(campaign).items() if stage in pools}
    preparing.check(campaign, engines.values())
    preparing.check_size(campaign)
    settings, provenance = campaign.model_dump(mode="json"), preparing.provenance(campaign)
    with open_folder(output, settings, provenance) as folder:
        context = Context(campaign, folder, pools, progress)

        def write(population: Population) -> None:
            seconds = dict.fromkeys(STAGES, 0.0) | folder.seconds
            header = Header(settings, provenance, population.counts(), seconds, len(pool))
            write_catalogue(folder.catalogue, header, population.models, population.baselines)

        with folder.timing("prepare"):
            preparing.prepare(campaign, engines.values(), pool, progress)
        with folder.timing("enumerate"):
            population = _enumerate(context)
        with folder.timing("pretest"):
            _pretest(context, population)
        with folder.timing("screen"):
            fit_models(context, "screen", campaign.screen.engine, population, population.passed())
        if "confirm" in engines and not folder.catalogue.exists():
            write(population)  # something to browse during the slowest stage
        with folder.timing("confirm"):
            confirm(context, population)
        write(population)
    return folder.catalogue


def _engines(campaign: Campaign) -> dict[Stage, EngineName]:
    engines: dict[Stage, EngineName] = {"screen": campaign.screen.engine}
    if confirmer := confirming_engine(campaign):
        engines["confirm"] = confirmer
    if campaign.montepython.changes_likelihood and "montepython" not in engines.values():
        raise InputError(
            "montepython.likelihoods and class_arguments would be ignored: "
            'set confirm.engine or screen.engine to "montepython".'
        )
    return engines


def _enumerate(context: Context) -> Population:
    campaign, store = context.campaign, context.folder.store("enumerate")
    unit = Unit(str(campaign.max_complexity), 1, partial(jobs.enumerate_job, campaign))
    [(_, found)] = complete([unit], store, context.pools["enumerate"], context.progress)
    formulas, lambda_cdm = Formulas(found["codes"]), parse(jobs.LAMBDA_CDM)[[0, 0]]
    models = Results(formulas.text(), formulas.complexity)
    models.columns |= {
        "id": np.arange(len(formulas)),
        "codes": formulas.codes,
        "fingerprint": found["fingerprint"],
        "family": found["family"],
        "origin": np.zeros(len(formulas), np.uint8),
    }
    baselines = Results(lambda_cdm.text(), lambda_cdm.complexity, models.reasons)
    counts = {"trees": int(found["trees"]), "functions": int(found["functions"])}
    return Population(formulas, models, baselines, counts)


def _pretest(context: Context, population: Population) -> None:
    models, store = population.models, context.folder.store("pretest")
    batches = population.batches(models.columns["id"], _PRETEST_UNIT)
    job = partial(jobs.pretest_job, context.campaign)
    units = [Unit(str(ids[0]), len(ids), partial(job, population.formulas[ids])) for ids in batches]
    for index, outcome in complete(units, store, context.pools.get("pretest"), context.progress):
        status = np.where(outcome["reason"], Status.REJECTED, Status.PENDING)
        models.put(batches[index], outcome | {"status": status})
