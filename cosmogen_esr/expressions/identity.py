"""Which model a formula is, however it is spelled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray
from cosmogen_esr.compiled import inner_kernel, kernel, template_kernel
from cosmogen_esr.expressions.evaluation import (
    CROSSES_ZERO,
    DEFINED,
    FIRST_ORDER,
    Workspace,
    evaluate,
    load,
    new_workspace,
)
from cosmogen_esr.expressions.exact import residues_of
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.space import Space, sample_values

__all__ = ["Space", "best_match", "find_row", "fingerprints", "identifying_field", "sample_values"]

# Two spellings of a model agree closely at most points, and roughly even where digits cancel.
_CLOSE, _CLOSE_FLOOR, _CLOSE_SHARE = 1e-7, 1e-13, 0.8
_ROUGH, _ROUGH_FLOOR = 1e-2, 1e-6
_TALLY = np.dtype([(name, np.int64) for name in ("samples", "points", "close")], align=True)


def identifying_field(up_to_factor: bool) -> str:
    """Return the field of a residue that is a model's fingerprint."""
    return "growth" if up_to_factor else "value"


def fingerprints(formulas: Formulas, space: Space) -> NDArray[np.uint64]:
    """Return a number for each formula. Formulas that share it are one model where both are viable.

    The converse holds for rational functions and for the rules of exp and log, but can fail when
    the argument of one is multiplied out: `log(a*a + a*D)` and `log(a*(a + D))` differ.
    """
    exact = residues_of(formulas.codes, formulas.constants)
    return exact[identifying_field(space.up_to_factor)].astype(np.uint64)


def best_match(formula: Formulas, candidates: Formulas, space: Space) -> int | None:
    """Return the row of `candidates` that is this model at most of the samples where it is viable.

    Candidates may be any formulas: those with another fingerprint are compared numerically.
    """
    if formula.parameter_count[0] > space.samples.shape[1]:
        return None
    is_exact = fingerprints(candidates, space) == fingerprints(formula, space)[0]
    rows = np.arange(len(candidates))
    grid = space.grid()
    # Two nodes dismiss almost every row of a whole catalogue.
    for nodes in (grid[[len(grid) // 2, -1]], grid):
        tally = _compare(formula, candidates[rows], is_exact[rows], nodes, space)
        agrees = is_exact[rows] | (tally["close"] > _CLOSE_SHARE * tally["points"])
        matches = agrees & (tally["samples"] > 0)
        rows, shared = rows[matches], tally["samples"][matches]
    return int(rows[np.argmax(2 * shared + is_exact[rows])]) if len(rows) else None


def find_row(
    formula: Formulas, models: Formulas, known: NDArray[np.uint64], space: Space
) -> int | None:
    """Return the row of `models`, whose fingerprints are `known`, that stands for a formula."""
    rows = np.flatnonzero(known == fingerprints(formula, space)[0])
    match = best_match(formula, models[rows], space)
    if match is not None:
        own, shared = (
            _compare(formula, other, np.ones(1, np.bool_), space.grid(), space)["samples"]
            for other in (formula, models[rows[match]])
        )
        if shared == own:
            return int(rows[match])
    # Fingerprints miss a few identities of exp and log, which only a look at every row finds.
    return best_match(formula, models, space)


def _compare(
    formula: Formulas, candidates: Formulas, is_exact: BoolArray, nodes: FloatArray, space: Space
) -> NDArray[Any]:
    """Count the samples that each candidate shares with the formula, and how well they agree."""
    width = max(formula.codes.shape[1], candidates.codes.shape[1])
    workspace = new_workspace(nodes, width)
    curves = np.zeros((len(space.samples), len(nodes)))
    viable = np.zeros(len(space.samples), np.bool_)
    load(formula.codes[0], formula.constants, workspace)
    _trace_all(space.samples, space.up_to_factor, workspace, curves, viable)
    tally = np.zeros(len(candidates), _TALLY)
    _tally(
        candidates.codes,
        candidates.constants,
        is_exact,
        space.samples[viable],
        curves[viable],
        space.up_to_factor,
        workspace,
        np.zeros(len(nodes)),
        tally,
    )
    return tally


@template_kernel
def _trace(
    parameters: FloatArray, up_to_factor: bool, workspace: Workspace, curve: FloatArray
) -> bool:
    """Write what identifies the loaded model, and return whether it is viable."""
    status = evaluate(parameters, FIRST_ORDER, workspace)
    if status > (DEFINED if up_to_factor else CROSSES_ZERO):
        return False
    is_all_lost = True
    for node in range(len(curve)):
        value = workspace.value[node]
        is_all_lost &= np.isnan(value)
        if up_to_factor:
            curve[node] = workspace.first[node] / value
        else:
            curve[node] = value * np.exp(workspace.log_scale[node])
    if is_all_lost and not up_to_factor:  # a function that cancels to nothing everywhere is 0
        curve[:] = 0.0
    return True


@kernel
def _trace_all(
    samples: FloatArray,
    up_to_factor: bool,
    workspace: Workspace,
    curves: FloatArray,
    viable: BoolArray,
) -> None:
    for sample in range(len(samples)):
        viable[sample] = _trace(samples[sample], up_to_factor, workspace, curves[sample])


@inner_kernel
def _agrees_roughly(curve: FloatArray, expected: FloatArray, tally: Any) -> bool:
    """Count the points that both curves know, unless they plainly differ."""
    for node in range(len(curve)):
        gap = abs(curve[node] - expected[node])
        size = max(abs(curve[node]), abs(expected[node]))
        if gap < np.inf:
            if gap > _ROUGH * size + _ROUGH_FLOOR:
                return False
            tally.points += 1
            tally.close += gap <= _CLOSE * size + _CLOSE_FLOOR
    return True


@kernel
def _tally(
    codes: Codes,
    constants: FloatArray,
    is_exact: BoolArray,
    samples: FloatArray,
    curves: FloatArray,
    up_to_factor: bool,
    workspace: Workspace,
    curve: FloatArray,
    tally: NDArray[Any],
) -> None:
    for row in range(len(codes)):
        load(codes[row], constants, workspace)
        for sample in range(len(samples)):
            if _trace(samples[sample], up_to_factor, workspace, curve):
                tally[row].samples += 1
                if not (is_exact[row] or _agrees_roughly(curve, curves[sample], tally[row])):
                    tally[row].samples = 0
                    break
