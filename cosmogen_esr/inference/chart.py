"""The sampler's coordinates: the unit cube, sheared so that the CMB's thin ridge is flat."""

from dataclasses import dataclass

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.engines.cube import Region, place_of
from cosmogen_esr.engines.features import FEATURE
from cosmogen_esr.engines.pointwise import Target
from cosmogen_esr.engines.protocol import Point

_SLOPE = 0.19  # d ln θ* / d ln h, in ΛCDM


@dataclass(frozen=True)
class Chart:
    """The CMB fixes the acoustic angle, so h follows a curved sheet in the other parameters.

    Its coordinate is the distance from that sheet, wrapped around the prior. Such a shear keeps
    volumes, so neither the prior nor the evidence depends on how well the sheet is found.
    """

    target: Target
    region: Region
    best: Point

    def points(self, unit: FloatArray) -> Columns:
        if not self.target.engine.fitter.box.angle:
            return self.region.points(unit)
        ridge = place_of(self.region.priors["h"], self._ridge(self.region.points(unit)))
        axis, sheared = list(self.region.priors).index("h"), unit.copy()
        sheared[:, axis] = (unit[:, axis] - 0.5 + ridge) % 1
        return self.region.points(sheared)

    def chi2(self, unit: FloatArray) -> Columns:
        return {"chi2": self.target.evaluate(self.points(unit))["chi2"]}

    @np.errstate(all="ignore")  # where there is no model, any value will do
    def _ridge(self, points: Columns) -> FloatArray:
        """Return about the h that gives the best fit's angle, by two steps of the secant method."""
        engine, (low, high, _) = self.target.engine, self.region.priors["h"]

        def ln_angle(at: Columns) -> FloatArray:
            features = engine.evaluate_many(self.target.formula, at)["features"]
            return np.asarray(np.log(features[:, FEATURE.angle]))

        wanted = ln_angle({name: np.array([x]) for name, x in self.best.items()})
        start = np.full(len(points["h"]), self.best["h"])
        first = ln_angle(points | {"h": start}) - wanted
        step = np.clip(start * np.exp(-first / _SLOPE), low, high)
        second = ln_angle(points | {"h": step}) - wanted
        found = start * (step / start) ** (first / (first - second))
        return np.clip(np.where(np.isfinite(found), found, start), low, high)
