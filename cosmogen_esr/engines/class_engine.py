"""The CLASS engine. Its χ² is always that of a CLASS run at the point that it reports."""

from dataclasses import dataclass

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.cosmology.parameters import NAMES, Cosmology
from cosmogen_esr.engines.children import CrashError
from cosmogen_esr.engines.columns import Status, concatenate, failure, with_results
from cosmogen_esr.engines.data import Data, Solver
from cosmogen_esr.engines.fast import DERIVED_SCALARS, FastEngine
from cosmogen_esr.engines.protocol import Point, model_at, point_of
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables
from cosmogen_esr.likelihoods.observables import SIZE, position

CONVERGED = 0.05  # in χ²; well under CLASS's own noise
MAX_ROUNDS = 6
# Steps that move the spectra by many times CLASS's noise.
_STEPS = Cosmology(
    h=3e-3, omega_cdm=1e-3, omega_b=1e-4, n_s=4e-3, tau_reio=2e-3, logA=4e-3, A_planck=2e-3
)


@dataclass(frozen=True)
class ClassEngine:
    """Fits by shifting the fast engine onto CLASS at its best fit, until that stays put."""

    guide: FastEngine
    solver: Solver
    data: Data

    def evaluate(self, formula: Formulas, point: Point) -> Columns:
        try:
            return self.scored(self.guide.evaluate(formula, point), self.solve(formula, point))
        except ModelError as error:
            return failure("class", str(error))

    def fit(self, formulas: Formulas) -> Columns:
        return concatenate([self._fit_one(formulas[row]) for row in range(len(formulas))])

    def _fit_one(self, formula: Formulas) -> Columns:
        campaign, guess = self.guide.campaign, self.guide.fit(formula)
        if guess["status"] != Status.OK:
            return guess
        from_fast, tried = {"chi2_fast": guess["chi2_fast"]}, []
        try:
            for _ in range(MAX_ROUNDS):
                point = point_of(campaign, guess)
                observables = self.solve(formula, point)
                tried.append(self.scored(guess, observables))
                correction = self.correction(formula, point, observables, bool(guess["trusted"]))
                guess = FastEngine(campaign, self.guide.calibration, self.data, correction).fit(
                    formula
                )
                if not guess["chi2"] < min(fit["chi2"] for fit in tried) - CONVERGED:
                    break
        except ModelError as error:
            # After a crash, the fit so far would depend on the machine and never be tried again.
            if not tried or isinstance(error, CrashError):
                return failure("class", str(error)) | from_fast
        return min(tried, key=lambda fit: float(fit["chi2"][0])) | from_fast

    def solve(self, formula: Formulas, point: Point) -> FloatArray:
        return self.solver(*model_at(self.guide.campaign.ansatz, formula, point))

    def _error(self, formula: Formulas, point: Point, observables: FloatArray) -> FloatArray:
        return observables - self.guide.observables(
            *model_at(self.guide.campaign.ansatz, formula, point)
        )

    def correction(
        self, formula: Formulas, point: Point, observables: FloatArray, is_trusted: bool
    ) -> FloatArray:
        """Match the guide to CLASS at a point and, outside its calibrated range, its slopes too."""
        error, slopes = self._error(formula, point, observables), np.zeros((SIZE, len(NAMES)))
        for name in () if is_trusted else self.guide.campaign.parameters.fitted:
            step = getattr(_STEPS, name)
            moved = {**point, name: point[name] + step}
            moved_error = self._error(formula, moved, self.solve(formula, moved))
            slopes[:, NAMES.index(name)] = (moved_error - error) / step
        return np.column_stack([error - slopes @ [point[name] for name in NAMES], slopes])

    def scored(self, row: Columns, observables: FloatArray) -> Columns:
        chi2, fitted = chi2_of_observables(self.data.every, observables), self.data.fitted
        derived = {name: observables[position(name)] for name in DERIVED_SCALARS}
        checks = zip(self.data.checked, chi2[len(fitted) :, None], strict=True)
        row = row | {f"check/{name}": check for name, check in checks}
        return with_results(row, "class", dict(zip(fitted, chi2, strict=False)), derived)
