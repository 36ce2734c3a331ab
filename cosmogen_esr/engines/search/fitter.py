"""The searches, set up for one campaign's data and priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.cosmology.background import HISTORY
from cosmogen_esr.cosmology.fluid import COARSE_GRID, DENSE_GRID, Fluid, new_fluid
from cosmogen_esr.cosmology.priors import by_free_axes
from cosmogen_esr.cosmology.region import AXES
from cosmogen_esr.cosmology.scatter import new_cloud
from cosmogen_esr.cosmology.space import ANSATZE, SMOOTH, check_variable
from cosmogen_esr.cosmology.survey import new_samples
from cosmogen_esr.engines.prediction import new_predictor
from cosmogen_esr.engines.response import Polynomial
from cosmogen_esr.engines.search.batches import fit_in_cloud, fit_on_line
from cosmogen_esr.engines.search.best import BEST_FIT, BestFits
from cosmogen_esr.engines.search.cloud import new_heights
from cosmogen_esr.engines.search.cloud_evidence import new_mixture
from cosmogen_esr.engines.search.descents import new_walker
from cosmogen_esr.engines.search.information import fill_curvatures, fill_fisher
from cosmogen_esr.engines.search.line import new_curve
from cosmogen_esr.engines.search.profile import Box, Problem, new_problem
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.space import Prior
from cosmogen_esr.likelihoods.likelihood import Scorer
from cosmogen_esr.settings.schema import Campaign


def _is_wide(axes: Sequence[int], priors: Sequence[Prior]) -> bool:
    """At such values a density can rise from nothing between coarse nodes, and seem viable."""
    own = [priors[axis] for axis in axes]
    return any(max(-x.low, x.high) > 1e4 or (x.logarithmic and x.low < 1e-6) for x in own)


@dataclass(frozen=True)
class Fitter:
    """Each call makes its own room, so threads can share one."""

    campaign: Campaign
    polynomial: Polynomial
    scorer: Scorer
    box: Box

    def best_fits(
        self, formulas: Formulas, values: FloatArray, masks: IntArray, with_evidence: bool = False
    ) -> BestFits:
        """Fit the parameters that `masks` have bits for, with the others at `values`."""
        fits = np.zeros(len(formulas), BEST_FIT)
        fits["values"], fits["point"], fits["chi2"] = values, self.box.start[:], np.inf
        priors = self.campaign.parameters.priors
        fluids = self.fluid(COARSE_GRID, formulas), self.fluid(DENSE_GRID, formulas)
        problem = self.problem()
        for axes, rows in by_free_axes(masks):
            models = formulas.codes, formulas.constants, rows
            room = self._search_room(axes, problem)
            search: Callable[..., None] = fit_in_cloud if len(axes) > 1 else fit_on_line
            again = fits.copy() if with_evidence and _is_wide(axes, priors) else None
            search(*models, fluids, problem, *room, with_evidence, fits)
            if again is not None:
                dense = self.fluid(DENSE_GRID, formulas), fluids[1]
                search(*models, dense, problem, *room, with_evidence, again)
                rows = rows[again["chi2"][rows] < fits["chi2"][rows] + 0.01]
                fits[rows] = again[rows]
        return fits

    def fisher(self, formulas: Formulas, fits: BestFits, masks: IntArray) -> FloatArray:
        """Return Gauss-Newton's half curvature of χ², with half its gradient as the last row.

        The order is: the formula's three parameters, and then the free cosmological ones.
        """
        size = AXES + self.box.count + 1
        slopes, fisher = np.zeros((size, len(self.scorer.data))), np.zeros((len(fits), size, size))
        models = formulas.codes, formulas.constants, masks, fits
        # A fit can end on a wall, which another grid puts in a slightly different place.
        grid = COARSE_GRID if ANSATZE[self.campaign.ansatz].kind == SMOOTH else DENSE_GRID
        fill_fisher(*models, *self._room(grid, formulas), slopes, fisher)
        return np.nan_to_num(fisher, nan=0, posinf=0, neginf=0)

    def curvatures(self, formulas: Formulas, fits: BestFits, steps: FloatArray) -> FloatArray:
        """Return the observed half curvature of the profiled χ² in each parameter, or NaN."""
        found = np.full(steps.shape, np.nan)
        room = self._room(COARSE_GRID, formulas)
        fill_curvatures(formulas.codes, formulas.constants, steps, fits, *room, found)
        return found

    def problem(self) -> Problem:
        predictor = new_predictor(self.polynomial, self.campaign.neutrino_mass, self.scorer.inputs)
        return new_problem(predictor, self.scorer, self.box)

    def fluid(self, grid: FloatArray, formulas: Formulas) -> Fluid:
        check_variable(self.campaign.ansatz, formulas)
        return new_fluid(self.campaign.ansatz, grid, formulas.codes.shape[1])

    def _search_room(self, axes: Sequence[int], problem: Problem) -> tuple[object, ...]:
        priors, w_limits = self.campaign.parameters.priors, self.campaign.pretest.w_limits
        if len(axes) > 1:
            cloud = new_cloud(axes, priors, w_limits)
            return cloud, new_heights(), new_walker(cloud.region, problem), new_mixture(cloud)
        is_logarithmic = any(priors[axis].logarithmic for axis in axes)
        return new_samples(axes, priors, w_limits), new_curve(problem), is_logarithmic

    def _room(self, grid: FloatArray, formulas: Formulas) -> tuple[Fluid, FloatArray, Problem]:
        return self.fluid(grid, formulas), np.zeros(HISTORY), self.problem()
