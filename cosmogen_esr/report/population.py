"""Figures of a whole catalogue."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.catalogue.band import Band
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.finding import is_like_for_like
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.catalogue.wording import ENGINE_NAMES, counted, joined
from cosmogen_esr.engines.columns import ENGINES, HISTORY_SCALE_FACTORS
from cosmogen_esr.inference.blocks import Part, blocks
from cosmogen_esr.inference.posterior_tables import label
from cosmogen_esr.inference.ranking import CLASS_NOISE, is_confirmed, is_ranked, rank_values
from cosmogen_esr.report.style import (
    BASELINE_STYLES,
    COLOURS,
    GREY,
    INK,
    add_legend,
    add_redshifts,
    new_axes,
)

SHOWN_CHI2 = 25.0
"""The planes show models within this of the best χ², or up to ΛCDM's if that is further."""
_MOST_LINEAR = 30  # a field that falls just before today has a wₐ of hundreds
_CELLS = 110
_SAMPLED = 2**18  # models, for the limits of the axes
_FUNNEL = {
    "trees": "trees",
    "functions": "distinct functions",
    "models": "distinct models",
    "passed": "pass the pre-test",
    "screened": "fitted",
    "confirmed": "confirmed",
}
_UNITS = {"H0": " [km s$^{-1}$ Mpc$^{-1}$]"}
_DELTA_CHI2 = r"$\Delta\chi^2$ against ΛCDM"


def funnel(catalogue: Catalogue) -> Figure:
    figure, axes = new_axes()
    counts = {name: catalogue.header.counts.get(key, 0) for key, name in _FUNNEL.items()}
    lengths = np.maximum(list(counts.values()), 0.5)
    colours = [COLOURS[5]] * 3 + [COLOURS[0]] * 2 + [COLOURS[1]]
    bars = axes.barh(list(counts), lengths - 0.5, 0.68, left=0.5, color=colours)
    axes.bar_label(bars, [f"{count:,}" for count in counts.values()], padding=4)
    axes.set(xscale="log", xlim=(0.5, 4 * max(lengths.max(), 1) ** 1.35), xlabel="number")
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0)
    return figure


def pareto(catalogue: Catalogue, fronts: dict[int, Sequence[Row]]) -> Figure:
    figure, axes = new_axes()
    every = [0.0]
    for count, rows in fronts.items():
        shown = [row for row in rows if row.delta_chi2 is not None]
        x, y = np.array([(row.complexity, row.delta_chi2) for row in shown]).reshape(-1, 2).T
        colour, every = COLOURS[count - 1], [*every, *y]
        axes.plot(x, y, "o-", color=colour, markersize=5, label=counted(count, "parameter"))
        is_fast = np.array([row.engine == "fast" for row in shown], bool)
        axes.plot(x[is_fast], y[is_fast], "o", color=colour, markersize=5, markerfacecolor="white")
    for row in catalogue.baselines:
        if row.delta_chi2 is not None:
            axes.axhline(row.delta_chi2, zorder=1, **BASELINE_STYLES[row.name].line)
            every.append(row.delta_chi2)
    span = max(-min(every), 2.0)
    axes.set(xlabel="complexity", ylabel=_DELTA_CHI2, ylim=(min(every) - 0.1 * span, 0.3 * span))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(axes)
    return figure


def _limits(values: FloatArray, marks: Sequence[float]) -> tuple[float, float]:
    """Hold every mark, and all but the outliers among the values."""
    ends = [*np.quantile(values, [0.01, 0.99], method="nearest"), *marks]
    margin = 0.08 * (max(ends) - min(ends)) or 0.01
    return min(ends) - margin, max(ends) + margin


def _points(catalogue: Catalogue, names: Sequence[str]) -> Iterator[FloatArray]:
    """Yield two derived values and Δχ² of the ranked models, as [quantity, model], in blocks."""
    for _, block in blocks(catalogue.models):
        x, y = (block[f"derived/{name}"] for name in names)
        delta = catalogue.reference.excess(block, "chi2")
        known = is_ranked(block) & np.isfinite(x + y + delta)
        if known.any():
            yield np.array([x[known], y[known], delta[known]])


def _best_in_each_cell(axes: Axes, points: FloatArray, most: float) -> FloatArray:
    """Choose the points worth drawing, the best last: the others would lie hidden under them."""
    (left, right), (x, y, chi2), scale = axes.get_xlim(), points, axes.yaxis.get_transform()
    (bottom, top), y = scale.transform(np.array(axes.get_ylim())), scale.transform(y)
    inside = np.flatnonzero((x > left) & (x < right) & (y > bottom) & (y < top) & (chi2 <= most))
    column = ((x[inside] - left) * ((_CELLS - 1) / (right - left))).astype(np.int64)
    line = ((y[inside] - bottom) * ((_CELLS - 1) / (top - bottom))).astype(np.int64)
    cell, least = column * _CELLS + line, np.full(_CELLS**2, np.inf)
    np.minimum.at(least, cell, chi2[inside])
    is_best = chi2[inside] == least[cell]
    chosen = inside[is_best][np.unique(cell[is_best], return_index=True)[1]]
    return points[:, chosen[np.argsort(-chi2[chosen], kind="stable")]]


