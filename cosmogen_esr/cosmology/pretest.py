"""The pre-test (CosmoGen Sects. 3.2 and 4.1.3): which formulas can be dark energy at all."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import Columns, FloatArray, IntArray, Record
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.cosmology.fluid import (
    COARSE_GRID,
    DENSE_GRID,
    Fluid,
    exceeds_share,
    new_fluid,
    trace,
    w_slope,
)
from cosmogen_esr.cosmology.priors import by_free_axes, fixed_values, free_masks, listed_axes
from cosmogen_esr.cosmology.probes import PAPER_PROBES
from cosmogen_esr.cosmology.region import AXES, judge_place, move_to
from cosmogen_esr.cosmology.scatter import Cloud, new_cloud, scatter
from cosmogen_esr.cosmology.space import AnsatzName, check_variable
from cosmogen_esr.cosmology.survey import Samples, judge_value, new_samples, survey
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.space import Prior

PAPER_GRID = np.geomspace(1e-5, 1, 10)
_OUTCOME = np.dtype([("verdict", np.int64), ("probe", np.float64, AXES), ("penalty", np.float64)])
_VIABLE = Verdict.VIABLE.value


class Criteria(NamedTuple):
    w_range: tuple[float, float]
    max_penalty: float
    negligible: float
    w_limits: tuple[float, float]


class _Fluids(NamedTuple):
    sparse: Fluid
    coarse: Fluid
    dense: Fluid


def pretest(
    ansatz: AnsatzName, formulas: Formulas, priors: Sequence[Prior], criteria: Criteria
) -> Columns:
    """Return each model's `Verdict` as its reason, and its best probe with that one's penalty."""
    check_variable(ansatz, formulas)
    outcomes = np.zeros(len(formulas), _OUTCOME)
    outcomes["probe"], outcomes["penalty"] = fixed_values(formulas, priors), np.inf
    grids = (PAPER_GRID, COARSE_GRID, DENSE_GRID)
    fluids = _Fluids(*(new_fluid(ansatz, grid, formulas.codes.shape[1]) for grid in grids))
    for axes, rows in by_free_axes(free_masks(formulas, priors)):
        models = formulas.codes, formulas.constants, rows
        if len(axes) > 1:
            cloud = new_cloud(axes, priors, criteria.w_limits)
            _test_in_cloud(*models, criteria, fluids, cloud, outcomes)
        else:
            samples = new_samples(axes, priors, criteria.w_limits)
            _test_on_line(*models, _by_promise(samples.probes), criteria, fluids, samples, outcomes)
    is_penalised = (outcomes["verdict"] == _VIABLE) & (outcomes["penalty"] > criteria.max_penalty)
    outcomes["verdict"][is_penalised] = Verdict.PENALTY
    held = listed_axes(formulas)
    return {
        "reason": outcomes["verdict"].astype(np.uint32),
        **{f"pretest/{name}": outcomes["probe"][:, axis] for name, axis in held.items()},
        "pretest/penalty": outcomes["penalty"],
    }


def _by_promise(probes: FloatArray) -> FloatArray:
    """Return the paper's probes, then the others from |D| = 1 outward. The first wins a draw."""
    is_other = ~np.isin(probes, PAPER_PROBES)
    distance = np.abs(np.log(np.abs(probes).clip(1e-300)))
    return probes[np.lexsort((distance * is_other, is_other))]


@inner_kernel
def _penalty(parameters: FloatArray, criteria: Criteria, fluid: Fluid) -> float:
    if trace(parameters, np.int64(2), fluid) != Verdict.VIABLE.value:
        return math.inf
    low, high = criteria.w_range
    penalty = 0.0
    for i in range(len(fluid.w)):
        if not exceeds_share(fluid, i, criteria.negligible):
            continue
        w = fluid.w[i]
        if not low <= w <= high:
            penalty += abs(w + 1)
        if w != -1:
            sound_speed_squared = w - w_slope(fluid, i) / (3 * (1 + w))
            if not low <= sound_speed_squared <= high:
                penalty += abs(sound_speed_squared)
    return math.inf if math.isnan(penalty) else penalty


