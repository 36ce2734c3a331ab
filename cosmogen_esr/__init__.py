"""Try every dark-energy formula up to a given complexity against cosmological data."""

from cosmogen_esr.api import evaluate, export, export_row, fit, install, open_catalogue, run
from cosmogen_esr.errors import CosmogenError, InputError

__all__ = [
    "CosmogenError",
    "InputError",
    "evaluate",
    "export",
    "export_row",
    "fit",
    "install",
    "open_catalogue",
    "run",
]
