"""Figures with a curve for each of some models. The web page picks a curve out by its id."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.catalogue.residuals import StoredPanel
from cosmogen_esr.catalogue.rows import Baseline, Row
from cosmogen_esr.report.style import (
    BASELINE_STYLES,
    COLOURS,
    INK,
    add_legend,
    add_redshifts,
    new_axes,
    plain,
)

Style = Callable[[int, Row], dict[str, Any]]
"""How to draw a model, given its place among those drawn."""

# Closer near today, where steep formulas such as a**D do everything.
SCALE_FACTORS = 1 - 0.85 * np.linspace(1, 0, 80) ** 1.6
_HISTORIES = {"rho": (r"$\rho(a)\,/\,\rho_0$", -0.05, 2.5), "w": ("$w(a)$", -3.0, 0.5)}


def for_paper(place: int, row: Row) -> dict[str, Any]:
    return {"color": COLOURS[place % len(COLOURS)], "label": f"${row.latex()}$"}


def for_page(_: int, row: Row) -> dict[str, Any]:
    return {"color": COLOURS[1], "gid": f"curve-{row.id}"}


def history(
    rows: Sequence[Row], baselines: Sequence[Baseline], name: Literal["rho", "w"], style: Style
) -> Figure:
    """Draw ρ(a) or w(a) at the best fits."""
    figure, axes = new_axes()
    a, (label, floor, ceiling) = SCALE_FACTORS, _HISTORIES[name]
    for place, row in enumerate(rows):
        axes.plot(a, np.clip(getattr(row, name)(a), -1e3, 1e3), **style(place, row))
    for row in baselines:
        if row.name != "wCDM":
            axes.plot(a, getattr(row, name)(a), **BASELINE_STYLES[row.name].line)
    bottom, top = axes.get_ylim()
    axes.set(xlim=(a[0], 1), ylim=(max(bottom, floor), min(top, ceiling)), ylabel=label)
    add_redshifts(axes)
    add_legend(axes)
    return figure


def _x_axis(axes: Axes, panel: StoredPanel) -> None:
    if len(panel.x) == 1:
        axes.set_xlim(-1, 1)
        axes.set_xticks([0], [f"{panel.x[0]:.3g}" if panel.x_label else ""])
    elif panel.log_x:
        axes.set_xscale("log")
        few_decades = panel.x.max() < 300 * panel.x.min()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel(plain(panel.x_label))


def residuals(rows: Sequence[Row], panel: StoredPanel, style: Style) -> Figure:
    """Draw the data, and each model's prediction, as departures from ΛCDM in units of σ."""
    figure, axes = new_axes()
    order = np.argsort(panel.x, kind="stable")
    is_lone = len(order) == 1
    x, data = np.zeros(1) if is_lone else panel.x[order], panel.lambda_cdm[order]
    axes.axhline(0, **BASELINE_STYLES["ΛCDM"].line)
    for place, row in enumerate(rows):
        if row.id in panel.models:
            shift: FloatArray = data - panel.models[row.id][order]
            curve = ([-0.6, 0.6], shift.repeat(2)) if is_lone else (x, shift)
            axes.plot(*curve, **style(place, row))
    axes.errorbar(x, data, 1, fmt="o", color=INK, markersize=3.5, elinewidth=0.9, zorder=3)
    reach = 2 * np.nanmax(np.abs(data), initial=1) + 8  # so that one bad model flattens nothing
    bottom, top = axes.get_ylim()
    axes.set(ylim=(max(bottom, -reach), min(top, reach)), ylabel="departure from ΛCDM [σ]")
    quantity = re.sub(r"_([A-Za-z]+)", r"$_\\mathrm{\1}$", plain(panel.title))
    axes.set_title(": ".join(filter(None, (plain(panel.data), quantity))), size=10)
    _x_axis(axes, panel)
    return figure
