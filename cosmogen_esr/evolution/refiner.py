"""A (μ + λ) search that starts at the frontier of an enumeration."""

import random
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.evolution.history import NO_PARENT, History, Proposal
from cosmogen_esr.evolution.selecting import Individual, individuals, winners
from cosmogen_esr.inference.ranking import Table, distinct, pareto_front, rank_values, ranked
from cosmogen_esr.settings.evolution import Refine

_KEPT = ("id", "chi2", "w", "family")


def frontier(models: Table, count: int) -> Columns:
    """Return the Pareto front and the best distinct models."""
    best = _best_distinct(models, ranked(rank_values(models, "chi2")), count)
    rows = np.union1d(pareto_front(models), best)
    return {name: models[name][rows] for name in _KEPT}


def refine(
    history: History, models: Table, settings: Refine, sizes: Iterable[int]
) -> Iterator[int]:
    """Add a generation of each size. Parents and offspring compete for the μ places."""
    population = frontier(models, settings.parents)
    for generation, size in enumerate(sizes, 1):
        breed = partial(_mutants, history, individuals(population), settings.tournament)
        offspring = history.add_generation(generation, size, breed)
        offspring["family"] = offspring["id"]
        both = {name: np.concatenate([population[name], offspring[name]]) for name in _KEPT}
        rows = _best_distinct(both, ranked(both["chi2"]), settings.parents)
        population = {name: column[rows] for name, column in both.items()}
        yield generation


def _best_distinct(models: Table, rows: IntArray, count: int) -> IntArray:
    return np.fromiter(islice(distinct(models, rows), count), np.int64)


def _mutants(
    history: History, population: list[Individual], tournament: int, count: int
) -> list[Proposal]:
    mutations = history.genetics.mutations
    return [
        Proposal(random.choice(mutations)(history.tree(parent)), (parent, NO_PARENT))
        for parent in winners(population, count, tournament)
    ]
