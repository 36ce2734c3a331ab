"""The Planck 2018 likelihoods (Planck Collaboration V 2020, arXiv:1907.12875)."""

import math
from pathlib import Path

import numpy as np
from scipy.linalg import cholesky
from scipy.sparse import csr_array

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.observables import SIZE, position

_LITE_BINS = {"tt": 215, "te": 199, "ee": 199}
_LOWE_STEP = 1e-4  # μK² for each row of the table


def _binning(bins: dict[str, int], first_multipole: int, *files: Path) -> csr_array:
    """Return the weights that turn our ℓ(ℓ+1)C_ℓ/2π into Planck's binned C_ℓ."""
    starts, ends, weights = (np.loadtxt(file) for file in files)
    spans = [
        (spectrum, np.arange(int(starts[i]), int(ends[i]) + 1))
        for spectrum, count in bins.items()
        for i in range(count)
    ]
    rows = np.repeat(np.arange(len(spans)), [len(span) for _, span in spans])
    columns = np.concatenate([position(name, first_multipole) + span for name, span in spans])
    offsets = np.concatenate([span for _, span in spans])
    ell = first_multipole + offsets
    values = weights[offsets] * 2 * math.pi / (ell * (ell + 1))
    return csr_array((values, (rows, columns)), shape=(len(spans), SIZE))


def plik_lite(bandpowers: Path, covariance: Path, *binning: Path) -> Likelihood:
    """TT, TE and EE from ℓ = 30, with the foregrounds marginalised."""
    data = np.loadtxt(bandpowers, usecols=1)
    # One Fortran record, after its length.
    matrix = np.fromfile(covariance, "<f8", len(data) ** 2, offset=4).reshape(len(data), -1)
    # Only the lower triangle is filled, and only that is read.
    return Likelihood(_binning(_LITE_BINS, 30, *binning), data, cholesky(matrix, lower=True))


def low_ell_temperature(bandpowers: Path, *binning: Path) -> Likelihood:
    """Two Gaussian bins for TT at ℓ < 30, in place of Commander (Prince & Dunkley 2019)."""
    _, data, error = np.loadtxt(bandpowers, unpack=True)
    return Likelihood(_binning({"tt": len(data)}, 2, *binning), data, np.diag(error))


def simall(probabilities: Path) -> Likelihood:
    """EE at ℓ < 30: a table of ln L for each multipole, interpolated between its steps."""
    chi2: FloatArray = -2 * np.loadtxt(probabilities).T
    count, steps = chi2.shape
    least = chi2.min(axis=1)
    # Each ln L has one peak, so this signed root is smooth, and least squares can fit it.
    side = np.sign(np.arange(steps) - chi2.argmin(axis=1)[:, None])
    rows = np.arange(count)
    return Likelihood(
        window=csr_array((np.ones(count), (rows, position("ee", 2) + rows)), shape=(count, SIZE)),
        data=np.full(count, _LOWE_STEP / 2),  # an entry stands for the middle of its step
        cholesky=_LOWE_STEP * np.eye(count),
        table=np.ascontiguousarray(side * np.sqrt(chi2 - least[:, None])),
        floor=float(least.sum()),
    )
