"""One model as people and scripts see it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cosmogen_esr.arrays import Columns
from cosmogen_esr.catalogue.format import LABELS
from cosmogen_esr.engines.columns import EDGE_BITS


@dataclass(frozen=True)
class Row:
    """The keys of a row in `--json` output. What is unknown is `None`, never NaN."""

    id: int | None
    formula: str
    complexity: int
    status: str
    reason: str | None
    engine: str | None
    trusted: bool | None
    corrected: bool
    chi2: float | None
    delta_chi2: float | None
    score: float | None
    chi2_fast: float | None
    chi2_by_data: dict[str, float]
    parameters: dict[str, float]
    derived: dict[str, float]
    at_edge: list[str]
    family: int | None
    origin: str | None
    pretest: dict[str, float]


def row_at(
    table: Columns, index: int, reasons: Sequence[str], baselines: Mapping[str, float]
) -> Row:
    """Return one row of a table. `baselines` has ΛCDM's χ² from each engine that fitted it."""
    cells = {name: column[index].item() for name, column in table.items() if column.ndim == 1}
    cells = {name: x for name, x in cells.items() if not isinstance(x, float) or math.isfinite(x)}
    cells |= {name: labels[cells[name]] for name, labels in LABELS.items() if name in cells}

    def group(prefix: str) -> dict[str, float]:
        return {
            name.removeprefix(prefix): x for name, x in cells.items() if name.startswith(prefix)
        }

    chi2, engine = cells.get("chi2"), cells["engine"]
    # A corrected χ² estimates the confirming engine's, whose baseline comes last.
    corrected = engine == "fast" and chi2 is not None and chi2 != cells["chi2_fast"]
    baseline = [None, *baselines.values()][-1] if corrected else baselines.get(engine)
    return Row(
        id=cells.get("id"),
        formula=cells["formula"].decode(),
        complexity=cells["complexity"],
        status=cells["status"],
        reason=reasons[cells["reason"]] or None,
        engine=None if engine == "none" else engine,
        trusted=None if chi2 is None else cells["trusted"],
        corrected=corrected,
        chi2=chi2,
        delta_chi2=None if chi2 is None or baseline is None else chi2 - baseline,
        score=None if chi2 is None else chi2 + cells["complexity"],
        chi2_fast=cells.get("chi2_fast"),
        chi2_by_data=group("chi2_by_data/"),
        parameters=group("parameters/"),
        derived=group("derived/"),
        at_edge=[name for bit, name in enumerate(EDGE_BITS) if cells.get("at_edge", 0) >> bit & 1],
        family=cells.get("family"),
        origin=cells.get("origin"),
        pretest=group("pretest/"),
    )
