"""Fair rankings of fitted models: the description length and the evidence.

The description length is that of Bartlett, Desmond & Ferreira (arXiv:2211.11461, Eq. 6).
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from cosmogen_esr.arrays import BoolArray, Columns, FloatArray, IntArray
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.cosmology.priors import axis_names, bits_of, free_masks, held_masks
from cosmogen_esr.cosmology.region import AXES
from cosmogen_esr.cosmology.space import ANSATZE
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.columns import parameter_bits
from cosmogen_esr.engines.search.best import BestFits
from cosmogen_esr.engines.search.fitter import Fitter
from cosmogen_esr.expressions.code_length import code_lengths
from cosmogen_esr.expressions.exact import identifying_field, residues_of
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse

_LEAST_TERM = math.log(2)  # of a parameter as small as its precision, √(12/I)
_FLAT = 2 * math.pi  # the information of a Gaussian as high as a flat prior of unit width


class Posteriors:
    """Laplace's approximation around some fits, in units of each prior's width."""

    def __init__(self, fitter: Fitter, formulas: Formulas, fits: BestFits, masks: IntArray) -> None:
        self._fitter, self._formulas, self._fits = fitter, formulas, fits
        parameters, free = fitter.campaign.parameters, fitter.box.free[: fitter.box.count]
        self._names = [*axis_names(formulas), *(NAMES[i] for i in free)]
        self._values = np.nan_to_num(np.column_stack([fits["values"], fits["point"][:, free]]))
        self._priors = [parameters.prior(name) for name in self._names]
        self._widths = np.ones(self._values.shape)
        for k, (low, high, is_logarithmic) in enumerate(self._priors):
            if low < high:
                span = math.log(high / low) if is_logarithmic else high - low
                self._widths[:, k] = span * (self._values[:, k].clip(low) if is_logarithmic else 1)
        fisher = fitter.fisher(formulas, fits, masks)
        self._gradient = fisher[:, -1, :-1] * self._widths
        self._fisher = fisher[:, :-1, :-1] * self._widths[:, None] * self._widths[:, :, None]
        diagonal = np.arange(len(self._names))
        self._regular = self._fisher.copy()
        self._regular[:, diagonal, diagonal] *= 1 + 1e-11
        self._regular[:, diagonal, diagonal] += _FLAT
        self._given_formula = np.linalg.inv(self._regular[:, AXES:, AXES:])
        self._is_free = bits_of(masks, AXES)

    def errors(self) -> dict[str, FloatArray]:
        """Return each marginal error, or NaN where the prior says about as much as the data."""
        errors = _measured_errors(np.linalg.inv(self._regular)) * self._widths
        return dict(zip(self._names, errors.T, strict=True))

    def ln_cosmological_occam(self) -> FloatArray:
        """Return the log of the mean likelihood over the cosmological prior, less its peak."""
        total = -np.linalg.slogdet(self._regular[:, AXES:, AXES:] / _FLAT)[1] / 2
        errors = _measured_errors(self._given_formula)
        for k in range(AXES, len(self._names)):
            # Only the part of the Gaussian that is inside the nearer bound counts.
            low, high, _ = self._priors[k]
            error, value = errors[:, k - AXES], self._values[:, k]
            pull = self._gradient[:, k] * error
            room = np.minimum(value - low, high - value) / self._widths[:, k] / error
            pull = np.where(room < 1e-3, np.abs(pull), 0)
            total += np.nan_to_num(log_ndtr(room - pull) + pull**2 / 2)
        return np.asarray(total)

    def parameter_terms(self) -> FloatArray:
        """Return ½ ln Iᵢᵢ + ln|θᵢ| − ½ ln 3, or ln 2 if that is more; 0 if it is not free."""
        own, mixed = self._fisher[:, :AXES, :AXES], self._fisher[:, :AXES, AXES:]
        absorbed = ((mixed @ self._given_formula) * mixed).sum(axis=2)
        expected = (np.diagonal(own, axis1=1, axis2=2) - absorbed) / self._widths[:, :AXES] ** 2
        # At a free minimum I is the observed curvature. On an edge, that means nothing.
        sizes = np.abs(self._values[:, :AXES])
        steps = np.minimum(0.3 / np.sqrt(expected.clip(1e-300)), 0.05 * sizes)
        steps *= self._is_free & (self._fits["at_edge"] == 0)
        observed = self._fitter.curvatures(self._formulas, self._fits, steps)
        information = np.where(np.isfinite(observed) & (observed > 0), observed, expected)
        terms = np.log((information * sizes**2 / 3).clip(4)) / 2
        return np.where(self._is_free, terms, 0)


def _measured_errors(covariance: NDArray[np.floating]) -> FloatArray:
    """Return the errors that owe more to the data than to the prior, and else NaN."""
    variances = np.diagonal(covariance, axis1=1, axis2=2)
    from_prior = _FLAT * (covariance**2).sum(axis=2)
    return np.sqrt(np.where(from_prior < variances / 2, variances, np.nan))


@np.errstate(invalid="ignore", over="ignore")  # what is not measured is NaN
def scores(
    fitter: Fitter, formulas: Formulas, fits: BestFits, masks: IntArray, known: Columns
) -> Columns:
    """Return the columns of scores for viable fits, given their `chi2`, `n_parameters` and `w`."""
    chi2, independent = known["chi2"], known["n_parameters"]
    posteriors = Posteriors(fitter, formulas, fits, masks)
    terms = posteriors.parameter_terms()
    loss, cost, zeroed = _shortest(fitter, formulas, fits, masks, independent, terms)
    is_costly = ~_is_lambda_cdm(fitter, formulas, independent == 0, known["w"])
    structure, constants = code_lengths(formulas)
    lengths = {
        "likelihood": (chi2 + loss) / 2,
        "structure": structure * is_costly,
        "constants": constants * is_costly,
        "parameters": cost,
    }
    ln_occam = np.log(fits["occam"].clip(1e-300)) + posteriors.ln_cosmological_occam()
    return {
        "description_length": np.sum([*lengths.values()], axis=0),
        **{f"description_length_terms/{name}": length for name, length in lengths.items()},
        "zeroed": parameter_bits(axis_names(formulas), bits_of(zeroed, AXES)),
        "log_evidence": ln_occam - chi2 / 2,
        "viable_fraction": fits["viable_fraction"].astype(np.float32),
        **{f"errors/{name}": x.astype(np.float32) for name, x in posteriors.errors().items()},
    }


def _cost(terms: FloatArray, independent: IntArray) -> FloatArray:
    """Where parameters collapse into fewer, only the dearest are paid for."""
    is_paid = np.arange(AXES) < independent[:, None]
    return np.asarray((-np.sort(-terms, axis=1) * is_paid).sum(axis=1))


def _shortest(
    fitter: Fitter,
    formulas: Formulas,
    fits: BestFits,
    masks: IntArray,
    independent: IntArray,
    terms: FloatArray,
) -> tuple[FloatArray, FloatArray, IntArray]:
    """Try small parameters at zero. Return the rise in χ², the parameters' cost, and which are."""
    loss, cost, zeroed = np.zeros(len(fits)), _cost(terms, independent), np.zeros_like(masks)
    small = masks & ((terms < _LEAST_TERM + 1e-9) @ (1 << np.arange(AXES)))
    for chosen in range(1, 1 << AXES):
        rows = np.flatnonzero((small & chosen == chosen) & (independent > 0))
        if not len(rows):
            continue
        values = np.where(bits_of(np.array([chosen]), AXES), 0.0, fits["values"][rows])
        refits = fitter.best_fits(formulas[rows], values, np.zeros_like(rows))
        is_defined = (refits["verdict"] == Verdict.VIABLE) | (refits["verdict"] >= Verdict.EARLY)
        left, new_cost = masks[rows] & ~chosen, np.zeros(len(rows))
        if len(again := np.flatnonzero(is_defined & (left > 0))):
            models = formulas[rows[again]]
            refits[again] = fitter.best_fits(models, values[again], left[again])
            new_terms = Posteriors(fitter, models, refits[again], left[again]).parameter_terms()
            new_cost[again] = _cost(new_terms, independent[rows[again]])
        new_loss = refits["chi2"] - fits["chi2"][rows]
        is_shorter = new_loss / 2 + new_cost < loss[rows] / 2 + cost[rows]
        rows = rows[is_shorter]
        loss[rows], cost[rows], zeroed[rows] = new_loss[is_shorter], new_cost[is_shorter], chosen
    return loss, cost, zeroed


def _is_lambda_cdm(
    fitter: Fitter, formulas: Formulas, has_no_parameter: BoolArray, w: FloatArray
) -> BoolArray:
    ansatz = ANSATZE[fitter.campaign.ansatz]
    own, wanted = (
        residues_of(x.codes, x.constants)[identifying_field(ansatz.up_to_factor)]
        for x in (formulas[np.flatnonzero(has_no_parameter)], parse(ansatz.lambda_cdm))
    )
    found = has_no_parameter.copy()
    found[has_no_parameter] = own == wanted
    # Exact arithmetic does not know the value of a fixed parameter.
    holds_fixed = held_masks(formulas) != free_masks(formulas, fitter.campaign.parameters.priors)
    return np.asarray(found | (has_no_parameter & holds_fixed & (w == -1).all(axis=1)))
