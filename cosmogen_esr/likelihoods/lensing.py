"""Band powers of the CMB's lensing."""

import math
from pathlib import Path

import numpy as np
from scipy.linalg import cholesky
from scipy.sparse import csr_array

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.observables import MULTIPOLES, SIZE, position

_PLANCK_CORRECTED_BY = ("tt", "ee", "te", "pp")
_ACT_BASELINE = slice(2, -6)  # L = 40 to 763
_ACT_SIMULATIONS = 796
# The band powers of Planck's best fit, from CLASS. The noisy data would not do in their place.
_ACT_FIDUCIAL = 1e-8 * np.array([20.7, 17.6, 13.9, 10.5, 7.82, 5.85, 4.39, 3.28, 2.46, 1.86])


def _without_calibration(
    window: FloatArray, data: FloatArray, covariance: FloatArray, fiducial: FloatArray
) -> Likelihood:
    """Undo the 1/A_planck² of our pp to first order: a map's gain does not scale the potential."""
    window[:, position("A_planck")] = 2 * fiducial
    return Likelihood(csr_array(window), data + 2 * fiducial, cholesky(covariance, lower=True))


def planck(bandpowers: Path, covariance: Path, correction: Path, *windows: Path) -> Likelihood:
    """The conservative range, with the estimator's linear response to the spectra.

    The windows are each bin's own, and then each bin's response.
    """
    data, amplitude = np.loadtxt(bandpowers, usecols=(4, 6), unpack=True)
    window = np.zeros((len(data), SIZE))
    for row, own, response in zip(window, windows[: len(data)], windows[len(data) :], strict=True):
        for spectra, file in ((("pp",), own), (_PLANCK_CORRECTED_BY, response)):
            ell, *weights = np.loadtxt(file, unpack=True)
            for spectrum, weight in zip(spectra, weights, strict=True):
                row[position(spectrum) + ell.astype(np.int64)] += weight
    corrected = data + np.loadtxt(correction, usecols=1)
    return _without_calibration(window, corrected, np.loadtxt(covariance), data / amplitude)


def act(bandpowers: Path, covariance: Path, binning: Path) -> Likelihood:
    """ACT DR6's baseline, with the covariance that is marginalised over the primary CMB."""
    data = np.loadtxt(bandpowers)[_ACT_BASELINE]
    weights = np.loadtxt(binning)[_ACT_BASELINE, : len(MULTIPOLES)]
    window = np.zeros((len(data), SIZE))
    window[:, position("pp") + MULTIPOLES] = weights * math.pi / 2  # to the convergence's C_L
    hartlap = (_ACT_SIMULATIONS - len(data) - 2) / (_ACT_SIMULATIONS - 1)
    matrix = np.loadtxt(covariance)[_ACT_BASELINE, _ACT_BASELINE] / hartlap
    return _without_calibration(window, data, matrix, _ACT_FIDUCIAL)
