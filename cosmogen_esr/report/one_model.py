"""The figures of CosmoGen Sect. 5 that show one formula: its tree, histories and predictions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.catalogue.trees import Tree
from cosmogen_esr.report.style import (
    BASELINE_STYLES,
    COLOURS,
    INK,
    SIZE,
    add_legend,
    new_axes,
    new_figure,
    plain,
)

_LAMBDA = BASELINE_STYLES["ΛCDM"].line
_SYMBOLS = {
    **{"add": "+", "sub": "−", "mul": "×", "div": "÷", "pow": "$x^y$", "neg": "$-x$"},
    **{"inv": "$1/x$", "log": "ln", "square": "$x^2$", "cube": "$x^3$", "sqrt": r"$\sqrt{x}$"},
    **{"D2": "$D_2$", "D3": "$D_3$", "phi": r"$\phi$", "phi_i": r"$\phi_i$"},
}
_LARGEST_TREE = 30.0  # inches


class Curve(NamedTuple):
    x: FloatArray
    y: FloatArray


class Supernovae(NamedTuple):
    """Binned, and with the offset that suits ΛCDM best."""

    name: str
    z: FloatArray
    excess: FloatArray  # of the distance modulus over ΛCDM's
    error: FloatArray
    model_offset: float  # what the model's own best offset takes from its distance modulus
    delta_chi2: float  # of the model, against ΛCDM


def tree(root: Tree) -> Figure:
    """Give each leaf a column, and put each operator above the middle of its operands."""
    figure, axes = new_axes()
    leaves: list[int] = []

    def draw(node: Tree, depth: int) -> float:
        below = [draw(operand, depth + 1) for operand in node.operands]
        x = float(np.mean(below)) if below else len(leaves)
        leaves.extend([] if below else [depth])
        for other in below:
            axes.plot([x, other], [-depth, -depth - 1], color=INK, linewidth=0.9, zorder=1)
        edge = COLOURS[0] if below else COLOURS[1]
        axes.plot(x, -depth, "o", markersize=27, color="white", markeredgecolor=edge, mew=1.5)
        axes.text(x, -depth, _symbol(node), ha="center", va="center", color=INK, fontsize=11)
        return x

    draw(root, 0)
    width, height = len(leaves), max(leaves) + 1
    axes.set(xlim=(-0.5, width - 0.5), ylim=(0.5 - height, 0.5))
    axes.set_axis_off()
    figure.set_size_inches(min(0.8 * width, _LARGEST_TREE), min(0.7 * height, _LARGEST_TREE))
    return figure


def _symbol(node: Tree) -> str:
    if isinstance(node.symbol, float):
        return f"{node.symbol:.3g}"
    return _SYMBOLS.get(node.symbol, node.symbol if node.operands else f"${node.symbol}$")


def label_of(name: str, value: float) -> str:
    digits, _, power = f"{value:.3g}".partition("e")
    number = rf"{digits}\times10^{{{int(power)}}}".removeprefix(r"1\times") if power else digits
    return f"{_symbol(Tree(name))} = ${number}$"


def histories(curves: Mapping[str, Curve], name: str) -> Figure:
    """Draw ρ(a) or w(a)."""
    figure, axes = new_axes()
    for label, curve in curves.items():
        axes.plot(*curve, label=label)
    axes.axhline(1 if name == "rho" else -1, **_LAMBDA)
    bottom, top = axes.get_ylim()
    if name == "w":
        axes.set(ylabel="$w(a)$", ylim=(max(bottom, -3.1), min(top, 1.1)))
    else:
        axes.set_ylabel(r"$\rho(a)\,/\,\rho_0$")
        if top > 5:
            least = min(curve.y.min() for curve in curves.values())
            axes.set(yscale="log", ylim=(min(max(least, 1e-3), 1) / 1.5, min(1.5 * top, 1e4)))
    axes.set(xscale="log", xlim=(next(iter(curves.values())).x[0], 1), xlabel="scale factor $a$")
    add_legend(axes)
    return figure


def _with_deviation() -> tuple[Figure, Axes, Axes]:
    figure = new_figure(rows=2)
    figure.set_size_inches(SIZE[0], 1.35 * SIZE[1])
    top, bottom = figure.axes
    layout: Any = top.get_gridspec()
    layout.set_height_ratios([2, 1])
    top.sharex(bottom)
    top.tick_params(labelbottom=False)
    bottom.axhline(0, **_LAMBDA).set_label("_in the key once")
    return figure, top, bottom


def spectra(curves: Mapping[str, Curve], lambda_cdm: Curve, name: str) -> Figure:
    """Draw P(k) or the CMB's temperature, above their deviation from ΛCDM's."""
    figure, top, bottom = _with_deviation()
    for label, curve in curves.items():
        top.plot(*curve, label=label, linewidth=1.1)
        bottom.plot(curve.x, 100 * (curve.y / lambda_cdm.y - 1), linewidth=1.1)
    top.plot(*lambda_cdm, **_LAMBDA)
    if name == "power":
        top.set(yscale="log", ylabel=r"linear $P(k)$ today [$h^{-3}\,$Mpc$^3$]")
        bottom.set_xlabel(r"$k$ [$h\,$Mpc$^{-1}$]")
    else:
        top.set_ylabel(r"$\ell(\ell+1)\,C_\ell^{TT}/2\pi$ [$\mu$K$^2$]")
        bottom.set_xlabel(r"multipole $\ell$")
    bottom.set(xscale="log", xlim=lambda_cdm.x[[0, -1]], ylabel="from ΛCDM [%]")
    add_legend(top)
    return figure


def modulus(z: FloatArray, moduli: Sequence[FloatArray], data: Supernovae, label: str) -> Figure:
    """Draw the model's and ΛCDM's distance moduli; below, each has its own best offset."""
    figure, top, bottom = _with_deviation()
    model, lambda_cdm = moduli
    points: dict[str, Any] = {"fmt": "o", "color": INK, "markersize": 2.5, "elinewidth": 0.8}
    top.plot(z, model, color=COLOURS[1], label=label)
    top.plot(z, lambda_cdm, **_LAMBDA)
    observed = np.interp(np.log(data.z), np.log(z), lambda_cdm) + data.excess
    top.errorbar(data.z, observed, data.error, label=plain(data.name), **points)
    bottom.plot(z, model - data.model_offset - lambda_cdm, color=COLOURS[1])
    bottom.errorbar(data.z, data.excess, data.error, **points)
    top.text(
        0.04,
        0.9,
        rf"$\Delta\chi^2 = {data.delta_chi2:+.1f}$ on these data",
        transform=top.transAxes,
    )
    top.set_ylabel(r"distance modulus $\mu$")
    bottom.set(xscale="log", xlim=z[[0, -1]], xlabel="redshift $z$", ylabel="from ΛCDM, in shape")
    bottom.xaxis.set_major_formatter("{x:g}")
    add_legend(top)
    return figure
