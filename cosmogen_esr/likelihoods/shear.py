"""KiDS+VIKING-450's cosmic shear (Hildebrandt et al. 2020), in Limber's approximation.

It is not linear in the observables, so engines add it beside their other data.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.observables import SIZE, interpolation

REDSHIFTS = np.linspace(0, 5.975, 121)[1:]
"""The steps along the line of sight, as in the published analysis. Nothing lenses at z = 0."""
SLICES = np.array([*range(8), *range(9, 28, 2), 31, 37, 45, 57, 73, 95, 119])
"""The steps at which the power is computed. It is smooth between them, and n(z) is not."""
MULTIPOLES = np.geomspace(1, 60000, 48)

_BETWEEN_SLICES = interpolation(REDSHIFTS[SLICES], REDSHIFTS).toarray()
_ANGLES = np.radians(np.geomspace(0.5, 300, 10) / 60)  # the edges of the bins
_ALIGNMENT = 5e-14 * 2.775e11  # C₁ρ_crit of Bridle & King (2007)
_C_TERM = 1.01  # A_c, the amplitude of the pattern of additive bias, at the centre of its prior


class LightCone(NamedTuple):
    """What lensing needs of a universe. Lengths are in Mpc, and arrays are at `REDSHIFTS`."""

    distance: FloatArray
    hubble: FloatArray  # H/c
    matter: FloatArray  # 8πGρ_m a³/3c², which is Ω_m H₀²/c² if matter is conserved
    growth: FloatArray  # over today's
    Omega_m: float
    power: FloatArray  # non-linear P(k = (ℓ + ½)/χ), [slice, multipole]


@dataclass(frozen=True)
class Survey:
    sources: FloatArray  # each bin's share of its galaxies, [bin, step]
    pairs: IntArray  # the two bins of each spectrum, [2, pair]
    hankel: FloatArray  # from C_ℓ to ξ₊ and then ξ₋ in each angular bin, [multipole, angle]
    kept: IntArray  # the places of the data in [pair, angle]
    data: FloatArray  # less the additive bias
    whitening: FloatArray

    def correlations(self, cone: LightCone, alignment: float) -> FloatArray:
        """Return ξ± with the non-linear alignment model, whose amplitude is `A_IA`."""
        distance = cone.distance
        thickness = (REDSHIFTS[1] - REDSHIFTS[0]) / cone.hubble
        efficiency = _behind(self.sources) - distance * _behind(self.sources / distance)
        lensing = 1.5 * cone.matter * (1 + REDSHIFTS) * distance * efficiency
        intrinsic = -alignment * _ALIGNMENT * cone.Omega_m / (cone.growth * thickness)
        kernels = (lensing + intrinsic * self.sources) * (np.sqrt(thickness) / distance)
        weights = (kernels[self.pairs[0]] * kernels[self.pairs[1]]) @ _BETWEEN_SLICES
        return np.asarray((weights @ cone.power @ self.hankel).ravel()[self.kept])

    def residuals(self, cone: LightCone, alignment: float) -> FloatArray:
        return self.whitening @ (self.correlations(cone, alignment) - self.data)


def _behind(weights: FloatArray) -> FloatArray:
    return np.cumsum(weights[:, ::-1], axis=1)[:, ::-1]


def read_kv450(vector: Path, covariance: Path, c_term: Path, *histograms: Path) -> Survey:
    """Read the 195 points that pass the scale cuts. The covariance holds the calibration of m."""
    _, arcmin, xi, sign, first, second = np.loadtxt(vector, unpack=True)
    angle = np.searchsorted(_ANGLES, np.radians(arcmin / 60)) - 1
    pairs, pair = np.unique(np.array([first, second], int) - 1, axis=1, return_inverse=True)
    hankel, is_minus = _hankel(), sign == 2
    bias = np.where(is_minus, 0, _C_TERM**2 * np.loadtxt(c_term, usecols=3)[angle])
    matrix = np.loadtxt(covariance, usecols=2).reshape(len(xi), len(xi))
    return Survey(
        sources=np.array([_sources(path) for path in histograms]),
        pairs=pairs,
        hankel=hankel,
        kept=pair.ravel() * hankel.shape[1] + is_minus * (len(_ANGLES) - 1) + angle,
        data=xi - bias,
        whitening=np.linalg.inv(np.linalg.cholesky(matrix)),
    )


def _sources(histogram: Path) -> FloatArray:
    lower_edges, density = np.loadtxt(histogram, unpack=True)
    shares = np.interp(REDSHIFTS, lower_edges + (lower_edges[1] - lower_edges[0]) / 2, density)
    return np.asarray(shares / shares.sum())


def _hankel() -> FloatArray:
    """Return ∫ ℓ dℓ/2π of a spline through C_ℓ, times J₀ or J₄ averaged over each annulus."""
    from scipy.interpolate import CubicSpline  # slow to load, and other data need neither
    from scipy.special import j0, j1

    ell = np.concatenate([np.geomspace(1, 400, 400, endpoint=False), np.arange(400, 60001, 8)])
    x = ell * _ANGLES[:, None]
    j2 = 2 * j1(x) / x - j0(x)
    primitives = np.array([x * j1(x), (x - 8 / x) * j1(x) - 8 * j2])  # of xJ₀ and xJ₄
    averages = np.diff(primitives, axis=1) / np.diff(x**2 / 2, axis=0)
    steps = np.convolve(np.diff(ell), [0.5, 0.5])
    # The spline is of ℓC_ℓ, which is nearly flat.
    spline = CubicSpline(np.log(MULTIPOLES), np.diag(MULTIPOLES))(np.log(ell))
    return np.asarray(spline.T @ (averages.reshape(-1, len(ell)) * steps).T / (2 * math.pi))


def linear_part() -> Likelihood:
    """Return what holds a survey's place among the other likelihoods, with a χ² of 0."""
    return Likelihood(csr_array((1, SIZE)), np.zeros(1), np.ones(1))
