"""Tournaments on χ²."""

from typing import NamedTuple

from deap import tools

from cosmogen_esr.arrays import Columns


class Individual(NamedTuple):
    """A model as DEAP's selection sees it: the greatest fitness wins."""

    model: int
    fitness: float


def individuals(models: Columns) -> list[Individual]:
    return list(map(Individual, models["id"].tolist(), (-models["chi2"]).tolist()))


def winners(entrants: list[Individual], count: int, size: int) -> list[int]:
    """Return the ids that win `count` tournaments, each among `size` random entrants."""
    return [winner.model for winner in tools.selTournament(entrants, count, size)]
