"""The keys of the two evolutionary searches: the `refine` stage, and the `evolve` command."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from cosmogen_esr.expressions.budget import LARGEST_COMPLEXITY
from cosmogen_esr.expressions.validation import Count, Number, Table

REACH = 4
"""By default, a search goes this far beyond the campaign's `max_complexity`."""
MOST_GENERATIONS = 10_000

Complexity = Annotated[Count, Field(ge=3, le=LARGEST_COMPLEXITY)]
Size = Annotated[Count, Field(ge=1, le=1_000_000)]
Tournament = Annotated[Count, Field(ge=1, le=1000)]


class Search(Table):
    max_complexity: Complexity | None = None

    def limit(self, enumerated: int) -> int:
        """Return the greatest complexity of an offspring, given the campaign's own limit."""
        return self.max_complexity or min(enumerated + REACH, LARGEST_COMPLEXITY)


class Refine(Search):
    generations: Annotated[Count, Field(le=MOST_GENERATIONS)] = 0
    offspring: Size | None = None
    parents: Size | None = None
    tournament: Tournament = 4


class Evolve(Search):
    """The paper gives 512 and 8,192. The other defaults are ours."""

    models: Annotated[Count, Field(ge=1, le=10_000_000)] = 8192
    offspring: Size = 512
    initial: Size | None = None
    parents: Size = 64
    tournament: Tournament = 16
    mating: Annotated[Number, Field(ge=0, le=1)] = 0.5
    initial_complexity: Complexity = 10
    growth: Annotated[Count, Field(le=LARGEST_COMPLEXITY)] = 3

    @property
    def first_generation(self) -> int:
        return self.initial or 4 * self.offspring

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.initial is not None and self.initial <= self.offspring:
            raise ValueError(
                f"initial ({self.initial}) must be larger than offspring ({self.offspring})."
            )
        if self.models > self.first_generation + MOST_GENERATIONS * self.offspring:
            raise ValueError(
                f"{self.models} models at {self.offspring} a generation take over "
                f"{MOST_GENERATIONS:,} generations. Raise offspring."
            )
        return self
