"""Extend a calibration with further runs of CLASS, where a posterior has left its range."""

from dataclasses import replace

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.engines.calibration import Calibration, responses_of
from cosmogen_esr.engines.terms import (
    COUPLING_SCALAR_TERMS,
    COUPLING_SPECTRUM_TERMS,
    SCALAR_TERMS,
    SPECTRUM_TERMS,
)

_OF_SPECTRA = SPECTRUM_TERMS + COUPLING_SPECTRUM_TERMS
_OF_SIGMA8 = SCALAR_TERMS + COUPLING_SCALAR_TERMS
_WANTED_LEVERAGE = 0.7  # under the limit of 1, since the posterior moves with the calibration


def most_telling(
    calibration: Calibration, features: FloatArray, with_spectra: bool, most: int
) -> list[int]:
    """Return few rows whose runs would cover all: each is then the one of greatest leverage."""
    whitened = calibration.whitened(np.array(features), with_spectra)
    chosen: list[int] = []
    while len(chosen) < most:
        leverage = (whitened**2).sum(axis=1)
        leverage[chosen] = 0
        row = int(leverage.argmax())
        if leverage[row] < _WANTED_LEVERAGE:
            break
        chosen.append(row)
        along = whitened[row] / np.sqrt(leverage[row])
        whitened -= np.outer(whitened @ along, along) * (1 - (1 + leverage[row]) ** -0.5)
    return chosen


def extended(
    calibration: Calibration,
    features: FloatArray,
    points: FloatArray,
    observables: FloatArray,
    with_spectra: bool,
) -> Calibration:
    """Return the least-squares fit to the old runs and these together.

    The old ones enter through their triangular factor, which holds all that the fit needs of them.
    """
    features = np.array(features)
    terms, old = calibration.terms_at(features), np.linalg.inv(calibration.whitening)
    design = np.vstack([old, terms])

    def updated(known: FloatArray, chosen: tuple[str, ...], values: FloatArray) -> FloatArray:
        is_chosen, coefficients = np.isin(calibration.terms, chosen), known.copy()
        response = np.linalg.pinv(design[:, is_chosen])[:, len(old) :]
        coefficients[is_chosen] += response @ (values - terms @ known)
        return coefficients

    new_spectra, ln_sigma8 = responses_of(points, features, observables)
    spectra = calibration.spectra.T.astype(float)
    if with_spectra:
        spectra = updated(spectra, _OF_SPECTRA, new_spectra)
    return replace(
        calibration,
        sigma8=updated(calibration.sigma8, _OF_SIGMA8, ln_sigma8),
        spectra=spectra.T.astype(np.float32),
        whitening=np.linalg.inv(np.linalg.qr(design, mode="r")),
    )
