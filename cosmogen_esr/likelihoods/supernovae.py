"""Type Ia supernovae. Their absolute magnitude is an offset, which is marginalised over."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, inv

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.likelihoods.measurements import CALIBRATOR, Measurements

_HUBBLE_FLOW = 0.01  # Pantheon+ leaves out lower redshifts, where peculiar velocities dominate
_BINS = 24  # in ln z


def _hubble_diagram(
    z: FloatArray, heliocentric: FloatArray, magnitude: FloatArray, covariance: FloatArray
) -> Measurements:
    # d_L = (1 + heliocentric) D_M(z), whereas the curve mu has 1 + z.
    value = magnitude - 5 * np.log10((1 + heliocentric) / (1 + z))
    return Measurements(z, np.full(len(z), "mu"), value, covariance, np.ones(len(z), np.bool_))


def _flat_matrix(file: Path) -> FloatArray:
    """Read a matrix that is given as its size and then one entry a line."""
    numbers = np.loadtxt(file)
    return numbers[1:].reshape(int(numbers[0]), -1)


def _pantheon(table: Path, covariance: Path, calibrated: bool) -> Measurements:
    rows = np.genfromtxt(table, names=True)
    z, magnitude = rows["zHD"], rows["m_b_corr"]
    diagram = _hubble_diagram(z, rows["zHEL"], magnitude, _flat_matrix(covariance))
    is_calibrator = (rows["IS_CALIBRATOR"] == 1) & calibrated
    return diagram._replace(
        quantity=np.where(is_calibrator, CALIBRATOR, diagram.quantity),
        value=np.where(is_calibrator, magnitude - rows["CEPH_DIST"], diagram.value),
    ).only((z > _HUBBLE_FLOW) | is_calibrator)


def pantheon_plus(table: Path, covariance: Path) -> Measurements:
    return _pantheon(table, covariance, calibrated=False)


def pantheon_plus_shoes(table: Path, covariance: Path) -> Measurements:
    """Cepheids give the distances of the calibrators' hosts (Brout et al. 2022)."""
    return _pantheon(table, covariance, calibrated=True)


def union3(table: Path, covariance: Path) -> Measurements:
    z, heliocentric, modulus = np.loadtxt(table, usecols=(1, 2, 4), unpack=True)
    return _hubble_diagram(z, heliocentric, modulus, _flat_matrix(covariance))


def dovekie(table: Path, precision: Path) -> Measurements:
    """The release holds a triangle of the inverse covariance, which no cut may be applied to."""
    z, heliocentric, modulus = np.loadtxt(
        table, comments=("#", "VARNAMES:"), usecols=(3, 4, 5), unpack=True
    )
    upper = np.zeros((len(z), len(z)))
    with np.load(precision) as arrays:
        upper[np.triu_indices(len(z))] = arrays["cov"]
    return _hubble_diagram(z, heliocentric, modulus, inv(upper + np.triu(upper, 1).T))


class Excess(NamedTuple):
    """The data less a model and its best offset, in bins."""

    z: FloatArray
    excess: FloatArray
    error: FloatArray  # without the part that all bins share
    offset: float
    chi2: float


def binned_excess(diagram: Measurements, observables: FloatArray) -> Excess:
    diagram = diagram.only(diagram.quantity != CALIBRATOR)
    likelihood, ln_z = diagram.likelihood(), np.log(diagram.z)
    excess = likelihood.data - likelihood.window @ observables
    pull = cho_solve((likelihood.cholesky, True), np.ones(len(ln_z)))
    offset = float(pull @ excess / pull.sum())
    bins = np.digitize(ln_z, np.linspace(ln_z.min(), ln_z.max(), _BINS + 1)[1:-1])
    weights = (bins == np.unique(bins)[:, None]) / np.diag(diagram.covariance)
    weights /= weights.sum(axis=1, keepdims=True)
    variances = ((weights @ diagram.covariance) * weights).sum(axis=1) - 1 / pull.sum()
    chi2 = float((likelihood.whitened(excess[:, None]) ** 2).sum())
    return Excess(np.exp(weights @ ln_z), weights @ excess - offset, variances**0.5, offset, chi2)
