"""Search a batch of models. No state passes from one to the next, so its makeup does not matter."""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray, Record
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.region import AXES, judge_place, move_to, scale_at
from cosmogen_esr.cosmology.scatter import Cloud, scatter
from cosmogen_esr.cosmology.space import ROLLING
from cosmogen_esr.cosmology.survey import Samples, judge_value, survey
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.search import cloud_evidence, line, line_evidence, valleys
from cosmogen_esr.engines.search.best import BestFits, finish, keep_history
from cosmogen_esr.engines.search.cloud import Heights, descend_from, explore, lowest_unseen
from cosmogen_esr.engines.search.descents import (
    TOLERANCE,
    Walker,
    is_viable,
    pull_back,
    stand_at,
    walk_down,
)
from cosmogen_esr.engines.search.gaps import Curve
from cosmogen_esr.engines.search.profile import Problem, aim, copy, restart
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.postfix import Codes

_VIABLE = Verdict.VIABLE.value


@kernel
def keep_histories(
    codes: Codes, constants: FloatArray, w_limits: tuple[float, float], dense: Fluid, fits: BestFits
) -> None:
    """Give fits that no search made their histories."""
    for row in range(len(codes)):
        load(codes[row], constants, dense.workspace)
        keep_history(w_limits, dense, fits[row])


@kernel
def fit_on_line(
    codes: Codes,
    constants: FloatArray,
    rows: IntArray,
    fluids: tuple[Fluid, Fluid],
    problem: Problem,
    samples: Samples,
    curve: Curve,
    is_logarithmic: bool,
    with_evidence: bool,
    fits: BestFits,
) -> None:
    """Fit models with at most one free parameter. Their fits hold the values of the others."""
    for row in rows:
        fit, dense = fits[row], fluids[1]
        copy(fit.values, samples.parameters)
        load(codes[row], constants, fluids[0].workspace)
        load(codes[row], constants, dense.workspace)
        if samples.axis == AXES:
            if keep_history(samples.w_limits, dense, fit) == _VIABLE:
                fit.occam = fit.viable_fraction = 1.0
                restart(problem.box.start[:], problem)
                aim(fit.density[:], problem)
                finish(problem.point, problem, fit)
            continue
        # Only if the best fit fails is the search repeated: on the dense grid, then thoroughly.
        hint, best = math.nan, 0
        for attempt in range(4):
            fluid = fluids[attempt % 2]
            if attempt == 1 and samples.verdict[best] != _VIABLE:
                continue
            survey(hint, attempt > 1, fluid, samples)
            best = line.minimise(fluid, problem, samples, curve)
            samples.parameters[samples.axis] = samples.value[best]
            copy(samples.parameters[:AXES], fit.values)
            if keep_history(samples.w_limits, dense, fit) == _VIABLE:
                break
            hint = _best_viable_value(hint, dense, samples, curve)
        else:
            for verdict in samples.verdict[: samples.used[0]]:
                fit.verdict = max(fit.verdict, verdict)
            continue
        fit.at_edge[samples.axis] = line.is_at_edge(best, samples)
        point = curve.points[best] if curve.chi2[best] < math.inf else problem.box.start[:]
        if with_evidence:
            least = curve.chi2[best]
            line_evidence.integrate(least, is_logarithmic, fluid, problem, samples, curve, fit)
        finish(point, problem, fit)


@inner_kernel
def _best_viable_value(value: float, dense: Fluid, samples: Samples, curve: Curve) -> float:
    """Return a value that is viable on the dense grid, which could miss its window; or `value`."""
    least = math.inf
    for i in range(samples.used[0]):
        is_candidate = samples.verdict[i] == _VIABLE and curve.chi2[i] <= least
        if is_candidate and judge_value(samples.value[i], dense, samples) == _VIABLE:
            value, least = samples.value[i], curve.chi2[i]
    return value


@kernel
def fit_in_cloud(
    codes: Codes,
    constants: FloatArray,
    rows: IntArray,
    fluids: tuple[Fluid, Fluid],
    problem: Problem,
    cloud: Cloud,
    heights: Heights,
    walker: Walker,
    mixture: cloud_evidence.Mixture,
    with_evidence: bool,
    fits: BestFits,
) -> None:
    """Fit models with several free parameters. Their fits hold the values of the others."""
    region, walk = cloud.region, walker.walk
    for row in rows:
        fit, dense = fits[row], fluids[1]
        copy(fit.values, region.parameters)
        load(codes[row], constants, fluids[0].workspace)
        load(codes[row], constants, dense.workspace)
        for fluid in fluids:
            scatter(fluid, cloud)
            fit.verdict = region.fault
            if region.used == 0:
                break
            explore(fluid, problem, cloud, heights, walker)
            least = walk.to_beat
            if with_evidence:
                cloud_evidence.integrate(fluid, problem, cloud, heights, walker, mixture, fit)
            if _stand_at_best(fluid, dense, problem, cloud, heights, walker):
                _mark_edges(dense, walker, fit)
                move_to(walker.place, region)
                copy(region.parameters, fit.values)
                keep_history((region.w_limits[0], region.w_limits[1]), dense, fit)
                finish(walker.point, problem, fit)
                fit.occam = min(fit.occam * math.exp((fit.chi2 - least) / 2), 1.0)
                break
            fit.verdict = judge_place(cloud.place[0], dense, region)
            copy(region.parameters, fit.values)


@inner_kernel
def _stand_at_best(
    fluid: Fluid, dense: Fluid, problem: Problem, cloud: Cloud, heights: Heights, walker: Walker
) -> bool:
    """Walk to the least χ² that is viable on the dense grid. Return whether there is any."""
    region, walk = cloud.region, walker.walk
    for i in range(region.used):
        heights.is_seen[i] = False
    best = lowest_unseen(heights.chi2[: region.used], heights.is_seen)
    if best >= 0 and heights.is_drawn[best]:
        descend_from(
            cloud.place[best], heights.points[best], fluid, problem, cloud, heights, walker
        )
        best = region.used - 1 if walk.chi2 < math.inf else best
    if best >= 0 and fluid.room.kind == ROLLING:  # its finer path moves a narrow valley
        copy(cloud.place[best], walker.place)
        copy(heights.points[best], walker.point)
        valleys.enter(TOLERANCE, 0.97, dense, problem, walker)
        if walk.chi2 < heights.chi2[best] + 1:
            stand_at(walker.place, walker.point, dense, problem, walker)
            return True
    inside = best
    while inside >= 0 and not is_viable(cloud.place[inside], dense, region):
        inside = lowest_unseen(heights.chi2[: region.used], heights.is_seen)
    if inside < 0:
        return False
    if inside != best:
        pull_back(cloud.place[inside], cloud.place[best], np.int64(10), dense, walker)
    walk.to_beat = math.inf
    stand_at(cloud.place[best], heights.points[best], dense, problem, walker)
    if inside != best:
        if walk.chi2 > heights.chi2[inside]:
            stand_at(cloud.place[inside], heights.points[inside], dense, problem, walker)
        walk_down(dense, problem, walker)
    return True


@inner_kernel
def _mark_edges(dense: Fluid, walker: Walker, fit: Record) -> None:
    region = walker.region
    for k in range(region.count):
        for side in (-1e-3, 1e-3):
            copy(walker.place, walker.trial)
            walker.trial[k] += side * scale_at(walker.place[k], k, region)
            if not (0 <= walker.trial[k] <= 1 and is_viable(walker.trial, dense, region)):
                fit.at_edge[region.axes[k]] = True
