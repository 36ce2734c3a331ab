"""A table of models that fills up as results come in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.columns import blank


class Results:
    """The columns of some models, all pending at first."""

    def __init__(
        self,
        formula: NDArray[np.bytes_],
        complexity: NDArray[Any],
        reasons: list[str] | None = None,
    ) -> None:
        """Tables that go into one file share their `reasons`."""
        rows = len(formula)
        self.columns: Columns = {
            "formula": formula,
            "complexity": complexity.astype(np.uint16),
            "status": np.zeros(rows, np.uint8),
            "reason": np.zeros(rows, np.uint32),
            "engine": np.zeros(rows, np.uint8),
            "ranked": np.ones(rows, np.bool_),
            "chi2": np.full(rows, np.nan),
            "chi2_fast": np.full(rows, np.nan),
        }
        self.reasons = reasons or [verdict.reason for verdict in Verdict]
        """The texts that the `reason` column points to. A `Verdict` points to its own."""
        self._of_a_fit: set[str] = set()

    def __len__(self) -> int:
        return len(self.columns["status"])

    def put(self, ids: NDArray[Any], values: Columns) -> None:
        """Set some rows of some columns. A new column is blank in the other rows."""
        new = {name: column for name, column in values.items() if name not in self.columns}
        self.columns |= blank(new, len(self))
        for name, column in values.items():
            self.columns[name][ids] = column

    def record(self, ids: NDArray[Any], fits: Columns) -> None:
        """Put an engine's results in their rows. Of an earlier engine's, only `chi2_fast` stays."""
        outdated = {name: self.columns[name] for name in self._of_a_fit - {"chi2_fast", *fits}}
        self.put(ids, blank(outdated, len(ids)) | fits | {"reason": self._codes(fits["reason"])})
        self._of_a_fit |= fits.keys()

    def _codes(self, reasons: NDArray[np.bytes_]) -> NDArray[np.uint32]:
        different, inverse = np.unique(reasons, return_inverse=True)
        texts = [reason.decode() for reason in different]
        self.reasons += [text for text in texts if text not in self.reasons]
        return np.array([self.reasons.index(text) for text in texts], np.uint32)[inverse]
