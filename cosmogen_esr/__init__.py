"""Try every dark-energy formula up to a given complexity against cosmological data."""

from importlib import import_module
from typing import TYPE_CHECKING

from cosmogen_esr.api import (
    compare,
    draw,
    evaluate,
    evolve,
    export,
    export_row,
    fit,
    install,
    landscape,
    lineage,
    open_catalogue,
    rescore,
    run,
)
from cosmogen_esr.chance import significance
from cosmogen_esr.errors import CosmogenError, InputError
from cosmogen_esr.posteriors import open_posterior, sample, tension, tensions

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue, Rows
    from cosmogen_esr.catalogue.rows import Baseline, Row
    from cosmogen_esr.inference.posterior import Posterior
    from cosmogen_esr.inference.tension import Tension
    from cosmogen_esr.report.exports import as_bibtex, as_csv, as_latex
    from cosmogen_esr.report.figures import figures, write_figures
    from cosmogen_esr.report.page import write_report

__all__ = [
    "Baseline",
    "Catalogue",
    "CosmogenError",
    "InputError",
    "Posterior",
    "Row",
    "Rows",
    "Tension",
    "as_bibtex",
    "as_csv",
    "as_latex",
    "compare",
    "draw",
    "evaluate",
    "evolve",
    "export",
    "export_row",
    "figures",
    "fit",
    "install",
    "landscape",
    "lineage",
    "open_catalogue",
    "open_posterior",
    "rescore",
    "run",
    "sample",
    "significance",
    "tension",
    "tensions",
    "write_figures",
    "write_report",
]

_LOADED_ON_USE = {
    "catalogue.catalogue": ("Catalogue", "Rows"),
    "catalogue.rows": ("Baseline", "Row"),
    "inference.posterior": ("Posterior",),
    "inference.tension": ("Tension",),
    "report.exports": ("as_bibtex", "as_csv", "as_latex"),
    "report.figures": ("figures", "write_figures"),
    "report.page": ("write_report",),
}


def __getattr__(name: str) -> object:
    """Load the heavy modules late, so that a command pays only for what it uses."""
    for module, names in _LOADED_ON_USE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