@inner_kernel
def _try_probe(parameters: FloatArray, criteria: Criteria, fluid: Fluid, outcome: Record) -> None:
    if outcome.penalty > 0:
        penalty = _penalty(parameters, criteria, fluid)
        if penalty < outcome.penalty:
            outcome.penalty = penalty
            for axis in range(AXES):
                outcome.probe[axis] = parameters[axis]


@inner_kernel
def _begin(
    row: NDArray[np.uint8],
    constants: FloatArray,
    fluids: _Fluids,
    known: FloatArray,
    at: FloatArray,
) -> None:
    for fluid in (fluids.sparse, fluids.dense):
        load(row, constants, fluid.workspace)
    for axis in range(AXES):
        at[axis] = known[axis]


@kernel
def _test_on_line(
    codes: NDArray[np.uint8],
    constants: FloatArray,
    rows: IntArray,
    probes: FloatArray,
    criteria: Criteria,
    fluids: _Fluids,
    samples: Samples,
    outcomes: NDArray[Any],
) -> None:
    for row in rows:
        outcome = outcomes[row]
        _begin(codes[row], constants, fluids, outcome.probe, samples.parameters)
        best = probes[0]
        for value in probes:
            before = outcome.penalty
            samples.parameters[samples.axis] = value
            _try_probe(samples.parameters, criteria, fluids.sparse, outcome)
            best = value if outcome.penalty < before else best
        outcome.verdict = judge_value(best, fluids.dense, samples)
        if outcome.verdict == _VIABLE and outcome.penalty <= criteria.max_penalty:
            continue
        # Before giving the model up, look between the probes.
        load(codes[row], constants, fluids.coarse.workspace)
        for fluid in (fluids.coarse, fluids.dense):
            survey(math.nan, np.True_, fluid, samples)
            has_window = False
            for i in range(samples.used[0]):
                verdict = samples.verdict[i]
                has_window |= verdict == _VIABLE
                if outcome.verdict != _VIABLE:
                    if verdict == _VIABLE:
                        verdict = judge_value(samples.value[i], fluids.dense, samples)
                    outcome.verdict = (
                        _VIABLE if verdict == _VIABLE else max(outcome.verdict, verdict)
                    )
            # The dense grid's windows lie inside the coarse one's, and may miss its samples.
            if outcome.verdict == _VIABLE or not has_window:
                break
        for value in samples.value[len(probes) : samples.used[0]]:
            if outcome.verdict == _VIABLE:
                samples.parameters[samples.axis] = value
                _try_probe(samples.parameters, criteria, fluids.sparse, outcome)


@kernel
def _test_in_cloud(
    codes: NDArray[np.uint8],
    constants: FloatArray,
    rows: IntArray,
    criteria: Criteria,
    fluids: _Fluids,
    cloud: Cloud,
    outcomes: NDArray[Any],
) -> None:
    region = cloud.region
    for row in rows:
        outcome = outcomes[row]
        _begin(codes[row], constants, fluids, outcome.probe, region.parameters[:])
        load(codes[row], constants, fluids.coarse.workspace)
        for fluid in (fluids.coarse, fluids.dense):
            scatter(fluid, cloud)
            outcome.verdict = region.fault if region.used == 0 else Verdict.IMPRECISE.value
            for i in range(region.used):
                move_to(cloud.place[i], region)
                _try_probe(region.parameters[:], criteria, fluids.sparse, outcome)
                if outcome.verdict != _VIABLE:
                    outcome.verdict = judge_place(cloud.place[i], fluids.dense, region)
            if outcome.verdict == _VIABLE or region.used == 0:
                break
        # As on a line, a probe need not be viable. All are tried before a model is given up.
        for i in range(len(cloud.trials) if outcome.verdict == _VIABLE else region.least_trials):
            if outcome.penalty <= criteria.max_penalty:
                break
            move_to(cloud.trials[i], region)
            _try_probe(region.parameters[:], criteria, fluids.sparse, outcome)
