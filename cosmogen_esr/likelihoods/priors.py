"""Gaussian measurements of one number."""

import numpy as np
from scipy.sparse import csr_array

from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.observables import SIZE, position


def gaussian_prior(observable: str, mean: float, error: float) -> Likelihood:
    window = csr_array(([1.0], ([0], [position(observable)])), shape=(1, SIZE))
    return Likelihood(window, np.array([mean]), np.array([[error]]))