def plane(catalogue: Catalogue, best: Row, x_name: str, y_name: str) -> Figure | None:
    """Draw the best fits in two derived values, if the catalogue has both."""
    names, step = (x_name, y_name), len(catalogue.models["status"]) // _SAMPLED + 1
    if catalogue.baseline is None or not best.derived.keys() >= set(names):
        return None
    samples = [
        points[:, np.append(np.arange(0, len(points[2]), step), points[2].argmin())]
        for points in _points(catalogue, names)
    ]
    if not samples:
        return None
    sample = np.hstack(samples)
    least = sample[2].min()
    most = max(least + SHOWN_CHI2, 1.0)
    x, y, delta = sample[:, sample[2] <= most]
    marks: list[tuple[Row, dict[str, Any]]] = [
        *((row, BASELINE_STYLES[row.name].marker) for row in catalogue.baselines),
        (best, {"marker": "*", "markersize": 13, "color": COLOURS[1], "label": "best formula"}),
    ]
    marks = [mark for mark in marks if mark[0].derived.keys() >= {x_name, y_name}]
    figure, axes = new_axes()
    axes.set_xlim(*_limits(x, [row.derived[x_name] for row, _ in marks]))
    held = np.array([row.derived[y_name] for row, _ in marks])
    if np.ptp(_limits(y, held.tolist())) > _MOST_LINEAR:
        axes.set_yscale("symlog", linthresh=1)
        axes.yaxis.set_major_formatter("{x:g}")
    scale = axes.yaxis.get_transform()
    ends = _limits(scale.transform(y), scale.transform(held).tolist())
    axes.set_ylim(*scale.inverted().transform(np.array(ends)))
    chosen = [_best_in_each_cell(axes, points, most) for points in _points(catalogue, names)]
    drawn = _best_in_each_cell(axes, np.hstack(chosen), most)
    size = 18 if len(drawn[0]) < 300 else 6
    dots = axes.scatter(drawn[0], drawn[1], size, drawn[2], linewidths=0, rasterized=True)
    dots.set_clim(least, max(delta.max(), least + 1))
    figure.colorbar(dots, label=_DELTA_CHI2, pad=0.02)
    for row, style in marks:
        point = row.derived[x_name], row.derived[y_name]
        axes.plot(*point, linestyle="none", markeredgecolor=INK, **style)
    x_label, y_label = (f"${label(name)}${_UNITS.get(name, '')}" for name in names)
    axes.set(xlabel=x_label, ylabel=y_label)
    add_legend(axes)
    return figure


def band(catalogue: Catalogue, found: Band) -> Figure:
    figure, axes = new_axes()
    a, (lowest, low, median, high, highest) = HISTORY_SCALE_FACTORS, found.w
    shade: dict[str, Any] = {"color": COLOURS[0], "linewidth": 0}
    axes.fill_between(a, lowest, highest, alpha=0.16, label="95%", **shade)
    axes.fill_between(a, low, high, alpha=0.35, label="68%", **shade)
    axes.plot(a, median, color=COLOURS[0], label="median")
    for row in catalogue.baselines:
        axes.plot(a, row.w(a), **BASELINE_STYLES[row.name].line)
    bottom, top = axes.get_ylim()
    axes.set(xlim=(a[0], 1), ylim=(max(bottom, -3), min(top, 1)), ylabel="$w(a)$")
    add_redshifts(axes)
    add_legend(axes)
    return figure


def confirmed_errors(catalogue: Catalogue) -> tuple[FloatArray, FloatArray, str]:
    """Return the χ² of the confirmed models, the fast engine's error on each, and the engine."""
    models = Part(catalogue.models, np.flatnonzero(is_confirmed(catalogue.models)))
    error = models["chi2_fast"] - rank_values(models, "chi2")
    rows = np.flatnonzero(np.isfinite(error))
    rows = rows if is_like_for_like(catalogue) else rows[:0]
    engines = (ENGINE_NAMES[ENGINES[code]] for code in np.unique(models["engine"][rows]))
    return models["chi2"][rows], error[rows], joined(engines, "or")


def agreement(chi2: FloatArray, error: FloatArray, engine: str) -> Figure:
    figure, axes = new_axes()
    noise = f"±{CLASS_NOISE:g}"
    axes.axhspan(-CLASS_NOISE, CLASS_NOISE, color=GREY, alpha=0.15, linewidth=0, label=noise)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(chi2 - chi2.min(), error, "o", markersize=4.5, alpha=0.75, label="confirmed models")
    reach = 1.25 * max(np.abs(error).max(), CLASS_NOISE)
    axes.set_xscale("symlog", linthresh=1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(-0.1, max(1.6 * np.ptp(chi2), 1.2)), ylim=(-reach, reach))
    axes.set_xlabel(rf"$\chi^2$ in {engine}, above the least")
    axes.set_ylabel(rf"fast $\chi^2$ − {engine} $\chi^2$")
    add_legend(axes)
    return figure
