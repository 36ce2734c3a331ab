"""A campaign, stage by stage: enumerate, pre-test, screen and confirm."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.campaign import jobs, preparing
from cosmogen_esr.campaign.folder import RunFolder, open_folder
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.units import Unit, complete
from cosmogen_esr.catalogue.format import Header, write_catalogue
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.engines.columns import ENGINES, Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.inference.confirmation import contenders, corrected
from cosmogen_esr.inference.ranking import is_confirmed
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import STAGES, EngineName, Stage
from cosmogen_esr.settings.schema import Campaign

_PRETEST_UNIT = 4096
_FAST_UNIT = 1024
_SPARE_FAILURES = 20


@dataclass(frozen=True)
class _Context:
    campaign: Campaign
    folder: RunFolder
    pools: dict[Stage, Pool]  # a stage without one computes nothing, but keeps what is finished
    progress: Progress


@dataclass(frozen=True)
class _Population:
    formulas: Formulas
    models: Results
    baselines: Results  # ΛCDM from the screen's engine, then from the confirming one
    enumerated: dict[str, int]


def run(campaign: Campaign, output: Path, until: Stage, pool: Pool, progress: Progress) -> Path:
    """Run or resume a campaign, and return the path of its catalogue."""
    pools = dict.fromkeys(STAGES[: STAGES.index(until) + 1], pool)
    if campaign.montepython.likelihoods and "montepython" not in (
        campaign.screen.engine,
        _confirmer(campaign),
    ):
        raise InputError(
            "montepython.likelihoods would be ignored: "
            'set confirm.engine or screen.engine to "montepython".'
        )
    engines = [campaign.screen.engine] if "screen" in pools else []
    if "confirm" in pools and (confirmer := _confirmer(campaign)):
        engines.append(confirmer)
    preparing.check(campaign, engines)
    preparing.check_size(campaign)
    settings, provenance = campaign.model_dump(mode="json"), preparing.provenance(campaign)
    with open_folder(output, settings, provenance) as folder:
        context = _Context(campaign, folder, pools, progress)
        with folder.timing("prepare"):
            preparing.prepare(campaign, engines, pool, progress)
        with folder.timing("enumerate"):
            population = _enumerate(context)
        with folder.timing("pretest"):
            _pretest(context, population)
        with folder.timing("screen"):
            _screen(context, population)
        with folder.timing("confirm"):
            _confirm(context, population)
        seconds = dict.fromkeys(STAGES, 0.0) | folder.seconds
        header = Header(settings, provenance, _counts(population), seconds, len(pool))
        write_catalogue(folder.catalogue, header, population.models, population.baselines)
    return folder.catalogue


def _enumerate(context: _Context) -> _Population:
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
    return _Population(formulas, models, baselines, counts)


def _batches(ids: IntArray, models: Results, size: int) -> list[IntArray]:
    """Split ids so that no batch spans two complexities: a higher limit then only adds batches."""
    levels = np.split(ids, np.flatnonzero(np.diff(models.columns["complexity"][ids])) + 1)
    return [level[start : start + size] for level in levels for start in range(0, len(level), size)]


def _pretest(context: _Context, population: _Population) -> None:
    models, store = population.models, context.folder.store("pretest")
    batches = _batches(models.columns["id"], models, _PRETEST_UNIT)
    job = partial(jobs.pretest_job, context.campaign)
    units = [Unit(str(ids[0]), len(ids), partial(job, population.formulas[ids])) for ids in batches]
    for index, outcome in complete(units, store, context.pools.get("pretest"), context.progress):
        status = np.where(outcome["reason"], Status.REJECTED, Status.PENDING)
        models.put(batches[index], outcome | {"status": status})


def _fit(
    context: _Context, stage: Stage, engine: EngineName, population: _Population, ids: IntArray
) -> bool:
    """Fit these models, and ΛCDM if the stage has not yet. Return whether all have a result."""
    batches = _batches(ids, population.models, _FAST_UNIT if engine == "fast" else 1)
    chains = context.folder.path.absolute() / "chains"

    def unit(name: str, formulas: Formulas) -> Unit:
        job = partial(jobs.fit_job, context.campaign, engine, formulas, chains / name)
        return Unit(name, len(formulas), job)

    units = [unit(str(batch[0]), population.formulas[batch]) for batch in batches]
    baseline = np.array([int(stage == "confirm")])
    if population.baselines.columns["status"][baseline] == Status.PENDING:
        units.append(unit("baseline", parse(jobs.LAMBDA_CDM)))
    store, finished = context.folder.store(stage), 0
    for index, fits in complete(units, store, context.pools.get(stage), context.progress):
        finished += 1
        if index < len(batches):
            population.models.record(batches[index], fits)
        else:
            population.baselines.record(baseline, fits)
    return finished == len(units)


def _passed(models: Results) -> IntArray:
    tested = ~np.isnan(models.columns.get("pretest/penalty", np.nan))
    return np.flatnonzero(tested & (models.columns["status"] != Status.REJECTED))


def _screen(context: _Context, population: _Population) -> None:
    _fit(context, "screen", context.campaign.screen.engine, population, _passed(population.models))


def _confirmer(campaign: Campaign) -> EngineName | None:
    """Return the engine that confirms, unless it would only repeat or undo the screen."""
    screen, confirm = campaign.screen.engine, campaign.confirm
    is_final = screen == "montepython" and campaign.montepython.ranks_apart
    return None if is_final or not confirm.top or confirm.engine == screen else confirm.engine


def _confirm(context: _Context, population: _Population) -> None:
    """Confirm the contenders, correct the rest by what that shows, and repeat until none is new."""
    campaign, models = context.campaign, population.models.columns
    engine = _confirmer(campaign)
    if engine is None or "w" not in models or Status.PENDING in models["status"]:
        return
    # Rows that are ranked apart say nothing of the others, so the screen alone chooses them.
    is_apart = engine == "montepython" and campaign.montepython.ranks_apart
    screened = {
        name: models[name].copy() for name in models if name.startswith(("chi2", "engine", "w"))
    }
    view, failed_before = models, np.count_nonzero(models["status"] == Status.FAILED)
    while True:
        ids = contenders(view, campaign.rank_by, campaign.confirm.top)
        ids = ids[models["engine"][ids] != ENGINES.index(engine)]
        is_complete = _fit(context, "confirm", engine, population, ids)
        view = models | (screened if is_apart else corrected(models, screened))
        # If this many fail, the engine is at fault, and replacing them would never end.
        failed = np.count_nonzero(models["status"] == Status.FAILED) - failed_before
        is_broken = (
            Status.FAILED in population.baselines.columns["status"][1:]
            or failed > campaign.confirm.top + _SPARE_FAILURES
        )
        if is_broken or not (is_complete and len(ids)):
            break
    is_done = models["engine"] == ENGINES.index(engine)
    if not is_apart:
        models |= view
    elif is_done.any():
        models["ranked"] = is_done


def _counts(population: _Population) -> dict[str, int]:
    models = population.models.columns
    is_ok = models["status"] == Status.OK
    return population.enumerated | {
        "models": len(population.models),
        "passed": len(_passed(population.models)),
        "screened": int(np.count_nonzero(is_ok | np.isfinite(models["chi2_fast"]))),
        "confirmed": int(np.count_nonzero(is_ok & is_confirmed(models))),
        "failed": int(np.count_nonzero(models["status"] == Status.FAILED)),
        "rejected": int(np.count_nonzero(models["status"] == Status.REJECTED)),
    }
