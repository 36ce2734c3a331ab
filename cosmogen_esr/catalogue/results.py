"""A table of models that fills up as results come in, and how such tables are joined."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.columns import blank

NO_PARENT = -1
IDENTITY = ("id", "codes", "fingerprint", "family", "origin", "generation", "parents")
_OUTLAST_A_FIT = {*IDENTITY, "formula", "complexity", "name", "ranked", "pretest", "chi2_fast"}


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

    def __len__(self) -> int:
        return len(self.columns["status"])

    def like(self) -> Columns:
        return layout([self.columns])

    def reader(self, start: int, stop: int) -> Callable[[], Columns]:
        return in_memory(self.columns, start, stop)

    def spelled(self) -> Columns:
        """Return the columns with each reason as its text, so that another table can take them."""
        texts = np.array([reason.encode() for reason in self.reasons])
        return self.columns | {"reason": texts[self.columns["reason"]]}

    def put(self, rows: NDArray[Any] | slice, values: Columns) -> None:
        """Set some rows of some columns. A new column is blank in the other rows."""
        if "reason" in values and values["reason"].dtype.kind == "S":
            values = values | {"reason": self._codes(values["reason"])}
        new = {name: column for name, column in values.items() if name not in self.columns}
        self.columns |= blank(new, len(self))
        for name, column in values.items():
            self.columns[name][rows] = column

    def record(self, rows: NDArray[Any], fits: Columns) -> None:
        """Put an engine's results in their rows. Of an earlier engine's, only `chi2_fast` stays."""
        outdated = {
            name: column
            for name, column in self.columns.items()
            if name not in fits and name.partition("/")[0] not in _OUTLAST_A_FIT
        }
        self.put(rows, blank(outdated, len(rows)) | fits)

    def _codes(self, reasons: NDArray[np.bytes_]) -> NDArray[np.uint32]:
        codes, has_one = np.zeros(len(reasons), np.uint32), reasons != b""
        different, inverse = np.unique(reasons[has_one], return_inverse=True)
        texts = [reason.decode() for reason in different]
        self.reasons += [text for text in texts if text not in self.reasons]
        codes[has_one] = np.array([self.reasons.index(text) for text in texts], np.uint32)[inverse]
        return codes


def taken(table: Columns, rows: NDArray[Any] | slice) -> Columns:
    return {name: column[rows] for name, column in table.items()}


def in_memory(table: Columns, start: int, stop: int) -> Callable[[], Columns]:
    """Return what gives some rows, and takes only those along to another rank."""
    return partial(dict, taken(table, slice(start, stop)))


def layout(tables: Iterable[Columns]) -> Columns:
    """Return columns with no rows, wide enough for those of all these tables."""
    like: Columns = {}
    for table in tables:
        for name, column in table.items():
            known = like.get(name, column)
            shape = (0, *max(known.shape[1:], column.shape[1:]))
            like[name] = np.empty(shape, np.promote_types(known.dtype, column.dtype))
    return like


def conformed(table: Columns, like: Columns) -> Columns:
    """Return a table with exactly the columns of a layout. Those that it lacks are blank."""
    rows = len(table["status"])
    columns = blank({name: column for name, column in like.items() if name not in table}, rows)
    if "parents" in columns:
        columns["parents"].fill(NO_PARENT)
    columns |= table
    if "codes" in table and (padding := like["codes"].shape[1] - table["codes"].shape[1]):
        columns["codes"] = np.pad(table["codes"], [(0, 0), (0, padding)])
    return {
        name: columns[name].astype(column.dtype, casting="safe", copy=False)
        for name, column in like.items()
    }


def joined(tables: Sequence[Columns]) -> Columns:
    """Stack tables of models, whatever their stages and origins."""
    like = layout(tables)
    filled = [conformed(table, like) for table in tables]
    return {name: np.concatenate([table[name] for table in filled]) for name in like}
