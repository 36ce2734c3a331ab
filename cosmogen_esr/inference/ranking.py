"""The leaderboard, the Pareto front and ties, from a catalogue's columns."""

import heapq
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.engines.columns import ENGINES, Status

Table = Mapping[str, NDArray[Any]]

TIE = 1.0  # in χ²
SAME_HISTORY = 0.01  # in w, at every z < 3
CLASS_NOISE = 0.5
"""A confirmed model stands for any unconfirmed twin that beats it by less than this in χ².

Otherwise each confirmation that came out a little higher would promote the next of thousands.
"""
_CHUNK = 8192


def rank_values(models: Table, by: str) -> FloatArray:
    """Return what `by` ranks on, the least being the best; infinite for an unranked model."""
    values = models["chi2"] + models["complexity"] if by == "score" else models["chi2"]
    return np.where((models["status"] == Status.OK) & models["ranked"], values, np.inf)


def is_confirmed(models: Table) -> BoolArray:
    """Return which rows have been through a full Boltzmann code."""
    return models["engine"] > ENGINES.index("fast")


def ranked(values: FloatArray) -> IntArray:
    """Return the ids that have a finite value, best first; the lower id wins a draw."""
    return np.argsort(values, kind="stable")[: np.count_nonzero(np.isfinite(values))]


def distinct(models: Table, ids: IntArray) -> Iterator[int]:
    """Yield each id that shares neither its family nor its history with one yielded before."""
    families, histories = models["family"], models["w"]
    kept: list[int] = []
    for start in range(0, len(ids), _CHUNK):
        waiting, checked = ids[start : start + _CHUNK], 0
        while len(waiting):
            if checked == len(kept):
                kept.append(int(waiting[0]))
                yield kept[-1]
            model = kept[checked]
            differs = np.abs(histories[waiting] - histories[model]).max(axis=1) > SAME_HISTORY
            waiting = waiting[differs & (families[waiting] != families[model])]
            checked += 1


def leaderboard(models: Table, by: str, count: int) -> IntArray:
    """Return the best `count` distinct models."""
    values = rank_values(models, by)
    precedence = values - CLASS_NOISE * is_confirmed(models)
    found: list[int] = []
    leading: list[float] = []  # a heap of the best `count` values, negated
    for model in distinct(models, ranked(precedence)):
        if len(leading) == count and (not count or precedence[model] > -leading[0]):
            break
        found.append(model)
        (heapq.heappush if len(leading) < count else heapq.heappushpop)(leading, -values[model])
    found.sort(key=lambda model: (values[model], model))
    return np.array(found[:count], np.int64)


def pareto_front(models: Table) -> IntArray:
    """Return the model with the least χ² at each complexity."""
    precedence = rank_values(models, "chi2") - CLASS_NOISE * is_confirmed(models)
    fitted = np.flatnonzero(np.isfinite(precedence))
    complexities = models["complexity"][fitted]
    levels = (fitted[complexities == complexity] for complexity in np.unique(complexities))
    return np.array([level[precedence[level].argmin()] for level in levels], np.int64)


def count_ties(models: Table, model: int) -> int:
    """Return how many other models have a χ² within `TIE` of this one's."""
    chi2 = rank_values(models, "chi2")
    return int(np.count_nonzero(np.abs(chi2 - chi2[model]) < TIE)) - 1
