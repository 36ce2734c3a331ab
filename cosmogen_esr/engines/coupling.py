"""The correction that makes a calibration hold where matter exchanges energy with the vacuum.

Its terms vanish without a coupling, so ΛCDM stays as the calibration has it.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cache import PACKAGE, replacing
from cosmogen_esr.engines.calibration import Calibration, features_of, responses_of, solve
from cosmogen_esr.engines.design import DesignPoint
from cosmogen_esr.engines.features import SMOOTH_FEATURES
from cosmogen_esr.engines.terms import COUPLING_SCALAR_TERMS, COUPLING_SPECTRUM_TERMS

COUPLING_RUNS = 80
_FILE = PACKAGE / "engines" / "calibrations" / "coupled.npz"


@dataclass(frozen=True)
class Coupling:
    terms: NDArray[np.str_]
    features: FloatArray  # of its runs, [run, feature]
    sigma8: FloatArray
    spectra: NDArray[np.float32]  # [observable, term]

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            np.savez_compressed(temporary, **asdict(self))


@cache
def shipped_coupling() -> Coupling:
    with np.load(_FILE) as arrays:
        return Coupling(**arrays)


def coupling_key() -> str:
    return hashlib.sha256(_FILE.read_bytes()).hexdigest()[:12]


def with_coupling(base: Calibration, coupling: Coupling) -> Calibration:
    """Return a calibration with the correction's terms, and a range that includes its runs."""
    if len(base.centre) > SMOOTH_FEATURES:
        return base
    sizes = np.sqrt((coupling.features[:, SMOOTH_FEATURES:] ** 2).mean(axis=0))
    joined = replace(
        base,
        centre=np.append(base.centre, np.zeros(len(sizes))),
        inverse_spread=np.append(base.inverse_spread, 1 / sizes),
        terms=np.append(base.terms, coupling.terms),
        sigma8=np.append(base.sigma8, coupling.sigma8),
        spectra=np.hstack([base.spectra, coupling.spectra]),
    )
    old = np.pad(np.linalg.inv(base.whitening), [(0, 0), (0, len(coupling.terms))])
    runs = np.vstack([old, joined.terms_at(coupling.features)])
    return replace(joined, whitening=np.linalg.inv(np.linalg.qr(runs, mode="r")))


def regress_coupling(
    runs: Sequence[DesignPoint], base: Calibration, observables: FloatArray
) -> Coupling:
    """Fit what `base` misses of CLASS's observables, [run, observable], by least squares."""
    features = features_of(runs, float(base.neutrino_mass))
    names = list(dict.fromkeys(COUPLING_SPECTRUM_TERMS + COUPLING_SCALAR_TERMS))
    nothing = np.zeros((len(base.spectra), len(names)), np.float32)
    unfitted = Coupling(np.array(names), features, np.zeros(len(names)), nothing)
    old, new = np.hsplit(with_coupling(base, unfitted).terms_at(features), [len(base.terms)])
    spectra, ln_sigma8 = responses_of([run.cosmology for run in runs], features, observables)
    missed = solve(new, names, COUPLING_SPECTRUM_TERMS, spectra - old @ base.spectra.T)
    sigma8 = solve(new, names, COUPLING_SCALAR_TERMS, ln_sigma8 - old @ base.sigma8)
    return replace(unfitted, sigma8=sigma8, spectra=missed.T.astype(np.float32))
