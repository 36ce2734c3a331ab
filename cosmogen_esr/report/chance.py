"""A search's significance, as a figure and as a section of the web page."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.chance_wording import account, headline
from cosmogen_esr.catalogue.tally import stored_significance
from cosmogen_esr.inference.significance import Significance
from cosmogen_esr.report.style import COLOURS, GREY, add_legend, new_axes

_CAPTION = (
    "How often the best of all models gains at least so much on ΛCDM, in mocks of ΛCDM. For "
    "scale, the grey curves are what one model chosen in advance would gain, with one, two or "
    "three parameters that are free on both sides of ΛCDM."
)


class Section(NamedTuple):
    headline: str
    paragraphs: list[str]
    caption: str
    figure: Figure


def section_of(catalogue: Catalogue) -> Section | None:
    """Return it, if `significance` has been run for this catalogue."""
    if (found := stored_significance(catalogue)) is None:
        return None
    return Section(headline(found), account(found), _CAPTION, survival(found))


def survival(found: Significance) -> Figure:
    from scipy.special import chdtrc  # which a page with no mocks need not wait for

    figure, axes = new_axes()
    gains, observed = -np.sort(found.mock_delta_chi2), -found.observed_delta_chi2
    shares = np.arange(found.mocks + 1) / found.mocks
    right, floor = 1.1 * max(gains[0], observed, 5), 0.4 / found.mocks
    grid = np.linspace(0, right, 200)
    for freedom in (1, 2, 3):
        label = r"$\chi^2_1$, $\chi^2_2$, $\chi^2_3$" if freedom == 1 else None
        axes.plot(grid, chdtrc(freedom, grid), color=GREY, linewidth=0.7, label=label)
    steps = [gains[0], *gains, 0], [floor, *shares[1:], 1]
    axes.step(*steps, where="post", color=COLOURS[0], label=f"{found.mocks:,} mocks")
    axes.axvline(observed, color=COLOURS[1], label="the data")
    axes.set(yscale="log", xlim=(-0.01 * right, right), ylim=(floor, 1.3))
    axes.set(xlabel=r"the best model's $-\Delta\chi^2$", ylabel="share of mocks that gain as much")
    add_legend(axes)
    return figure
