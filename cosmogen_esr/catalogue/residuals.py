"""Residuals against the data, kept in the catalogue so that a report needs no data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.catalogue.results import joined, taken
from cosmogen_esr.catalogue.stored import StoredTable
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.inference.ranking import leaderboard

if TYPE_CHECKING:  # it loads the kernels
    from cosmogen_esr.engines.residuals import Panel

FEATURED = 100
"""The length of the report's leaderboard. Only its rows have residuals."""
_LABELS = ("data", "title", "x_label")


ResidualsOf = Callable[[Columns], Sequence["Panel"]]


@dataclass(frozen=True)
class StoredPanel:
    data: str
    title: str
    x_label: str
    log_x: bool
    x: FloatArray
    lambda_cdm: FloatArray
    models: dict[int, FloatArray]  # by id


def write_residuals(
    group: Any, models: StoredTable, baselines: Columns, by: str, residuals_of: ResidualsOf
) -> None:
    """Store those of the leaderboard's rows, and of the last fit of ΛCDM."""
    is_lambda = (baselines.get("name", b"LCDM") == b"LCDM") & (baselines["status"] == Status.OK)
    featured = leaderboard(models, by, FEATURED)
    if not (is_lambda.any() and len(featured)):
        return
    rows = models.rows(featured)
    group.create_dataset("id", data=rows["id"], fletcher32=True)
    reference = taken(baselines, np.flatnonzero(is_lambda)[-1:])
    for number, panel in enumerate(residuals_of(joined([rows, reference]))):
        stored = group.create_group(str(number))
        stored.attrs.update({name: getattr(panel, name) for name in (*_LABELS, "log_x")})
        residuals = panel.residuals.astype(np.float32)
        columns = {"x": panel.x, "lambda_cdm": residuals[-1], "models": residuals[:-1]}
        for name, column in columns.items():
            stored.create_dataset(name, data=column, fletcher32=True)


def read_residuals(file: Any) -> list[StoredPanel]:
    group = file.get("residuals", {})
    stored = [group[str(number)] for number in range(len(group) - 1)]
    return [
        StoredPanel(
            **{name: str(panel.attrs[name]) for name in _LABELS},
            log_x=bool(panel.attrs["log_x"]),
            x=panel["x"][:],
            lambda_cdm=panel["lambda_cdm"][:],
            models=dict(zip(group["id"][:].tolist(), panel["models"][:], strict=True)),
        )
        for panel in stored
    ]
