"""The fast engine: an exact background, and the calibrated response of CLASS to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from cosmogen_esr.arrays import Columns, FloatArray, IntArray
from cosmogen_esr.compiled import kernel
from cosmogen_esr.cosmology.background import NODES
from cosmogen_esr.cosmology.fluid import (
    COARSE_GRID,
    DENSE_GRID,
    Fluid,
    density_at_nodes,
    judge,
    new_fluid,
    w_slope,
)
from cosmogen_esr.cosmology.parameters import INDEX, NAMES, PLANCK
from cosmogen_esr.cosmology.survey import new_samples, probe_values
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.calibration import Calibration
from cosmogen_esr.engines.columns import ENGINES, HISTORY_SCALE_FACTORS, Status, blank
from cosmogen_esr.engines.features import FEATURE
from cosmogen_esr.engines.profile import Box, Problem, copy, misfit, new_descent
from cosmogen_esr.engines.protocol import Point, formula_values, parameter_names
from cosmogen_esr.engines.response import FEATURES, Polynomial, new_predictor
from cosmogen_esr.engines.scan import BestFits, Search, fit_all, new_curve
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.likelihoods.likelihood import Scorer, chi2_by_likelihood, new_scorer
from cosmogen_esr.likelihoods.observables import SCALARS, SIZE, SPECTRA_SIZE
from cosmogen_esr.likelihoods.registry import data_names, load_likelihood
from cosmogen_esr.settings.schema import Campaign

DERIVED_SCALARS = tuple(name for name in SCALARS if name not in NAMES)
_HISTORY_NODES = np.abs(DENSE_GRID[:, None] - HISTORY_SCALE_FACTORS).argmin(axis=0)
# An error in the spectra moves χ² in proportion to the residuals: by about 1 at this misfit.
_MAX_MISFIT = 100.0
_REASONS = np.array([verdict.reason.encode() for verdict in Verdict])


class Predictions(NamedTuple):
    """One row for each model."""

    verdict: IntArray
    inputs: FloatArray
    features: FloatArray
    residuals: FloatArray
    w: FloatArray  # at HISTORY_SCALE_FACTORS
    w_slope: FloatArray  # today


@dataclass(frozen=True)
class Correction:
    """What to add to the predicted observables: `offset` + `slopes` @ point."""

    offset: FloatArray
    slopes: FloatArray


class FastEngine:
    def __init__(
        self, campaign: Campaign, calibration: Calibration, correction: Correction | None = None
    ) -> None:
        self.campaign, self.calibration = campaign, calibration
        self.data = data_names(campaign)
        self.likelihoods = [load_likelihood(name) for name in self.data]
        self._reads_spectra = np.array(
            [x.window[:, :SPECTRA_SIZE].nnz > 0 for x in self.likelihoods]
        )
        lower, upper = np.array([campaign.parameters.bounds(name) for name in NAMES]).T.copy()
        self._box = Box(_start(lower, upper), lower, upper, np.flatnonzero(lower < upper))
        self.probes = probe_values(*campaign.parameters.formula_prior)
        self._correction = correction
        self._polynomial = calibration.polynomial
        self._basis = self._basis_of(calibration.spectra.astype(float))
        self._scorer = new_scorer(self.likelihoods, self._basis)
        # The search is faster with the fixed parameters folded into fewer terms.
        fixed = {name: lower[i] for i, name in enumerate(NAMES) if lower[i] == upper[i]}
        self._search_polynomial, spectra = calibration.with_fixed(fixed)
        self._search_scorer = new_scorer(self.likelihoods, self._basis_of(spectra))

    def evaluate(self, formula: Formulas, point: Point) -> Columns:
        values, points = _as_rows(formula, point)
        predictions = self._predict(formula, values, points)
        own = {f"parameters/{name}": np.array([point[name]]) for name in parameter_names(formula)}
        return self._columns(points, predictions) | own

    def observables(self, formula: Formulas, point: Point) -> FloatArray:
        inputs: FloatArray = self._predict(formula, *_as_rows(formula, point)).inputs[0]
        return self._basis @ inputs

    def fit(self, formulas: Formulas) -> Columns:
        fits = self._best_fits(formulas)
        predictions = self._predict(formulas, fits.value, fits.point)
        has_d = formulas.parameter_count > 0
        columns = {"parameters/D": np.where(has_d, fits.value[:, 0], np.nan)}
        columns |= self._columns(fits.point, predictions)
        box, tolerance = self._box, 1e-9
        on_bound = (fits.point - box.lower < tolerance) | (box.upper - fits.point < tolerance)
        at_edge = np.column_stack(
            [fits.at_edge & has_d & (len(self.probes) > 1), on_bound & (box.lower < box.upper)]
        )
        columns["at_edge"] = (at_edge @ (1 << np.arange(at_edge.shape[1]))).astype(np.uint32)
        is_rejected = predictions.verdict != Verdict.VIABLE
        for name, nothing in blank(columns, 1).items():
            columns[name][is_rejected] = nothing
        columns["status"][is_rejected] = Status.REJECTED
        columns["reason"] = np.where(is_rejected, _REASONS[fits.verdict], columns["reason"])
        return columns

    def fisher_matrix(self, formula: Formulas, point: Point, names: Sequence[str]) -> FloatArray:
        """Return half the curvature of χ² in these parameters, as Gauss-Newton estimates it."""

        def residuals(at: Point) -> FloatArray:
            return np.asarray(self._predict(formula, *_as_rows(formula, at)).residuals[0])

        here, slopes = residuals(point), np.zeros((len(names), len(self._scorer.data)))
        for slope, name in zip(slopes, names, strict=True):
            step = 1e-7 * (abs(point[name]) or 1)
            slope[:] = (residuals({**point, name: point[name] + step}) - here) / step
        slopes[~np.isfinite(slopes)] = 0  # a step over the edge of the model's domain
        return slopes @ slopes.T

    def point_of(self, fit: Columns) -> Point:
        """Return the whole point of one fitted model, the fixed parameters included."""
        prefix = "parameters/"
        fitted = {
            name.removeprefix(prefix): float(x[0])
            for name, x in fit.items()
            if name.startswith(prefix)
        }
        return dict(zip(NAMES, self._box.lower.tolist(), strict=True)) | fitted

    def _basis_of(self, spectra: FloatArray) -> FloatArray:
        """Return the observables of each of the predictor's inputs."""
        known = self._correction
        tail = [known.offset, known.slopes] if known else [np.zeros(SIZE)]
        return np.column_stack(
            [block_diag(spectra, np.eye(SIZE - SPECTRA_SIZE, len(SCALARS))), *tail]
        )

    def _problem(self, polynomial: Polynomial, scorer: Scorer) -> Problem:
        return Problem(new_predictor(polynomial, len(scorer.response)), scorer, self._box)

    def _best_fits(self, formulas: Formulas) -> BestFits:
        rows, width = formulas.codes.shape
        problem = self._problem(self._search_polynomial, self._search_scorer)
        descent = new_descent(self._box, problem.scorer)
        w_limits = self.campaign.pretest.w_limits
        search = Search(self.probes, w_limits, new_samples(), new_curve(descent), descent)
        fits = BestFits(
            verdict=np.zeros(rows, np.int64),
            value=np.zeros((rows, 1)),
            at_edge=np.zeros(rows, np.bool_),
            point=np.zeros((rows, len(NAMES))),
        )
        coarse, dense = new_fluid(COARSE_GRID, width), new_fluid(DENSE_GRID, width)
        fit_all(formulas.codes, formulas.constants, coarse, dense, problem, search, fits)
        return fits

    def _predict(self, formulas: Formulas, values: FloatArray, points: FloatArray) -> Predictions:
        rows, width = formulas.codes.shape
        problem = self._problem(self._polynomial, self._scorer)
        predictions = Predictions(
            verdict=np.zeros(rows, np.int64),
            inputs=np.zeros((rows, len(problem.predictor.inputs))),
            features=np.zeros((rows, FEATURES)),
            residuals=np.zeros((rows, len(self._scorer.data))),
            w=np.zeros((rows, len(_HISTORY_NODES))),
            w_slope=np.zeros(rows),
        )
        _predict_all(
            formulas.codes,
            formulas.constants,
            values,
            points,
            self.campaign.pretest.w_limits,
            new_fluid(DENSE_GRID, width),
            np.zeros(len(NODES)),
            problem,
            predictions,
        )
        return predictions

    def _columns(self, points: FloatArray, predictions: Predictions) -> Columns:
        by_data = chi2_by_likelihood(self._scorer, predictions.residuals)
        chi2 = by_data.sum(axis=1)
        scalars = predictions.inputs[:, len(self._polynomial.factors) :]
        is_viable, is_finite = predictions.verdict == Verdict.VIABLE, np.isfinite(chi2)
        of_spectra = predictions.residuals[:, self._reads_spectra[self._scorer.owner]]
        is_near_data = (of_spectra**2 - 1).sum(axis=1) < _MAX_MISFIT
        features = predictions.features.copy()
        if not self._reads_spectra.any():  # nothing else depends on the angle
            features[:, FEATURE.angle] = self.calibration.centre[FEATURE.angle]
        return {
            "status": np.where(is_finite, Status.OK, Status.FAILED).astype(np.uint8),
            "reason": np.where(is_finite, b"", b"the fast engine's chi2 is not finite"),
            "engine": np.full(len(chi2), ENGINES.index("fast"), np.uint8),
            "trusted": is_viable & is_near_data & self.calibration.covers(features),
            "chi2": chi2,
            "chi2_fast": chi2.copy(),
            **{f"chi2_by_data/{name}": by_data[:, i] for i, name in enumerate(self.data)},
            **{f"parameters/{NAMES[i]}": points[:, i] for i in self._box.free},
            **{f"derived/{name}": scalars[:, SCALARS.index(name)] for name in DERIVED_SCALARS},
            "derived/w0": predictions.w[:, -1],
            "derived/wa": 0 - predictions.w_slope,
            "w": predictions.w.clip(-1e6, 1e6).astype(np.float32),
        }


