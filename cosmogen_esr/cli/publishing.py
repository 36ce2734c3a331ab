"""The commands that write something to share: a web page, figures, tables and solver input."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from cosmogen_esr import api
from cosmogen_esr.catalogue.wording import joined
from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import (
    Assignments,
    CataloguePath,
    FigureFormat,
    Overrides,
    app,
    id_or_formula,
    parse_point,
)
from cosmogen_esr.cli.bars import ProgressBars
from cosmogen_esr.cli.browsing import DEFAULT_COUNT, By, Contains, Count, Every, Where, opened
from cosmogen_esr.errors import InputError

TableFormat = Literal["csv", "latex", "bibtex"]
_SUFFIXES: dict[str, TableFormat] = {".csv": "csv", ".tex": "latex", ".bib": "bibtex"}


@app.command
def report(
    catalogue: CataloguePath, /, *others: Path, output: Path, title: str | None = None
) -> None:
    """Write a catalogue's web page: one HTML file that works offline.

    Args:
        others: Catalogues to compare with the first.
        output: The .html file to write.
        title: The page's heading. The default is the name of the run.
    """
    from cosmogen_esr.report.page import write_report  # Matplotlib is slow to load

    catalogues = [opened(path) for path in (catalogue, *others)]
    display.note(f"Wrote {write_report(catalogues, output, title)}")


@app.command
def figures(
    catalogue: CataloguePath,
    /,
    *models: Annotated[str, Parameter(allow_leading_hyphen=True)],
    output: Path,
    form: FigureFormat = "pdf",
) -> None:
    """Write the report's figures, for a paper.

    Args:
        models: The ids or formulas whose curves are drawn. The default is the best three.
        output: The folder to write to.
    """
    from cosmogen_esr.report.figures import write_figures

    files = write_figures(opened(catalogue), output, form, [id_or_formula(x) for x in models])
    display.note(f"Wrote {', '.join(file.name for file in files)} in {files[0].parent}")


@app.command
def export(
    source: Annotated[str, Parameter(allow_leading_hyphen=True)],
    model: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    output: Path | None = None,
    form: Annotated[TableFormat | None, Parameter(name="--format")] = None,
    count: Count | None = None,
    by: By = None,
    where: Where = None,
    contains: Contains = (),
    every: Every = False,
    campaign: str | None = None,
    at: Assignments = (),
    overrides: Overrides = (),
) -> None:
    """Write CSV, a LaTeX table or BibTeX; or input for CLASS and MontePython.

    export CATALOGUE --output FILE writes the leaderboard: all of it as CSV, and 20 rows as LaTeX.

    export CATALOGUE ID, or export FORMULA --campaign C, writes a folder of solver input.

    Args:
        source: A catalogue or, with --campaign, a formula.
        model: The row of the catalogue: its id, or its formula.
        output: A .csv, .tex or .bib file; for solver input, a new folder.
        form: The format, if the file's name does not give it. With no --output, it is printed.
        campaign: The data and settings for a formula.
        at: NAME=VALUE for the point. The default is the best fit.
    """
    selects = count is not None or by or where is not None or contains or every
    if model is not None or campaign is not None:
        if selects or form or (output and output.suffix in _SUFFIXES):
            raise InputError("a table takes no ID or --campaign. Choose its rows with --where.")
        _solver_input(source, model, output, campaign, at, overrides)
        return
    from cosmogen_esr.report import exports, files

    form = form or _SUFFIXES.get(output.suffix.lower() if output else "")
    if form is None or at or overrides:
        raise InputError(
            "export takes CATALOGUE --output FILE.csv, FILE.tex or FILE.bib for a table, and "
            "CATALOGUE ID or FORMULA --campaign C for solver input."
        )
    catalogue, file = opened(Path(source)), output and files.output_file(output)
    text: Iterable[str]
    if form == "bibtex":
        if selects:
            raise InputError("BibTeX is for the whole run, so no rows can be chosen.")
        text, what = [exports.as_bibtex(catalogue)], "the references"
    else:
        count = DEFAULT_COUNT if count is None and form == "latex" else count
        order = catalogue.order(count, by, not every, where=where, contains=contains)
        what = f"{len(order):,} rows"
        if form == "csv":
            text = exports.csv_pieces(catalogue, order)
        else:
            text = [exports.as_latex(catalogue.rows_at(order[: exports.MAX_LATEX_ROWS + 1], by))]
    if file:
        display.note(f"Wrote {what} to {files.write_text(file, text)}")
    else:
        sys.stdout.writelines(text)


def _solver_input(
    source: str,
    model: str | None,
    output: Path | None,
    campaign: str | None,
    at: Sequence[str],
    overrides: Sequence[str],
) -> None:
    point, bars = parse_point(at), ProgressBars()
    if output is None:
        raise InputError("solver input needs --output, a new folder.")
    if campaign is not None and model is None:
        folder = api.export(source, campaign, output, at=point, overrides=overrides, progress=bars)
    elif campaign is None and model is not None:
        row = id_or_formula(model)
        folder = api.export_row(source, row, output, at=point, overrides=overrides, progress=bars)
    else:
        raise InputError("export takes either CATALOGUE ID, or FORMULA --campaign C.")
    scripts = joined(sorted(script.name for script in folder.glob("run_*.sh")))
    display.note(f"Wrote {folder}. To start, use its {scripts}.")
