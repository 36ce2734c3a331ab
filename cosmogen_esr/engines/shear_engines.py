"""The fast and CLASS engines, with cosmic shear in place of its flat stand-in."""

from dataclasses import dataclass, replace

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.engines.children import CrashError
from cosmogen_esr.engines.class_engine import CONVERGED, MAX_ROUNDS, ClassEngine
from cosmogen_esr.engines.columns import Status, concatenate, failure
from cosmogen_esr.engines.data import Data
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.protocol import Point, point_of
from cosmogen_esr.engines.shear import FastShear, Prediction, Shear
from cosmogen_esr.engines.shear_fits import JointFit
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.formulas import Formulas


@dataclass(frozen=True)
class FastShearEngine:
    """Its joint fits have no description length or evidence: the posterior is far from Gaussian."""

    rest: FastEngine
    shear: FastShear

    def evaluate(self, formula: Formulas, point: Point) -> Columns:
        try:
            prediction = self.shear.at(formula, point)
        except ModelError as error:
            return failure("fast", str(error))
        row = _with_shear(self.rest.evaluate(formula, point), self.shear, prediction, point)
        return row | {"chi2_fast": row["chi2"].copy()}

    def fit(self, formulas: Formulas) -> Columns:
        return concatenate([self._fit_one(formulas[row]) for row in range(len(formulas))])

    def _fit_one(self, formula: Formulas) -> Columns:
        row = self.rest.fit(formula)
        if row["status"] != Status.OK:
            return row
        point = point_of(self.rest.campaign, row)
        if self.shear.name in self.rest.data.checked:
            return _with_shear(row, self.shear, self.shear.at(formula, point), point)
        joint = self.joint(formula, self.rest.data)
        point = joint.best(point)
        return self.evaluate(formula, point) | joint.columns(point)

    def joint(
        self, formula: Formulas, data: Data, correction: FloatArray | None = None
    ) -> JointFit:
        fitted = Data(data.fitted, {})
        rest = FastEngine(self.rest.campaign, self.rest.calibration, fitted, correction)
        return JointFit(rest, self.shear, formula)


@dataclass(frozen=True)
class ClassShearEngine:
    """Fits as `ClassEngine` does, with shear's residuals shifted onto CLASS's too."""

    rest: ClassEngine
    shear: Shear
    guide: FastShearEngine

    def evaluate(self, formula: Formulas, point: Point) -> Columns:
        return self._completed(self.rest.evaluate(formula, point), formula, point)

    def fit(self, formulas: Formulas) -> Columns:
        return concatenate([self._fit_one(formulas[row]) for row in range(len(formulas))])

    def _completed(self, row: Columns, formula: Formulas, point: Point | None = None) -> Columns:
        if row["status"] != Status.OK:
            return row
        point = point or point_of(self.shear.campaign, row)
        try:
            row = _with_shear(row, self.shear, self.shear.at(formula, point), point)
        except ModelError as error:
            return failure("class", str(error))
        return row | {"chi2_fast": self.guide.evaluate(formula, point)["chi2"]}

    def _fit_one(self, formula: Formulas) -> Columns:
        if self.shear.name in self.rest.data.checked:
            row = self.rest.fit(formula)
            return self._completed(row, formula) | {"chi2_fast": row["chi2_fast"]}
        guess = self.guide.fit(formula)
        if guess["status"] != Status.OK:
            return guess
        point, tried = point_of(self.shear.campaign, guess), []
        try:
            for _ in range(MAX_ROUNDS):
                row, joint = self._matched(formula, point)
                tried.append(row | joint.columns(point))
                before, point = point, joint.nearest(point)
                if not joint.chi2(point) < joint.chi2(before) - CONVERGED:
                    break
        except ModelError as error:
            if not tried or isinstance(error, CrashError):
                return failure("class", str(error)) | {"chi2_fast": guess["chi2"]}
        return min(tried, key=lambda fit: float(fit["chi2"][0])) | {"chi2_fast": guess["chi2"]}

    def _matched(self, formula: Formulas, point: Point) -> tuple[Columns, JointFit]:
        """Return CLASS's row at a point, and a fast χ² that agrees with it there."""
        fast = self.rest.guide.evaluate(formula, point)
        observables, exact = self.rest.solve(formula, point), self.shear.at(formula, point)
        correction = self.rest.correction(formula, point, observables, bool(fast["trusted"]))
        joint = self.guide.joint(formula, self.rest.data, correction)
        offset = exact.residuals - self.guide.shear.at(formula, point).residuals
        row = _with_shear(self.rest.scored(fast, observables), self.shear, exact, point)
        return row, replace(joint, offset=offset)


def _with_shear(row: Columns, shear: Shear, prediction: Prediction, point: Point) -> Columns:
    """Return the row of the other data, with shear's numbers in it."""
    if f"check/{shear.name}" in row:
        chi2 = prediction.chi2 if prediction.trusted else np.nan
        return row | {f"check/{shear.name}": np.array([chi2])}
    values = {
        f"chi2_by_data/{shear.name}": prediction.chi2,
        "derived/sigma8": prediction.sigma8,  # the calibration's holds only near Planck's values
        "derived/S8": prediction.S8,
        **{f"parameters/{name}": point[name] for name in shear.fitted},
    }
    row = row | {name: np.array([value], float) for name, value in values.items()}
    row |= {"chi2": row["chi2"] + prediction.chi2, "trusted": row["trusted"] & prediction.trusted}
    if np.isfinite(prediction.chi2):
        return row
    return row | {"status": np.array([Status.FAILED], np.uint8), "reason": _NOT_FINITE}


_NOT_FINITE = np.array([b"the chi2 of cosmic shear is not finite"])
