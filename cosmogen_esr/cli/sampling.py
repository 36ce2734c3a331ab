"""The commands for posteriors, and the tensions between them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from cosmogen_esr import posteriors
from cosmogen_esr.catalogue.wording import counted
from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import Campaign, Formula, Json, Overrides, Several, app
from cosmogen_esr.cli.bars import ProgressBars
from cosmogen_esr.settings.choices import EngineName

if TYPE_CHECKING:
    from cosmogen_esr.inference.posterior import Posterior


@app.command
def sample(
    formula: Formula,
    /,
    *,
    campaign: Campaign,
    output: Path,
    engine: EngineName | None = None,
    class_calls: int | None = None,
    live_points: int = posteriors.LIVE_POINTS,
    samples: int = posteriors.SAMPLES,
    extension_runs: int = posteriors.EXTENSION_RUNS,
    chains: int = posteriors.CHAINS,
    overrides: Overrides = (),
    as_json: Json = False,
) -> None:
    """Give one model's posterior, evidence and Bayes factor. The same command resumes.

    Args:
        output: The folder for GetDist's chains and the tables.
        engine: fast samples, class (the default) also checks that, and montepython runs chains.
        class_calls: How many draws CLASS checks, for the model and for ΛCDM. The default is 8.
        live_points: Nautilus's. More find narrower peaks.
        samples: The effective number to draw.
        extension_runs: The most runs of CLASS with which to extend the calibration.
        chains: How many MontePython runs, each of montepython.steps.
    """
    with ProgressBars() as bars:
        posterior = posteriors.sample(
            formula,
            campaign,
            output,
            engine=engine,
            class_calls=class_calls,
            live_points=live_points,
            samples=samples,
            extension_runs=extension_runs,
            chains=chains,
            overrides=overrides,
            progress=bars,
        )
    if posterior is not None:
        display.json(posterior) if as_json else _show(posterior)


@app.command
def tension(
    first: Path,
    second: Path,
    /,
    *,
    names: Annotated[Sequence[str], Several, Parameter(name="--in")] = (),
    as_json: Json = False,
) -> None:
    """Give the tension between two posteriors: their means' distance over their combined error.

    Args:
        first: The --output of a sample. ΛCDM's posterior is the folder lcdm in it.
        second: Another, from independent data.
        names: The parameters, such as S8 H0. The default is all that both measure.
    """
    from cosmogen_esr.inference.posterior_tables import rounded

    pair = posteriors.open_posterior(first), posteriors.open_posterior(second)
    found = [posteriors.tension(*pair, name) for name in names] or posteriors.tensions(*pair)
    for note in dict.fromkeys(note for one in found for note in one.notes):
        display.note(note)
    if as_json:
        display.json(found)
        return
    columns = {"parameter": [x.parameter for x in found]}
    for i, title in enumerate(("first", "second")):
        values = ((x.mean[i], x.std[i]) for x in found)
        columns[title] = [f"{rounded(mean, std)} ± {rounded(std, std)}" for mean, std in values]
    display.grid(columns | {"tension": [f"{x.sigma:.2f}σ" for x in found]}, columns)


def _show(posterior: Posterior) -> None:
    from cosmogen_esr.inference.posterior import CHAIN
    from cosmogen_esr.inference.posterior_tables import bayes_text, text_columns

    display.show(f"{posterior.formula}, on {', '.join(posterior.data)}. Means and 68% limits:\n")
    columns = text_columns(posterior)
    display.grid(columns, columns)
    lines = ["", *filter(None, [bayes_text(posterior)]), *_remarks(posterior)]
    if posterior.baseline:
        lines += [f"ΛCDM: {line}" for line in _remarks(posterior.baseline)]
    display.show("\n".join([*lines, f"GetDist's root is {Path(posterior.folder, CHAIN)}"]))


def _remarks(posterior: Posterior) -> list[str]:
    lines = []
    if posterior.extension_runs:
        lines.append(f"{posterior.extension_runs} runs of CLASS extended the calibration.")
    if check := posterior.class_check:
        lines.append(
            f"At {counted(check.calls - check.failed, 'draw')}, CLASS's χ² is {check.mean:+.2f} "
            f"from the fast engine's, with a scatter of {check.scatter:.2f}. Reweighting moved the "
            f"means by up to {check.shift:.2f}σ."
        )
    if posterior.r_minus_1 is not None:
        lines.append(f"R − 1 = {posterior.r_minus_1:.3f}.")
    return lines + posterior.notes
