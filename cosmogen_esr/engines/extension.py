"""Extend a calibration with further runs of CLASS, where a posterior has left its range."""

from dataclasses import replace

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray
from cosmogen_esr.engines.calibration import Calibration
from cosmogen_esr.engines.response import fill_terms, sigma8_scale, spectrum_scale
from cosmogen_esr.engines.terms import (
    COUPLING_SCALAR_TERMS,
    COUPLING_SPECTRUM_TERMS,
    SCALAR_TERMS,
    SPECTRUM_TERMS,
)
from cosmogen_esr.likelihoods.observables import SPECTRA_SIZE, position

_OF_SPECTRA = SPECTRUM_TERMS + COUPLING_SPECTRUM_TERMS
_OF_SIGMA8 = SCALAR_TERMS + COUPLING_SCALAR_TERMS
_WANTED_LEVERAGE = 0.7  # under the limit of 1, since the posterior moves with the calibration


def _terms(calibration: Calibration, features: FloatArray) -> FloatArray:
    terms, polynomial = np.empty((len(features), len(calibration.terms))), calibration.polynomial
    for row, values in zip(terms, np.array(features), strict=True):
        fill_terms(values, polynomial, row)
    return terms


def _used(calibration: Calibration, with_spectra: bool) -> BoolArray:
    return np.isin(calibration.terms, _OF_SIGMA8) | with_spectra


def most_telling(
    calibration: Calibration, features: FloatArray, with_spectra: bool, most: int
) -> list[int]:
    """Return few rows whose runs would cover all: each is then the one of greatest leverage."""
    used = _used(calibration, with_spectra)
    root = np.linalg.qr(np.linalg.inv(calibration.whitening)[:, used], mode="r")
    whitened = _terms(calibration, features)[:, used] @ np.linalg.inv(root)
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
    terms, old = _terms(calibration, features), np.linalg.inv(calibration.whitening)
    design = np.vstack([old, terms])

    def updated(known: FloatArray, chosen: tuple[str, ...], values: FloatArray) -> FloatArray:
        is_chosen, coefficients = np.isin(calibration.terms, chosen), known.copy()
        response = np.linalg.pinv(design[:, is_chosen])[:, len(old) :]
        coefficients[is_chosen] += response @ (values - terms @ known)
        return coefficients

    sigma8 = observables[:, position("sigma8")] / [sigma8_scale(x) for x in np.array(features)]
    spectra = calibration.spectra.T.astype(float)
    if with_spectra:
        scales = np.array([[spectrum_scale(point)] for point in points])
        spectra = updated(spectra, _OF_SPECTRA, observables[:, :SPECTRA_SIZE] / scales)
    return replace(
        calibration,
        sigma8=updated(calibration.sigma8, _OF_SIGMA8, np.log(sigma8)),
        spectra=spectra.T.astype(np.float32),
        whitening=np.linalg.inv(np.linalg.qr(design, mode="r")),
    )
