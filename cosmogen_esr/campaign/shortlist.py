"""The few rows that decide a leaderboard, found by workers among any number of them.

Each worker ranks some blocks together with the leaders so far, and sends back its own rows that
get a place. When none does, the leaders are those of the whole table: the best row that they
wrongly left out would have had a place in its own blocks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import BoolArray, Columns, IntArray
from cosmogen_esr.campaign.blocks import Block, Shelf, Summary, groups
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import Population
from cosmogen_esr.catalogue.results import joined, taken
from cosmogen_esr.inference.confirmation import Correction
from cosmogen_esr.inference.ranking import (
    leaderboard,
    pareto_front,
    precedence,
    rank_values,
    ranked,
)

_GROUP_ROWS = 2**17
_WAVE_GROWTH = 8
_RANKED_ON = (
    *("id", "fingerprint", "family", "complexity", "status", "engine", "ranked"),
    *("chi2", "chi2_fast", "description_length", "log_evidence", "w"),
)


class Wanted(NamedTuple):
    """The Pareto front, so many `distinct` models, and so many of the `best`, which are fewer."""

    by: str
    distinct: int
    best: int = 0

    def rows(self, models: Columns) -> IntArray:
        best = ranked(rank_values(models, self.by), self.best)
        lists = leaderboard(models, self.by, self.distinct), best, pareto_front(models)
        return reduce(np.union1d, lists)


@dataclass(frozen=True)
class _Challenge:
    """The leaders so far, and the least that a row needs to displace one."""

    wanted: Wanted
    leaders: Columns
    correction: Correction | None
    last: float
    front: dict[int, float]

    @classmethod
    def to(
        cls, wanted: Wanted, models: Columns, pinned: IntArray, correction: Correction | None
    ) -> "_Challenge":
        board, front = leaderboard(models, wanted.by, wanted.distinct), pareto_front(models)
        gain = correction.greatest_gain if correction else 0.0
        values, chi2 = rank_values(models, wanted.by)[board], precedence(models, "chi2")[front]
        last = values.max() + gain if len(board) == wanted.distinct else math.inf
        bars = dict(zip(models["complexity"][front].tolist(), (chi2 + gain).tolist(), strict=True))
        rows = np.union1d(wanted.rows(models), np.flatnonzero(np.isin(models["id"], pinned)))
        return cls(wanted, taken(models, rows), correction, last, bars)

    def is_open_to(self, block: Summary) -> bool:
        return bool(block.best) and (
            block.best[self.wanted.by] <= self.last
            or any(chi2 <= self.front.get(level, math.inf) for level, chi2 in block.front.items())
        )

    def _admits(self, models: Columns) -> BoolArray:
        complexity, chi2 = models["complexity"], precedence(models, "chi2")
        bars = np.array([self.front.get(level, math.inf) for level in range(complexity.max() + 1)])
        is_good = (precedence(models, self.wanted.by) <= self.last) | (chi2 <= bars[complexity])
        return np.asarray(is_good & np.isfinite(chi2) & ~np.isin(models["id"], self.leaders["id"]))

    def winners(self, shelf: Shelf, blocks: Sequence[Block]) -> Columns:
        """Return the rows of these blocks that get a place, as the screen left them."""
        tables = (_narrowed(shelf.read(block, _RANKED_ON).columns) for block in blocks)
        own = joined([taken(table, self._admits(table)) for table in tables])
        both = _merged(own, self.correction, self.leaders)
        return taken(own, np.isin(own["id"], both["id"][self.wanted.rows(both)]))


class Shortlist:
    """It keeps the rows that have had a place, so that a later question seldom needs more."""

    def __init__(self, population: Population, pool: Pool) -> None:
        self._shelf, self._pool = population.shelf, pool
        self._groups = list(groups(population.blocks, _GROUP_ROWS))
        fitted = next(block for block in population.blocks if block.summary.best)
        self._met = taken(_narrowed(self._shelf.read(fitted, _RANKED_ON).columns), slice(0))

    def rough(self, wanted: Wanted) -> Columns:
        """Pass over the blocks once. That settles all but which twins stand for the distinct."""
        self._pass(wanted, taken(self._met, slice(0)), None)
        return self._met

    def exact(self, wanted: Wanted, pinned: Columns, correction: Correction | None) -> Columns:
        """Return a table with the same leaders as the whole. `pinned` replaces those rows."""
        pinned = _narrowed(pinned)
        while self._pass(wanted, pinned, correction):
            pass
        return _merged(self._met, correction, pinned)

    def _pass(self, wanted: Wanted, pinned: Columns, correction: Correction | None) -> bool:
        """Return whether any row is new. The first pass goes in waves, each raising the bar."""
        before, start = len(self._met["id"]), 0
        stop = len(self._groups) if before else 1
        while wave := self._groups[start:stop]:
            models = _merged(self._met, correction, pinned)
            challenge = _Challenge.to(wanted, models, pinned["id"], correction)
            entrants = ([x for x in group if challenge.is_open_to(x.summary)] for group in wave)
            jobs = (
                partial(challenge.winners, self._shelf, blocks) for blocks in entrants if blocks
            )
            self._met = _merged(joined([self._met, *self._pool.in_order(jobs)]), None)
            start, stop = stop, _WAVE_GROWTH * stop
        return len(self._met["id"]) > before


def _narrowed(models: Columns) -> Columns:
    return {name: models[name] for name in _RANKED_ON if name in models}


def _merged(screened: Columns, correction: Correction | None, *ready: Columns) -> Columns:
    """Return one row for each id, in their order. A `ready` row comes before a screened one."""
    table = joined([*ready, screened | (correction.applied(screened) if correction else {})])
    return taken(table, np.unique(table["id"], return_index=True)[1])
