"""The paper's own search (CosmoGen Sects. 3.1 to 3.5), from a random start."""

import math
import random
from collections.abc import Iterator
from functools import partial

from deap import tools

from cosmogen_esr.catalogue.results import NO_PARENT
from cosmogen_esr.evolution.history import Breeder, Fate, History, Proposal
from cosmogen_esr.evolution.selecting import individuals, winners
from cosmogen_esr.evolution.trees import seeded
from cosmogen_esr.expressions.formulas import ANSATZ_NODES
from cosmogen_esr.settings.evolution import MOST_GENERATIONS, Evolve


def evolve(history: History, settings: Evolve) -> Iterator[int]:
    """Add generations until `settings.models` are fitted, or one finds no new model."""
    pool: dict[int, None] = {}  # the winners of all generations (Sect. 3.4), in order
    breed: Breeder = partial(_random_start, history, settings)
    size, left = settings.first_generation, settings.models
    for generation in range(MOST_GENERATIONS + 1):
        fitted = history.add_generation(generation, size, breed, left)
        entrants = individuals(fitted["id"], fitted["chi2"])
        yield generation
        size, left = settings.offspring, settings.models - history.fates[Fate.FITTED]
        if not (entrants and left):
            return
        with seeded(history.seed, "select", generation):
            tournaments = math.ceil(len(entrants) / settings.tournament)
            pool |= dict.fromkeys(winners(entrants, tournaments, settings.tournament))
            parents = tools.selRandom(list(pool), settings.parents)
        breed = partial(_children, history, settings, parents)


def _random_start(history: History, settings: Evolve, count: int) -> list[Proposal]:
    nodes = min(settings.initial_complexity, history.limit) - ANSATZ_NODES
    return [Proposal(history.genetics.random(nodes)) for _ in range(count)]


def _children(history: History, settings: Evolve, parents: list[int], count: int) -> list[Proposal]:
    """Give each of the μ parents its turn, to mate with another or to mutate (Sect. 3.5)."""
    genetics, trees = history.genetics, {parent: history.tree(parent) for parent in parents}
    children = []
    for parent in random.sample(parents, len(parents)) * math.ceil(count / len(parents)):
        if random.random() < settings.mating:
            partner = random.choice(parents)
            child = genetics.mate(trees[parent], trees[partner])
        else:
            partner, child = NO_PARENT, random.choice(genetics.mutations)(trees[parent])
        largest = len(trees[parent]) + ANSATZ_NODES + settings.growth
        children.append(Proposal(child, (parent, partner), largest))
    return children[:count]
