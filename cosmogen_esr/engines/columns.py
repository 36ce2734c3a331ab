"""The codes in the columns of results. Their numbers are part of the catalogue's format."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cosmology.parameters import NAMES


class Status(IntEnum):
    PENDING = 0
    OK = 1
    REJECTED = 2
    FAILED = 3


ENGINES = ("none", "fast", "class", "montepython")
"""The `engine` column is an index into these."""
EDGE_BITS = ("D", *NAMES, "D2", "D3")
"""Bit i of `at_edge` is set if parameter i of these ended on a bound."""
HISTORY_SCALE_FACTORS = np.array([*np.linspace(0.25, 0.9, 12), 0.94, 0.97, 0.99, 1])
"""Where the `w` column samples w(a): from z = 3 to today."""


def blank(like: Columns, rows: int) -> Columns:
    """Return columns of the same kinds that hold nothing: NaN for numbers, else zero."""
    empty = {
        name: np.zeros((rows, *column.shape[1:]), column.dtype) for name, column in like.items()
    }
    for column in empty.values():
        if column.dtype.kind == "f":
            column.fill(np.nan)
    return empty


def concatenate(tables: Sequence[Columns]) -> Columns:
    """Stack tables. A column that a table lacks is blank in its rows."""
    every = {name: column for table in tables for name, column in table.items()}
    filled = [
        table if table.keys() == every.keys() else blank(every, len(table["status"])) | table
        for table in tables
    ]
    return {name: np.concatenate([table[name] for table in filled]) for name in every}


def failure(engine: str, reason: str) -> Columns:
    """Return the row of a model that an engine could not compute."""
    return {
        "status": np.array([Status.FAILED], np.uint8),
        "engine": np.array([ENGINES.index(engine)], np.uint8),
        "reason": np.array([reason.encode()]),
    }


def with_results(
    row: Columns, engine: str, chi2_by_data: Mapping[str, float], derived: Mapping[str, float]
) -> Columns:
    """Return the fast engine's row at a point, with another engine's numbers in it."""
    values = {
        "status": np.uint8(Status.OK),
        "reason": b"",
        "engine": np.uint8(ENGINES.index(engine)),
        "trusted": True,
        "chi2": sum(chi2_by_data.values()),
        **{f"chi2_by_data/{name}": value for name, value in chi2_by_data.items()},
        **{f"derived/{name}": value for name, value in derived.items()},
    }
    kept = {name: column for name, column in row.items() if not name.startswith("chi2_by_data/")}
    return kept | {name: np.array([value]) for name, value in values.items()}
