"""The codes in the columns of results. Their numbers are part of the catalogue's format."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, Columns, FloatArray
from cosmogen_esr.cosmology.parameters import NAMES


class Status(IntEnum):
    PENDING = 0
    OK = 1
    REJECTED = 2
    FAILED = 3


ENGINES = ("none", "fast", "class", "montepython")
"""The `engine` column is an index into these."""
EDGE_BITS = ("D", *NAMES, "D2", "D3", "A_IA", "phi_i")
"""Bit i of `at_edge` is set if parameter i of these ended on a bound."""
HISTORY_SCALE_FACTORS = np.array([*np.linspace(0.25, 0.9, 12), 0.94, 0.97, 0.99, 1])
"""Where the `w` column samples w(a): from z = 3 to today."""


PER_CHI2 = {
    "description_length": 0.5,
    "description_length_terms/likelihood": 0.5,
    "log_evidence": -0.5,
}
"""How the scores move when a better engine changes χ²."""


def parameter_bits(names: Sequence[str], flags: BoolArray) -> NDArray[np.uint32]:
    """Return the `EDGE_BITS` of [row, parameter]."""
    return np.asarray(flags @ [1 << EDGE_BITS.index(name) for name in names], np.uint32)


def moved_scores(table: Columns, change: FloatArray) -> Columns:
    """Return a table's scores after a change in its χ²."""
    return {name: table[name] + rate * change for name, rate in PER_CHI2.items() if name in table}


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
    new = {name: np.array([value]) for name, value in values.items()}
    return kept | new | moved_scores(row, new["chi2"] - row["chi2"])
