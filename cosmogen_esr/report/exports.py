"""A leaderboard as CSV or LaTeX, and a run's references as BibTeX."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pylatexenc.latexencode import unicode_to_latex

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.catalogue import tables
from cosmogen_esr.catalogue.catalogue import Catalogue, Rows
from cosmogen_esr.catalogue.finding import cautions
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.catalogue.wording import RANKINGS, joined
from cosmogen_esr.cosmology.space import OWN_NAMES
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference.posterior_tables import label
from cosmogen_esr.report.citations import bibtex_entries

if TYPE_CHECKING:
    import pandas as pd

MAX_LATEX_ROWS = 1000
_READ_AT_ONCE, _WRITTEN_AT_ONCE = 2**20, 2**14  # each reading is a pass over the whole file
# All but Latin-1, Greek, dashes and the minus sign; and the few of Latin-1 that need T1 fonts.
_NEEDS_A_PACKAGE = re.compile(r"[^ -~À-ÿ²×±Α-Ωα-ω–—−]|[ÐÞðþ]")
_RUN_BY_SPREADSHEETS = re.compile(r"\A\s*[-=+@].*", re.DOTALL)
_HEADINGS = {
    "size": "complexity",
    "χ²": r"$\chi^2_\mathrm{min}$",
    "Δχ²": r"$\Delta\chi^2$",
    "L": "$L$",
    "ln Z": r"$\ln Z$",
    **{name: f"${label(name)}$" for name in (*OWN_NAMES, "H0", "S8", "w0", "wa")},
}


def as_csv(frame: pd.DataFrame, header: bool = True) -> str:
    """Return a catalogue's DataFrame, in which no cell starts as a spreadsheet's formula does."""
    frame = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        # In parentheses, a formula is still one that we can read.
        safe = r"(\g<0>)" if name == "formula" else r"'\g<0>"
        texts = frame[name].astype(str)
        frame[name] = texts.str.replace(_RUN_BY_SPREADSHEETS, safe, regex=True)
    return frame.to_csv(header=header, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def csv_pieces(catalogue: Catalogue, order: IntArray) -> Iterator[str]:
    """Yield `as_csv` of the rows at these places in pieces, so that any number can be written."""
    for start in range(0, max(len(order), 1), _READ_AT_ONCE):
        frame = catalogue.frame_at(order[start : start + _READ_AT_ONCE])
        for first in range(0, max(len(frame), 1), _WRITTEN_AT_ONCE):
            yield as_csv(frame[first : first + _WRITTEN_AT_ONCE], header=not start + first)


def _escaped(text: str) -> str:
    words = _NEEDS_A_PACKAGE.sub("?", " ".join(text.split()))
    latex = unicode_to_latex(words, unknown_char_policy="replace", unknown_char_warning=False)
    return str(latex).replace(r"{\texttwosuperior}", r"\ensuremath{^2}")


def _columns(rows: Sequence[Row], names: Sequence[str], by: str) -> dict[str, list[str]]:
    """Return the LaTeX under each heading: the rank or name, the formula, then the numbers."""
    symbol = next(iter(rows[0].shapes)).replace("phi", r"\phi")
    shapes = [("" if row.ansatz == rows[0].ansatz else "w = ") + row.latex() for row in rows]
    columns = {"": list(map(_escaped, names)), f"${symbol}$": [f"${x}$" for x in shapes]}
    for name, cells in tables.text_columns(rows, by).items():
        if name not in ("id", "formula", "at edge"):
            write = _escaped if name in tables.TEXT_COLUMNS else _number
            columns[_HEADINGS.get(name) or _escaped(name)] = list(map(write, cells))
    return columns


def _number(cell: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", f"${cell}$") if cell else ""


def _caption(catalogue: Catalogue, rows: Sequence[Row], by: str) -> str:
    data = joined(rows[0].chi2_by_data)
    edges = [str(rank) for rank, row in enumerate(rows, 1) if row.at_edge]
    sentences = [
        f"The best models of {catalogue.name} by {RANKINGS[by]}"
        + f", fitted to {data}" * bool(data)
        + ".",
        "Δχ² is against ΛCDM.",
        *tables.footnotes(rows, by),
        *[f"Fits that end on a bound: {joined(edges)}."] * bool(edges),
        *cautions(catalogue, rows),
        catalogue.header.campaign["note"],
    ]
    return _escaped(" ".join(sentences))


def as_latex(rows: Rows) -> str:
    """Return a table like the CosmoGen paper's Table 2, with the baselines. It needs no package."""
    if not 0 < len(rows) <= MAX_LATEX_ROWS:
        raise InputError(f"a LaTeX table needs from 1 to {MAX_LATEX_ROWS} rows.")
    catalogue, by, baselines = rows.catalogue, rows.by, rows.catalogue.baselines
    names = [*map(str, range(1, len(rows) + 1)), *(row.name for row in baselines)]
    columns = _columns([*rows, *baselines], names, by)
    lines = [
        " & ".join(cells) + r" \\" for cells in (columns, *zip(*columns.values(), strict=True))
    ]
    return "\n".join(
        [
            r"\begin{table*}",
            rf"\caption{{{_caption(catalogue, rows, by)}}}",
            r"\medskip\centering\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.3}",
            rf"\begin{{tabular}}{{ll{'r' * (len(columns) - 2)}}}",
            r"\hline\hline",
            lines[0],
            r"\hline",
            *lines[1 : len(rows) + 1],
            *([r"\hline", *lines[len(rows) + 1 :]] if baselines else ()),
            r"\hline",
            r"\end{tabular}",
            "\\end{table*}\n",
        ]
    )


def as_bibtex(catalogue: Catalogue) -> str:
    """Return the entries for the codes and the data that the run used."""
    return "\n\n".join(bibtex_entries(catalogue).values()) + "\n"
