"""Estimate the Δχ² of many models in many mocks, erring low, without fitting any in full."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology.fluid import COARSE_GRID
from cosmogen_esr.cosmology.priors import by_free_axes, fixed_values, free_masks
from cosmogen_esr.cosmology.scatter import new_cloud
from cosmogen_esr.cosmology.survey import new_samples
from cosmogen_esr.engines.ensemble.cloud_sketch import new_easel, sketch_clouds
from cosmogen_esr.engines.ensemble.jury import new_jury, score_sketches
from cosmogen_esr.engines.ensemble.line_sketch import sketch_lines
from cosmogen_esr.engines.ensemble.realisations import Mocks
from cosmogen_esr.engines.ensemble.sketch import Sketches, new_sketches
from cosmogen_esr.engines.search.fitter import Fitter
from cosmogen_esr.engines.search.line import new_curve
from cosmogen_esr.expressions.formulas import Formulas

# By the number of free parameters.
_MARGINS = np.array([0.15, 0.15, 0.3, 0.6])
_REACHES = (1.2, 1.2, 3.0, 3.0)
_USUAL_DOUBT = 0.1  # which those margins allow for
_ROUGH_MARGIN = 0.5  # more, for a model that was too far behind to be refitted
_UNSEEN = 0.02  # in σ: what a combination of parameters changes over its whole prior


class Estimates(NamedTuple):
    delta_chi2: FloatArray  # [mock, model]; −∞ if nothing is known
    margins: FloatArray  # how far each model's fit is taken to be below that, at most


class _Scoring:
    """Scores sketches against mocks, with what ΛCDM's own score shows to be needed."""

    def __init__(self, mocks: Mocks) -> None:
        noiseless = mocks.noiseless.fitter.scorer.data
        self._problem = mocks.noiseless.of(noiseless).fitter.problem()  # the kernel writes to it
        self._jury = new_jury(noiseless, mocks.data, mocks.residuals)
        own = new_sketches(mocks.truth["density"].shape[1], self._problem)
        own.density[0], own.points[0] = mocks.truth["density"][0], mocks.truth["point"][0]
        own.residuals[0], own.ends[0] = 0, 1
        self._shared_error = np.nan_to_num(self._raw(own, 1, 0.0)[1], posinf=0, neginf=0)
        box = self._problem.box
        free = box.free[: box.count]
        slopes = self._problem.jacobian * (box.upper - box.lower)[free, None]
        _, sizes, directions = np.linalg.svd(slopes, full_matrices=False)
        self._absorbed = directions[sizes > _UNSEEN]
        points = mocks.points[:, free]
        is_on_bound = (np.minimum(points - box.lower[free], box.upper[free] - points) < 1e-9).any(1)
        held_back = np.array([((self._absorbed @ row) ** 2).sum() for row in mocks.residuals])
        self.beyond_bounds = np.where(is_on_bound, held_back, 0)
        """What ΛCDM would gain without the priors' bounds, and so a formula could."""

    def __call__(self, sketches: Sketches, count: int, reach: float) -> FloatArray:
        """Return the rough and the fine estimate, each [model, mock]."""
        # A mark on a prior's bound is scored as if there were none: a mock may pull it off.
        residuals = sketches.residuals[: sketches.ends[count - 1]]
        residuals -= residuals @ self._absorbed.T @ self._absorbed
        sketches.length[: len(residuals)] = np.linalg.norm(residuals, axis=1)
        scores = self._raw(sketches, count, reach)
        scores[1] -= self._shared_error
        return scores

    def _raw(self, sketches: Sketches, count: int, reach: float) -> FloatArray:
        scores = np.full((2, count, len(self._jury.data)), -np.inf)
        score_sketches(sketches, reach, self._problem, self._jury, scores[0], scores[1])
        return scores


def estimates(mocks: Mocks, formulas: Formulas) -> Estimates:
    """Sketch a few models at a time, and score each sketch against every mock."""
    fitter, score = mocks.noiseless.of(mocks.noiseless.fitter.scorer.data).fitter, _Scoring(mocks)
    priors, margins = fitter.campaign.parameters.priors, np.zeros(len(formulas))
    estimated, is_rough = (np.zeros((len(mocks), len(formulas)), kind) for kind in (float, bool))
    doubt = np.zeros(len(mocks))  # the most that a refit gained, which is small if all is linear
    for axes, rows in by_free_axes(free_masks(formulas, priors)):
        sketch, sketches = _sketcher(fitter, axes, formulas)
        margins[rows], chosen, done = _MARGINS[len(axes)], formulas[rows], 0
        values = fixed_values(chosen, priors)
        while done < len(rows):
            count = sketch(chosen.codes[done:], values[done:])
            rough, fine = score(sketches, count, _REACHES[len(axes)])
            is_fine, part = np.isfinite(fine), rows[done : done + count]
            gains = np.subtract(rough, fine, where=is_fine, out=np.zeros_like(fine)).clip(0)
            doubt = np.maximum(doubt, gains.max(axis=0))
            estimated[:, part], is_rough[:, part] = (rough - gains).T, ~is_fine.T
            done += count
    estimated -= (score.beyond_bounds + (doubt - _USUAL_DOUBT).clip(0))[:, None]
    np.subtract(estimated, np.maximum(doubt, _ROUGH_MARGIN)[:, None], out=estimated, where=is_rough)
    return Estimates(estimated, margins)


def _sketcher(
    fitter: Fitter, axes: tuple[int, ...], like: Formulas
) -> tuple[Callable[..., int], Sketches]:
    """Return what sketches codes at values, for these free parameters, and where it does so."""
    priors, w_limits = fitter.campaign.parameters.priors, fitter.campaign.pretest.w_limits
    fluid, problem = fitter.fluid(COARSE_GRID, like), fitter.problem()
    room: tuple[Any, ...]
    if len(axes) > 1:
        cloud = new_cloud(axes, priors, w_limits)
        room, size = (new_easel(cloud, problem),), cloud.density.shape[1]
    else:
        samples = new_samples(axes, priors, w_limits)
        room, size = (samples, new_curve(problem)), samples.density.shape[1]
    sketches = new_sketches(size, problem)
    kernel: Callable[..., int] = sketch_clouds if len(axes) > 1 else sketch_lines
    shared: tuple[Any, ...] = fluid, problem, *room, sketches
    return lambda codes, values: kernel(codes, like.constants, values, *shared), sketches
