"""The leaderboard, the Pareto front and ties, from a catalogue's columns.

Models are named by their index in the columns, which need not be their id.
"""

import heapq
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.engines.columns import ENGINES, Status
from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.inference.folding import SAME_HISTORY, first_of_each, same_history

__all__ = [
    "CLASS_NOISE",
    "SAME_HISTORY",
    "TIE",
    "Table",
    "count_ties",
    "distinct",
    "is_confirmed",
    "is_ranked",
    "leaderboard",
    "pareto_front",
    "place_of",
    "rank_values",
    "ranked",
]

Table = Mapping[str, NDArray[Any]]

TIE = 1.0  # in χ²
CLASS_NOISE = 0.5
"""A confirmed model stands for any unconfirmed twin that beats it by less than this in χ².

Otherwise each confirmation that came out a little higher would promote the next of thousands.
"""
_SORTED_IN_TURN = (2**14, 2**18)
_PER_CHI2 = {"score": 1.0, "chi2": 1.0, "description_length": 0.5, "log_evidence": 0.5}
"""How far each ranking moves with χ². The last two are in nats."""


def is_ranked(models: Table) -> BoolArray:
    """Return which rows have a fit that can be compared with the others'."""
    return np.asarray((models["status"] == Status.OK) & models["ranked"])


def is_confirmed(models: Table) -> BoolArray:
    """Return which rows have been through a full Boltzmann code."""
    return models["engine"] > ENGINES.index("fast")


def rank_values(models: Table, by: str) -> FloatArray:
    """Return what `by` ranks on, the least being the best; infinite for an unranked model."""
    if by not in _PER_CHI2:
        raise InputError(unknown_name("ranking", by, _PER_CHI2))
    has_fit = is_ranked(models)
    if not has_fit.any():
        return np.full(len(has_fit), np.inf)
    if by == "score":
        values = models["chi2"] + models["complexity"]
    elif by in models:
        values = -models[by] if by == "log_evidence" else models[by]
    else:
        raise InputError(
            f"this catalogue does not store {by}. Rank by score or chi2, or refit its best "
            "models with `cosmogen-esr rescore`."
        )
    return np.where(has_fit & np.isfinite(values), values, np.inf)


def _precedence(models: Table, values: FloatArray, by: str) -> FloatArray:
    return values - CLASS_NOISE * _PER_CHI2[by] * is_confirmed(models)


def ranked(values: FloatArray, count: int | None = None) -> IntArray:
    """Return the models that have a finite value, best first; the earlier wins a draw."""
    finite = np.flatnonzero(np.isfinite(values))
    if count is not None and count < len(finite):
        finite = finite[values[finite] <= np.partition(values[finite], count)[count]]
    return finite[np.argsort(values[finite], kind="stable")][:count]


def distinct(models: Table, order: IntArray) -> Iterator[int]:
    """Yield each model that shares neither its family nor its history with one yielded before."""
    if len(order):
        yield from first_of_each(models["family"], models["w"], [order])


def _best_distinct(models: Table, values: FloatArray) -> Iterator[int]:
    """Do as `distinct` in the order of `values`, sorting only as far as the caller reads."""

    def pieces() -> Iterator[IntArray]:
        for start, end in pairwise((0, *_SORTED_IN_TURN, None)):
            yield ranked(values, end)[start:]

    if np.isfinite(values).any():
        yield from first_of_each(models["family"], models["w"], pieces())


def leaderboard(models: Table, by: str, count: int, among: BoolArray | None = None) -> IntArray:
    """Return the best `count` distinct models, of all or of those in a mask."""
    values = rank_values(models, by)
    if among is not None:
        values = np.where(among, values, np.inf)
    precedence = _precedence(models, values, by)
    found: list[int] = []
    leading: list[float] = []  # a heap of the best `count` values, negated
    for model in _best_distinct(models, precedence):
        if len(leading) == count and (not count or precedence[model] > -leading[0]):
            break
        found.append(model)
        (heapq.heappush if len(leading) < count else heapq.heappushpop)(leading, -values[model])
    found.sort(key=lambda model: (values[model], model))
    return np.array(found[:count], np.int64)


def place_of(guests: Table, models: Table, by: str) -> IntArray:
    """Return the rank that each guest would have on the leaderboard, from 1; 0 if it has none.

    A model with a guest's history and, within noise, its value is that guest, and is not counted.
    """
    own, values = rank_values(guests, by), rank_values(models, by)
    places = np.isfinite(own).astype(np.int64)
    if not places.any() or not np.isfinite(values).any():
        return places
    precedence = _precedence(models, values, by)
    precedence[precedence >= own[places > 0].max()] = np.inf
    board = np.fromiter(_best_distinct(models, precedence), np.int64)
    for guest in np.flatnonzero(places):
        lead = own[guest] - values[board]
        is_itself = same_history(models["w"][board], guests["w"][guest])
        is_itself &= lead < CLASS_NOISE * _PER_CHI2[by]
        places[guest] += np.count_nonzero((lead > 0) & ~is_itself)
    return places


def pareto_front(models: Table, among: BoolArray | None = None) -> IntArray:
    """Return the model with the least χ² at each complexity, of all or of those in a mask."""
    precedence = _precedence(models, rank_values(models, "chi2"), "chi2")
    fitted = np.flatnonzero(np.isfinite(precedence) & (True if among is None else among))
    complexities = models["complexity"][fitted]
    present = np.flatnonzero(np.bincount(complexities))
    levels = (fitted[complexities == complexity] for complexity in present)
    return np.array([level[precedence[level].argmin()] for level in levels], np.int64)


def count_ties(models: Table, model: int) -> int:
    """Return how many other models have a χ² within `TIE` of this one's."""
    chi2 = rank_values(models, "chi2")
    return int(np.count_nonzero(np.abs(chi2 - chi2[model]) < TIE)) - 1
