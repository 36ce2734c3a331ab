"""The figures of a comparison."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cosmogen_esr.catalogue.comparison import LEADERS, Compared
from cosmogen_esr.catalogue.wording import RANKINGS
from cosmogen_esr.report.style import COLOURS, INK, SIZE, new_axes, plain, saved

_SHOWN_RANGE = 12.0  # of χ² above the best; the first few models can be worse by thousands


def comparison_figures(compared: Sequence[Compared]) -> dict[str, tuple[str, Figure]]:
    """Return the caption and the figure of each plot, by a name for its file."""
    ranking, truth = RANKINGS[compared[0].by], compared[0].name
    figures = {
        "progress": (f"The best {ranking} so far, against models fitted.", _progress(compared)),
        "fronts": ("The least χ² at each complexity.", _fronts(compared)),
        "recall": (f"How many of the best models of {truth} each holds.", _recall(compared)),
        "operators": (
            f"The share of each catalogue's best {LEADERS} models that use an operator.",
            _operators(compared),
        ),
    }
    if any(one.proposals for one in compared):
        figures["proposals"] = ("What became of the trees that were bred.", _proposals(compared))
    return figures


def save_comparison(compared: Sequence[Compared], folder: str | Path, form: str) -> None:
    saved(lambda: {name: x for name, (_, x) in comparison_figures(compared).items()}, folder, form)


def _styled(compared: Sequence[Compared]) -> Iterator[tuple[Compared, dict[str, Any]]]:
    """Give the truth black, and the seeds of one search one colour and one label."""
    groups: list[object] = []
    for place, one in enumerate(compared):
        seeds = one.seeds if place else None
        is_new = (seeds or one.name) not in groups
        groups += [seeds or one.name] * is_new
        colour = COLOURS[(groups.index(seeds or one.name) - 1) % len(COLOURS)] if place else INK
        count = sum(other.seeds == seeds for other in compared[1:])
        label = f"{one.search}, {count} seeds" if seeds and count > 1 else one.name
        # Matplotlib leaves out a label that starts with an underscore.
        style = {"color": colour, "label": f" {plain(label)}" if is_new else None}
        yield one, style | ({"alpha": 0.6, "linewidth": 1} if seeds else {"zorder": 3})


def _near_the_best(axes: Axes, ends: Sequence[float], sign: int = 1) -> None:
    if ends:
        best, worst = min(sign * x for x in ends), max(sign * x for x in ends)
        span = max(_SHOWN_RANGE, 1.3 * (worst - best))
        axes.set_ylim(*sorted([sign * (best - 0.05 * span), sign * (best + span)]))


def _progress(compared: Sequence[Compared]) -> Figure:
    (figure, axes), by = new_axes(), compared[0].by
    for one, style in _styled(compared):
        spent = [count for count, _ in one.progress] + [one.evaluations] * bool(one.progress)
        values = [value for _, value in one.progress + one.progress[-1:]]
        axes.step(spent, values, where="post", **style)
    ends = [one.best_value for one in compared if one.best_value is not None]
    _near_the_best(axes, ends, -1 if by == "log_evidence" else 1)
    axes.set_xlim(1, 1.2 * max(10, *(one.evaluations for one in compared)))
    axes.set(xscale="log", xlabel="models fitted", ylabel=f"best {RANKINGS[by]}")
    axes.legend(frameon=False)
    return figure


def _fronts(compared: Sequence[Compared]) -> Figure:
    (figure, axes), ends = new_axes(), []
    for one, style in _styled(compared):
        front = {row.complexity: row.chi2 for row in one.pareto if row.chi2 is not None}
        axes.plot(list(front), list(front.values()), marker="o", markersize=3, **style)
        ends += sorted(front.values())[:1]
    _near_the_best(axes, ends)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="complexity", ylabel="least χ²")
    axes.legend(frameon=False)
    return figure


def _one_line_each(compared: Sequence[Compared]) -> tuple[Figure, Axes]:
    figure, axes = new_axes()
    figure.set_figheight(max(0.6 * SIZE[1], 1 + 0.25 * len(compared)))
    axes.set_yticks(range(len(compared)), [plain(one.name) for one in compared])
    axes.set_ylim(len(compared) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    return figure, axes


def _recall(compared: Sequence[Compared]) -> Figure:
    truth, others = compared[0], compared[1:]
    figure, axes = _one_line_each(others)
    keys = {"top10_found": "top 10", "top100_found": "top 100", "distinct100_found": "100 distinct"}
    for offset, (key, label) in enumerate(keys.items(), -1):
        shares = [100 * getattr(one, key) / max(getattr(truth, key), 1) for one in others]
        axes.barh([line + offset / 4 for line in range(len(others))], shares, 1 / 4, label=label)
    axes.set(xlim=(0, 100), xlabel="found (%)")
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def _proposals(compared: Sequence[Compared]) -> Figure:
    bred = [one for one in compared if one.proposals]
    figure, axes = _one_line_each(bred)
    lost = {
        fate: [100 * getattr(one, f"{fate}_share") for one in bred]
        for fate in ("duplicate", "unphysical", "oversized")
    }
    fitted = [100 - sum(shares) for shares in zip(*lost.values(), strict=True)]
    left = [0.0] * len(bred)
    for fate, shares in ({"fitted": fitted} | lost).items():
        axes.barh(range(len(bred)), shares, 0.7, left=left, label=fate)
        left = [x + share for x, share in zip(left, shares, strict=True)]
    axes.set(xlim=(0, 100), xlabel="proposals (%)")
    figure.legend(loc="outside upper right", ncols=4, frameon=False, columnspacing=1)
    return figure


def _operators(compared: Sequence[Compared]) -> Figure:
    figure, axes = _one_line_each(compared)
    names = list(dict.fromkeys(name for one in compared for name in one.leader_operators))
    shares = [[100 * one.leader_operators.get(name, 0) for name in names] for one in compared]
    if names:
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        figure.colorbar(image, label=f"of the best {LEADERS} (%)")
    axes.set_xticks(range(len(names)), names, rotation=45)
    axes.tick_params(length=0)
    return figure
