"""A campaign, stage by stage: enumerate, pre-test, screen, refine and confirm."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cosmogen_esr.campaign import preparing
from cosmogen_esr.campaign.blocks import pending_blocks
from cosmogen_esr.campaign.confirming import confirm, confirming_engine
from cosmogen_esr.campaign.enumerating import enumerate_stage, is_enumerated, reader
from cosmogen_esr.campaign.folder import open_folder
from cosmogen_esr.campaign.forecast import check_disk, expected_size, forecast
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import Context, Population
from cosmogen_esr.campaign.refining import check_reach, refine
from cosmogen_esr.campaign.screening import pretest, screen
from cosmogen_esr.campaign.writing import Writer
from cosmogen_esr.errors import InputError
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import STAGES, EngineName, Stage
from cosmogen_esr.settings.schema import Campaign


class Course(NamedTuple):
    stages: tuple[Stage, ...]
    engines: dict[Stage, EngineName]  # of the stages that fit


def checked_course(campaign: Campaign, until: Stage) -> Course:
    """Refuse a campaign that could not get so far, before any long work."""
    stages = STAGES[: STAGES.index(until) + 1]
    engines = {stage: x for stage, x in _engines(campaign).items() if stage in stages}
    preparing.check(campaign, engines.values())
    return Course(stages, engines)


def run(campaign: Campaign, output: Path, until: Stage, pool: Pool, progress: Progress) -> Path:
    """Run or resume a campaign, and return the path of its catalogue."""
    _, engines = course = checked_course(campaign, until)
    check_reach(campaign)
    size = expected_size(campaign, bool(engines), output)

    def populate(context: Context) -> Population:
        folder = context.shelf.store("enumerate").folder
        if not is_enumerated(campaign, folder):
            progress(forecast(campaign, size, engines, len(pool)), 0, 0)
        with context.folder.timing("enumerate"):
            found = enumerate_stage(campaign, folder, pool, progress)
        check_disk(campaign, len(found), bool(engines), output)
        blocks = pending_blocks(found.counts, partial(reader, found))
        return Population(
            context.shelf, blocks, {"trees": found.trees, "functions": found.functions}
        )

    return conduct(campaign, output, course, pool, progress, populate, {})


def conduct(
    campaign: Campaign,
    output: Path,
    course: Course,
    pool: Pool,
    progress: Progress,
    populate: Callable[[Context], Population],
    origin: dict[str, Any],
    search: Callable[[Context, Population], Population] = refine,
) -> Path:
    """Take the models that `populate` gives through the stages. `origin` joins the provenance."""
    stages, engines = course
    settings, provenance = campaign.model_dump(mode="json"), preparing.provenance(campaign)
    with open_folder(output, settings, provenance | origin) as folder:
        writer = Writer(campaign, provenance | origin, folder, pool)
        context = Context(campaign, folder, pool, stages, progress, writer.snapshot)
        with folder.timing("prepare"):
            preparing.prepare(campaign, engines.values(), pool, progress)
        population = populate(context)
        with folder.timing("pretest"):
            pretest(context, population)
        with folder.timing("screen"):
            screen(context, population)
        population = search(context, population)
        if "confirm" in engines:  # to browse while CLASS runs
            writer.snapshot(lambda: population, "confirm", patient=False)
        with folder.timing("confirm"):
            population = confirm(context, population)
        with folder.timing("catalogue"):
            writer.finish(population, progress)
    return folder.catalogue


def _engines(campaign: Campaign) -> dict[Stage, EngineName]:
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
    return engines
