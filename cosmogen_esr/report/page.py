"""The report: one HTML file that needs no network, and reads well even with no script."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from cosmogen_esr.catalogue import finding, tables, wording
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.mathml import mathml
from cosmogen_esr.catalogue.residuals import FEATURED
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.errors import InputError
from cosmogen_esr.report import curves
from cosmogen_esr.report.chance import section_of
from cosmogen_esr.report.citations import credits
from cosmogen_esr.report.exports import as_bibtex
from cosmogen_esr.report.figures import catalogue_plots, history_figures
from cosmogen_esr.report.files import output_file, write_text
from cosmogen_esr.report.style import as_tile, svg_of

_HEADINGS = {"H0": "H₀", "S8": "S₈", "w0": "w₀", "wa": "wₐ", "D2": "D₂", "D3": "D₃", "phi_i": "φᵢ"}


def _inline(figure: Figure) -> Markup:
    """Return an SVG element in which each curve names its model. Matplotlib escapes the text."""
    svg = svg_of(figure)
    svg = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", svg, flags=re.DOTALL)
    svg = re.sub(r'<g id="curve-(\d+)"', r'<g class="curve" data-model="\1"', svg)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def _unbroken(text: str) -> str:
    """Keep a name, its value and its error on one line, and give numbers a true minus sign."""
    text = re.sub(r" (?=[=±] |\([-+]\d)|(?<= [=±]) ", "\N{NO-BREAK SPACE}", text)
    return re.sub(r"(?<![\w-])-(?=\d)", "−", text)


def _table(rows: Sequence[Row], by: str) -> dict[str, Any]:
    columns = tables.text_columns(rows, by)
    names = [name for name in columns if name != "formula"]
    return {
        "headings": [(_HEADINGS.get(name, name), name in tables.TEXT_COLUMNS) for name in names],
        "lines": [(row, [columns[name][i] for name in names]) for i, row in enumerate(rows)],
    }


def _comparison(catalogues: Sequence[Catalogue]) -> dict[str, Any]:
    from cosmogen_esr.catalogue import comparison_tables  # these need Numba
    from cosmogen_esr.catalogue.comparison import compare
    from cosmogen_esr.report.comparing import comparison_figures

    compared = compare(catalogues)
    return {
        "names": [one.name for one in compared],
        "tables": comparison_tables.tables(compared),
        "text_headings": comparison_tables.TEXT_HEADINGS,
        "plots": list(comparison_figures(compared).values()),
    }


def _contents(catalogue: Catalogue) -> dict[str, Any]:
    rows, by, header = catalogue.top(FEATURED), catalogue.rank_by, catalogue.header
    fronts = [row for front in catalogue.fronts().values() for row in front]
    panels = catalogue.residuals()
    return {
        "catalogue": catalogue,
        "rows": rows,
        "ranking": wording.RANKINGS[by],
        "finding": finding.finding(catalogue, rows),
        "challenger": finding.challenger(rows),
        "cautions": finding.cautions(catalogue, rows),
        "chance": section_of(catalogue),
        "board": _table([*rows, *catalogue.baselines], by),
        "footnotes": tables.footnotes(rows, by),
        "front": sorted(fronts, key=lambda row: (row.n_parameters, row.complexity)),
        "plots": catalogue_plots(catalogue, rows),
        "histories": history_figures(catalogue, rows, curves.for_page) if rows else {},
        "residuals": [as_tile(curves.residuals(rows, x, curves.for_page)) for x in panels],
        "settings": tables.settings(header.campaign, header.provenance),
        "credits": credits(catalogue),
        "bibtex": as_bibtex(catalogue),
    }


def _render(contents: Mapping[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader("cosmogen_esr.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"mathml": mathml, "svg": _inline, "number": tables.number}
    environment.filters["unbroken"] = _unbroken
    environment.tests["lambda_cdm"] = wording.is_lambda_cdm
    return environment.get_template("page.html").render(contents, details=tables.details)


def write_report(
    catalogues: Catalogue | Sequence[Catalogue], output: str | Path, title: str | None = None
) -> Path:
    """Write the web page of a catalogue. Any further catalogues are compared with the first."""
    every = [catalogues] if isinstance(catalogues, Catalogue) else catalogues
    if not every:
        raise InputError("a report needs a catalogue.")
    file = output_file(output)
    comparison = _comparison(every) if len(every) > 1 else None
    heading = {"title": title or every[0].name, "comparison": comparison}
    return write_text(file, [_render(_contents(every[0]) | heading)])
