"""Results as tables for people, and as JSON for scripts."""

from __future__ import annotations

import json as json_module
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue
    from cosmogen_esr.catalogue.rows import Row

_UNTRUSTED = "outside the fast engine's calibrated range, so χ² is only a rough estimate"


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


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _listed(values: Mapping[str, float], form: str) -> str:
    return ", ".join(f"{name} = {value:{form}}" for name, value in values.items())


def _cells(row: Row) -> dict[str, str]:
    return {
        "id": _number(row.id, "d"),
        "formula": row.formula,
        "size": str(row.complexity),
        "χ²": _number(row.chi2, ".2f"),
        "Δχ²": _number(row.delta_chi2, "+.2f"),
        "score": _number(row.score, ".2f"),
        "D": _number(row.parameters.get("D"), ".4g"),
        "H0": _number(row.derived.get("H0"), ".2f"),
        "S8": _number(row.derived.get("S8"), ".3f"),
        "w0": _number(row.derived.get("w0"), ".2f"),
        "engine": (row.engine or "") + "*" * row.corrected + "?" * (row.trusted is False),
        "at edge": " ".join(row.at_edge),
    }


def table(rows: Sequence[Row]) -> None:
    if not rows:
        _show("No model has been fitted.")
        return
    grid = Table(box=None, pad_edge=False)
    for name in _cells(rows[0]):
        grid.add_column(
            name, justify="left" if name in ("formula", "engine", "at edge") else "right"
        )
    for row in rows:
        grid.add_row(*_cells(row).values())
    _show(grid)
    if any(row.trusted is False for row in rows):
        _show(f"? {_UNTRUSTED}.")
    if any(row.corrected for row in rows):
        _show("* corrected by the error that confirmation found in the most similar model.")


def _pairs(pairs: Mapping[str, object]) -> None:
    grid = Table.grid(padding=(0, 2))
    for name, value in pairs.items():
        if value not in (None, ""):
            grid.add_row(name, str(value))
    _show(grid)


def model(row: Row) -> None:
    _pairs(
        {
            "formula": row.formula,
            "id": row.id,
            "complexity": row.complexity,
            "status": f"{row.status}: {row.reason}" if row.reason else row.status,
            "engine": f"{row.engine}: {_UNTRUSTED}" if row.trusted is False else row.engine,
            "χ²": _number(row.chi2, ".2f"),
            "Δχ² to ΛCDM": _number(row.delta_chi2, "+.2f"),
            "χ² by data": _listed(row.chi2_by_data, ".2f"),
            "parameters": _listed(row.parameters, ".6g"),
            "at edge": ", ".join(row.at_edge),
            "derived": _listed(row.derived, ".4g"),
        }
    )


def found(formulas: Sequence[str], rows: Sequence[Row | None]) -> None:
    for index, (formula, row) in enumerate(zip(formulas, rows, strict=True)):
        if index:
            sys.stdout.write("\n")
        model(row) if row else _show(f"{formula} is not in this catalogue.")


def _baseline(row: Row) -> str:
    return f"χ² = {row.chi2:.2f} ({row.engine}), {_listed(row.parameters, '.5g')}".rstrip(", ")


def leaderboard(catalogue: Catalogue, rows: Sequence[Row]) -> None:
    table(rows)
    if catalogue.baseline:
        _show(f"\nΛCDM: {_baseline(catalogue.baseline)}.")
    if rows and rows[0].id is not None:
        ties = catalogue.ties(rows[0].id)
        others = "1 other model ties" if ties == 1 else f"{ties:,} other models tie"
        _show(f"{others} with the best: χ² within 1 of {rows[0].chi2:.2f}.")
    if failures := catalogue.failures():
        _show("These failed and are not ranked. The same `run` tries them again.")
        _show(_failed(failures))
    if campaign_note := catalogue.header.campaign["note"]:
        _show(campaign_note)


def _failed(rows: Sequence[Row]) -> str:
    more = [f"and {len(rows) - 10:,} more"] if len(rows) > 10 else []
    return "\n".join([f"{row.formula}: {row.reason}" for row in rows[:10]] + more)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def findings(catalogue: Catalogue) -> None:
    """End a run."""
    _show(f"{_counts(catalogue.header.counts)}.\n")
    leaderboard(catalogue, catalogue.top(catalogue.header.campaign["confirm"]["top"] or 20))


def info(summary: Mapping[str, Any]) -> None:
    rejections = (f"{count:,}: {reason}" for reason, count in summary["rejections"].items())
    _pairs(
        {
            "format": summary["format"],
            "counts": _counts(summary["counts"]),
            "rejected": "\n".join(rejections),
            "failed": _failed(summary["failures"]),
            "seconds": _listed(summary["seconds"], ".1f"),
            "ranks": summary["ranks"],
            "ΛCDM": summary["baseline"] and _baseline(summary["baseline"]),
            **{name: _setting(value) for name, value in summary["campaign"].items()},
            **{name: summary["provenance"][name] for name in ("version", "class", "calibration")},
        }
    )


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name} = {json_module.dumps(entry)}" for name, entry in value.items())
    return ", ".join(value) if isinstance(value, list) else str(value)
