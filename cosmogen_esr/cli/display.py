"""Results as tables for people, and as JSON for scripts."""

from __future__ import annotations

import json as json_module
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from cosmogen_esr.catalogue import tables, wording
from cosmogen_esr.catalogue.tables import number

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue
    from cosmogen_esr.catalogue.rows import Baseline, Row


def _show(renderable: object) -> None:
    # Wide, so that a number or a formula is never cut; the terminal wraps what does not fit.
    console = Console(markup=False, highlight=False, emoji=False, width=10_000)
    with console.capture() as captured:
        console.print(renderable)
    sys.stdout.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


def note(message: str) -> None:
    sys.stderr.write(f"{message}\n")


def json(value: object) -> None:
    sys.stdout.write(json_module.dumps(value, default=asdict, allow_nan=False, indent=1) + "\n")


def _listed(values: Mapping[str, float], form: str) -> str:
    return ", ".join(f"{name} = {value:{form}}" for name, value in values.items())


def _grid(rows: Sequence[Row], by: str) -> None:
    columns, grid = tables.text_columns(rows, by), Table(box=None, pad_edge=False)
    for name in columns:
        grid.add_column(name, justify="left" if name in tables.TEXT_COLUMNS else "right")
    for cells in zip(*columns.values(), strict=True):
        grid.add_row(*cells)
    _show(grid if rows else "No model has been fitted.")


def _lines(*lines: str | None) -> None:
    for line in filter(None, lines):
        _show(line)


def table(rows: Sequence[Row], by: str) -> None:
    _grid(rows, by)
    _lines(*(tables.footnotes(rows, by) if rows else ()))


def fronts(by_count: Mapping[int, Sequence[Row]], by: str) -> None:
    for index, (count, rows) in enumerate(by_count.items()):
        _show("\n" * bool(index) + f"With {wording.counted(count, 'parameter')}:")
        _grid(rows, by)
    _lines(*tables.footnotes([row for rows in by_count.values() for row in rows], by))


def _pairs(pairs: Mapping[str, object]) -> None:
    grid = Table.grid(padding=(0, 2))
    for name, value in pairs.items():
        if value not in (None, ""):
            grid.add_row(name, str(value))
    _show(grid)


def _parameters(row: Row) -> str:
    errors = {name: f" ± {error:.2g}" for name, error in row.errors.items()}
    return ", ".join(f"{k} = {x:.6g}{errors.get(k, '')}" for k, x in row.parameters.items())


def _description_length(row: Row) -> str | None:
    if row.description_length is None:
        return None
    terms = " + ".join(f"{x:.2f} {name}" for name, x in row.description_length_terms.items())
    zeroed = f"; with {wording.joined(row.zeroed)} set to zero" if row.zeroed else ""
    return f"{row.description_length:.2f} nats = {terms}{zeroed}"


def _evidence(row: Row) -> str | None:
    if row.log_evidence is None:
        return None
    viable = f"; {100 * row.viable_fraction:.3g}% of it is viable" if row.viable_fraction else ""
    return (
        f"{row.log_evidence:.2f} (prior: {wording.prior_text(row.prior)}{viable * bool(row.prior)})"
    )


def model(row: Row) -> None:
    _pairs(
        {
            "formula": row.formula,
            "id": row.id,
            "complexity": row.complexity,
            "status": f"{row.status}: {row.reason}" if row.reason else row.status,
            "engine": f"{row.engine}: {wording.UNTRUSTED}" if row.trusted is False else row.engine,
            "χ²": number(row.chi2, ".2f"),
            "Δχ² to ΛCDM": number(row.delta_chi2, "+.2f"),
            "χ² by data": _listed(row.chi2_by_data, ".2f"),
            "Δχ², not fitted": _listed(row.check, "+.2f"),
            "description length": _description_length(row),
            "log evidence": _evidence(row),
            "parameters": _parameters(row),
            "at edge": ", ".join(row.at_edge),
            "derived": _listed(row.derived, ".4g"),
        }
    )


def found(formulas: Sequence[str], rows: Sequence[Row | None]) -> None:
    for index, (formula, row) in enumerate(zip(formulas, rows, strict=True)):
        if index:
            sys.stdout.write("\n")
        model(row) if row else _show(f"{formula} is not in this catalogue.")


def _baseline(row: Baseline, by: str, ranked_by: str) -> str:
    """Give a baseline's fit, its value of `by`, and its rank in the campaign's own order."""
    parts = [f"χ² = {row.chi2:.2f} ({row.engine})"]
    if row.delta_chi2:
        parts.append(f"Δχ² = {row.delta_chi2:+.2f}")
    if by == "description_length" and row.description_length is not None:
        parts.append(f"L = {row.description_length:.2f}")
    if by == "log_evidence" and row.log_evidence is not None:
        parts.append(f"ln Z = {_evidence(row)}")
    shown = {name: x for name, x in row.derived.items() if name in ("w0", "wa")[: len(row.prior)]}
    parts.append(_listed(shown, ".3f") or _listed(row.parameters, ".5g"))
    rank = f"; rank {row.rank:,} by {wording.RANKINGS[ranked_by]}" if row.rank else ""
    return ", ".join(filter(None, parts)) + rank


def leaderboard(catalogue: Catalogue, rows: Sequence[Row], by: str) -> None:
    table(rows, by)
    if baselines := catalogue.baselines:
        sys.stdout.write("\n")
        _lines(*(f"{row.name}: {_baseline(row, by, catalogue.rank_by)}." for row in baselines))
    if rows and rows[0].id is not None:
        _show(wording.ties_text(catalogue.ties(rows[0].id), rows[0]))
    if failures := catalogue.failures():
        _show("These failed and are not ranked. The same `run` tries them again.")
        _show(_failed(failures))
    _lines(wording.exclusion_text(rows), catalogue.header.campaign["note"])


def _failed(rows: Sequence[Row]) -> str:
    more = [f"and {len(rows) - 10:,} more"] if len(rows) > 10 else []
    return "\n".join([f"{row.formula}: {row.reason}" for row in rows[:10]] + more)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def findings(catalogue: Catalogue) -> None:
    """End a run."""
    _show(f"{_counts(catalogue.header.counts)}.\n")
    rows = catalogue.top(catalogue.header.campaign["confirm"]["top"] or 20)
    leaderboard(catalogue, rows, catalogue.rank_by)


def info(summary: Mapping[str, Any]) -> None:
    rejections = (f"{count:,}: {reason}" for reason, count in summary["rejections"].items())
    by = summary["campaign"]["rank_by"]
    _pairs(
        {
            "format": summary["format"],
            "counts": _counts(summary["counts"]),
            "rejected": "\n".join(rejections),
            "failed": _failed(summary["failures"]),
            "seconds": _listed(summary["seconds"], ".1f"),
            "ranks": summary["ranks"],
            **{row.name: _baseline(row, by, by) for row in summary["baselines"]},
            **{name: _setting(value) for name, value in summary["campaign"].items()},
            **{name: summary["provenance"][name] for name in ("version", "class", "calibration")},
        }
    )


def _setting(value: object) -> str | None:
    if isinstance(value, dict):
        return "\n".join(f"{name} = {json_module.dumps(entry)}" for name, entry in value.items())
    if isinstance(value, list):
        return ", ".join(x if isinstance(x, str) else json_module.dumps(x) for x in value)
    return None if value is None else str(value)
