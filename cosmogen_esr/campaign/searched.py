"""The search that a catalogue records, if it is one that can be repeated on mocks."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

from cosmogen_esr.arrays import BoolArray
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.format import ORIGINS
from cosmogen_esr.catalogue.tally import UNUSED_SETTINGS
from cosmogen_esr.downloads import sha256
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference.blocks import Table, blocks
from cosmogen_esr.likelihoods.registry import data_provenance
from cosmogen_esr.settings.data import MAX_BYTES
from cosmogen_esr.settings.reader import campaign_from
from cosmogen_esr.settings.schema import Campaign

_CHOSEN_BY_DATA = {
    "evolve": "evolution, which the data steered",
    "rescore": "`rescore`, which took the best fits to earlier data",
}


def is_enumerated(rows: Table) -> BoolArray:
    return np.asarray(rows["origin"] == ORIGINS.index("enumerated"))


def is_searched(rows: Table) -> BoolArray:
    """Return which rows take part. No rejection depends on the data's values."""
    return np.asarray(is_enumerated(rows) & (rows["status"] != Status.REJECTED.value))


def count_rows(catalogue: Catalogue) -> tuple[int, int]:
    """Return how many rows are enumerated, which are the first ones, and how many take part."""
    if cause := _CHOSEN_BY_DATA.get(catalogue.header.provenance.get("search", "")):
        raise InputError(
            f"the models of {catalogue.path} come from {cause}, so mocks would have chosen others "
            "and p would be too small. Give significance a catalogue that `run` made."
        )
    enumerated = searched = pending = 0
    for _, rows in blocks(catalogue.models):
        enumerated += int(is_enumerated(rows).sum())
        searched += int(is_searched(rows).sum())
        pending += int((is_enumerated(rows) & (rows["status"] == Status.PENDING.value)).sum())
    if pending or len(catalogue.models["status"]) < catalogue.header.counts["models"]:
        raise InputError(
            f"{catalogue.path} does not hold a finished screen of every model. "
            "The same `run` finishes it; --until screen is enough."
        )
    if not searched:
        raise InputError(f"{catalogue.path} has no model that passed the pre-test.")
    return enumerated, searched


def settings_of(catalogue: Catalogue) -> Campaign:
    """Return the settings of its screen, having checked that the data are still the same."""
    stored, whole = catalogue.header.campaign, catalogue.campaign
    if whole.screen.engine == "montepython" and whole.montepython.changes_likelihood:
        raise InputError(
            f"{catalogue.path} was screened with montepython.likelihoods or class_arguments, "
            "which the fast engine lacks, so there can be no mocks of its data."
        )
    settings = {key: copy.deepcopy(x) for key, x in stored.items() if key not in UNUSED_SETTINGS}
    for entry in settings["data"]:
        for key in MAX_BYTES if isinstance(entry, dict) else ():
            if entry.get(key):
                entry[key] = str(_located(entry, key, catalogue.path.parent))
    campaign = campaign_from(settings, (), catalogue.path)
    before = catalogue.header.provenance["data"]
    for label, now in data_provenance(campaign).items():
        if label in before and before[label]["sha256"] != now["sha256"]:
            raise InputError(
                f'{catalogue.path} was fitted to other files of "{label}" than this version has. '
                "Run its campaign again."
            )
    return campaign


def _located(entry: dict[str, Any], key: str, folder: Path) -> Path:
    """Find a user's file with the contents that were fitted. It may have moved with the run."""
    original = Path(entry[key])
    for path in (original, folder / original.name, folder.parent / original.name):
        if path.is_file() and sha256(path) == entry[f"{key}_sha256"]:
            return path
    raise InputError(
        f"{original} {'has changed' if original.is_file() else 'is gone'} since it was fitted. "
        f"Put the file as it was there, or in {folder}."
    )
