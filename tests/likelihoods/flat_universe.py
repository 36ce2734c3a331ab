"""A background from SciPy alone: flat, with matter and w0wa dark energy."""

from typing import NamedTuple

import numpy as np
from scipy.integrate import quad
from scipy.optimize import least_squares

from cosmogen_esr.likelihoods.curves import curves_from
from cosmogen_esr.likelihoods.observables import CURVES_START, ROOTS, SIZE

LIGHT = 299792.458
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)


class Universe(NamedTuple):
    Omega_m: float = 0.3
    H0: float = 70.0
    r_drag: float = 147.0
    w0: float = -1.0
    wa: float = 0.0

    def hubble(self, z):
        dark = (1 + z) ** (3 * (1 + self.w0 + self.wa)) * np.exp(-3 * self.wa * z / (1 + z))
        return self.H0 * np.sqrt(self.Omega_m * (1 + z) ** 3 + (1 - self.Omega_m) * dark)

    def distance(self, z):
        return quad(lambda x: LIGHT / self.hubble(x), 0, z, epsrel=1e-11)[0]

    def fsigma8(self, z):
        """Any smooth curve will do."""
        return (
            0.8 * (self.Omega_m * (1 + z) ** 3 * (self.H0 / self.hubble(z)) ** 2) ** 0.55 / (1 + z)
        )

    def predict(self, quantity, z):
        """Return one quantity from its definition, with no interpolation."""
        transverse, radial = self.distance(z), LIGHT / self.hubble(z)
        return {
            "H": lambda: self.hubble(z),
            "DM_over_rs": lambda: transverse / self.r_drag,
            "DH_over_rs": lambda: radial / self.r_drag,
            "DV_over_rs": lambda: (z * transverse**2 * radial) ** (1 / 3) / self.r_drag,
            "mu": lambda: 5 * np.log10((1 + z) * transverse) + 25,
            "fsigma8": lambda: self.fsigma8(z),
        }[quantity]()

    def observables(self):
        z, half = ROOTS**-2 - 1, (1 - ROOTS[:, None]) / 2
        s = 1 - half * (1 + _NODES)
        distance = (half * 2 * LIGHT / (s**3 * self.hubble(s**-2 - 1))) @ _WEIGHTS
        vector = np.zeros(SIZE)
        vector[CURVES_START:] = curves_from(self.hubble(z), distance, self.fsigma8(z), self.r_drag)
        return vector


def residuals(likelihood, observables):
    return likelihood.whitened((likelihood.window @ observables - likelihood.data)[:, None])[:, 0]


def chi2(likelihood, observables):
    return (residuals(likelihood, observables) ** 2).sum()


def best_fit(likelihoods, *names):
    """Return the best universe with these parameters free, and its χ²."""

    def universe(values):
        return Universe(**dict(zip(names, values, strict=True)))

    def stacked(values):
        observables = universe(values).observables()
        return np.concatenate([residuals(likelihood, observables) for likelihood in likelihoods])

    fit = least_squares(stacked, [getattr(Universe(), name) for name in names], x_scale="jac")
    return universe(fit.x), 2 * fit.cost
