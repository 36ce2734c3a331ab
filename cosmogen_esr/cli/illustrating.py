"""The command that draws the paper's figures of one formula."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cosmogen_esr import api
from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import (
    Assignments,
    Campaign,
    FigureFormat,
    Formula,
    Overrides,
    Several,
    app,
    parse_point,
)
from cosmogen_esr.cli.bars import ProgressBars
from cosmogen_esr.errors import InputError


@app.command
def draw(
    formula: Formula,
    /,
    *,
    campaign: Campaign,
    output: Path,
    form: FigureFormat = "pdf",
    only: Annotated[Sequence[str], Several] = (),
    vary: str | None = None,
    at: Assignments = (),
    posteriors: Annotated[Sequence[Path], Several] = (),
    supernovae: str = "pantheon-plus",
    overrides: Overrides = (),
) -> None:
    """Draw the CosmoGen paper's figures for any formula.

    Args:
        output: The folder to write to.
        only: Some of tree, rho, w, power, cmb, modulus and triangles. Only power and cmb run CLASS.
        vary: The curves' values, as in D=0.01,1,100. The default is five across the prior.
        at: NAME=VALUE for what the curves share. The default cosmology is Planck's.
        posteriors: Folders that `sample` wrote for this formula, for triangle plots.
        supernovae: The data beside the distance modulus.
    """
    with ProgressBars() as bars:
        made = api.draw(
            formula,
            campaign,
            output,
            form=form,
            only=only,
            vary=None if vary is None else _values(vary),
            at=parse_point(at),
            posteriors=posteriors,
            supernovae=supernovae,
            overrides=overrides,
            progress=bars,
        )
    display.note(f"Wrote {', '.join(f'{name}.{form}' for name in made)} to {output}")


def _values(assignment: str) -> dict[str, list[float]]:
    name, _, values = assignment.partition("=")
    try:
        return {name.strip(): [float(value) for value in values.split(",")]}
    except ValueError:
        raise InputError(
            f'--vary takes NAME=VALUES, such as D=0.1,1, not "{assignment}".'
        ) from None
