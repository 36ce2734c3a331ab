"""The models that a search has met: all that it bred, and the enumerated ones that it came upon."""

from collections.abc import Callable, Iterable

import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.catalogue.matching import ModelIndex, widened
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.renaming import Fingerprints
from cosmogen_esr.expressions.space import Space

LookUp = Callable[[Fingerprints], Columns]
"""Gives the `id`, `codes`, `fingerprint` and `family` of each model with one of these, by id."""


class KnownModels:
    """The enumerated models have the first ids, and the evolved ones follow as they came.

    The index holds all the models of a fingerprint that it has met, in the order of their ids.
    """

    def __init__(
        self, none: Formulas, space: Space, enumerated: int = 0, look_up: LookUp | None = None
    ) -> None:
        """`none` has no rows, and gives the width and the constants."""
        self.index = ModelIndex(none, np.empty(0, np.uint64), space)
        self.enumerated, self._look_up = enumerated, look_up
        self.ids: IntArray = np.empty(0, np.int64)
        self.family: IntArray = np.empty(0, np.int64)
        """Of each row of the index. An evolved model has its own id here."""
        self._rows: dict[int, int] = {}

    @property
    def evolved(self) -> Formulas:
        return self.index.formulas[self.ids >= self.enumerated]

    def rows(self, ids: Iterable[int]) -> IntArray:
        """Return where some models that it has met are in the index."""
        return np.array([self._rows[model] for model in ids], np.int64)

    def meet(self, fingerprints: Fingerprints) -> None:
        """Bring the enumerated models that have these fingerprints into the index."""
        new = np.unique(np.delete(fingerprints, self.index.pairs(fingerprints)[0]))
        if self._look_up and len(new):
            found = self._look_up(new)
            codes = widened(found["codes"], self.index.formulas.codes.shape[1])
            self._extend(codes, found["fingerprint"], found["id"], found["family"])

    def add(self, codes: Codes, fingerprints: Fingerprints) -> IntArray:
        """Give ids to evolved models, whose fingerprints it has met."""
        first = self.enumerated + np.count_nonzero(self.ids >= self.enumerated)
        ids = first + np.arange(len(codes))
        self._extend(codes, fingerprints, ids, ids)
        return ids

    def _extend(
        self, codes: Codes, fingerprints: Fingerprints, ids: IntArray, family: IntArray
    ) -> None:
        self._rows.update((model, row) for row, model in enumerate(ids.tolist(), len(self.ids)))
        self.ids, self.family = np.append(self.ids, ids), np.append(self.family, family)
        self.index.extend(codes, fingerprints)
