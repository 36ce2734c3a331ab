"""The command line, and the arguments that its commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.choices import EngineName

app = App(
    name="cosmogen-esr",
    help="Try every dark-energy formula up to a given complexity against cosmological data.",
    help_format="plaintext",  # Markdown takes a tenth of a second to load
    default_parameter=Parameter(negative=()),
)

Formula = Annotated[
    str, Parameter(allow_leading_hyphen=True, help="The paper's f, such as 'D*a - log(D*a)'.")
]
Campaign = Annotated[str, Parameter(help="A TOML file, or a bundled campaign such as tensions.")]
CataloguePath = Annotated[Path, Parameter(help="A catalogue, or its run folder.")]
Overrides = Annotated[
    Sequence[str],
    Parameter(
        name="--set",
        show_default=False,
        help="Change a setting, as in confirm.top=5. Repeatable.",
    ),
]
Several = Parameter(consume_multiple=True, show_default=False)
Assignments = Annotated[Sequence[str], Several]
Engine = Annotated[EngineName | None, Parameter(help="What computes χ². The default is class.")]
FigureFormat = Annotated[
    Literal["pdf", "png", "svg"], Parameter(name="--format", help="The kind of file for figures.")
]
Json = Annotated[bool, Parameter(name="--json", show_default=False, help="Print JSON.")]


def id_or_formula(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 19 else text


def parse_point(assignments: Sequence[str]) -> dict[str, float]:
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
