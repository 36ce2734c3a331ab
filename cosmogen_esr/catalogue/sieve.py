"""Rule out the models that plainly are not a given formula.

Comparing a formula numerically with every row takes seconds for each million; this does not.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.catalogue.numeric import value_of, values_of
from cosmogen_esr.catalogue.trees import Tree
from cosmogen_esr.expressions.operators import (
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    PARAMETER_NAMES,
    VARIABLE,
    VARIABLE_NAME,
)
from cosmogen_esr.expressions.space import Space
from cosmogen_esr.inference.blocks import Table, rows_where

_STEP = 1e-6  # in ln a
_TOLERANCE = 1e-3  # in w, or in a ratio of densities
_PROBES = np.array([0.71, 0.93])  # shares of the domain
_TRIED = (0.5, 0.75, 0.25, 0.05, 0.95, 0.6, 0.85)  # quantiles of the formula's viable samples
_STEEPEST = 100.0  # a larger wa is beyond that step


def _w_today(tree: Tree, points: FloatArray, is_fluid: bool) -> FloatArray:
    """Return w₀ at each of [parameter, point]: not finite where it cannot be told."""
    parameters = dict(zip(PARAMETER_NAMES, points, strict=False))

    def f(a: float) -> Any:
        return value_of(tree, parameters | {VARIABLE_NAME: np.float64(a)})

    w = np.log(f(1) / f(np.exp(-_STEP))) / (3 * _STEP) - 1 if is_fluid else f(1)
    return np.broadcast_to(w, points.shape[1:])


def _with_its_w0(tree: Tree, models: Table, space: Space) -> IntArray:
    """Return every row but those whose w₀ differs from the formula's at the same parameters."""
    size, samples = len(models["status"]), space.samples.T
    names = PARAMETER_NAMES[: len(samples)]
    if "derived/w0" not in models:
        return np.arange(size)
    fitted = np.array([models.get(f"parameters/{name}", np.full(size, np.nan)) for name in names])
    fitted = fitted.reshape(len(names), size)
    # A row that lacks a parameter is this formula only if any value of it will do.
    spare = samples[:, np.isfinite(_w_today(tree, samples, space.up_to_factor)).argmax()]
    differs = np.abs(models["derived/wa"]) < _STEEPEST
    for naming in permutations(range(len(names))):
        points = fitted[list(naming)]
        w0 = _w_today(tree, np.where(np.isnan(points), spare[:, None], points), space.up_to_factor)
        differs &= np.isfinite(w0) & (np.abs(w0 - models["derived/w0"]) > _TOLERANCE)
    return np.flatnonzero(~differs)


def _trial_points(tree: Tree, space: Space) -> FloatArray:
    """Return a few samples of the parameters at which the formula is a model."""
    leaves = dict(zip(PARAMETER_NAMES, space.samples.T[:, :, None], strict=False))
    f = value_of(tree, leaves | {VARIABLE_NAME: space.grid()}) + np.zeros((len(space.samples), 1))
    is_defined = np.isfinite(f).all(axis=1)
    if space.up_to_factor:
        is_defined &= (f > 0).all(axis=1) | (f < 0).all(axis=1)
    defined = space.samples[is_defined]
    return np.asarray(defined[[int(share * len(defined)) for share in _TRIED if len(defined)]])


def _may_agree(
    tree: Tree,
    points: FloatArray,
    codes: NDArray[np.uint8],
    constants: Sequence[float],
    space: Space,
) -> BoolArray:
    """Return which rows, under some naming of their parameters, are not seen to differ from it."""
    may_agree = np.zeros(len(codes), np.bool_)
    probes = np.interp(_PROBES, (0, 1), space.domain)
    fixed = {VARIABLE: probes, **dict(enumerate(constants, FIRST_CONSTANT))}
    for naming in permutations(range(space.samples.shape[1])):
        rows = np.arange(len(codes))
        for point in points:
            own = dict(zip(PARAMETER_NAMES, point, strict=False)) | {VARIABLE_NAME: probes}
            leaves = fixed | dict(enumerate(point[list(naming)], FIRST_PARAMETER))
            f, expected = values_of(codes[rows], leaves), value_of(tree, own) + 0 * probes
            if space.up_to_factor:
                f, expected = f[:, 0] / f[:, 1], expected[0] / expected[1]
            else:
                f, expected = f[:, 0], expected[0]
            differs = np.abs(f - expected) > _TOLERANCE * (1 + np.abs(expected))
            rows = rows[~(differs & np.isfinite(f))]
        may_agree[rows] = True
    return may_agree


def plausible_rows(
    tree: Tree, models: Table, constants: Sequence[float], space: Space, has_w: bool = True
) -> IntArray:
    """Return the rows worth a close look. A stored w₀ is the quickest test, if f gives w."""
    if any(node.symbol in PARAMETER_NAMES[space.samples.shape[1] :] for node in tree.nodes()):
        return np.arange(len(models["status"]))

    def is_plausible(block: Table) -> BoolArray:
        found = np.zeros(len(block["status"]), np.bool_)
        rows = _with_its_w0(tree, block, space) if has_w else np.arange(len(found))
        found[rows] = _may_agree(tree, points, block["codes"][rows], constants, space)
        return found

    with np.errstate(all="ignore"):
        points = _trial_points(tree, space)
        return rows_where(is_plausible, models)
