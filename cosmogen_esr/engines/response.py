"""The response of CLASS: observables as polynomials in the features."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import kernel
from cosmogen_esr.cosmology.background import OMEGA_NU, Expansion, new_expansion
from cosmogen_esr.cosmology.parameters import INDEX
from cosmogen_esr.engines.features import FEATURE, Features, measure
from cosmogen_esr.likelihoods.likelihood import dot
from cosmogen_esr.likelihoods.observables import SCALARS, Scalars

FEATURES = len(FEATURE)
ONE = 2 * FEATURES
"""A term's factors are places among: the features, the features clipped, and this."""
DEGREE = 3
# Products stop growing this many standard deviations out, so a fit meets no false minimum there.
_CLIP = 6.0

SCALAR = Scalars(*range(len(SCALARS)))


class Polynomial(NamedTuple):
    centre: FloatArray  # of each feature
    inverse_spread: FloatArray
    factors: IntArray  # [term, DEGREE]
    sigma8: FloatArray  # coefficients of ln(σ₈ / `sigma8_scale`)
    r_drag: FloatArray  # and of ln(r_drag)


class Predictor(NamedTuple):
    polynomial: Polynomial
    expansion: Expansion
    features: FloatArray
    scaled: FloatArray
    inputs: FloatArray  # the terms, the scalar observables, 1 and, if there is room, the point


def factors_of(terms: Sequence[str]) -> IntArray:
    """Return the factors of terms such as "1", "n_s" and "angle*angle"."""
    factors = np.full((len(terms), DEGREE), ONE)
    for row, term in zip(factors, terms, strict=True):
        names = [name for name in term.split("*") if name != "1"]
        row[: len(names)] = [Features._fields.index(name) for name in names]
        row[: len(names)] += FEATURES if len(names) > 1 else 0
    return factors


def new_predictor(polynomial: Polynomial, inputs: int) -> Predictor:
    return Predictor(
        polynomial, new_expansion(), np.zeros(FEATURES), np.ones(ONE + 1), np.ones(inputs)
    )


@kernel
def spectrum_scale(point: FloatArray) -> float:
    """Return the factor that all spectra share, which the polynomials leave out."""
    return (
        math.exp(point[INDEX.logA] - 2 * point[INDEX.tau_reio]) / float(point[INDEX.A_planck]) ** 2
    )


@kernel
def sigma8_scale(features: FloatArray) -> float:
    return math.exp(features[FEATURE.logA] / 2) * float(features[FEATURE.growth])


@kernel
def fill_terms(
    features: FloatArray, polynomial: Polynomial, scaled: FloatArray, terms: FloatArray
) -> None:
    for i in range(FEATURES):
        scaled[i] = (features[i] - polynomial.centre[i]) * polynomial.inverse_spread[i]
        scaled[FEATURES + i] = min(max(scaled[i], -_CLIP), _CLIP)
    factors = polynomial.factors
    for term in range(len(factors)):
        first, second, third = (
            np.uint64(factors[term, 0]),
            np.uint64(factors[term, 1]),
            np.uint64(factors[term, 2]),
        )
        terms[term] = scaled[first] * scaled[second] * scaled[third]


@kernel
def predict(density: FloatArray, point: FloatArray, predictor: Predictor) -> None:
    """Fill in the inputs of a scorer, for a history given at the background's nodes."""
    polynomial, inputs = predictor.polynomial, predictor.inputs
    measure(density, point, predictor.expansion, predictor.features)
    fill_terms(predictor.features, polynomial, predictor.scaled, inputs)
    terms, scale = len(polynomial.factors), spectrum_scale(point)
    ln_sigma8, ln_r_drag = dot(polynomial.sigma8, inputs), dot(polynomial.r_drag, inputs)
    for term in range(terms):
        inputs[term] *= scale
    omega_m = (point[INDEX.omega_b] + point[INDEX.omega_cdm] + OMEGA_NU) / point[INDEX.h] ** 2
    sigma8 = sigma8_scale(predictor.features) * math.exp(ln_sigma8)
    inputs[terms + SCALAR.H0] = 100 * point[INDEX.h]
    inputs[terms + SCALAR.Omega_m] = omega_m
    inputs[terms + SCALAR.sigma8] = sigma8
    inputs[terms + SCALAR.S8] = sigma8 * math.sqrt(omega_m / 0.3)
    inputs[terms + SCALAR.r_drag] = math.exp(ln_r_drag)
    inputs[terms + SCALAR.A_planck] = point[INDEX.A_planck]
    inputs[terms + SCALAR.omega_b] = point[INDEX.omega_b]
    tail = inputs[terms + len(SCALAR) + 1 :]
    for i in range(len(tail)):
        tail[i] = point[i]
