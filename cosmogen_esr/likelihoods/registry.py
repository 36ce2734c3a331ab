"""A campaign's data as likelihoods, by label."""

from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.data_sets import REGISTRY
from cosmogen_esr.likelihoods.files import CARRIER, ensure_files, parsed_once
from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.measurements import CALIBRATOR, Measurements
from cosmogen_esr.likelihoods.own_table import read_own_table
from cosmogen_esr.likelihoods.selection import (
    CALIBRATION_PRIOR,
    Selection,
    checked_selections,
    fitted_selections,
    replaced_by_montepython,
)
from cosmogen_esr.likelihoods.shear import Survey, linear_part
from cosmogen_esr.settings.data import DataEntry
from cosmogen_esr.settings.schema import Campaign

__all__ = [
    "CALIBRATION_PRIOR",
    "CARRIER",
    "REGISTRY",
    "check_names",
    "checked_data",
    "data_names",
    "data_provenance",
    "ensure_data",
    "ensure_files",
    "fitted_data",
    "load_likelihood",
    "load_measurements",
    "load_survey",
    "replaced_by_montepython",
    "shear_name",
]


def data_names(campaign: Campaign) -> tuple[str, ...]:
    """Return the labels of `fitted_data`. This validates `data` and `check`, and opens no file."""
    checked_selections(campaign)
    return tuple(fitted_selections(campaign))


def check_names(campaign: Campaign) -> tuple[str, ...]:
    """Return the labels of `checked_data`."""
    return tuple(checked_selections(campaign))


def shear_name(campaign: Campaign) -> str | None:
    """Return the cosmic shear that a campaign fits or checks."""
    names = (*data_names(campaign), *check_names(campaign))
    return next((x for x in names if x in REGISTRY and REGISTRY[x].kind == "shear"), None)


def fitted_data(campaign: Campaign) -> dict[str, Likelihood]:
    return {label: _load(chosen) for label, chosen in fitted_selections(campaign).items()}


def checked_data(campaign: Campaign) -> dict[str, Likelihood]:
    return {label: _load(chosen) for label, chosen in checked_selections(campaign).items()}


def ensure_data(campaign: Campaign) -> None:
    """Get and read all of a campaign's data, so that a fault shows before any long work."""
    fitted_data(campaign)
    checked_data(campaign)
    if name := shear_name(campaign):
        ensure_files(name, Path(path) if (path := campaign.montepython.path) else None)


def data_provenance(campaign: Campaign) -> dict[str, dict[str, Any]]:
    """Return the credit and the hashes of all that is fitted or checked, by label."""
    chosen = {**fitted_selections(campaign), **checked_selections(campaign)}
    return {label: _provenance(selection.source) for label, selection in chosen.items()}


def _provenance(source: DataEntry) -> dict[str, Any]:
    if source.name is None:
        hashes = {"file": source.file_sha256, "covariance": source.covariance_sha256}
        known = {key: digest for key, digest in hashes.items() if digest}
        return {"citation": "the user's own table", "bibtex": {}, "sha256": known}
    data_set = REGISTRY[source.name]
    return {"citation": data_set.citation, "bibtex": data_set.bibtex, "sha256": data_set.files}


def load_likelihood(name: str) -> Likelihood:
    """Return the whole of a data set of the registry."""
    return _load(Selection(DataEntry(name=name), ()))


def load_measurements(name: str) -> Measurements:
    """Return the rows of a data set that has redshifts."""
    with threadpool_limits(1):
        return parsed_once(name, lambda: _read(name))


@lru_cache(maxsize=2)
def load_survey(name: str) -> Survey:
    with threadpool_limits(1):
        survey: Survey = _read(name)
        return survey


@lru_cache(maxsize=32)
def _load(selection: Selection) -> Likelihood:
    name = selection.source.name
    with threadpool_limits(1):  # or the last bits would depend on the number of cores
        if name is None:
            measurements = read_own_table(selection.source)
        elif REGISTRY[name].kind == "shear":
            return linear_part()
        elif REGISTRY[name].kind == "redshifts":
            measurements = load_measurements(name)
        else:
            likelihood: Likelihood = _read(name)
            return likelihood
        return (_cut(measurements, selection) if selection.ranges else measurements).likelihood()


def _read(name: str) -> Any:
    reader = resolve_name(f"{__package__}.{REGISTRY[name].reader}")
    return reader(*REGISTRY[name].arguments, *ensure_files(name))


def _cut(measurements: Measurements, selection: Selection) -> Measurements:
    """Keep the rows in the ranges, and every calibrator, since its redshift is not used."""
    z, label = measurements.z, selection.source.label
    kept = measurements.quantity == CALIBRATOR
    has_redshift = ~kept
    for low, high in selection.ranges:
        inside = has_redshift & (low <= z) & (z <= high)
        if not inside.any():
            raise InputError(
                f'the cut to z from {low:g} to {high:g} leaves nothing of "{label}", which runs '
                f"from {z[has_redshift].min():g} to {z[has_redshift].max():g}."
            )
        kept |= inside
    if np.count_nonzero(kept) == 1 and measurements.shares_offset[kept].all():
        raise InputError(f'the cut leaves one row of "{label}", which its free offset absorbs.')
    return measurements.only(kept)
