"""The commands that fit models."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from cosmogen_esr import api
from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import (
    Assignments,
    Campaign,
    CataloguePath,
    Engine,
    Formula,
    Json,
    Overrides,
    app,
    parse_point,
)
from cosmogen_esr.cli.bars import ProgressBars
from cosmogen_esr.settings.choices import Perturbations, Ranking, Stage


@app.command
def install(*, source: Annotated[Path | None, Parameter(name="--from")] = None) -> None:
    """Build CLASS and get the data now, for nodes that are offline.

    Args:
        source: Take the archives, or the data files, from this folder. MontePython's checkout
            gives kv450.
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
        output: The run's folder, which gets catalogue.h5.
        until: The last stage to run.
    """
    with ProgressBars() as bars:
        catalogue = api.run(campaign, output, until=until, overrides=overrides, progress=bars)
    display.findings(catalogue, as_json)


@app.command
def rescore(
    catalogue: CataloguePath,
    /,
    *,
    output: Path,
    count: Annotated[int, Parameter(name="-n", validator=validators.Number(gte=1))] = 100,
    by: Ranking | None = None,
    every: Annotated[bool, Parameter(name="--all", show_default=False)] = False,
    overrides: Overrides = (),
    as_json: Json = False,
) -> None:
    """Refit the best models of a catalogue with other data or settings, into a new one.

    Args:
        output: The new run's folder.
        count: How many rows of the leaderboard.
        by: Which leaderboard. The default is the campaign's rank_by.
        every: Also take models that repeat a better one's family or history.
    """
    with ProgressBars() as bars:
        rescored = api.rescore(
            catalogue, output, count, by=by, fold=not every, overrides=overrides, progress=bars
        )
    display.findings(rescored, as_json)


@app.command
def evaluate(
    formula: Formula,
    /,
    *,
    campaign: Campaign,
    at: Assignments = (),
    engine: Engine = None,
    overrides: Overrides = (),
    as_json: Json = False,
) -> None:
    """Give the χ² of one model at one point.

    Args:
        at: NAME=VALUE for each parameter that the campaign does not fix, or to replace one.
    """
    point = parse_point(at)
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
    engine: Engine = None,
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
def calibrate(
    *,
    output: Path,
    perturbations: Perturbations = "ppf",
    transfer: bool = False,
    coupled: bool = False,
) -> None:
    """Remake a calibration of the fast engine that ships with the package.

    Args:
        output: The .npz file to write.
        perturbations: Which of the two.
        transfer: Remake the table of the linear matter spectrum, for cosmic shear, instead.
        coupled: Remake the correction for the ansatz "coupled" instead.
    """
    with ProgressBars() as bars:
        api.calibrate(
            output, perturbations=perturbations, transfer=transfer, coupled=coupled, progress=bars
        )
