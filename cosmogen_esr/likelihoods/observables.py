"""What engines predict and data respond to: one vector, with named parts."""

from typing import Generic, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology.parameters import Value

L_MAX = 2508
SPECTRA = ("tt", "te", "ee", "pp")
"""Lensed ℓ(ℓ+1)C_ℓ/2π in μK², and [ℓ(ℓ+1)]²C_ℓ/2π of the lensing potential; all over A_planck²."""
MULTIPOLES = np.arange(L_MAX + 1)
SPECTRA_SIZE = len(SPECTRA) * len(MULTIPOLES)


class Scalars(NamedTuple, Generic[Value]):
    """The observables that follow the spectra."""

    H0: Value  # km/s/Mpc
    Omega_m: Value  # with the massive neutrino
    sigma8: Value
    S8: Value
    r_drag: Value  # Mpc
    A_planck: Value
    omega_b: Value


class Curves(NamedTuple, Generic[Value]):
    """The observables that follow the scalars: functions of redshift, given at `ROOTS`.

    Each is stored without its leading dependence on z, which `curve_window` puts back.
    """

    H: Value  # km/s/Mpc
    DM_over_rs: Value
    DH_over_rs: Value
    DV_over_rs: Value
    mu: Value  # the distance modulus
    fsigma8: Value


SCALARS = Scalars._fields
CURVES = Curves._fields
MAX_REDSHIFT = 100.0
ROOTS = np.linspace((1 + MAX_REDSHIFT) ** -0.5, 1, 241)
"""The values of s = √a at which the curves are given."""
CURVES_START = SPECTRA_SIZE + len(SCALARS)
SIZE = CURVES_START + len(CURVES) * len(ROOTS)


def position(name: str, multipole: int = 0) -> int:
    """Return the place of a scalar, of a curve's start, or of one multipole of a spectrum."""
    if name in SCALARS:
        return SPECTRA_SIZE + SCALARS.index(name)
    if name in CURVES:
        return CURVES_START + CURVES.index(name) * len(ROOTS)
    return SPECTRA.index(name) * len(MULTIPOLES) + multipole


def interpolation(nodes: FloatArray, at: FloatArray) -> csr_array:
    """Return the weights, [point, node], of the cubic through the four nearest nodes."""
    first = np.clip(np.searchsorted(nodes, at) - 2, 0, len(nodes) - 4)
    near = first[:, None] + np.arange(4)
    weights = np.ones(near.shape)
    for own, other in zip(*np.nonzero(~np.eye(4, dtype=np.bool_)), strict=True):
        x, y = nodes[near[:, own]], nodes[near[:, other]]
        weights[:, own] *= (at - y) / (x - y)
    rows = np.repeat(np.arange(len(at)), 4)
    return csr_array((weights.ravel(), (rows, near.ravel())), shape=(len(at), len(nodes)))


def curve_window(name: str, z: FloatArray) -> tuple[csr_array, FloatArray]:
    """Return the window and offset with which a curve at z is `window @ observables + offset`."""
    s = (1 + z) ** -0.5
    span = z * s * s / (1 + s)  # 1 - s, with all its digits
    factor = Curves(
        H=s**-3,
        DM_over_rs=span,
        DH_over_rs=s**3,
        DV_over_rs=np.cbrt(z * span**2) * s,
        mu=np.ones(len(z)),
        fsigma8=s * s,
    )[CURVES.index(name)]
    weights = interpolation(ROOTS, s).tocoo()
    entries = weights.data * factor[weights.row], (weights.row, position(name) + weights.col)
    offset = 5 * np.log10(span * (1 + z)) + 25 if name == "mu" else np.zeros(len(z))
    return csr_array(entries, shape=(len(z), SIZE)), offset
