"""One catalogue in a comparison: its leaders, and which of another's models it holds.

A large one is read in pieces, and only a byte is kept for each of its rows.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.matching import ABSENT, ModelIndex
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.renaming import Fingerprints
from cosmogen_esr.inference import ranking
from cosmogen_esr.inference.blocks import Part, Table, blocks, mapped

_HELD = 2**17  # up to so many ranked models stay in memory, for the next question
_PIECE = 2**21  # models that are looked up at once


class Models(NamedTuple):
    rows: IntArray
    formulas: Formulas
    fingerprints: Fingerprints


def _is_evaluated(rows: Table) -> BoolArray:
    return np.isin(rows["status"], [Status.OK, Status.FAILED])


class Entrant:
    """Only its ranked models take part. They are named by their places in the columns."""

    def __init__(self, catalogue: Catalogue, by: str) -> None:
        self.catalogue, self.by, self._models = catalogue, by, catalogue.models
        values = ranking.rank_values(self._models, by)
        self._is_ranked = np.isfinite(values)
        self.size = int(np.count_nonzero(self._is_ranked))
        self.best = self._read(ranking.ranked(values, 100))

    @cached_property
    def best_distinct(self) -> Models:
        return self._read(ranking.leaderboard(self._models, self.by, 100))

    def values(self, rows: slice | IntArray) -> FloatArray:
        return ranking.rank_values(Part(self._models, rows), self.by)

    def count_below(self, value: float) -> int:
        below = mapped(lambda block: ranking.rank_values(block, self.by) < value, self._models)
        return int(np.count_nonzero(below))

    def evaluations(self) -> tuple[int, int]:
        """Return how many rows were fitted, and how many fingerprints they have."""
        keys = np.empty(np.count_nonzero(mapped(_is_evaluated, self._models)), np.uint64)
        end = 0
        for _, block in blocks(self._models):
            own = block["fingerprint"][_is_evaluated(block)]
            keys[end : (end := end + len(own))] = own
        keys.sort()
        return len(keys), len(keys) - int(np.count_nonzero(keys[1:] == keys[:-1]))

    def records(self) -> Iterator[tuple[int, float]]:
        """Yield the evaluations that led to each new best, and its value, in the order of rows."""
        best, spent = np.inf, 0
        for _, block in blocks(self._models):
            so_far = np.minimum.accumulate(np.append(best, ranking.rank_values(block, self.by)))
            counts = np.cumsum(np.append(spent, _is_evaluated(block)))
            new = 1 + np.flatnonzero(so_far[1:] < so_far[:-1])
            yield from zip(counts[new].tolist(), so_far[new].tolist(), strict=True)
            best, spent = so_far[-1], counts[-1]

    def rows_of(self, models: Models) -> IntArray:
        """Return where some models of another catalogue are in this one, or `ABSENT`."""
        if not len(models.rows):
            return models.rows
        own, index = self._whole or self._indexed(self._sharing(models.fingerprints))
        return np.append(own.rows, ABSENT)[index.rows_of(models.formulas, models.fingerprints)]

    def count_held(self, models: Models) -> int:
        return int(np.count_nonzero(self.rows_of(models) != ABSENT))

    def pieces(self) -> Iterator[Models]:
        """Yield all its models, in the order of their rows."""
        if self._whole:
            yield self._whole[0]
            return
        for start in range(0, len(self._is_ranked), _PIECE):
            yield self._read(start + np.flatnonzero(self._is_ranked[start : start + _PIECE]))

    @cached_property
    def _whole(self) -> tuple[Models, ModelIndex] | None:
        return self._indexed(np.flatnonzero(self._is_ranked)) if self.size <= _HELD else None

    def _sharing(self, fingerprints: Fingerprints) -> IntArray:
        """Return the rows that have one of these. Their low bits rule most others out."""
        keys, mask = np.sort(fingerprints), (8 << len(fingerprints).bit_length()) - 1
        is_possible, found = np.zeros(mask + 1, np.bool_), []
        is_possible[keys & mask] = True
        for rows, block in blocks(self._models):
            own = block["fingerprint"]
            places = np.flatnonzero(is_possible[own & mask] & self._is_ranked[rows])
            nearest = keys.take(np.searchsorted(keys, own[places]), mode="clip")
            found.append(rows.start + places[nearest == own[places]])
        return np.concatenate(found)

    def _read(self, rows: IntArray) -> Models:
        part = Part(self._models, rows)
        return Models(rows, self.catalogue.campaign.formulas(part["codes"]), part["fingerprint"])

    def _indexed(self, rows: IntArray) -> tuple[Models, ModelIndex]:
        own = self._read(rows)
        return own, ModelIndex(own.formulas, own.fingerprints, self.catalogue.campaign.space())
