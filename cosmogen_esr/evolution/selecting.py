"""Tournament selection."""

from typing import Any, NamedTuple

from deap import tools
from numpy.typing import NDArray

from cosmogen_esr.arrays import IntArray


class Individual(NamedTuple):
    """A model as DEAP's selection sees it: the greatest fitness wins."""

    model: int
    fitness: float


def individuals(ids: IntArray, costs: NDArray[Any]) -> list[Individual]:
    """Return models of which the one with the least cost is the fittest."""
    return list(map(Individual, ids.tolist(), (-costs).tolist()))


def winners(entrants: list[Individual], count: int, size: int) -> list[int]:
    """Return the ids that win `count` tournaments, each among `size` random entrants."""
    return [winner.model for winner in tools.selTournament(entrants, count, size)]
