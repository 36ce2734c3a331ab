"""The pre-test (CosmoGen Sects. 3.2 and 4.1.3): which formulas can be dark energy at all."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.compiled import inner_kernel, kernel
from cosmogen_esr.cosmology.fluid import (
    COARSE_GRID,
    DENSE_GRID,
    Fluid,
    exceeds_share,
    judge,
    new_fluid,
    trace,
    w_slope,
)
from cosmogen_esr.cosmology.survey import PAPER_PROBES, Samples, new_samples, survey
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.formulas import Formulas

PAPER_GRID = np.geomspace(1e-5, 1, 10)
_OUTCOME = np.dtype([("verdict", np.int64), ("probe", np.float64), ("penalty", np.float64)])


class Criteria(NamedTuple):
    w_range: tuple[float, float]
    max_penalty: float
    negligible: float
    w_limits: tuple[float, float]


def pretest(formulas: Formulas, probes: FloatArray, criteria: Criteria) -> Columns:
    """Return each model's `Verdict` as its reason, and its best probe with that one's penalty."""
    outcomes = np.zeros(len(formulas), _OUTCOME)
    grids = (PAPER_GRID, COARSE_GRID, DENSE_GRID)
    sparse, coarse, dense = (new_fluid(grid, formulas.codes.shape[1]) for grid in grids)
    _pretest_all(
        formulas.codes,
        formulas.constants,
        probes,
        probes[np.argsort(~np.isin(probes, PAPER_PROBES), kind="stable")],
        criteria,
        sparse,
        coarse,
        dense,
        new_samples(),
        outcomes,
    )
    return {
        "reason": outcomes["verdict"].astype(np.uint32),
        "pretest/D": np.where(formulas.parameter_count > 0, outcomes["probe"], np.nan),
        "pretest/penalty": outcomes["penalty"],
    }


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
def _keep_least_penalty(probes: FloatArray, criteria: Criteria, fluid: Fluid, outcome: Any) -> None:
    for i in range(len(probes)):
        penalty = _penalty(probes[i : i + 1], criteria, fluid)
        if penalty < outcome.penalty:
            outcome.probe, outcome.penalty = probes[i], penalty


@kernel
def _pretest_all(
    codes: NDArray[np.uint8],
    constants: FloatArray,
    probes: FloatArray,
    paper_first: FloatArray,  # the probes again, in the order that settles a draw
    criteria: Criteria,
    sparse: Fluid,
    coarse: Fluid,
    dense: Fluid,
    samples: Samples,
    outcomes: NDArray[Any],
) -> None:
    viable, order = Verdict.VIABLE.value, np.int64(1)
    for row in range(len(codes)):
        outcome = outcomes[row]
        outcome.probe, outcome.penalty = paper_first[0], math.inf
        load(codes[row], constants, sparse.workspace)
        load(codes[row], constants, dense.workspace)
        _keep_least_penalty(paper_first, criteria, sparse, outcome)
        samples.value[0] = outcome.probe
        outcome.verdict = judge(samples.value[:1], order, criteria.w_limits, dense)
        if outcome.verdict == viable and outcome.penalty <= criteria.max_penalty:
            continue
        # Before giving the model up, look between the probes.
        load(codes[row], constants, coarse.workspace)
        for fluid in (coarse, dense):
            survey(probes, criteria.w_limits, fluid, samples)
            _keep_least_penalty(
                samples.value[len(probes) : samples.used[0]], criteria, sparse, outcome
            )
            has_window = False
            for i in range(samples.used[0]):
                verdict = samples.verdict[i]
                has_window |= verdict == viable
                if outcome.verdict != viable:
                    if verdict == viable:
                        verdict = judge(samples.value[i : i + 1], order, criteria.w_limits, dense)
                    outcome.verdict = viable if verdict == viable else max(outcome.verdict, verdict)
            # The dense grid's windows lie inside the coarse one's, and may miss its samples.
            if outcome.verdict == viable or not has_window:
                break
        if outcome.verdict == viable and outcome.penalty > criteria.max_penalty:
            outcome.verdict = Verdict.PENALTY.value
