"""The commands, and their exit statuses."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

from cyclopts import App, CycloptsError, Parameter, validators

from cosmogen_esr import api
from cosmogen_esr.cli import display
from cosmogen_esr.cli.bars import ProgressBars
from cosmogen_esr.errors import CosmogenError, InputError
from cosmogen_esr.settings.choices import EngineName, Perturbations, Ranking, Stage

app = App(
    name="cosmogen-esr",
    help="Try every dark-energy formula up to a given complexity against cosmological data.",
    default_parameter=Parameter(negative=()),
)

Formula = Annotated[
    str, Parameter(allow_leading_hyphen=True, help="The paper's f, such as `D*a - log(D*a)`.")
]
Campaign = Annotated[str, Parameter(help="A TOML file, or a bundled campaign such as `tensions`.")]
CataloguePath = Annotated[Path, Parameter(help="A catalogue, or its run folder.")]
Overrides = Annotated[
    Sequence[str],
    Parameter(
        name="--set",
        show_default=False,
        help="Change a setting, as in `confirm.top=5`. Repeatable.",
    ),
]
Assignments = Annotated[Sequence[str], Parameter(consume_multiple=True, show_default=False)]
Engine = Annotated[EngineName, Parameter(help="What computes χ².")]
Json = Annotated[bool, Parameter(name="--json", show_default=False, help="Print JSON.")]


@app.command
def install(*, source: Annotated[Path | None, Parameter(name="--from")] = None) -> None:
    """Build CLASS and get the data now, for nodes that are offline.

    Args:
        source: Take the archives, or the data files, from this folder.
    """
    display.note(f"CLASS and the data are in {api.install(source, progress=ProgressBars())}")


@app.command
def run(
    campaign: Campaign,
    /,
    *,
    output: Path,
    until: Stage = "confirm",
    overrides: Overrides = (),
    as_json: Json = False,
) -> None:
    """Run a campaign on all local cores, or under mpirun. The same command resumes it.

    Args:
        output: The run's folder, which gets `catalogue.h5`.
        until: The last stage to run.
    """
    with ProgressBars() as bars:
        catalogue = api.run(campaign, output, until=until, overrides=overrides, progress=bars)
    if catalogue is not None:
        display.json(catalogue.info()) if as_json else display.findings(catalogue)


@app.command
def evaluate(
    formula: Formula,
    /,
    *,
    campaign: Campaign,
    at: Assignments = (),
    engine: Engine = "class",
    overrides: Overrides = (),
    as_json: Json = False,
) -> None:
    """Give the χ² of one model at one point.

    Args:
        at: NAME=VALUE for each parameter that the campaign does not fix, or to replace one.
    """
    point = _parse_point(at)
    with ProgressBars() as bars:
        row = api.evaluate(
            formula, campaign, point, engine=engine, overrides=overrides, progress=bars
        )
    display.json(row) if as_json else display.model(row)


@app.command
def fit(
    formula: Formula,
    /,
    *,
    campaign: Campaign,
    engine: Engine = "class",
    output: Path | None = None,
    overrides: Overrides = (),
    as_json: Json = False,
) -> None:
    """Find the best fit of one model.

    Args:
        output: The folder for MontePython's chains. The default is a new one in the cache.
    """
    with ProgressBars() as bars:
        row = api.fit(
            formula, campaign, engine=engine, output=output, overrides=overrides, progress=bars
        )
    display.json(row) if as_json else display.model(row)


@app.command
def info(catalogue: CataloguePath, /, *, as_json: Json = False) -> None:
    """Show a catalogue's counts, times, settings and ΛCDM baseline."""
    summary = api.open_catalogue(catalogue).info()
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
    opened = api.open_catalogue(catalogue)
    rows = opened.top(count, by, fold=not every)
    display.json(rows) if as_json else display.leaderboard(opened, rows)


@app.command
def pareto(catalogue: CataloguePath, /, *, as_json: Json = False) -> None:
    """Show the model with the least χ² at each complexity."""
    rows = api.open_catalogue(catalogue).pareto()
    display.json(rows) if as_json else display.table(rows)


@app.command
def find(
    catalogue: CataloguePath, formula: Formula, /, *more: Formula, as_json: Json = False
) -> None:
    """Show the row of each formula, however it is spelled."""
    opened, formulas = api.open_catalogue(catalogue), (formula, *more)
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
    point, bars = _parse_point(at), ProgressBars()
    if campaign is not None and model is None:
        folder = api.export(source, campaign, output, at=point, overrides=overrides, progress=bars)
    elif campaign is None and model is not None:
        row = int(model) if model.isdecimal() else model
        folder = api.export_row(source, row, output, at=point, overrides=overrides, progress=bars)
    else:
        raise InputError("export takes either CATALOGUE ID, or FORMULA --campaign C.")
    display.note(f"Wrote {folder}. Its run_class.sh and run_montepython.sh start the two codes.")


@app.command
def calibrate(*, output: Path, perturbations: Perturbations = "ppf") -> None:
    """Remake a calibration of the fast engine that ships with the package.

    Args:
        output: The .npz file to write.
        perturbations: Which of the two.
    """
    with ProgressBars() as bars:
        api.calibrate(output, perturbations=perturbations, progress=bars)


def _parse_point(assignments: Sequence[str]) -> dict[str, float]:
    point: dict[str, float] = {}
    for assignment in assignments:
        name, _, value = (part.strip() for part in assignment.partition("="))
        if name in point:
            raise InputError(f"--at gives {name} twice.")
        try:
            point[name] = float(value)
        except ValueError:
            raise InputError(f'--at takes NAME=VALUE, such as h=0.7, not "{assignment}".') from None
    return point


def _fail(message: object, status: int) -> NoReturn:
    # Under mpirun, every rank meets a wrong option or a wrong MPI. One message is enough.
    rank = os.environ.get("PMI_RANK") or os.environ.get("OMPI_COMM_WORLD_RANK") or "0"
    if rank != "0" and status == 2 and sys.argv[1:2] in (["run"], ["calibrate"]):
        sys.exit(0)  # any other status would have mpirun kill the rank that speaks
    display.note(f"cosmogen-esr: {message}")
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has Greek letters
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        _fail(error, 2)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CosmogenError, OSError) as error:
        _fail(error, 1)
    except KeyboardInterrupt:
        display.note("cosmogen-esr: interrupted. The same command resumes a run.")
        os._exit(1)  # a normal exit would wait for the workers' threads
