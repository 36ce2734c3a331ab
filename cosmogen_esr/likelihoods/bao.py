"""Baryon acoustic oscillations."""

from pathlib import Path

import numpy as np

from cosmogen_esr.likelihoods.measurements import Measurements


def desi(means: Path, covariance: Path) -> Measurements:
    z, value = np.loadtxt(means, usecols=(0, 1), unpack=True)
    quantity = np.loadtxt(means, usecols=2, dtype="U10")
    return Measurements(z, quantity, value, np.loadtxt(covariance), np.zeros(len(z), np.bool_))
