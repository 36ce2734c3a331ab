"""The look that every figure shares, on the web page and in a paper."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosmogen_esr.cache import replacing
from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.report.files import output_folder

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
INK, GREY = "#1c2430", "#8a93a0"
SIZE = (5.2, 3.7)  # inches; at the width of a journal's column, the letters are 7 points

FORMATS = ("pdf", "png", "svg")

_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.hashsalt": "cosmogen-esr"}
_UNDATED: dict[str, dict[str, Any]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
_REDSHIFTS = (0, 0.2, 0.5, 1, 2, 3, 5)


class BaselineStyle(NamedTuple):
    line: dict[str, Any]
    marker: dict[str, Any]


def _baseline(label: str, dashes: str, marker: str) -> BaselineStyle:
    return BaselineStyle(
        {"label": label, "color": INK, "linewidth": 0.9, "linestyle": dashes},
        {"label": label, "color": "white", "markersize": 7, "marker": marker},
    )


BASELINE_STYLES = {
    "ΛCDM": _baseline("ΛCDM", ":", "s"),
    "wCDM": _baseline("$w$CDM", "-.", "^"),
    "w0waCDM": _baseline("$w_0w_a$CDM", "--", "D"),
}


def new_figure(columns: int = 1, rows: int = 1) -> Figure:
    """Return a figure whose `axes` are ready to draw on. No global setting is touched."""
    figure = Figure(figsize=(SIZE[0] * columns, SIZE[1] * rows), layout="constrained")
    for axes in figure.subplots(rows, columns, squeeze=False).flat:
        axes.set_prop_cycle(color=COLOURS)
        axes.tick_params(which="both", direction="in", top=True, right=True)
    return figure


def new_axes() -> tuple[Figure, Axes]:
    figure = new_figure()
    return figure, figure.axes[0]


def as_tile(figure: Figure) -> Figure:
    """Shrink a figure for a grid. Fixed margins line the tiles up, and halve the time to draw."""
    figure.set_size_inches(0.72 * SIZE[0], 0.72 * SIZE[1])
    figure.set_layout_engine(None)
    figure.axes[0].set_position((0.19, 0.17, 0.77, 0.73))
    return figure


def add_legend(axes: Axes) -> None:
    """Put the key above the plot, where it hides nothing."""
    if labels := axes.get_legend_handles_labels()[1]:
        axes.figure.legend(
            loc="outside upper center",
            ncols=4 if len(labels) == 4 else 3,
            frameon=False,
            fontsize=9,
            columnspacing=1.2,
            handletextpad=0.5,
        )


def add_redshifts(axes: Axes) -> None:
    """Label an axis of the scale factor, and mark redshifts along the top."""
    axes.set_xlabel("scale factor $a$")
    axes.tick_params(which="both", top=False)
    top = axes.secondary_xaxis("top")
    shown = [z for z in _REDSHIFTS if 1 / (1 + z) >= axes.get_xlim()[0]]
    top.set_xticks([1 / (1 + z) for z in shown], [f"{z:g}" for z in shown])
    top.tick_params(direction="in")
    top.set_xlabel("redshift $z$")


def plain(text: str) -> str:
    """Return a user's text as a label in which Matplotlib finds no mathematics."""
    return text.replace("$", r"\$")


def svg_of(figure: Figure) -> str:
    drawn = io.StringIO()
    with matplotlib.rc_context(_SAVING):
        figure.savefig(drawn, format="svg", dpi=200, metadata=_UNDATED[".svg"])
    return drawn.getvalue()


def _save(figure: Figure, path: Path) -> None:
    """Write a PDF, PNG or SVG file. The same figure gives the same bytes."""
    with replacing(path) as temporary, matplotlib.rc_context(_SAVING):
        figure.savefig(temporary, dpi=200, metadata=_UNDATED.get(path.suffix))


def saved(
    make: Callable[[], dict[str, Figure]], output: str | Path | None, form: str
) -> dict[str, Figure]:
    """Make figures and, if there is a folder, write them to it."""
    if form not in FORMATS:
        raise InputError(unknown_name("format", form, FORMATS))
    made = make()
    if output is not None:
        folder = output_folder(output)
        for name, figure in made.items():
            _save(figure, folder / f"{name}.{form}")
    return made
