"""The response of CLASS: the spectra and σ₈ as polynomials in the features."""

from collections.abc import Sequence

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Record, new_record
from cosmogen_esr.compiled import kernel
from cosmogen_esr.cosmology.parameters import INDEX
from cosmogen_esr.engines.features import FEATURE, Features
from cosmogen_esr.expressions import elementary

FEATURES = len(FEATURE)
ONE = 2 * FEATURES
"""A term's factors are places among: the features, the features clipped, and this."""
DEGREE = 3
MOST_TERMS = 80
# Products stop growing this many standard deviations out, so a fit meets no false minimum there.
_CLIP = 6.0

Polynomial = Record
_POLYNOMIAL = np.dtype(
    [
        ("centre", np.float64, FEATURES),
        ("inverse_spread", np.float64, FEATURES),
        ("terms", np.int64),
        ("factors", np.uint8, (MOST_TERMS, DEGREE)),
        ("sigma8", np.float64, MOST_TERMS),  # coefficients of ln(σ₈ / `sigma8_scale`)
        ("scaled", np.float64, ONE + 1),  # the latest value of each factor
    ],
    align=True,
)


def new_polynomial(
    centre: FloatArray, inverse_spread: FloatArray, factors: IntArray, sigma8: FloatArray
) -> Polynomial:
    terms = len(factors)
    made = new_record(_POLYNOMIAL, terms=terms)
    made.centre[: len(centre)], made.inverse_spread[: len(centre)] = centre, inverse_spread
    made.factors[:terms], made.sigma8[:terms], made.scaled[ONE] = factors, sigma8, 1
    return made


def factors_of(terms: Sequence[str]) -> IntArray:
    """Return the factors of terms such as "1", "n_s" and "angle*angle"."""
    factors = np.full((len(terms), DEGREE), ONE)
    for row, term in zip(factors, terms, strict=True):
        names = [name for name in term.split("*") if name != "1"]
        row[: len(names)] = [Features._fields.index(name) for name in names]
        row[: len(names)] += FEATURES if len(names) > 1 else 0
    return factors


@kernel
def spectrum_scale(point: FloatArray) -> float:
    """Return the factor that all spectra share, which the polynomials leave out."""
    amplitude = elementary.exp(point[INDEX.logA] - 2 * point[INDEX.tau_reio])
    return amplitude / float(point[INDEX.A_planck]) ** 2


@kernel
def sigma8_scale(features: FloatArray) -> float:
    ln_scale = features[FEATURE.logA] / 2 - features[FEATURE.gain]
    return elementary.exp(ln_scale) * float(
        features[FEATURE.growth] + features[FEATURE.extra_growth]
    )


@kernel
def fill_terms(features: FloatArray, polynomial: Polynomial, terms: FloatArray) -> None:
    scaled, factors = polynomial.scaled, polynomial.factors
    for i in range(FEATURES):
        scaled[i] = (features[i] - polynomial.centre[i]) * polynomial.inverse_spread[i]
        scaled[FEATURES + i] = min(max(scaled[i], -_CLIP), _CLIP)
    for term in range(polynomial.terms):
        terms[term] = scaled[factors[term, 0]] * scaled[factors[term, 1]] * scaled[factors[term, 2]]
