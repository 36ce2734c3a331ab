"""One model as people and scripts see it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cosmogen_esr.catalogue.format import LABELS
from cosmogen_esr.engines.columns import EDGE_BITS
from cosmogen_esr.expressions.operators import PARAMETER_NAMES
from cosmogen_esr.inference.ranking import Table

Prior = dict[str, Any] | float
"""A range, with the keys `min`, `max` and `scale`, or a fixed value."""
Cells = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """The keys of a row in `--json` output. What is unknown is `None`, never NaN."""

    id: int | None
    formula: str
    ansatz: str
    complexity: int
    n_parameters: int | None
    status: str
    reason: str | None
    engine: str | None
    trusted: bool | None
    corrected: bool
    chi2: float | None
    delta_chi2: float | None
    score: float | None
    description_length: float | None
    description_length_terms: dict[str, float]
    zeroed: list[str]
    log_evidence: float | None
    viable_fraction: float | None
    prior: dict[str, Prior]
    chi2_fast: float | None
    chi2_by_data: dict[str, float]
    check: dict[str, float]
    parameters: dict[str, float]
    errors: dict[str, float]
    derived: dict[str, float]
    at_edge: list[str]
    family: int | None
    origin: str | None
    generation: int | None
    parents: list[int]
    pretest: dict[str, float]


@dataclass(frozen=True)
class Baseline(Row):
    """ΛCDM, wCDM or w0waCDM, with the rank that it would have on the leaderboard."""

    name: str
    rank: int | None


@dataclass(frozen=True)
class Reference:
    """What a row is read against."""

    ansatz: str = "fluid"
    priors: Mapping[str, Prior] = field(default_factory=dict)
    lambda_cdm: Mapping[str, Cells] = field(default_factory=dict)
    """Its cells from each engine that fitted it. The confirming engine comes last."""

    @classmethod
    def of(cls, campaign: Mapping[str, Any], lambda_cdm: Table | None = None) -> "Reference":
        """Take a campaign as JSON, and a table that holds the fits of ΛCDM, if there are any."""
        given = campaign["parameters"]
        priors = {
            name: given["D"] if given.get(name) is None else given[name] for name in PARAMETER_NAMES
        }
        table = lambda_cdm or {}
        fits = [cells_at(table, index) for index in range(len(table.get("status", ())))]
        return cls(campaign["ansatz"], priors, {c["engine"]: c for c in fits if "chi2" in c})

    def for_engine(self, engine: str | None, corrected: bool) -> Cells:
        """Return ΛCDM's cells. A corrected χ² estimates the confirming engine's."""
        if corrected:
            return [{}, *self.lambda_cdm.values()][-1]
        return self.lambda_cdm.get(engine or "", {})


def cells_at(table: Table, index: int) -> Cells:
    """Return the known values of one row, by column."""
    cells = {name: column[index].item() for name, column in table.items() if column.ndim == 1}
    cells = {name: x for name, x in cells.items() if not isinstance(x, float) or math.isfinite(x)}
    return cells | {name: labels[cells[name]] for name, labels in LABELS.items() if name in cells}


def group(cells: Cells, name: str) -> dict[str, float]:
    """Return the cells of a group of columns, such as `derived`."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): x for key, x in cells.items() if key.startswith(prefix)}


def _named_bits(bits: int) -> list[str]:
    return [name for bit, name in enumerate(EDGE_BITS) if bits >> bit & 1]


def row_at(
    table: Table, index: int, reasons: Sequence[str], reference: Reference | Mapping[str, float]
) -> Row:
    """Return one row of a table."""
    if not isinstance(reference, Reference):
        reference = Reference(lambda_cdm={name: {"chi2": x} for name, x in reference.items()})
    cells = cells_at(table, index)
    chi2, engine, formula = cells.get("chi2"), cells["engine"], cells["formula"].decode()
    corrected = engine == "fast" and chi2 is not None and chi2 != cells["chi2_fast"]
    baseline = reference.for_engine(engine, corrected).get("chi2")
    unfitted = group(reference.for_engine(engine, corrected=False), "check")
    own, is_evolved = re.findall(r"\w+", formula), cells.get("origin") == "evolved"
    parents = table["parents"][index].tolist() if is_evolved and "parents" in table else []
    return Row(
        id=cells.get("id"),
        formula=formula,
        ansatz=reference.ansatz,
        complexity=cells["complexity"],
        n_parameters=None if chi2 is None else cells.get("n_parameters"),
        status=cells["status"],
        reason=reasons[cells["reason"]] or None,
        engine=None if engine == "none" else engine,
        trusted=None if chi2 is None else cells["trusted"],
        corrected=corrected,
        chi2=chi2,
        delta_chi2=None if chi2 is None or baseline is None else chi2 - baseline,
        score=None if chi2 is None else chi2 + cells["complexity"],
        description_length=cells.get("description_length"),
        description_length_terms=group(cells, "description_length_terms"),
        zeroed=_named_bits(cells.get("zeroed", 0)),
        log_evidence=cells.get("log_evidence"),
        viable_fraction=cells.get("viable_fraction"),
        prior={name: prior for name, prior in reference.priors.items() if name in own},
        chi2_fast=cells.get("chi2_fast"),
        chi2_by_data=group(cells, "chi2_by_data"),
        check={k: x - unfitted[k] for k, x in group(cells, "check").items() if k in unfitted},
        parameters=group(cells, "parameters"),
        errors=group(cells, "errors"),
        derived=group(cells, "derived"),
        at_edge=_named_bits(cells.get("at_edge", 0)),
        family=cells.get("family"),
        origin=cells.get("origin"),
        generation=cells.get("generation") if is_evolved else None,
        parents=[parent for parent in parents if parent >= 0],
        pretest=group(cells, "pretest"),
    )