def _start(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Return the point nearest Planck's or, if that has no dark energy, the one with the most."""
    start = np.clip(PLANCK, lower, upper)
    matter = [INDEX.omega_b, INDEX.omega_cdm]
    if start[matter].sum() > 0.9 * start[INDEX.h] ** 2:
        start[INDEX.h], start[matter] = upper[INDEX.h], lower[matter]
    return start


def _as_rows(formula: Formulas, point: Point) -> tuple[FloatArray, FloatArray]:
    return formula_values(formula, point)[None], np.array([[point[name] for name in NAMES]], float)


@kernel
def _predict_all(
    codes: NDArray[np.uint8],
    constants: FloatArray,
    values: FloatArray,
    points: FloatArray,
    w_limits: tuple[float, float],
    fluid: Fluid,
    density: FloatArray,
    problem: Problem,
    out: Predictions,
) -> None:
    for row in range(len(codes)):
        load(codes[row], constants, fluid.workspace)
        out.verdict[row] = judge(values[row], np.int64(2), w_limits, fluid)
        density_at_nodes(fluid, density)
        misfit(density, points[row], problem, out.residuals[row])
        copy(problem.predictor.inputs, out.inputs[row])
        copy(problem.predictor.features, out.features[row])
        for i in range(len(_HISTORY_NODES)):
            out.w[row, i] = fluid.w[_HISTORY_NODES[i]]
        out.w_slope[row] = w_slope(fluid, len(fluid.w) - 1)
