"""What engines predict and data respond to: one vector, with named parts."""

from typing import Generic, NamedTuple

import numpy as np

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


SCALARS = Scalars._fields
SIZE = SPECTRA_SIZE + len(SCALARS)


def position(name: str, multipole: int = 0) -> int:
    """Return the place of a scalar, or of one multipole of a spectrum, in the vector."""
    if name in SCALARS:
        return SPECTRA_SIZE + SCALARS.index(name)
    return SPECTRA.index(name) * len(MULTIPOLES) + multipole
