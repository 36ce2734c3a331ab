"""Which columns a table of rows shows, and how their numbers are written."""

from collections.abc import Sequence

from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.catalogue.wording import UNTRUSTED, prior_text
from cosmogen_esr.expressions.operators import PARAMETER_NAMES

TEXT_COLUMNS = ("formula", "engine", "at edge")
RANKED_COLUMN = {"score": "score", "description_length": "L", "log_evidence": "ln Z"}


def number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def engine_mark(row: Row) -> str:
    return (row.engine or "") + "*" * row.corrected + "?" * (row.trusted is False)


def _cells(row: Row, by: str, checks: Sequence[str]) -> dict[str, str]:
    return {
        "id": number(row.id, "d"),
        "formula": row.formula,
        "size": str(row.complexity),
        "χ²": number(row.chi2, ".2f"),
        "Δχ²": number(row.delta_chi2, "+.2f"),
        **({RANKED_COLUMN[by]: number(getattr(row, by), ".2f")} if by in RANKED_COLUMN else {}),
        **{name: number(row.parameters.get(name), ".4g") for name in PARAMETER_NAMES},
        "H0": number(row.derived.get("H0"), ".2f"),
        "S8": number(row.derived.get("S8"), ".3f"),
        "w0": number(row.derived.get("w0"), ".2f"),
        "wa": number(row.derived.get("wa"), "z.2f"),
        **{f"Δχ² {name}": number(row.check.get(name), "+.1f") for name in checks},
        "engine": engine_mark(row),
        "at edge": " ".join(row.at_edge),
    }


def text_columns(rows: Sequence[Row], by: str) -> dict[str, list[str]]:
    """Return the cells under each heading, leaving out the columns that would be empty."""
    checks = list(dict.fromkeys(name for row in rows for name in row.check))
    cells = [_cells(row, by, checks) for row in rows]
    columns = {name: [row[name] for row in cells] for name in (cells[0] if cells else ())}
    return {name: column for name, column in columns.items() if any(column)}


def footnotes(rows: Sequence[Row], by: str) -> list[str]:
    """Explain the marks and the columns that need it. An evidence comes with its prior."""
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
