"""The fast engine: an exact background, and the calibrated response of CLASS to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, Columns, FloatArray
from cosmogen_esr.compiled import kernel
from cosmogen_esr.cosmology.fluid import DENSE_GRID
from cosmogen_esr.cosmology.history import History
from cosmogen_esr.cosmology.parameters import INDEX, NAMES, Cosmology
from cosmogen_esr.cosmology.priors import (
    axis_names,
    fixed_values,
    free_masks,
    listed_axes,
    with_start,
)
from cosmogen_esr.cosmology.space import ANSATZE
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.calibration import Calibration
from cosmogen_esr.engines.columns import (
    ENGINES,
    Status,
    blank,
    parameter_bits,
)
from cosmogen_esr.engines.coupling import shipped_coupling, with_coupling
from cosmogen_esr.engines.data import Data, data_for, reads_background_only, reads_spectra
from cosmogen_esr.engines.features import FEATURE
from cosmogen_esr.engines.prediction import (
    INPUTS,
    SCALAR,
    Predictor,
    basis_of,
    new_predictor,
    predict,
)
from cosmogen_esr.engines.protocol import Point, formula_values, parameter_names
from cosmogen_esr.engines.response import FEATURES
from cosmogen_esr.engines.scores import scores
from cosmogen_esr.engines.search.batches import keep_histories
from cosmogen_esr.engines.search.best import BEST_FIT, BestFits, move_w_to_point
from cosmogen_esr.engines.search.fitter import Fitter
from cosmogen_esr.engines.search.profile import Box, copy, new_box
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.identity import independent_parameters
from cosmogen_esr.likelihoods.likelihood import Likelihood, Scorer, new_scorer, score
from cosmogen_esr.likelihoods.observables import SCALARS
from cosmogen_esr.likelihoods.priors import gaussian_prior
from cosmogen_esr.settings.schema import Campaign

DERIVED_SCALARS = tuple(name for name in SCALARS if name not in NAMES)
# An error in the spectra moves χ² in proportion to the residuals: by about 1 at this misfit.
_MAX_MISFIT = 100.0
_FAINTNESS = 3.0  # a pull's error, in widths of the prior
_STEEPEST = 1e6  # beyond it, w has no slope today
_REASONS = np.array([verdict.reason.encode() for verdict in Verdict])


class Predictions(NamedTuple):
    """One row for each model."""

    scalars: FloatArray
    features: FloatArray
    residuals: FloatArray


class FastEngine:
    def __init__(
        self,
        campaign: Campaign,
        calibration: Calibration,
        data: Data | None = None,
        correction: FloatArray | None = None,
    ) -> None:
        """A correction is added to the observables: its first column, plus the rest @ point."""
        if campaign.has_coupling:
            calibration = with_coupling(calibration, shipped_coupling())
        self.campaign, self.calibration = campaign, calibration
        self._polynomial = calibration.polynomial
        self._basis = basis_of(calibration.spectra.astype(float), correction)
        self.data = data or data_for(campaign, self.observables)
        self._scorer, self._ledger = new_scorer(self.data.every, self._basis)
        fitted = list(self.data.fitted.values())
        self._reads_spectra = [i for i, x in enumerate(fitted) if reads_spectra(x)]
        lower, upper = np.array([campaign.parameters.bounds(name) for name in NAMES]).T
        has_peaks = any(len(fitted[i].data) > 100 for i in self._reads_spectra)
        box = new_box(lower, upper, calibration.centre[FEATURE.angle] * has_peaks)
        pulls = [] if has_peaks else _tie_breakers(box)
        # The search is faster with the fixed parameters folded into fewer terms.
        polynomial, spectra = calibration.with_fixed(campaign.parameters.fixed)
        self.searched = fitted + pulls, basis_of(spectra, correction)
        scorer, _ = new_scorer(*self.searched)
        self.fitter = Fitter(campaign, polynomial, scorer, box)

    def observables(self, history: History, cosmology: Cosmology[float]) -> FloatArray:
        predictor = self._predictor()
        predict(history.at_background_nodes, np.array(cosmology, float), predictor)
        return np.asarray(self._basis @ predictor.work.inputs)

    def evaluate(self, formula: Formulas, point: Point) -> Columns:
        own = {f"parameters/{name}": np.array([point[name]]) for name in parameter_names(formula)}
        fit = _as_fit(formula, point)
        return self._columns(formula, fit, self.predictions(formula, fit)) | own

    def evaluate_many(self, formula: Formulas, points: Columns) -> Columns:
        """Return the columns of one formula at many points, with `viable` and the `features`."""
        fits = np.zeros(len(points["h"]), BEST_FIT)
        fits["values"], fits["point"] = np.nan, np.column_stack([points[name] for name in NAMES])
        for name in parameter_names(formula):
            fits["values"][:, axis_names(formula).index(name)] = points[name]
        predictions = self.predictions(formula[np.zeros(len(fits), np.int64)], fits)
        more = {"viable": fits["verdict"] == Verdict.VIABLE, "features": predictions.features}
        more |= {"residuals": predictions.residuals, "density": fits["density"]}
        return self._columns(formula, fits, predictions) | more

    def fit(self, formulas: Formulas) -> Columns:
        priors, box = self.campaign.parameters.priors, self.fitter.box
        masks = free_masks(formulas, priors)
        fits = self.fitter.best_fits(formulas, fixed_values(formulas, priors), masks, True)
        names, held = axis_names(formulas), listed_axes(formulas)
        columns = {f"parameters/{name}": fits["values"][:, i].copy() for name, i in held.items()}
        columns |= self._columns(formulas, fits, self._predictions(fits))
        on_bound = np.minimum(fits["point"] - box.lower, box.upper - fits["point"]) < 1e-9
        columns["at_edge"] = parameter_bits(NAMES, on_bound & (box.lower < box.upper))
        columns["at_edge"] |= parameter_bits(names, fits["at_edge"])
        is_rejected = fits["verdict"] != Verdict.VIABLE
        for name, nothing in blank(columns, 1).items():
            columns[name][is_rejected] = nothing
        columns["status"][is_rejected] = Status.REJECTED
        columns["reason"] = np.where(is_rejected, _REASONS[fits["verdict"]], columns["reason"])
        rows = np.flatnonzero(columns["status"] == Status.OK)
        known = {name: columns[name][rows] for name in ("n_parameters", "chi2", "w")}
        found = scores(self.fitter, formulas[rows], fits[rows], masks[rows], known)
        for name, column in blank(found, len(fits)).items():
            if name.removeprefix("errors/") not in set(names) - held.keys():
                column[rows] = found[name]
                columns[name] = column
        return columns

    def fisher_matrix(self, formula: Formulas, point: Point, names: Sequence[str]) -> FloatArray:
        """Return half the curvature of χ² in these fitted parameters, as Gauss-Newton has it."""
        masks = free_masks(formula, self.campaign.parameters.priors)
        every = [*axis_names(formula), *self.campaign.parameters.fitted]
        places = [every.index(name) for name in names]
        fisher = self.fitter.fisher(formula, _as_fit(formula, point), masks)[0]
        return np.asarray(fisher[np.ix_(places, places)])

    def _predictor(self) -> Predictor:
        return new_predictor(self._polynomial, self.campaign.neutrino_mass, np.arange(INPUTS))

    def predictions(self, formulas: Formulas, fits: BestFits) -> Predictions:
        """Trace the histories of fits that hold only values and a point, and predict from them."""
        dense, w_limits = self.fitter.fluid(DENSE_GRID, formulas), self.campaign.pretest.w_limits
        keep_histories(formulas.codes, formulas.constants, w_limits, dense, fits)
        return self._predictions(fits)

    def _predictions(self, fits: BestFits) -> Predictions:
        widths = len(SCALARS), FEATURES, len(self._scorer.data)
        predictions = Predictions(*(np.zeros((len(fits), width)) for width in widths))
        _predict_all(fits, self._predictor(), self._scorer, predictions)
        return predictions

    def _columns(self, formulas: Formulas, fits: BestFits, predictions: Predictions) -> Columns:
        fitted = self.data.fitted
        by_data = self._ledger.chi2_by_likelihood(predictions.residuals).T
        chi2 = by_data[: len(fitted)].sum(axis=0)
        is_finite, is_trusted = np.isfinite(chi2), fits["verdict"] == Verdict.VIABLE
        derived = {name: predictions.scalars[:, SCALARS.index(name)] for name in DERIVED_SCALARS}
        if all(map(reads_background_only, fitted.values())):
            for name in ("sigma8", "S8"):  # nothing keeps such a fit near the calibration
                derived[name] = np.where(self._is_calibrated(predictions), derived[name], np.nan)
        else:
            is_trusted &= self._is_calibrated(predictions)
        checks = zip(self.data.checked, by_data[len(fitted) :], strict=True)
        slope = fits["w_slope"]
        return {
            "status": np.where(is_finite, Status.OK, Status.FAILED).astype(np.uint8),
            "reason": np.where(is_finite, b"", b"the fast engine's chi2 is not finite"),
            "engine": np.full(len(chi2), ENGINES.index("fast"), np.uint8),
            "trusted": is_trusted,
            "n_parameters": self._independent_parameters(formulas),
            "chi2": chi2,
            "chi2_fast": chi2.copy(),
            **{f"chi2_by_data/{name}": by_data[i] for i, name in enumerate(fitted)},
            **{f"check/{name}": check for name, check in checks},
            **{
                f"parameters/{name}": fits["point"][:, NAMES.index(name)].copy()
                for name in self.campaign.parameters.fitted
            },
            **{f"derived/{name}": column for name, column in derived.items()},
            "derived/w0": fits["w"][:, -1].copy(),
            "derived/wa": np.where(np.abs(slope) < _STEEPEST, 0 - slope, np.nan),
            "w": fits["w"].clip(-1e6, 1e6).astype(np.float32),
        }

    def _is_calibrated(self, predictions: Predictions) -> BoolArray:
        of_spectra = predictions.residuals[:, np.isin(self._ledger.owner, self._reads_spectra)]
        is_near_data = (of_spectra**2 - 1).sum(axis=1) < _MAX_MISFIT
        is_covered = self.calibration.covers(predictions.features, bool(self._reads_spectra))
        has_mass = self.calibration.neutrino_mass == self.campaign.neutrino_mass
        return np.asarray(is_near_data & is_covered & has_mass)

    def _independent_parameters(self, formulas: Formulas) -> NDArray[np.uint8]:
        priors, ansatz = self.campaign.parameters.priors, ANSATZE[self.campaign.ansatz]
        fixed = sum(1 << axis for axis, prior in enumerate(priors) if prior.low == prior.high)
        counts = independent_parameters(with_start(formulas), ansatz.up_to_factor, fixed)
        return counts.astype(np.uint8)


def _tie_breakers(box: Box) -> list[Likelihood]:
    """Return faint pulls to the start, so that all models stop alike where the data are flat."""
    return [
        gaussian_prior(name, unit * box.start[i], unit * _FAINTNESS * (box.upper[i] - box.lower[i]))
        for name, unit, i in (("H0", 100, INDEX.h), ("omega_b", 1, INDEX.omega_b))
        if box.lower[i] < box.upper[i]
    ]


def _as_fit(formula: Formulas, point: Point) -> BestFits:
    fit = np.zeros(1, BEST_FIT)
    fit["values"], fit["point"] = formula_values(formula, point), [point[name] for name in NAMES]
    return fit


@kernel
def _predict_all(fits: BestFits, predictor: Predictor, scorer: Scorer, out: Predictions) -> None:
    for row in range(len(fits)):
        predict(fits[row].density[:], fits[row].point[:], predictor)
        score(predictor.work.inputs, scorer, out.residuals[row])
        copy(predictor.work.inputs[SCALAR[0] : SCALAR[-1] + 1], out.scalars[row])
        copy(predictor.work.features, out.features[row])
        move_w_to_point(predictor.expansion, predictor.work.radial[:], fits[row])
