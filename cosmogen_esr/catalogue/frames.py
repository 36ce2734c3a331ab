"""Rows as a pandas DataFrame."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cosmogen_esr.catalogue.values import Flags, Labels, Value, flagged


def _series(value: Value) -> Any:
    if isinstance(value, Labels):
        return pd.Categorical.from_codes(value.codes, pd.Index(value.texts))
    if isinstance(value, Flags):
        present, codes = np.unique(value.bits, return_inverse=True)
        return pd.Categorical.from_codes(codes, pd.Index([" ".join(flagged(x)) for x in present]))
    return value.astype(str) if value.dtype.kind == "S" else value


def frame_of(values: Mapping[str, Value], prior: str) -> pd.DataFrame:
    """Return the rows, indexed by id. Beside an evidence stands its prior."""
    columns: dict[str, Any] = {}
    for name, value in values.items():
        columns[name] = _series(value)
        if name == "log_evidence":
            columns["prior"] = _series(Labels(np.zeros(len(columns[name]), np.int8), [prior]))
    return pd.DataFrame(columns).set_index("id")
