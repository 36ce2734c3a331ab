"""One model as people and scripts see it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, cast

from numpy.typing import ArrayLike

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.catalogue.format import LABELS
from cosmogen_esr.catalogue.reference import Prior, Reference, is_corrected
from cosmogen_esr.catalogue.values import flagged
from cosmogen_esr.cosmology.space import OWN_NAMES, START, AnsatzName, ansatz_named
from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.expressions.formulas import FIELD_NAME
from cosmogen_esr.inference.blocks import Part, Table

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.symbolic import Quantity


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
    delta_chi2_by_data: dict[str, float]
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

    @property
    def own_parameters(self) -> dict[str, float]:
        """The fitted values of the formula's parameters."""
        return {name: x for name, x in self.parameters.items() if name in OWN_NAMES}

    @property
    def shapes(self) -> dict[str, Quantity]:
        """The quantities that have a closed form, by heading."""
        ansatz = ansatz_named(self.ansatz)
        own: dict[str, Quantity] = {f"{ansatz.symbol}({ansatz.variable})": "f"}
        return own | {"w(a)": "w"} if ansatz.has_closed_form else own

    def sympy(self, quantity: Quantity = "f") -> Any:
        """Return `"f"`, `"w"` or `"rho"` as a simplified SymPy expression of a and D."""
        from cosmogen_esr.catalogue.symbolic import expression  # SymPy is slow to load

        return expression(self.formula, self.ansatz, quantity)

    def latex(self, quantity: Quantity = "f") -> str:
        """Return the same as LaTeX."""
        from cosmogen_esr.catalogue.symbolic import as_latex

        return as_latex(self.sympy(quantity))

    def w(self, a: ArrayLike, **parameters: float) -> FloatArray:
        """Return the equation of state, at the best fit or at these values of its parameters."""
        return self._history("w", a, self._at(parameters))

    def rho(self, a: ArrayLike, **parameters: float) -> FloatArray:
        """Return the density over today's, at the best fit or at these values of its parameters."""
        return self._history("rho", a, self._at(parameters))

    def _history(
        self, quantity: Literal["w", "rho"], a: ArrayLike, point: dict[str, float]
    ) -> FloatArray:
        if ansatz_named(self.ansatz).has_closed_form:
            from cosmogen_esr.catalogue.histories import rho_values, w_values

            values = w_values if quantity == "w" else rho_values
            return values(self.formula, self.ansatz, point, a)
        from cosmogen_esr.catalogue.solved import solved_values

        ansatz = cast(AnsatzName, self.ansatz)
        return solved_values(quantity, self.formula, ansatz, point, self.derived, a)

    def _at(self, given: Mapping[str, float]) -> dict[str, float]:
        for name in given:
            if name not in OWN_NAMES:
                raise InputError(unknown_name("parameter", name, OWN_NAMES))
            if (FIELD_NAME if name == START else name) not in _words(self.formula):
                raise InputError(f"{self.formula} has no {name}, so its value would be ignored.")
        fixed = {name: x for name, x in self.prior.items() if not isinstance(x, dict)}
        return fixed | self.own_parameters | dict(given)

    def _repr_html_(self) -> str:
        from cosmogen_esr.catalogue.notebook import row_html

        return row_html(self)


@dataclass(frozen=True)
class Baseline(Row):
    """ΛCDM, wCDM or w0waCDM, with the rank that it would have on the leaderboard."""

    name: str
    rank: int | None


def _words(formula: str) -> list[str]:
    return re.findall(r"\w+", formula)


def _cells(table: Table, reference: Reference) -> Iterator[dict[str, Any]]:
    """Yield the known values of each row, by column."""
    columns = {name: table[name] for name in table if name not in ("w", "codes")}
    for name in table:
        if name == "chi2" or name.startswith("chi2_by_data/"):
            columns[f"delta_{name}"] = reference.excess(table, name)
        elif name.startswith("check/"):
            columns[name] = reference.excess(table, name)
    columns["corrected"] = is_corrected(table)
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        pairs = zip(columns, row, strict=True)
        cells = {name: x for name, x in pairs if not isinstance(x, float) or math.isfinite(x)}
        yield cells | {name: texts[cells[name]] for name, texts in LABELS.items() if name in cells}


def rows_of(table: Table, reasons: Sequence[str], reference: Reference) -> list[Row]:
    """Return every row of a table."""
    return [_row(cells, reasons, reference) for cells in _cells(table, reference)]


def row_at(table: Table, index: int, reasons: Sequence[str], reference: Reference) -> Row:
    """Return one row of a table."""
    return rows_of(Part(table, slice(index, index + 1)), reasons, reference)[0]


def _row(cells: dict[str, Any], reasons: Sequence[str], reference: Reference) -> Row:
    def group(name: str) -> dict[str, float]:
        prefix = f"{name}/"
        return {key.removeprefix(prefix): x for key, x in cells.items() if key.startswith(prefix)}

    chi2, engine, formula = cells.get("chi2"), cells["engine"], cells["formula"].decode()
    is_evolved = cells.get("origin") == "evolved"
    parents = cells.get("parents", []) if is_evolved else []
    has_start = f"parameters/{START}" in cells or f"pretest/{START}" in cells
    held = _words(formula) + [START] * has_start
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
        corrected=cells["corrected"],
        chi2=chi2,
        delta_chi2=cells.get("delta_chi2"),
        score=None if chi2 is None else chi2 + cells["complexity"],
        description_length=cells.get("description_length"),
        description_length_terms=group("description_length_terms"),
        zeroed=flagged(cells.get("zeroed", 0)),
        log_evidence=cells.get("log_evidence"),
        viable_fraction=cells.get("viable_fraction"),
        prior={name: prior for name, prior in reference.priors.items() if name in held},
        chi2_fast=cells.get("chi2_fast"),
        chi2_by_data=group("chi2_by_data"),
        delta_chi2_by_data=group("delta_chi2_by_data"),
        check=group("check"),
        parameters=group("parameters"),
        errors=group("errors"),
        derived=group("derived"),
        at_edge=flagged(cells.get("at_edge", 0)),
        family=cells.get("family"),
        origin=cells.get("origin"),
        generation=cells.get("generation") if is_evolved else None,
        parents=[parent for parent in parents if parent >= 0],
        pretest=group("pretest"),
    )
