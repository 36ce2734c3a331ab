"""Which facts a table of rows shows, and how their numbers are written."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cosmogen_esr.catalogue.wording import UNTRUSTED, joined, prior_text

if TYPE_CHECKING:  # `--help` loads this module, and must not wait for NumPy
    from cosmogen_esr.catalogue.rows import Row

TEXT_COLUMNS = ("formula", "engine", "at edge", "status")
RANKED_COLUMN = {"score": "score", "description_length": "L", "log_evidence": "ln Z"}


def number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def listed(values: Mapping[str, float], form: str) -> str:
    return ", ".join(f"{name} = {value:{form}}" for name, value in values.items())


def status_text(row: Row) -> str:
    return f"{row.status}: {row.reason}" if row.reason else row.status


def engine_mark(row: Row) -> str:
    return (row.engine or "") + "*" * row.corrected + "?" * (row.trusted is False)


def _cells(row: Row, by: str, own: Sequence[str], checks: Sequence[str]) -> dict[str, str]:
    return {
        "id": number(row.id, "d"),
        "formula": row.formula,
        "size": str(row.complexity),
        "χ²": number(row.chi2, ".2f"),
        "Δχ²": number(row.delta_chi2, "+z.2f"),
        **({RANKED_COLUMN[by]: number(getattr(row, by), ".2f")} if by in RANKED_COLUMN else {}),
        **{name: number(row.parameters.get(name), ".4g") for name in own},
        "H0": number(row.derived.get("H0"), ".2f"),
        "S8": number(row.derived.get("S8"), ".3f"),
        "w0": number(row.derived.get("w0"), ".2f"),
        "wa": number(row.derived.get("wa"), "z.2f"),
        **{f"Δχ² {name}": number(row.check.get(name), "+z.1f") for name in checks},
        "engine": engine_mark(row),
        "at edge": " ".join(row.at_edge),
        "status": "" if row.status == "ok" else status_text(row),
    }


def text_columns(rows: Sequence[Row], by: str) -> dict[str, list[str]]:
    """Return the cells under each heading, leaving out the columns that would be empty."""
    checks = list(dict.fromkeys(name for row in rows for name in row.check))
    own = sorted({name for row in rows for name in row.own_parameters})
    cells = [_cells(row, by, own, checks) for row in rows]
    columns = {name: [row[name] for row in cells] for name in (cells[0] if cells else ())}
    return {name: column for name, column in columns.items() if any(column)}


def footnotes(rows: Sequence[Row], by: str) -> list[str]:
    """Explain the marks and the columns that need it. An evidence comes with its prior."""
    if not rows:
        return []
    priors = dict(sorted({name: x for row in rows for name, x in row.prior.items()}.items()))
    notes = {
        f"? {UNTRUSTED}.": any(row.trusted is False for row in rows),
        "* corrected by the error that confirmation found in the most similar model.": any(
            row.corrected for row in rows
        ),
        "L is the description length in nats; the least is best.": by == "description_length",
        f"ln Z is the log evidence, over the viable part of the prior: {prior_text(priors)}.": (
            by == "log_evidence"
        ),
        "Δχ² with a data set's name is against ΛCDM, on data that were not fitted.": any(
            row.check for row in rows
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _measured(value: float, error: float | None) -> str:
    """Give two digits of an error, and the value to the same place."""
    if not error or not 1e-6 < error < 1e3:
        return f"{value:.6g}" + (f" ± {error:.2g}" if error else "")
    places = max(1 - math.floor(math.log10(error)), 0)
    shown = f"{value:.{places}f}" if abs(value) >= error else f"{value:.3g}"
    return f"{shown} ± {error:.{places}f}"


def _parameters(row: Row) -> str:
    return ", ".join(f"{k} = {_measured(x, row.errors.get(k))}" for k, x in row.parameters.items())


def _by_data(row: Row) -> str:
    against = {name: f" ({x:+z.2f})" for name, x in row.delta_chi2_by_data.items()}
    return ", ".join(f"{k} = {x:.2f}{against.get(k, '')}" for k, x in row.chi2_by_data.items())


def _description_length(row: Row) -> str:
    if row.description_length is None:
        return ""
    terms = ", ".join(f"{name} {x:.2f}" for name, x in row.description_length_terms.items())
    zeroed = f"; with {joined(row.zeroed)} set to zero" if row.zeroed else ""
    return f"{row.description_length:.2f} nats ({terms}{zeroed})"


def evidence_text(row: Row) -> str:
    if row.log_evidence is None:
        return ""
    prior = prior_text(row.prior)
    if row.prior and row.viable_fraction:
        prior += f"; {100 * row.viable_fraction:.3g}% of it is viable"
    return f"{row.log_evidence:.2f} (prior: {prior})"


def _origin(row: Row) -> str:
    if row.origin != "evolved":
        return ""
    parents = f", from {joined(f'model {x}' for x in row.parents)}" if row.parents else ""
    return f"evolved in generation {row.generation}{parents}"


def details(row: Row) -> dict[str, str]:
    """Return all that is known of one row, by heading."""
    facts = {
        "formula": row.formula,
        "id": number(row.id, "d"),
        "complexity": str(row.complexity),
        "origin": _origin(row),
        "status": status_text(row),
        "engine": f"{row.engine}: {UNTRUSTED}" if row.trusted is False else row.engine,
        "χ²": number(row.chi2, ".2f"),
        "Δχ² to ΛCDM": number(row.delta_chi2, "+z.2f"),
        "χ² by data" + " (Δ)" * bool(row.delta_chi2_by_data): _by_data(row),
        "Δχ², not fitted": listed(row.check, "+z.2f"),
        "description length": _description_length(row),
        "log evidence": evidence_text(row),
        "parameters": _parameters(row),
        "at edge": ", ".join(row.at_edge),
        "derived": listed(row.derived, ".4g"),
        "pre-test": listed(row.pretest, ".4g") if row.status == "rejected" else "",
    }
    return {name: fact for name, fact in facts.items() if fact}


def _entry(value: object) -> str:
    if isinstance(value, dict):
        value = {name: x for name, x in value.items() if x is not None}
    return json.dumps(value, ensure_ascii=False)


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name} = {_entry(x)}" for name, x in value.items() if x is not None)
    if isinstance(value, list):
        return ", ".join(x if isinstance(x, str) else _entry(x) for x in value)
    return "" if value is None else str(value)


def settings(campaign: Mapping[str, Any], provenance: Mapping[str, Any]) -> dict[str, str]:
    """Return a run's settings and versions, by key."""
    versions = {name: provenance.get(name) for name in ("version", "class", "calibration")}
    texts = {name: _setting(value) for name, value in {**campaign, **versions}.items()}
    return {name: text for name, text in texts.items() if text}
