"""One model's χ² and derived values at many points: what a sampler asks of the engines."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from cosmogen_esr.arrays import BoolArray, Columns
from cosmogen_esr.engines.calibration import Calibration, coverage_of
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.protocol import Point, point_of
from cosmogen_esr.engines.registry import engine_for, fast_engine, with_any_shear
from cosmogen_esr.engines.shear import fast_shear
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.space import Prior
from cosmogen_esr.likelihoods.registry import shear_name
from cosmogen_esr.settings.schema import Campaign

_KEPT = ("chi2", "chi2_by_data", "derived", "viable", "features", "trusted")


@dataclass(frozen=True)
class Target:
    """A model under a campaign's data. It is small, so each job carries it to its worker."""

    campaign: Campaign
    formula: Formulas
    extension: Path | None = None  # a calibration that replaces the campaign's

    @property
    def engine(self) -> FastEngine:
        if self.extension is None:
            return fast_engine(self.campaign, coverage_of(self.campaign))
        return _extended_engine(self.campaign, self.extension, self.extension.stat().st_mtime_ns)

    def fit(self) -> Columns:
        return with_any_shear(self.engine).fit(self.formula)

    def priors(self, fit: Columns) -> dict[str, Prior]:
        """Return the parameters to sample, given the model's best fit."""
        parameters = self.campaign.parameters
        priors = {name: parameters.prior(name) for name in point_of(self.campaign, fit)}
        free = {name: prior for name, prior in priors.items() if prior.low < prior.high}
        return dict(sorted(free.items(), key=lambda item: item[0] in parameters.fitted))

    def evaluate(self, points: Columns) -> Columns:
        """Return the fast engine's columns. χ² is infinite where there is no model."""
        with np.errstate(invalid="ignore", over="ignore"):
            found = self.engine.evaluate_many(self.formula, points)
            if shear_name(self.campaign):
                found = fast_shear(self.campaign).added_to(found, points)
        found = {name: x for name, x in found.items() if name.partition("/")[0] in _KEPT}
        is_model = found["viable"] & np.isfinite(found["chi2"])
        return found | {"chi2": np.where(is_model, found["chi2"], np.inf)}

    def is_viable(self, points: Columns) -> BoolArray:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.engine.evaluate_many(self.formula, points)["viable"]

    def in_class(self, point: Point) -> Columns:
        """Return the row of one CLASS run, which may have failed."""
        engine = engine_for("class", self.campaign, coverage_of(self.campaign), Path())
        return engine.evaluate(self.formula, point)


@lru_cache(maxsize=2)
def _extended_engine(campaign: Campaign, path: Path, _written: int) -> FastEngine:
    with threadpool_limits(1), np.load(path) as arrays:
        return FastEngine(campaign, Calibration(**arrays))
