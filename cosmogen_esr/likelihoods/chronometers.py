"""H(z) from the ages of passive galaxies."""

from pathlib import Path

import numpy as np

from cosmogen_esr.likelihoods.measurements import Measurements


def favale(table: Path, budget: Path) -> Measurements:
    """The compilation of Favale et al. (2023), with the systematics of Moresco et al. (2020).

    Moresco's 15 values share an initial mass function and a model of stellar populations, each
    of which moves them all together.
    """
    z, hubble, error, is_morescos = np.loadtxt(table, unpack=True)
    nodes, *percentages = np.loadtxt(budget, usecols=(0, 1, 4), unpack=True)
    shifts = np.array([is_morescos * hubble * np.interp(z, nodes, p) / 100 for p in percentages])
    covariance = shifts.T @ shifts
    np.fill_diagonal(covariance, error**2)  # the errors include the systematics already
    return Measurements(z, np.full(len(z), "H"), hubble, covariance, np.zeros(len(z), np.bool_))
