"""The CLASS engine. Its χ² is always that of a CLASS run at the point that it reports."""

from dataclasses import dataclass

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import NAMES, Cosmology
from cosmogen_esr.engines.class_solver import Solver
from cosmogen_esr.engines.columns import Status, concatenate, failure, with_results
from cosmogen_esr.engines.fast import DERIVED_SCALARS, Correction, FastEngine
from cosmogen_esr.engines.protocol import Point, formula_values
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables
from cosmogen_esr.likelihoods.observables import SIZE, position

_CONVERGED = 0.05  # in χ²; well under CLASS's own noise
_MAX_ROUNDS = 6
# Steps that move the spectra by many times CLASS's noise.
_STEPS = Cosmology(
    h=3e-3, omega_cdm=1e-3, omega_b=1e-4, n_s=4e-3, tau_reio=2e-3, logA=4e-3, A_planck=2e-3
)


@dataclass(frozen=True)
class ClassEngine:
    """Fits by shifting the fast engine onto CLASS at its best fit, until that stays put."""

    guide: FastEngine
    solver: Solver

    def evaluate(self, formula: Formulas, point: Point) -> Columns:
        try:
            return self._scored(self.guide.evaluate(formula, point), self._solve(formula, point))
        except ModelError as error:
            return failure("class", str(error))

    def fit(self, formulas: Formulas) -> Columns:
        return concatenate([self._fit_one(formulas[row]) for row in range(len(formulas))])

    def _fit_one(self, formula: Formulas) -> Columns:
        guess = self.guide.fit(formula)
        if guess["status"] != Status.OK:
            return guess
        from_fast, tried = {"chi2_fast": guess["chi2_fast"]}, []
        try:
            for _ in range(_MAX_ROUNDS):
                point = self.guide.point_of(guess)
                observables = self._solve(formula, point)
                tried.append(self._scored(guess, observables))
                correction = self._correction(formula, point, observables, bool(guess["trusted"]))
                guess = FastEngine(self.guide.campaign, self.guide.calibration, correction).fit(
                    formula
                )
                if not guess["chi2"] < min(fit["chi2"] for fit in tried) - _CONVERGED:
                    break
        except ModelError as error:
            if not tried:
                return failure("class", str(error)) | from_fast
        return min(tried, key=lambda fit: float(fit["chi2"][0])) | from_fast

    def _solve(self, formula: Formulas, point: Point) -> FloatArray:
        history = history_of(formula, formula_values(formula, point))
        return self.solver(history, Cosmology(*(point[name] for name in NAMES)))

    def _correction(
        self, formula: Formulas, point: Point, observables: FloatArray, is_trusted: bool
    ) -> Correction:
        """Match the guide to CLASS at a point and, outside its calibrated range, its slopes too."""
        error = observables - self.guide.observables(formula, point)
        slopes = np.zeros((SIZE, len(NAMES)))
        for name in () if is_trusted else self.guide.campaign.parameters.fitted:
            step = getattr(_STEPS, name)
            moved = {**point, name: point[name] + step}
            moved_error = self._solve(formula, moved) - self.guide.observables(formula, moved)
            slopes[:, NAMES.index(name)] = (moved_error - error) / step
        return Correction(error - slopes @ [point[name] for name in NAMES], slopes)

    def _scored(self, row: Columns, observables: FloatArray) -> Columns:
        chi2 = chi2_of_observables(self.guide.likelihoods, observables)
        derived = {name: observables[position(name)] for name in DERIVED_SCALARS}
        return with_results(row, "class", dict(zip(self.guide.data, chi2, strict=True)), derived)
