"""The refine stage: evolution, from where the enumeration ends."""

from functools import partial

import numpy as np

from cosmogen_esr.campaign.population import Context, Population
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.schema import Campaign

_MODELS_PER_OFFSPRING = 100
_FEWEST_FAST_OFFSPRING = 16


def check_reach(campaign: Campaign) -> None:
    limit = campaign.refine.limit(campaign.max_complexity)
    if campaign.refine.generations and limit <= campaign.max_complexity:
        raise InputError(
            f"refine.max_complexity ({limit}) must be above max_complexity "
            f"({campaign.max_complexity}), up to which every model is enumerated. "
            "refine.generations = 0 skips the stage."
        )


def generation_sizes(campaign: Campaign, screened: int) -> list[int]:
    """By default each generation is 1% of the screen, so that the two keep their share of time."""
    settings, is_fast = campaign.refine, campaign.screen.engine == "fast"
    if settings.offspring or is_fast:
        size = settings.offspring or max(screened // _MODELS_PER_OFFSPRING, _FEWEST_FAST_OFFSPRING)
        return [size] * settings.generations
    totals = np.arange(settings.generations + 1) * screened // _MODELS_PER_OFFSPRING
    return [size for size in np.diff(totals).tolist() if size]


def refine(context: Context, population: Population) -> Population:
    campaign, settings = context.campaign, context.campaign.refine
    sizes = generation_sizes(campaign, len(population.passed()))
    has_work = "refine" in context.pools or context.folder.store("refine").names()
    is_screened = population.count(Status.OK) and not population.count(Status.PENDING)
    if not (sizes and has_work and is_screened):
        return population
    with context.folder.timing("refine"):
        from cosmogen_esr.campaign.breeding import search  # DEAP is slow to load
        from cosmogen_esr.evolution import refiner

        generations = partial(
            refiner.refine, models=population.models.columns, settings=settings, sizes=sizes
        )
        limit = settings.limit(campaign.max_complexity)
        return search(context, population, "refine", limit, sum(sizes), generations)
