"""Every figure of a catalogue with its caption, for the web page and for papers."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from cosmogen_esr.cache import user_path
from cosmogen_esr.catalogue.band import band_of
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.finding import challenger
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.catalogue.wording import counted, is_lambda_cdm
from cosmogen_esr.errors import InputError
from cosmogen_esr.report import curves, population
from cosmogen_esr.report.chance import section_of
from cosmogen_esr.report.style import COLOURS, add_legend, saved

_DRAWN = 3


class Plot(NamedTuple):
    caption: str
    figure: Figure


def _planes(catalogue: Catalogue, best: Row) -> Iterator[tuple[str, Plot]]:
    growth = "S8" if "S8" in best.derived else "Omega_m"
    captions = {
        ("H0", growth): "Each dot is one model at its best fit. Models are drawn up to "
        f"{population.SHOWN_CHI2:g} above the least χ², or to ΛCDM's, and better ones lie on top. "
        "The star is the leaderboard's first formula that is not ΛCDM.",
        ("w0", "wa"): "The same models, by w today and by wa = −dw/da today.",
    }
    for names, caption in captions.items():
        if figure := population.plane(catalogue, best, *names):
            yield "-".join(names), Plot(caption, figure)


def _band(catalogue: Catalogue) -> Iterator[tuple[str, Plot]]:
    if found := band_of(catalogue.models):
        [first] = catalogue.rows_at(np.array([found.best]))
        leader = "ΛCDM" if is_lambda_cdm(first) else f"that of {first.formula}"
        caption = (
            "Best-fit w(a), weighted by evidence × exp(−code length of the formula), with each "
            f"family counted once. The effective number of families is {found.effective_count:,.1f}"
            f"; {leader} has {found.share:.0%} of the weight. The band shows "
            "the choice between formulas, and not the errors of their parameters. "
            f"Prior: {catalogue.prior}."
        )
        yield "band", Plot(caption, population.band(catalogue, found))


def _agreement(catalogue: Catalogue) -> Iterator[tuple[str, Plot]]:
    chi2, error, engine = population.confirmed_errors(catalogue)
    if len(chi2):
        caption = (
            f"The fast engine against {engine}, on {counted(len(chi2), 'confirmed model')}: the "
            f"median difference in χ² is {np.median(np.abs(error)):.2f}, and the largest "
            f"{np.abs(error).max():.2f}."
        )
        yield "agreement", Plot(caption, population.agreement(chi2, error, engine))


def catalogue_plots(catalogue: Catalogue, leaders: Sequence[Row]) -> dict[str, Plot]:
    """Return the figures of the whole population that this catalogue has the numbers for."""
    caption = "From every tree that the search considered to the models that were confirmed."
    plots = {"funnel": Plot(caption, population.funnel(catalogue))}
    if not leaders:
        return plots
    best = challenger(leaders) or leaders[0]
    if catalogue.baseline:
        caption = "The least χ² at each complexity. Open circles are the fast engine's alone."
        plots["pareto"] = Plot(caption, population.pareto(catalogue, dict(catalogue.fronts())))
    return plots | dict([*_planes(catalogue, best), *_band(catalogue), *_agreement(catalogue)])


def history_figures(
    catalogue: Catalogue, rows: Sequence[Row], style: curves.Style
) -> dict[str, Figure]:
    return {
        "rho": curves.history(rows, catalogue.baselines, "rho", style),
        "w": curves.history(rows, catalogue.baselines, "w", style),
    }


def _chosen_rows(catalogue: Catalogue, models: Sequence[int | str]) -> list[Row]:
    if len(models) > len(COLOURS):
        raise InputError(f"a figure has colours for {len(COLOURS)} models, not {len(models)}.")
    rows = [catalogue.row(model) for model in models]
    for row in rows:
        if row.status != "ok":
            raise InputError(f"{row.formula} has no fit to draw: its status is {row.status}.")
    return rows or [row for row in catalogue.top(_DRAWN + 1) if not is_lambda_cdm(row)][:_DRAWN]


def figures(catalogue: Catalogue, models: Sequence[int | str] = ()) -> dict[str, Figure]:
    """Return Matplotlib figures by name. Curves are of `models`, or else of the best three."""
    rows, leaders = _chosen_rows(catalogue, models), catalogue.top(_DRAWN + 1)
    made = {name: plot.figure for name, plot in catalogue_plots(catalogue, leaders).items()}
    if rows:
        made |= history_figures(catalogue, rows, curves.for_paper)
    if chance := section_of(catalogue):
        made["significance"] = chance.figure
    for number, panel in enumerate(catalogue.residuals(), 1):
        if any(row.id in panel.models for row in rows):
            name = re.sub(r"[^A-Za-z0-9]+", "-", f"residuals {number} {panel.data}"[:60])
            made[name] = curves.residuals(rows, panel, curves.for_paper)
            add_legend(made[name].axes[0])
    return made


def write_figures(
    catalogue: Catalogue, output: str | Path, form: str = "pdf", models: Sequence[int | str] = ()
) -> list[Path]:
    """Write each of `figures` into a folder, and return the files."""
    made = saved(lambda: figures(catalogue, models), output, form)
    return [user_path(output) / f"{name}.{form}" for name in made]
