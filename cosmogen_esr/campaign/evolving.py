"""A run whose models all come from the paper's genetic programming."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign import stages
from cosmogen_esr.campaign.blocks import Block, Summary
from cosmogen_esr.campaign.breeding import search
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import Context, Population
from cosmogen_esr.evolution import paper
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.evolution import Refine
from cosmogen_esr.settings.schema import Campaign


def evolve(
    campaign: Campaign,
    output: Path,
    until: Literal["screen", "confirm"],
    pool: Pool,
    progress: Progress,
) -> Path:
    """Run or resume the search, which takes the place of the refine stage in an empty run."""
    limit = campaign.evolve.limit(campaign.max_complexity)
    settings = campaign.evolve.model_copy(update={"max_complexity": limit})
    campaign = campaign.model_copy(update={"evolve": settings, "refine": Refine()})
    course = stages.checked_course(campaign, "confirm" if until == "confirm" else "refine")
    origin = {"search": "evolve"}
    return stages.conduct(campaign, output, course, pool, progress, _no_models, origin, _search)


def _no_models(context: Context) -> Population:
    identity: Columns = {
        "id": np.empty(0, np.int64),
        "codes": np.empty((0, 1), np.uint8),
        "fingerprint": np.empty(0, np.uint64),
        "family": np.empty(0, np.int64),
        "origin": np.empty(0, np.uint8),
    }
    block = Block(0, 0, partial(dict, identity), Summary({"pending": 0}, {}, {}, ()))
    return Population(context.shelf, [block], {"trees": 0, "functions": 0})


def _search(context: Context, population: Population) -> Population:
    settings = context.campaign.evolve
    limit = settings.limit(context.campaign.max_complexity)
    with context.folder.timing("evolve"):
        generations = partial(paper.evolve, settings=settings)
        found = search(context, population, "evolve", limit, settings.models, generations)
    counts = {"trees": found.searched["proposals"], "functions": len(found)}
    return replace(found, searched=found.searched | counts)
