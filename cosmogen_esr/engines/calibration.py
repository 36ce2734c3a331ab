"""Regress CLASS's runs on the features, and know which settings the result covers."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.cache import PACKAGE, cache_folder, replacing
from cosmogen_esr.compiled import kernel
from cosmogen_esr.cosmology.background import expand, new_expansion
from cosmogen_esr.cosmology.parameters import INDEX, NAMES, NEUTRINO_MASS, PLANCK, Cosmology
from cosmogen_esr.engines.class_build import class_identity
from cosmogen_esr.engines.class_solver import shared_input
from cosmogen_esr.engines.data import real_data
from cosmogen_esr.engines.design import SPREAD, DesignPoint
from cosmogen_esr.engines.features import SMOOTH_FEATURES, Features, measure
from cosmogen_esr.engines.response import (
    FEATURES,
    ONE,
    Polynomial,
    factors_of,
    fill_terms,
    new_polynomial,
    sigma8_scale,
    spectrum_scale,
)
from cosmogen_esr.engines.terms import COUPLING_SCALAR_TERMS, SCALAR_TERMS, SPECTRUM_TERMS
from cosmogen_esr.likelihoods.observables import SPECTRA_SIZE, position
from cosmogen_esr.settings.choices import Perturbations
from cosmogen_esr.settings.schema import Campaign

_COVERED_SPREADS = 2.0
_MAX_LEVERAGE = 1.0  # beyond it, a prediction is less certain than one run of CLASS


@dataclass(frozen=True)
class Coverage:
    """The settings that one calibration serves."""

    perturbations: Perturbations
    centre: Cosmology[float] = PLANCK
    neutrino_mass: float = NEUTRINO_MASS

    @property
    def is_shipped(self) -> bool:
        return self == Coverage(self.perturbations)

    @property
    def runs(self) -> int:
        """How many CLASS runs it takes. The default, which most results rest on, gets more."""
        return 360 if self == Coverage("ppf") else 200

    @property
    def key(self) -> str:
        recipe = (
            self,
            class_identity(),
            shared_input(self.perturbations, self.neutrino_mass),
            self.runs,
            SPECTRUM_TERMS,
            SCALAR_TERMS,
        )
        return f"{self.perturbations}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"

    @property
    def cached_file(self) -> Path:
        return cache_folder("calibrations") / f"{self.key}.npz"

    @property
    def file(self) -> Path:
        if self.is_shipped:
            return PACKAGE / "engines" / "calibrations" / f"{self.perturbations}.npz"
        return self.cached_file


def coverage_of(campaign: Campaign) -> Coverage:
    """Centre on Planck's values, but for a parameter that the campaign keeps far from its own."""
    centre = []
    for name, planck, spread in zip(NAMES, PLANCK, SPREAD, strict=True):
        nearest = float(np.clip(planck, *campaign.parameters.bounds(name)))
        is_covered = spread == 0 or abs(nearest - planck) <= _COVERED_SPREADS * spread
        centre.append(planck if is_covered else nearest)
    coverage = Coverage(campaign.perturbations, Cosmology(*centre), campaign.neutrino_mass)
    is_needed = not coverage.is_shipped and real_data(campaign).needs_response
    return coverage if is_needed else Coverage(campaign.perturbations)


