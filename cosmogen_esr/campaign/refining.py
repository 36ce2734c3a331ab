"""The refine stage: evolution, from where the enumeration ends."""

from functools import partial

import numpy as np

from cosmogen_esr.campaign.known import indexed
from cosmogen_esr.campaign.population import Context, Population
from cosmogen_esr.campaign.shortlist import Shortlist, Wanted
from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.schema import Campaign

_MODELS_PER_OFFSPRING = 100
_FEWEST_FAST_OFFSPRING = 16
_MOST_OFFSPRING = 1000  # one rank breeds them, at about a thousand a second


def check_reach(campaign: Campaign) -> None:
    limit = campaign.refine.limit(campaign.max_complexity)
    if campaign.refine.generations and limit <= campaign.max_complexity:
        raise InputError(
            f"refine.max_complexity ({limit}) must be above max_complexity "
            f"({campaign.max_complexity}), up to which every model is enumerated. "
            "refine.generations = 0 skips the stage."
        )


def generation_sizes(campaign: Campaign, screened: int) -> list[int]:
    """By default each generation is 1% of the screen, up to a limit."""
    settings, is_fast = campaign.refine, campaign.screen.engine == "fast"
    screened = min(screened, _MOST_OFFSPRING * _MODELS_PER_OFFSPRING)
    if settings.offspring or is_fast:
        size = settings.offspring or max(screened // _MODELS_PER_OFFSPRING, _FEWEST_FAST_OFFSPRING)
        return [size] * settings.generations
    totals = np.arange(settings.generations + 1) * screened // _MODELS_PER_OFFSPRING
    return [size for size in np.diff(totals).tolist() if size]


def refine(context: Context, population: Population) -> Population:
    campaign, settings = context.campaign, context.campaign.refine
    counts = population.counts()
    sizes = generation_sizes(campaign, counts["passed"])
    has_work = context.pool_of("refine") or context.shelf.store("refine").names()
    if not (sizes and has_work and population.complexities() and not counts["pending"]):
        return population
    with context.folder.timing("refine"), indexed(population, context.pool) as look_up:
        from cosmogen_esr.campaign.breeding import search  # DEAP is slow to load
        from cosmogen_esr.evolution import refiner

        places = refiner.places_of(settings, sizes)
        wanted = Wanted("chi2", distinct=places - places // 2, best=places // 2)
        seeds = Shortlist(population, context.pool).rough(wanted)
        generations = partial(refiner.refine, models=seeds, settings=settings, sizes=sizes)
        limit = settings.limit(campaign.max_complexity)
        return search(context, population, "refine", limit, sum(sizes), generations, look_up)
