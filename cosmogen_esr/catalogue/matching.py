"""Find many formulas among many models, by fingerprint and domain and not by spelling."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.identity import viable_masks
from cosmogen_esr.expressions.masks import Masks, every_sample
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.renaming import Fingerprints
from cosmogen_esr.expressions.space import Space

ABSENT = -1
_FEW_SAMPLES = 8


class Matches(NamedTuple):
    row: IntArray
    """The row that is this model at the most samples of its parameters, or `ABSENT`."""
    is_covered: BoolArray
    """Whether the rows of its fingerprint are viable, between them, wherever it is."""
    has_same_domain: BoolArray


def widened(codes: Codes, width: int) -> Codes:
    """Return a copy of the rows, padded to at least this width."""
    return np.pad(codes, [(0, 0), (0, max(width - codes.shape[1], 0))])


class ModelIndex:
    """Models by canonical fingerprint. Several rows may share one, if their domains differ."""

    def __init__(self, formulas: Formulas, fingerprints: Fingerprints, space: Space) -> None:
        self.formulas, self.space = formulas, space
        self._rows = np.argsort(fingerprints, kind="stable")
        self._keys = fingerprints[self._rows]
        self._domains: dict[Space, Masks] = {}

    def extend(self, codes: Codes, fingerprints: Fingerprints) -> None:
        order = np.argsort(fingerprints, kind="stable")
        places = np.searchsorted(self._keys, fingerprints[order], side="right")
        self._rows = np.insert(self._rows, places, len(self.formulas) + order)
        self._keys = np.insert(self._keys, places, fingerprints[order])
        self.formulas = replace(self.formulas, codes=np.vstack([self.formulas.codes, codes]))

    def pairs(self, fingerprints: Fingerprints) -> tuple[IntArray, IntArray]:
        """Return each place in `fingerprints` with each row that has the same one."""
        first = np.searchsorted(self._keys, fingerprints)
        count = np.searchsorted(self._keys, fingerprints, side="right") - first
        asked = np.repeat(np.arange(len(fingerprints)), count)
        within = np.arange(len(asked)) - (np.cumsum(count) - count)[asked]
        return asked, self._rows[first[asked] + within]

    def match(self, formulas: Formulas, fingerprints: Fingerprints) -> Matches:
        return self._match(formulas, *self.pairs(fingerprints), self.space)

    def rows_of(self, formulas: Formulas, fingerprints: Fingerprints) -> IntArray:
        """Return only `match(...).row`. A few samples settle most fingerprints with one row."""
        asked, rivals = self.pairs(fingerprints)
        is_alone = np.bincount(asked)[asked] == 1
        row = self._match(formulas, asked[is_alone], rivals[is_alone], self._thinned).row
        is_open = row[asked] == ABSENT
        return np.maximum(
            row, self._match(formulas, asked[is_open], rivals[is_open], self.space).row
        )

    @cached_property
    def _thinned(self) -> Space:
        """A few of the samples, which keep the same symmetries."""
        space = self.space
        few = np.linspace(0, len(space.samples) - 1, _FEW_SAMPLES).astype(np.int64)
        kept = np.unique([images[few] for images in space.symmetries.values()])
        return replace(space, samples=space.samples[kept])

    def _match(
        self, formulas: Formulas, asked: IntArray, rivals: IntArray, space: Space
    ) -> Matches:
        found = Matches(np.full(len(formulas), ABSENT), *np.zeros((2, len(formulas)), np.bool_))
        own, other = formulas.codes[asked], self.formulas.codes[rivals]
        is_twin = (widened(own, other.shape[1]) == widened(other, own.shape[1])).all(axis=1)
        twins = asked[is_twin]
        found.row[twins] = rivals[is_twin]
        found.is_covered[twins] = found.has_same_domain[twins] = True
        # Domains are the costly part, and only other spellings need them.
        is_open = found.row[asked] == ABSENT
        if is_open.any():
            asked, rivals = asked[is_open], rivals[is_open]
            masks = _masks(formulas[asked], space), self._masks_of(rivals, space)
            _compare_domains(asked, rivals, *masks, found)
        return found

    def _masks_of(self, rows: IntArray, space: Space) -> Masks:
        """Return some rows' domains. They are kept, since the same rows are met again."""
        kept = self._domains.get(space)
        if kept is None or len(kept) < len(self.formulas):
            shape = 2 * len(self.formulas), len(every_sample(len(space.samples)))
            kept = self._domains[space] = np.zeros(shape, np.uint64)
        missing = rows[~kept[rows].any(axis=1)]
        kept[missing] = _masks(self.formulas[missing], space)
        return kept[rows]


def _masks(formulas: Formulas, space: Space) -> Masks:
    spellings = formulas.codes.view(f"S{formulas.codes.shape[1]}")[:, 0]
    _, first, inverse = np.unique(spellings, return_index=True, return_inverse=True)
    return viable_masks(formulas[first], space)[inverse]


def _compare_domains(
    asked: IntArray, rivals: IntArray, own: Masks, other: Masks, found: Matches
) -> None:
    """Fill in the matches from the masks of each pair. `asked` never falls."""
    places, first = np.unique(asked, return_index=True)
    shared = np.bitwise_count(own & other).sum(axis=1, dtype=np.int64)
    is_same = (own == other).all(axis=1)
    best = np.lexsort((~is_same, -shared, asked))[first]
    is_shared = shared[best] > 0
    is_uncovered = (own[first] & ~np.bitwise_or.reduceat(other, first)).any(axis=1)
    found.row[places] = np.where(is_shared, rivals[best], ABSENT)
    found.is_covered[places] = is_shared & ~is_uncovered
    found.has_same_domain[places] = is_shared & is_same[best]