@dataclass(frozen=True)
class Calibration:
    centre: FloatArray
    inverse_spread: FloatArray
    terms: NDArray[np.str_]
    sigma8: FloatArray
    neutrino_mass: FloatArray
    spectra: NDArray[np.float32]  # [observable, term]
    whitening: FloatArray  # of the terms among the runs: a point's leverage is |terms @ this|²

    @cached_property
    def _factors(self) -> IntArray:
        return factors_of(self.terms.tolist())

    @property
    def polynomial(self) -> Polynomial:
        return new_polynomial(self.centre, self.inverse_spread, self._factors, self.sigma8)

    @cached_property
    def _whitenings(self) -> list[tuple[BoolArray, FloatArray]]:
        """The terms that are used, and their whitening: without spectra, and with them."""
        design = np.linalg.inv(self.whitening)
        is_scalar = np.isin(self.terms, SCALAR_TERMS + COUPLING_SCALAR_TERMS)
        choices = is_scalar, np.ones_like(is_scalar)
        return [(used, np.linalg.inv(np.linalg.qr(design[:, used], mode="r"))) for used in choices]

    def terms_at(self, features: FloatArray) -> FloatArray:
        return _terms(features, self.polynomial)

    def whitened(self, features: FloatArray, with_spectra: bool) -> FloatArray:
        """Return the terms of rows of features, such that their squares sum to the leverage."""
        is_used, whitening = self._whitenings[with_spectra]
        return self.terms_at(features)[:, is_used] @ whitening

    def covers(self, features: FloatArray, with_spectra: bool) -> BoolArray:
        """Return which rows of features lie among the runs, where the regression is accurate."""
        with np.errstate(invalid="ignore", over="ignore"):  # a rejected model's features are junk
            leverage = (self.whitened(features, with_spectra) ** 2).sum(axis=1)
        return np.asarray(leverage < _MAX_LEVERAGE)

    def with_fixed(self, fixed: Mapping[str, float]) -> tuple[Polynomial, FloatArray]:
        """Return the polynomial and its spectra, with fixed parameters folded into fewer terms."""
        polynomial, factors = self.polynomial, self._factors
        features = np.array([fixed.get(name, np.nan) for name in Features._fields])
        fill_terms(features, polynomial, np.empty(len(self.terms)))
        is_fixed = np.append(np.tile(np.isfinite(features), 2), True)[factors]
        weights = np.where(is_fixed, polynomial.scaled[factors], 1).prod(axis=1)
        remaining = np.sort(np.where(is_fixed, ONE, factors), axis=1)
        factors, merged_into = np.unique(remaining, axis=0, return_inverse=True)
        merge = weights[:, None] * (merged_into.reshape(-1, 1) == np.arange(len(factors)))
        folded = new_polynomial(self.centre, self.inverse_spread, factors, self.sigma8 @ merge)
        return folded, self.spectra @ merge

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            np.savez_compressed(temporary, **asdict(self))


@cache
def load_calibration(coverage: Coverage) -> Calibration:
    with np.load(coverage.file) as arrays:
        return Calibration(**arrays)


def _terms(features: FloatArray, polynomial: Polynomial) -> FloatArray:
    terms = np.empty((len(features), polynomial.terms))
    _fill_all_terms(features, polynomial, terms)
    return terms


@kernel
def _fill_all_terms(features: FloatArray, polynomial: Polynomial, terms: FloatArray) -> None:
    for row in range(len(features)):
        fill_terms(features[row], polynomial, terms[row])


def features_of(runs: Sequence[DesignPoint], neutrino_mass: float) -> FloatArray:
    features, expansion = np.empty((len(runs), FEATURES)), new_expansion(neutrino_mass)
    for run, row in zip(runs, features, strict=True):
        point = np.array(run.cosmology)
        matter = point[INDEX.omega_b] + point[INDEX.omega_cdm]
        expand(run.history.at_background_nodes, point[INDEX.h], matter, expansion)
        measure(point, expansion, row)
    return features


def responses_of(
    points: Iterable[ArrayLike], features: FloatArray, observables: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return what the polynomials stand for in each run: the spectra, and ln σ₈, without scales."""
    scales = np.array([[spectrum_scale(np.array(point, float))] for point in points])
    sigma8 = observables[:, position("sigma8")] / np.array([sigma8_scale(f) for f in features])
    return observables[:, :SPECTRA_SIZE] / scales, np.log(sigma8)


def solve(
    terms: FloatArray, names: Sequence[str], chosen: Sequence[str], values: FloatArray
) -> FloatArray:
    """Return the least-squares coefficients of the chosen terms, and 0 for the others."""
    is_chosen = np.isin(names, chosen)
    coefficients = np.zeros((len(names), *values.shape[1:]))
    coefficients[is_chosen] = np.linalg.lstsq(terms[:, is_chosen], values)[0]
    return coefficients


def regress(
    runs: Sequence[DesignPoint], neutrino_mass: float, observables: FloatArray
) -> Calibration:
    """Fit the polynomials to CLASS's observables, [run, observable], by least squares."""
    features = features_of(runs, neutrino_mass)
    names = list(dict.fromkeys(SPECTRUM_TERMS + SCALAR_TERMS))
    smooth = features[:, :SMOOTH_FEATURES]
    centre, inverse_spread = smooth.mean(axis=0), 1 / smooth.std(axis=0)
    unfitted = new_polynomial(centre, inverse_spread, factors_of(names), np.zeros(len(names)))
    terms = _terms(features, unfitted)
    spectra, ln_sigma8 = responses_of([run.cosmology for run in runs], features, observables)
    return Calibration(
        centre=centre,
        inverse_spread=inverse_spread,
        terms=np.array(names),
        sigma8=solve(terms, names, SCALAR_TERMS, ln_sigma8),
        neutrino_mass=np.array(neutrino_mass),
        spectra=solve(terms, names, SPECTRUM_TERMS, spectra).T.astype(np.float32),
        whitening=np.linalg.inv(np.linalg.qr(terms, mode="r")),
    )
