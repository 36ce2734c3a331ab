"""Fold models that share a family or a fitted history into the best of them.

Models come in batches, the best first. Those with a twin among the models already kept are dropped
together, and the few that remain are folded among themselves in the same way.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.inference.blocks import Part, Table

SAME_HISTORY = 0.01  # in w, at every z < 3
_FEW = 96
"""Up to this many models are compared with each of some others. More are put in a k-d tree."""
_LARGEST_BATCH, _QUERIED, _PAIRED = 2**21, 2**16, 2**11  # models at a time
_FARTHEST = 1e30  # a tree holds only finite numbers


class _Models(NamedTuple):
    rows: IntArray
    families: NDArray[Any]
    histories: NDArray[Any]

    def only(self, places: slice | NDArray[Any]) -> "_Models":
        return _Models(*(column[places] for column in self))


def same_history(histories: NDArray[Any], others: NDArray[Any]) -> BoolArray:
    """Return which w(a) cannot be told apart. The last axis is a, and the others broadcast."""
    with np.errstate(invalid="ignore"):
        return np.asarray((np.abs(histories - others) <= SAME_HISTORY).all(axis=-1))


def _same_pairs(histories: NDArray[Any], others: NDArray[Any]) -> BoolArray:
    """Return `same_history` as [one, other]. Few pairs are left once today's w is compared."""
    is_same = same_history(histories[:, None, -1:], others[:, -1:])
    one, other = np.nonzero(is_same)
    is_same[one, other] = same_history(histories[one], others[other])
    return is_same


def _finite(histories: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.fmin(np.fmax(histories, -_FARTHEST), _FARTHEST))


def _cell_numbers(histories: NDArray[Any]) -> FloatArray:
    """Return a number that similar histories mostly share, and that sorts them near each other."""
    steps = np.rint(_finite(histories[:, ::-3]) * (2 / SAME_HISTORY))
    return np.asarray(steps @ 400.0 ** -np.arange(steps.shape[1]))


def _has_twin(histories: NDArray[Any], kept: NDArray[Any]) -> BoolArray:
    if len(kept) <= _FEW:
        parts = np.array_split(histories, len(histories) // _PAIRED + 1)
        return np.concatenate([_same_pairs(part, kept).any(axis=1) for part in parts])
    from scipy.spatial import KDTree  # slow to load, and a short leaderboard never gets here

    tree = KDTree(_finite(kept), leafsize=12, balanced_tree=False)

    def nearest(own: NDArray[Any]) -> NDArray[Any]:
        """Return the nearest kept history, or any if none is near enough to be a twin."""
        _, places = tree.query(_finite(own), p=np.inf, distance_upper_bound=1.001 * SAME_HISTORY)
        return np.asarray(kept.take(places, axis=0, mode="clip"))

    cells, has_twin = _cell_numbers(histories), np.zeros(len(histories), np.bool_)
    for rows in np.array_split(np.argsort(cells), len(cells) // _QUERIED + 1):
        # The twin of the first in a cell is that of most others, which saves their searches.
        own, is_first = histories[rows], np.diff(cells[rows], prepend=np.inf) != 0
        is_found = same_history(own, nearest(own[is_first])[np.cumsum(is_first) - 1])
        is_open = ~(is_found | is_first)
        is_found[is_open] = same_history(own[is_open], nearest(own[is_open]))
        has_twin[rows] = is_found
    return has_twin


def _fold_few(models: _Models) -> _Models:
    is_twin = _same_pairs(models.histories, models.histories)
    is_later_twin = np.triu(is_twin | (models.families[:, None] == models.families), 1)
    is_kept = np.ones(len(models.rows), np.bool_)
    for model in np.flatnonzero(is_later_twin.any(axis=1)):
        if is_kept[model]:
            is_kept &= ~is_later_twin[model]
    return models.only(is_kept)


def _batches(pieces: Iterable[_Models]) -> Iterator[_Models]:
    """Each batch is as long as all before it, which pays for a new tree of those kept."""
    done = 0
    for piece in pieces:
        while len(piece.rows):
            size = min(max(done, _FEW), _LARGEST_BATCH, len(piece.rows))
            yield piece.only(slice(size))
            piece, done = piece.only(slice(size, None)), done + size


def _fold(pieces: Iterable[_Models]) -> Iterator[_Models]:
    kept: list[_Models] = []
    for batch in _batches(pieces):
        left = batch
        if kept:
            kept = [_Models(*map(np.concatenate, zip(*kept, strict=True)))]
            left = left.only(~np.isin(left.families, kept[0].families))
            left = left.only(~_has_twin(left.histories, kept[0].histories))
        for new in _fold([left]) if len(left.rows) > _FEW else [_fold_few(left)]:
            kept.append(new)
            yield new


def first_of_each(models: Table, order: Iterable[IntArray]) -> Iterator[IntArray]:
    """Yield the rows that share neither their family nor their history with one yielded before.

    The order comes in pieces, so that those which are never reached need not be sorted or read.
    """
    parts = ((rows, Part(models, rows)) for rows in order if len(rows))
    for kept in _fold(_Models(rows, part["family"], part["w"]) for rows, part in parts):
        yield kept.rows
