"""The leaderboard, the Pareto front and ties, from a catalogue's columns.

Models are named by their index in the columns, which need not be their id. A table may be far
larger than memory: nothing here holds more than two numbers for each of its rows.
"""

import heapq
from collections.abc import Iterator
from functools import partial
from itertools import chain, repeat

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.engines.columns import ENGINES, Status
from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.inference.blocks import Part, Table, blocks, mapped
from cosmogen_esr.inference.folding import first_of_each, same_history

TIE = 1.0  # in χ²
CLASS_NOISE = 0.5
"""A confirmed model stands for any unconfirmed twin that beats it by less than this in χ².

Otherwise each confirmation that came out a little higher would promote the next of thousands.
"""
_FIRST_PIECES, _LARGEST_PIECE = (2**14, 2**18, 2**22), 2**23
"""Rows are sorted and read in pieces. Each can cost a pass over the histories in the file."""
_SAMPLED = 2**16
_PER_CHI2 = {"score": 1.0, "chi2": 1.0, "description_length": 0.5, "log_evidence": 0.5}
"""How far each ranking moves with χ². The last two are in nats."""


def is_ranked(models: Table) -> BoolArray:
    """Return which rows have a fit that can be compared with the others'."""
    return mapped(lambda block: (block["status"] == Status.OK.value) & block["ranked"], models)


def is_confirmed(models: Table) -> BoolArray:
    """Return which rows have been through a full Boltzmann code."""
    return Part(models, slice(None))["engine"] > ENGINES.index("fast")


def rank_values(models: Table, by: str) -> FloatArray:
    """Return what `by` ranks on, the least being the best; infinite for an unranked model."""
    if by not in _PER_CHI2:
        raise InputError(unknown_name("ranking", by, _PER_CHI2))
    return mapped(partial(_rank_values, by=by), models)


def _rank_values(block: Table, by: str) -> FloatArray:
    has_fit = is_ranked(block)
    if not has_fit.any():
        return np.full(len(has_fit), np.inf)
    if by == "score":
        values = block["chi2"] + block["complexity"]
    elif by in block:
        values = -block[by] if by == "log_evidence" else block[by]
    else:
        raise InputError(
            f"this catalogue does not store {by}. Rank by score or chi2, or refit its best "
            "models with `cosmogen-esr rescore`."
        )
    return np.where(has_fit & np.isfinite(values), values, np.float64(np.inf))


def precedence(models: Table, by: str) -> FloatArray:
    """Return `rank_values`, with confirmed models given the benefit of `CLASS_NOISE`."""
    return _favouring_confirmed(models, rank_values(models, by), by)


def _favouring_confirmed(models: Table, values: FloatArray, by: str) -> FloatArray:
    values[is_confirmed(models)] -= CLASS_NOISE * _PER_CHI2[by]
    return values


def _piece_sizes() -> Iterator[int]:
    return chain(_FIRST_PIECES, repeat(_LARGEST_PIECE))


def _in_pieces(order: IntArray, sizes: Iterator[int]) -> Iterator[IntArray]:
    while len(order):
        piece, order = np.split(order, [next(sizes)])
        yield piece


def _in_order(values: FloatArray, limit: float = np.inf) -> Iterator[IntArray]:
    """Yield the models below a limit, best first, sorting only as far as the caller reads."""
    step, top = len(values) // _SAMPLED + 1, np.nextafter(limit, -np.inf)
    sample, sizes, done, low = np.sort(values[::step]), _piece_sizes(), 0, -np.inf
    while low < top:
        done += next(sizes)
        high = np.fmin(sample[done // step], top) if done // step < len(sample) else top
        rows = np.flatnonzero((values > low) & (values <= high))
        rows, low = rows[np.argsort(values[rows], kind="stable")], high
        yield from _in_pieces(rows, repeat(_LARGEST_PIECE * 5 // 4))  # millions may be equal


def ranked(values: FloatArray, count: int | None = None) -> IntArray:
    """Return the models that have a finite value, best first; the earlier wins a draw."""
    pieces, left = [np.arange(0)], len(values) if count is None else count
    for piece in _in_order(values):
        pieces.append(piece[:left])
        if not (left := left - len(pieces[-1])):
            break
    return np.concatenate(pieces)


def distinct(models: Table, order: IntArray) -> Iterator[int]:
    """Yield each model that shares neither its family nor its history with one yielded before."""
    for kept in first_of_each(models, _in_pieces(order, _piece_sizes())):
        yield from kept.tolist()


def leaderboard(models: Table, by: str, count: int, among: BoolArray | None = None) -> IntArray:
    """Return the best `count` distinct models, of all or of those in a mask."""
    values = rank_values(models, by)
    if among is not None:
        values[~among] = np.inf
    turns = _favouring_confirmed(models, values.copy(), by)
    found: list[int] = []
    leading: list[float] = []  # a heap of the best `count` values, negated
    for model in chain.from_iterable(first_of_each(models, _in_order(turns))):
        if len(leading) == count and (not count or turns[model] > -leading[0]):
            break
        found.append(model)
        (heapq.heappush if len(leading) < count else heapq.heappushpop)(leading, -values[model])
    board = np.sort(np.array(found, np.int64))
    return board[ranked(values[board], count)]


def place_of(guests: Table, models: Table, by: str) -> IntArray:
    """Return the rank that each guest would have on the leaderboard, from 1; 0 if it has none.

    A model with a guest's history and, within noise, its value is that guest, and is not counted.
    """
    own = rank_values(guests, by)
    places = np.isfinite(own).astype(np.int64)
    if not places.any():
        return places
    ahead = _in_order(precedence(models, by), own[places > 0].max())
    if not (kept := list(first_of_each(models, ahead))):
        return places
    board = Part(models, np.concatenate(kept))
    values = rank_values(board, by)
    for guest in np.flatnonzero(places):
        lead = own[guest] - values
        is_close = (lead > 0) & (lead < CLASS_NOISE * _PER_CHI2[by])
        is_itself = same_history(board["w"][is_close], guests["w"][guest])
        places[guest] += np.count_nonzero(lead > 0) - np.count_nonzero(is_itself)
    return places


def pareto_front(models: Table, among: BoolArray | None = None) -> IntArray:
    """Return the model with the least χ² at each complexity, of all or of those in a mask."""
    best: dict[int, tuple[float, int]] = {}
    for rows, block in blocks(models):
        chi2 = precedence(block, "chi2")
        fitted = np.flatnonzero(np.isfinite(chi2) & (True if among is None else among[rows]))
        complexities = block["complexity"][fitted]
        for complexity in np.flatnonzero(np.bincount(complexities)).tolist():
            level = fitted[complexities == complexity]
            model = level[chi2[level].argmin()]
            rival = chi2[model], rows.start + model
            best[complexity] = min(best.get(complexity, rival), rival)
    return np.array([best[complexity][1] for complexity in sorted(best)], np.int64)


def count_ties(models: Table, model: int) -> int:
    """Return how many other models have a χ² within `TIE` of this one's."""
    [chi2] = rank_values(Part(models, np.array([model])), "chi2")
    ties = mapped(lambda block: np.abs(rank_values(block, "chi2") - chi2) < TIE, models)
    return int(np.count_nonzero(ties)) - 1
