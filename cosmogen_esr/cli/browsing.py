"""The commands that read a catalogue."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from cosmogen_esr import api
from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import (
    Assignments,
    CataloguePath,
    Formula,
    Json,
    Overrides,
    app,
    parse_point,
)
from cosmogen_esr.cli.bars import ProgressBars
from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.choices import Ranking

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue


def _open(path: Path) -> "Catalogue":
    catalogue = api.open_catalogue(path)
    if warning := catalogue.unfinished:
        display.note(warning)
    return catalogue


@app.command
def info(catalogue: CataloguePath, /, *, as_json: Json = False) -> None:
    """Show a catalogue's counts, times, settings and ΛCDM baseline."""
    summary = _open(catalogue).info()
    display.json(summary) if as_json else display.info(summary)


@app.command
def top(
    catalogue: CataloguePath,
    /,
    *,
    count: Annotated[int, Parameter(name="-n", validator=validators.Number(gte=0))] = 20,
    by: Ranking | None = None,
    every: Annotated[bool, Parameter(name="--all", show_default=False)] = False,
    as_json: Json = False,
) -> None:
    """Show the leaderboard: one row for each family and fitted history.

    Args:
        count: How many rows.
        by: The order. The default is the campaign's `rank_by`.
        every: Also show models that repeat a better one's family or history.
    """
    opened = _open(catalogue)
    rows = opened.top(count, by, fold=not every)
    display.json(rows) if as_json else display.leaderboard(opened, rows, by or opened.rank_by)


@app.command
def pareto(
    catalogue: CataloguePath,
    /,
    *,
    parameters: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=3))] = None,
    as_json: Json = False,
) -> None:
    """Show the model with the least χ² at each complexity.

    Args:
        parameters: Only models with this many parameters in their formula.
    """
    opened = _open(catalogue)
    if as_json:
        display.json(opened.pareto(parameters))
    elif parameters is None and (fronts := opened.fronts()):
        display.fronts(fronts, opened.rank_by)
    else:
        display.table(opened.pareto(parameters), opened.rank_by)


@app.command
def find(
    catalogue: CataloguePath, formula: Formula, /, *more: Formula, as_json: Json = False
) -> None:
    """Show the row of each formula, however it is spelled."""
    opened, formulas = _open(catalogue), (formula, *more)
    rows = [opened.find(text) for text in formulas]
    display.json(rows) if as_json else display.found(formulas, rows)


@app.command
def export(
    source: Annotated[str, Parameter(allow_leading_hyphen=True)],
    model: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    output: Path,
    campaign: str | None = None,
    at: Assignments = (),
    overrides: Overrides = (),
) -> None:
    """Write a CLASS .ini and a MontePython set-up, to run and edit by hand.

    Use `export CATALOGUE ID` for a row, or `export FORMULA --campaign C` for any formula.

    Args:
        source: A catalogue or, with --campaign, a formula.
        model: The row of the catalogue: its id, or its formula.
        output: A new folder.
        campaign: The data and settings for a formula.
        at: NAME=VALUE for the point. The default is the best fit.
    """
    point, bars = parse_point(at), ProgressBars()
    if campaign is not None and model is None:
        folder = api.export(source, campaign, output, at=point, overrides=overrides, progress=bars)
    elif campaign is None and model is not None:
        row = int(model) if model.isdecimal() else model
        folder = api.export_row(source, row, output, at=point, overrides=overrides, progress=bars)
    else:
        raise InputError("export takes either CATALOGUE ID, or FORMULA --campaign C.")
    display.note(f"Wrote {folder}. Its run_class.sh and run_montepython.sh start the two codes.")
