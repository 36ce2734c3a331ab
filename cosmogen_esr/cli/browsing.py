"""The commands that read a catalogue."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from cosmogen_esr import api
from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import CataloguePath, Formula, Json, app, id_or_formula
from cosmogen_esr.settings.choices import Ranking

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue

DEFAULT_COUNT = 20

Count = Annotated[
    int, Parameter(name="-n", validator=validators.Number(gte=0), help="How many rows.")
]
By = Annotated[Ranking | None, Parameter(help="The order. The default is the campaign's rank_by.")]
Where = Annotated[
    str | None,
    Parameter(
        allow_leading_hyphen=True, help='A condition, such as "complexity <= 9 and H0 > 71".'
    ),
]
Contains = Annotated[
    Sequence[str],
    Parameter(
        allow_leading_hyphen=True,
        show_default=False,
        help='A part of the formula, such as "log(D*a)", or an operator\'s name. Repeatable.',
    ),
]
Every = Annotated[
    bool,
    Parameter(
        name="--all",
        show_default=False,
        help="Also models that repeat a better one's family or history.",
    ),
]


def opened(path: Path) -> "Catalogue":
    """Open a catalogue, and warn if it is unfinished."""
    catalogue = api.open_catalogue(path)
    if warning := catalogue.unfinished:
        display.note(warning)
    return catalogue


@app.command
def info(catalogue: CataloguePath, /, *, as_json: Json = False) -> None:
    """Show a catalogue's counts, times, settings and baselines."""
    summary = opened(catalogue).info()
    display.json(summary) if as_json else display.info(summary)


@app.command
def top(
    catalogue: CataloguePath,
    /,
    *,
    count: Count = DEFAULT_COUNT,
    by: By = None,
    where: Where = None,
    contains: Contains = (),
    every: Every = False,
    as_json: Json = False,
) -> None:
    """Show the leaderboard: one row for each family and fitted history."""
    source = opened(catalogue)
    rows = source.top(count, by, fold=not every, where=where, contains=contains)
    if as_json:
        display.json(rows)
    else:
        display.leaderboard(source, rows, by or source.rank_by, bool(where or contains))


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
    source = opened(catalogue)
    if as_json:
        display.json(source.pareto(parameters))
    elif parameters is None and (fronts := source.fronts()):
        display.fronts(fronts, source.rank_by)
    else:
        display.table(source.pareto(parameters), source.rank_by, parameters is not None)


@app.command
def show(
    catalogue: CataloguePath,
    model: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    as_json: Json = False,
) -> None:
    """Show one model in full.

    Args:
        model: Its id, or its formula.
    """
    portrait = opened(catalogue).show(id_or_formula(model))
    display.json(portrait) if as_json else display.portrait(portrait)


@app.command
def find(
    catalogue: CataloguePath, formula: Formula, /, *more: Formula, as_json: Json = False
) -> None:
    """Show the row of each formula, however it is spelled, or why it has none."""
    source, formulas = opened(catalogue), (formula, *more)
    rows = [source.find(text) for text in formulas]
    results = [row or source.why_absent(text) for text, row in zip(formulas, rows, strict=True)]
    if as_json:
        display.json(rows)
        for result in results:
            if isinstance(result, str):
                display.note(result)
    else:
        display.found(results)
