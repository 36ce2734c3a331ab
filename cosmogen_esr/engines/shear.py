"""Cosmic shear of one model at one point, from our growth or from CLASS."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.cosmology.history import History
from cosmogen_esr.cosmology.parameters import NAMES, Cosmology
from cosmogen_esr.engines.class_solver import ClassSolver, class_input, shared_input
from cosmogen_esr.engines.halofit import top_hat_deviation
from cosmogen_esr.engines.protocol import Point, model_at
from cosmogen_esr.engines.structure import WITH_POWER, Structure, light_cone, structure_from
from cosmogen_esr.engines.transfer import Transfer, load_transfer, transfer_range
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.likelihoods.registry import load_survey, shear_name
from cosmogen_esr.likelihoods.shear import LightCone
from cosmogen_esr.settings.schema import ALIGNMENT, Campaign


class Prediction(NamedTuple):
    chi2: float  # infinite where there is no universe
    residuals: FloatArray
    sigma8: float
    S8: float
    trusted: bool


@dataclass(frozen=True)
class Shear:
    """The survey that a campaign fits or checks."""

    campaign: Campaign
    solver: Callable[[History, Cosmology[float]], Structure]

    @cached_property
    def name(self) -> str:
        return str(shear_name(self.campaign))

    @property
    def fitted(self) -> tuple[str, ...]:
        """Its own parameters that have a range."""
        low, high = self.campaign.parameters.bounds(ALIGNMENT)
        return (ALIGNMENT,) if low < high else ()

    @property
    def size(self) -> int:
        return len(load_survey(self.name).data)

    def at(self, formula: Formulas, point: Point) -> Prediction:
        """Predict, or raise `ModelError`. If the point lacks `A_IA`, take the prior's best."""
        with np.errstate(all="ignore"):  # with no room for dark energy, the background is NaN
            history, cosmology = model_at(self.campaign.ansatz, formula, point)
            return self.of(self.solver(history, cosmology), cosmology, point.get(ALIGNMENT))

    def of(
        self, structure: Structure, cosmology: Cosmology[float], alignment: float | None
    ) -> Prediction:
        cone = light_cone(structure, cosmology.h)
        alignment = self._best_alignment(cone) if alignment is None else alignment
        residuals = load_survey(self.name).residuals(cone, alignment)
        chi2 = float(residuals @ residuals)
        sigma8 = top_hat_deviation(structure.ln_linear[0], 8 / cosmology.h)
        s8 = sigma8 * float(np.sqrt(cone.Omega_m / 0.3))
        return Prediction(
            chi2 if math.isfinite(chi2) else math.inf, residuals, sigma8, s8, structure.is_trusted
        )

    def _best_alignment(self, cone: LightCone) -> float:
        """χ² is a quartic in the amplitude."""
        low, high = self.campaign.parameters.bounds(ALIGNMENT)
        if low == high or not np.isfinite(cone.power).all():
            return low
        tried = np.linspace(low, high, 5)
        chi2 = [(load_survey(self.name).residuals(cone, x) ** 2).sum() for x in tried]
        quartic = Polynomial.fit(tried, chi2, 4)
        return float(min(low, high, *quartic.deriv().roots().real.clip(low, high), key=quartic))


@dataclass(frozen=True)
class FastShear(Shear):
    solver: Transfer

    @np.errstate(all="ignore")
    def added_to(self, others: Columns, points: Columns) -> Columns:
        """Complete the columns of `FastEngine.evaluate_many`. Shear's residuals come last."""
        rows = len(others["chi2"])
        chi2, sigma8, s8 = np.full((3, rows), np.nan)
        residuals, trusted = np.full((rows, self.size), np.nan), np.zeros(rows, np.bool_)
        values = np.column_stack([points[name] for name in NAMES]).tolist()
        alignments = points[ALIGNMENT].tolist() if self.fitted else [None] * rows
        for i in np.flatnonzero(
            others["viable"] & np.isfinite(others["chi2"] + others["derived/r_drag"])
        ):
            cosmology = Cosmology(*values[i])
            structure = self.solver.structure(others["density"][i], cosmology)
            chi2[i], residuals[i], sigma8[i], s8[i], trusted[i] = self.of(
                structure, cosmology, alignments[i]
            )
        return others | {
            "chi2": others["chi2"] + chi2,
            f"chi2_by_data/{self.name}": chi2,
            "derived/sigma8": sigma8,
            "derived/S8": s8,
            "trusted": others["trusted"] & trusted,
            "residuals": np.hstack([others["residuals"], residuals]),
        }


@lru_cache(maxsize=8)
def fast_shear(campaign: Campaign) -> FastShear:
    return FastShear(campaign, load_transfer(transfer_range(campaign)))


def class_shear(campaign: Campaign, threads: int = 1) -> Shear:
    """CLASS gives the background and the linear spectrum at every time, in a run of their own."""
    shared = shared_input(campaign.perturbations, campaign.neutrino_mass, with_spectra=False)
    solver = ClassSolver(shared | WITH_POWER, campaign.class_time_limit, threads)
    return Shear(campaign, _ClassStructure(solver))


@dataclass(frozen=True)
class _ClassStructure:
    solver: ClassSolver

    def __call__(self, history: History, cosmology: Cosmology[float]) -> Structure:
        outputs = self.solver.run(class_input(history, cosmology, self.solver.shared))
        return structure_from(outputs, cosmology)
