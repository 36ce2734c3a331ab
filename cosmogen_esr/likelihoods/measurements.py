"""Values of the curves at given redshifts: the form of all data that can be cut."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky
from scipy.sparse import csr_array, vstack

from cosmogen_esr.arrays import BoolArray, FloatArray
from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.observables import CURVES, SIZE, curve_window

CALIBRATOR = "calibrator"
"""The quantity of a row that measures the common offset alone: its distance is known."""


class Measurements(NamedTuple):
    z: FloatArray
    quantity: NDArray[np.str_]  # one of `CURVES`, or `CALIBRATOR`
    value: FloatArray
    covariance: FloatArray  # a matrix or, if that is diagonal, the variances
    shares_offset: BoolArray  # the rows that have one unknown number added to them

    def only(self, kept: BoolArray) -> "Measurements":
        if kept.all():
            return self
        covariance = self.covariance[np.ix_(*[kept] * self.covariance.ndim)]
        z, quantity, value = self.z[kept], self.quantity[kept], self.value[kept]
        return Measurements(z, quantity, value, covariance, self.shares_offset[kept])

    def likelihood(self) -> Likelihood:
        window, offset = self._window()
        is_diagonal = self.covariance.ndim == 1
        factor = np.sqrt(self.covariance) if is_diagonal else cholesky(self.covariance, lower=True)
        free_offset = self.shares_offset.astype(np.float64) if self.shares_offset.any() else None
        return Likelihood(window, self.value - offset, factor, free_offset=free_offset)

    def _window(self) -> tuple[csr_array, FloatArray]:
        groups = [np.flatnonzero(self.quantity == name) for name in (*CURVES, CALIBRATOR)]
        parts = [curve_window(name, self.z[groups[i]]) for i, name in enumerate(CURVES)]
        parts.append((csr_array((len(groups[-1]), SIZE)), np.zeros(len(groups[-1]))))
        order = np.argsort(np.concatenate(groups))
        windows, offsets = zip(*parts, strict=True)
        return csr_array(vstack(windows))[order], np.concatenate(offsets)[order]
