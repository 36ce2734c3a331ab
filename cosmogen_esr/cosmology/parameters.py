"""The cosmological parameters, and what is held fixed in every model."""

from typing import Generic, NamedTuple, TypeVar

Value = TypeVar("Value")

T_CMB = 2.7255  # K
N_UR = 2.0328  # massless neutrinos; with the massive one, N_eff = 3.046
NEUTRINO_MASS = 0.06  # eV; the default
NEUTRINO_TEMPERATURE = 0.71611  # of the massive one, in units of T_CMB; CLASS's default


class Cosmology(NamedTuple, Generic[Value]):
    """One entry for each parameter that is not the formula's. Arrays of them keep this order."""

    h: Value
    omega_cdm: Value
    omega_b: Value
    n_s: Value
    tau_reio: Value
    logA: Value  # ln(1e10 A_s)
    A_planck: Value


NAMES = Cosmology._fields
INDEX = Cosmology(*range(len(NAMES)))

# Planck 2018 VI, Table 2, TT,TE,EE+lowE.
PLANCK = Cosmology(0.6727, 0.1202, 0.02236, 0.9649, 0.0544, 3.045, 1.0)

# Wide enough for any real prior; a value beyond them is a slip, such as H0 for h.
LIMITS = Cosmology(
    h=(0.2, 2.0),
    omega_cdm=(0.001, 1.0),
    omega_b=(0.005, 0.1),
    n_s=(0.5, 1.5),
    tau_reio=(0.004, 0.8),
    logA=(1.0, 5.0),
    A_planck=(0.8, 1.2),
)
