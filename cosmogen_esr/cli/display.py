"""Results as tables for people, and as JSON for scripts."""

from __future__ import annotations

import json as json_module
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from cosmogen_esr.catalogue import tables, wording

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue
    from cosmogen_esr.catalogue.portrait import Portrait
    from cosmogen_esr.catalogue.rows import Baseline, Row

_SHOWN_FAILURES = 10
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # in a mailed catalogue's note, say


def show(renderable: object) -> None:
    """Print a text, or one of Rich's tables."""
    # Wide, so that a number or a formula is never cut; the terminal wraps what does not fit.
    console = Console(markup=False, highlight=False, emoji=False, width=10_000, color_system=None)
    with console.capture() as captured:
        console.print(renderable)
    lines = _CONTROL.sub(" ", captured.get()).splitlines()
    sys.stdout.write("".join(f"{line.rstrip()}\n" for line in lines))


def note(message: str) -> None:
    sys.stderr.write(f"{_CONTROL.sub(' ', message)}\n")


def json(value: object) -> None:
    sys.stdout.write(json_module.dumps(value, default=asdict, allow_nan=False, indent=1) + "\n")


def grid(columns: Mapping[str, Sequence[str]], left: Collection[str]) -> None:
    """Print cells under their headings. Those not named in `left` are numbers."""
    padded = []  # by hand, since Rich takes milliseconds for each row
    for name, cells in columns.items():
        texts = [
            (text, cell_len(text))
            for text in (_CONTROL.sub(" ", x).replace("\n", " ") for x in (name, *cells))
        ]
        width, pad = max(size for _, size in texts), str.ljust if name in left else str.rjust
        padded.append([pad(text, width + len(text) - size) for text, size in texts])
    sys.stdout.writelines(f"{'  '.join(line).rstrip()}\n" for line in zip(*padded, strict=True))


def captioned(
    lines_by_caption: Mapping[str, Sequence[Mapping[str, str]]],
    left: Collection[str] = ("formula",),
) -> None:
    for index, (caption, lines) in enumerate(lines_by_caption.items()):
        show("\n" * bool(index) + f"{caption}:")
        grid({name: [line[name] for line in lines] for first in lines[:1] for name in first}, left)


def pairs(facts: Mapping[str, object]) -> None:
    """Print each name beside its value, unless that is empty."""
    drawn = Table.grid(padding=(0, 2))
    for name, value in facts.items():
        if value not in (None, ""):
            drawn.add_row(name, str(value))
    show(drawn)


def _lines(*lines: str | None) -> None:
    for line in filter(None, lines):
        show(line)


def table(rows: Sequence[Row], by: str, is_filtered: bool = False) -> None:
    if rows:
        grid(tables.text_columns(rows, by), tables.TEXT_COLUMNS)
        twins = (
            f"The formula {row.formula} is ΛCDM." for row in rows if wording.is_lambda_cdm(row)
        )
        _lines(next(twins, None), *tables.footnotes(rows, by))
    else:
        show("No fitted model matches." if is_filtered else "No model has been fitted.")


def fronts(by_count: Mapping[int, Sequence[Row]], by: str) -> None:
    for index, (count, rows) in enumerate(by_count.items()):
        show("\n" * bool(index) + f"With {wording.counted(count, 'parameter')}:")
        grid(tables.text_columns(rows, by), tables.TEXT_COLUMNS)
    _lines(*tables.footnotes([row for rows in by_count.values() for row in rows], by))


def model(row: Row) -> None:
    pairs(tables.details(row))


def portrait(row: Portrait) -> None:
    shape = {"formula": row.formula, "simplified": row.simplified, "w(a)": row.w_of_a}
    family = f"that of model {row.family}, with {wording.counted(row.family_size, 'member')} here"
    relatives = [f"{model}: {formula}" for model, formula in row.relatives.items()]
    more = row.family_size - 1 - len(relatives)
    relatives += [f'and {more:,} more: top --all --where "family == {row.family}"'] * (more > 0)
    kin = {"family": "\n".join([family, *relatives]), "tree": "\n".join(row.tree)}
    pairs(shape | tables.details(row) | kin)


def found(results: Sequence[Row | str]) -> None:
    for index, result in enumerate(results):
        if index:
            sys.stdout.write("\n")
        show(result) if isinstance(result, str) else model(result)


def _baseline(row: Baseline, by: str, ranked_by: str) -> str:
    """Give a baseline's fit, its value of `by`, and its rank in the campaign's own order."""
    parts = [f"χ² = {row.chi2:.2f} ({row.engine})"]
    if row.delta_chi2:
        parts.append(f"Δχ² = {row.delta_chi2:+.2f}")
    if by == "description_length" and row.description_length is not None:
        parts.append(f"L = {row.description_length:.2f}")
    if by == "log_evidence" and row.log_evidence is not None:
        parts.append(f"ln Z = {tables.evidence_text(row)}")
    own = {name: row.derived[name] for name in ("w0", "wa")[: len(row.own_parameters)]}
    parts.append(tables.listed(own, ".3f") or tables.listed(row.parameters, ".5g"))
    rank = f"; rank {row.rank:,} by {wording.RANKINGS[ranked_by]}" if row.rank else ""
    return ", ".join(filter(None, parts)) + rank


def leaderboard(
    catalogue: Catalogue, rows: Sequence[Row], by: str, is_filtered: bool = False
) -> None:
    table(rows, by, is_filtered)
    if baselines := catalogue.baselines:
        sys.stdout.write("\n")
        _lines(*(f"{row.name}: {_baseline(row, by, catalogue.rank_by)}." for row in baselines))
    if rows and rows[0].id is not None and not is_filtered:
        show(wording.ties_text(catalogue.ties(rows[0].id), rows[0]))
    if failures := catalogue.failures(_SHOWN_FAILURES):
        show("These failed and are not ranked. The same `run` tries them again.")
        show(_failed(failures, catalogue.failure_count))
    campaign, excluded = catalogue.header.campaign, wording.exclusion_text(rows, not is_filtered)
    _lines(wording.settings_text(campaign), excluded, campaign["note"])


def _failed(rows: Sequence[Row], count: int) -> str:
    more = [f"and {count - len(rows):,} more"] if count > len(rows) else []
    return "\n".join([f"{row.formula}: {row.reason}" for row in rows] + more)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def findings(catalogue: Catalogue | None, as_json: bool) -> None:
    """End a run. Only the first rank has its catalogue."""
    if catalogue and as_json:
        json(catalogue.info())
    elif catalogue:
        show(f"{_counts(catalogue.header.counts)}.\n")
        rows = catalogue.top(catalogue.header.campaign["confirm"]["top"] or 20)
        leaderboard(catalogue, rows, catalogue.rank_by)


def info(summary: Mapping[str, Any]) -> None:
    rejections = (f"{count:,}: {reason}" for reason, count in summary["rejections"].items())
    by = summary["campaign"]["rank_by"]
    pairs(
        {
            "format": summary["format"],
            "counts": _counts(summary["counts"]),
            "rejected": "\n".join(rejections),
            "failed": _failed(summary["failures"][:_SHOWN_FAILURES], summary["failure_count"]),
            "seconds": tables.listed(summary["seconds"], ".1f"),
            "ranks": summary["ranks"],
            **{row.name: _baseline(row, by, by) for row in summary["baselines"]},
            **tables.settings(summary["campaign"], summary["provenance"]),
        }
    )
