"""Which model a formula is, however it is spelled."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.compiled import inner_kernel, kernel, template_kernel
from cosmogen_esr.expressions.collapse import collapses, reductions
from cosmogen_esr.expressions.dependence import independent_parameters
from cosmogen_esr.expressions.evaluation import (
    CROSSES_ZERO,
    DEFINED,
    FIRST_ORDER,
    Workspace,
    evaluate,
    load,
    new_workspace,
)
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.masks import Masks, clear_where_worse, every_sample, new_probe
from cosmogen_esr.expressions.postfix import Codes
from cosmogen_esr.expressions.renaming import (
    canonical_fingerprints,
    canonical_masks,
    fingerprints,
    renamed,
    within_names,
)
from cosmogen_esr.expressions.space import Space, sample_values

__all__ = [
    "Space",
    "best_match",
    "canonical_fingerprints",
    "find_row",
    "fingerprints",
    "independent_parameters",
    "sample_values",
    "viable_masks",
]

# Two spellings of a model agree closely at most points, and roughly even where digits cancel.
_CLOSE, _CLOSE_FLOOR, _CLOSE_SHARE = 1e-7, 1e-13, 0.8
_ROUGH, _ROUGH_FLOOR = 1e-2, 1e-6
# A tower that overflows at nearly every node can agree by chance at the rest.
_KNOWN_SHARE = 0.25
_MOST_REDUCTIONS = 4
"""How many spellings of a collapsed formula are compared with every row."""
_TALLY = np.dtype([(name, np.int64) for name in ("samples", "points", "close")], align=True)


def viable_masks(formulas: Formulas, space: Space) -> Masks:
    """Return the samples at which each formula is a model, as [row, word].

    Masks of one canonical fingerprint can be compared, however the parameters are named.
    """
    masks = np.tile(every_sample(len(space.samples)), (len(formulas), 1))
    probe = new_probe(space, formulas.codes.shape[1], formulas.constants)
    clear_where_worse(formulas.codes, DEFINED if space.up_to_factor else CROSSES_ZERO, probe, masks)
    return canonical_masks(formulas, masks, space)[1]


def find_row(
    formula: Formulas,
    models: Formulas,
    known: NDArray[np.uint64],
    space: Space,
    plausible: Callable[[Formulas], IntArray] | None = None,
) -> int | None:
    """Return the row of `models` that stands for a formula. `known` is their canonical fingerprint.

    If the formula's parameters collapse, that is the row of the smaller model that it is.
    `plausible` saves time by giving, for a spelling, the only rows that could be that model.
    """
    formula = within_names(formula, space.samples.shape[1])
    row = _by_fingerprint(formula, models, known, space)
    if row is not None:
        return row
    spellings = [formula]
    if collapses(formula, space)[0]:
        smaller = reductions(formula, space)
        wanted = np.flatnonzero(np.isin(known, canonical_fingerprints(smaller, space)))
        spellings = [smaller[index] for index in range(len(smaller))]
        found = (_by_fingerprint(one, models[wanted], known[wanted], space, 1) for one in spellings)
        rows = [row for row in found if row is not None]
        if rows:
            return int(wanted[min(rows)])
        spellings = [*spellings[:_MOST_REDUCTIONS], formula]
    # Fingerprints miss a few identities, which only a look at every row finds.
    for spelling in spellings:
        others = np.arange(len(models)) if plausible is None else plausible(spelling)
        row = best_match(spelling, models[others], space)
        if row is not None:
            return int(others[row])
    return None


def best_match(formula: Formulas, candidates: Formulas, space: Space) -> int | None:
    """Return the row of `candidates` that is this model at most of the samples where it is viable.

    Candidates may be any formulas: those with another fingerprint are compared numerically.
    """
    return _match(formula, candidates, space)[0]


def _by_fingerprint(
    formula: Formulas,
    models: Formulas,
    known: NDArray[np.uint64],
    space: Space,
    enough: int | None = None,
) -> int | None:
    """Return a row with the formula's fingerprint that shares `enough` of its samples, or all."""
    rows = np.flatnonzero(known == canonical_fingerprints(formula, space)[0])
    match, shared = _match(formula, models[rows], space)
    if match is None:
        return None
    if enough is None:
        enough = _compare(formula, formula, np.ones(1, np.bool_), space.grid(), space)["samples"][0]
    return int(rows[match]) if shared >= enough else None


def _match(formula: Formulas, candidates: Formulas, space: Space) -> tuple[int | None, int]:
    """Return the best match under any naming of the parameters, and how many samples it shares."""
    if len(candidates) == 0 or formula.parameter_count[0] > space.samples.shape[1]:
        return None, 0
    keys, grid = fingerprints(candidates, space), space.grid()
    namings = [renamed(formula.codes, naming)[0] for naming in space.symmetries]
    scores = np.zeros(len(candidates), np.int64)
    for codes in np.unique(namings, axis=0):
        named = Formulas(codes[None], formula.constants)
        is_exact = keys == fingerprints(named, space)[0]
        rows = np.arange(len(candidates))
        # Two nodes dismiss almost every row of a whole catalogue.
        for nodes in (grid[[len(grid) // 2, -1]], grid):
            tally = _compare(named, candidates[rows], is_exact[rows], nodes, space)
            points = np.maximum(tally["points"], _KNOWN_SHARE * len(nodes) * tally["samples"])
            agrees = is_exact[rows] | (tally["close"] > _CLOSE_SHARE * points)
            matches = agrees & (tally["samples"] > 0)
            rows, shared = rows[matches], tally["samples"][matches]
        scores[rows] = np.maximum(scores[rows], 2 * shared + is_exact[rows])
    return (int(scores.argmax()) if scores.any() else None), int(scores.max()) // 2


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
