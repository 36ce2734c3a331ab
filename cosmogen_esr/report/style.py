"""The look that every figure shares, on the web page and in a paper."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from cosmogen_esr.cache import replacing

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
INK, GREY = "#1c2430", "#8a93a0"
SIZE = (5.2, 3.7)  # inches; at the width of a journal's column, the letters are 7 points

_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.hashsalt": "cosmogen-esr"}
_UNDATED: dict[str, dict[str, Any]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def new_figure(columns: int = 1, rows: int = 1) -> Figure:
    """Return a figure whose `axes` are ready to draw on. No global setting is touched."""
    figure = Figure(figsize=(SIZE[0] * columns, SIZE[1] * rows), layout="constrained")
    for axes in figure.subplots(rows, columns, squeeze=False).flat:
        axes.set_prop_cycle(color=COLOURS)
        axes.tick_params(which="both", direction="in", top=True, right=True)
    return figure


def plain(text: str) -> str:
    """Return a user's text as a label in which Matplotlib finds no mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: Path) -> None:
    """Write a PDF, PNG or SVG file. The same figure gives the same bytes."""
    with replacing(path) as temporary, matplotlib.rc_context(_SAVING):
        figure.savefig(temporary, dpi=200, metadata=_UNDATED.get(path.suffix))
