"""A (μ + λ) search that starts at the frontier of an enumeration."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray, IntArray
from cosmogen_esr.catalogue.results import NO_PARENT
from cosmogen_esr.evolution.history import History, Proposal
from cosmogen_esr.evolution.selecting import Individual, individuals, winners
from cosmogen_esr.inference.blocks import Table
from cosmogen_esr.inference.ranking import distinct, pareto_front, rank_values, ranked
from cosmogen_esr.settings.evolution import Refine

LIFETIME = 300
"""A parent retires after this many mutants, about as many as it has near neighbours."""
_FEWEST_PARENTS = 100
_KEPT = ("id", "chi2", "w", "family")


def frontier(models: Table, count: int) -> Columns:
    """Return the seeds: the Pareto front, and `count` of the best models."""
    rows, places = _best(models, rank_values(models, "chi2"), count)
    front = pareto_front(models)
    return _population(models, np.append(rows, front), np.append(places, np.zeros_like(front)))


def places_of(settings: Refine, sizes: Sequence[int]) -> int:
    """Return μ, the number of models that survive a generation."""
    return settings.parents or max(2 * sizes[0], _FEWEST_PARENTS)


def refine(
    history: History, models: Table, settings: Refine, sizes: Sequence[int]
) -> Iterator[int]:
    """Add a generation of each size. Parents and offspring compete for the μ places.

    `models` need hold only the rows of the `frontier`.
    """
    survivors = places_of(settings, sizes)
    history.known.meet(models["fingerprint"])
    population, mutants = frontier(models, survivors), Counter[int]()
    for generation, size in enumerate(sizes, 1):
        entrants = individuals(population["id"], population["place"])
        if not entrants:
            return
        breed = partial(_mutate, history, entrants, settings.tournament, mutants)
        offspring = history.add_generation(generation, size, breed)
        yield generation
        offspring["family"] = offspring["id"]  # their families are found after the search
        both = {name: np.concatenate([population[name], offspring[name]]) for name in _KEPT}
        is_retired = [mutants[model] >= LIFETIME for model in both["id"].tolist()]
        chi2 = np.where(is_retired, np.inf, both["chi2"])
        population = _population(both, *_best(both, chi2, survivors))


def _best(models: Table, chi2: FloatArray, count: int) -> tuple[IntArray, IntArray]:
    """Return the rows of two lists, the best distinct models and the best, and their places.

    The first keeps the search wide. The second holds other spellings of the best curves, which
    have other neighbours.
    """
    order = ranked(chi2)
    lists = (
        np.fromiter(islice(distinct(models, order), count - count // 2), int),
        order[: count // 2],
    )
    return np.concatenate(lists), np.concatenate([np.arange(len(rows)) for rows in lists])


def _population(models: Table, rows: IntArray, places: IntArray) -> Columns:
    """Keep each row once, with the better of its places."""
    order = np.argsort(places, kind="stable")
    kept = order[np.unique(rows[order], return_index=True)[1]]
    return {name: models[name][rows[kept]] for name in _KEPT} | {"place": places[kept]}


def _mutate(
    history: History, entrants: list[Individual], tournament: int, mutants: Counter[int], count: int
) -> list[Proposal]:
    parents = winners(entrants, count, tournament)
    mutants.update(parents)
    trees = {parent: history.tree(parent) for parent in set(parents)}
    mutations = random.choices(history.genetics.mutations, k=count)
    return [
        Proposal(mutation(trees[parent]), (parent, NO_PARENT))
        for parent, mutation in zip(parents, mutations, strict=True)
    ]
