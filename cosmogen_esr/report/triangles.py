"""Triangle plots of posteriors, drawn by GetDist (CosmoGen Figs. 7, 8, 10 and 11)."""

import logging
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure

from cosmogen_esr.inference.posterior import Posterior
from cosmogen_esr.likelihoods.selection import CALIBRATION_PRIOR
from cosmogen_esr.report.style import COLOURS, SIZE, plain

_IN_TENSION = ("H0", "Omega_m", "sigma8", "S8")
_UNSHOWN = ("h", "A_planck")  # H0 shows the one, and the other only follows its prior
_LABEL_WIDTH = 26
_SMOOTHING = (
    0.3  # in standard deviations; GetDist's own choice is slow, and ragged on a curved ridge
)


def triangles(posteriors: Sequence[Posterior], label: str) -> dict[str, Figure]:
    """Draw each posterior over ΛCDM's; and then, for each of the two models, all the data."""
    made = {}
    for number, posterior in enumerate(posteriors, 1):
        names = [sampled for name, sampled in posterior.sampled.items() if name not in _UNSHOWN]
        shown = {"ΛCDM": posterior.baseline, label: posterior}
        made[f"triangle-{number}"] = _triangle(
            {name: x for name, x in shown.items() if x}, [*names, *_varying([posterior])]
        )
    baselines = [x.baseline for x in posteriors if x.baseline]
    for name, group in (("model", posteriors), ("lcdm", baselines)):
        if len(group) > 1 and _varying(group):
            labels = [_data_label(x) for x in group]
            if len(set(labels)) < len(labels):
                labels = [f"{number}: {text}" for number, text in enumerate(labels, 1)]
            made[f"tension-{name}"] = _triangle(
                dict(zip(labels, group, strict=True)), _varying(group)
            )
    return made


def _data_label(posterior: Posterior) -> str:
    names = ", ".join(name for name in posterior.data if name != CALIBRATION_PRIOR)
    return plain(textwrap.fill(names, _LABEL_WIDTH, break_on_hyphens=False))


def _varying(posteriors: Sequence[Posterior]) -> list[str]:
    return [
        name
        for name in _IN_TENSION
        if all(name in x.std and x.std[name] > 1e-9 * abs(x.mean[name]) for x in posteriors)
    ]


@contextmanager
def _without_warnings() -> Iterator[None]:
    """GetDist calls the heavier draws of importance sampling outliers."""

    def is_news(record: logging.LogRecord) -> bool:
        return "outlier fraction" not in record.getMessage()

    logging.getLogger().addFilter(is_news)
    try:
        yield
    finally:
        logging.getLogger().removeFilter(is_news)


def _triangle(posteriors: Mapping[str, Posterior], names: Sequence[str]) -> Figure:
    from getdist import plots  # slow to load, and it loads pyplot
    from matplotlib import pyplot

    with _without_warnings():
        chains = {label: posterior.chains() for label, posterior in posteriors.items()}
        for one in chains.values():
            one.updateSettings({"smooth_scale_2D": _SMOOTHING})
    # GetDist takes the parameters from the first, and draws the last on top.
    labels = sorted(chains, key=lambda label: -sum(x in posteriors[label].mean for x in names))
    colours = [COLOURS[list(chains).index(label) % len(COLOURS)] for label in labels]
    with matplotlib.rc_context(), pyplot.ioff(), _without_warnings():
        plotter = plots.get_subplot_plotter(width_inch=max(SIZE[0], 0.9 * len(names)))
        plotter.settings.figure_legend_frame = False
        plotter.triangle_plot(
            [chains[label] for label in labels],
            list(names),
            filled=[label != "ΛCDM" for label in labels],  # or it would hide the model
            contour_colors=colours,
            legend_labels=labels,
            legend_loc="upper right",
        )
    figure: Figure = plotter.fig
    pyplot.close(figure)  # like our other figures, it is then the caller's alone
    return figure
