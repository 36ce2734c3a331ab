"""Rule out the fitted models that cannot be a given formula, from the w₀ that they store.

Comparing a formula numerically with every row takes seconds for each million; this does not.
"""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.catalogue.trees import Tree, operation
from cosmogen_esr.expressions.operators import PARAMETER_NAMES, VARIABLE_NAME
from cosmogen_esr.expressions.space import Space
from cosmogen_esr.inference.ranking import Table

_STEP = 1e-6  # in ln a
_TOLERANCE = 1e-3  # in w
_STEEPEST = 100.0  # a larger wa is beyond that step


def _value(tree: Tree, leaves: Mapping[str, Any]) -> Any:
    symbol, operands = tree
    if isinstance(symbol, float):
        return np.float64(symbol)
    if not operands:
        return leaves[symbol]
    return operation(symbol, np)(*(_value(operand, leaves) for operand in operands))


def _w_today(tree: Tree, points: FloatArray, is_fluid: bool) -> FloatArray:
    """Return w₀ at each of [parameter, point]: not finite where it cannot be told."""
    parameters = dict(zip(PARAMETER_NAMES, points, strict=False))

    def f(a: float) -> Any:
        return _value(tree, parameters | {VARIABLE_NAME: np.float64(a)})

    with np.errstate(all="ignore"):
        w = np.log(f(1) / f(np.exp(-_STEP))) / (3 * _STEP) - 1 if is_fluid else f(1)
    return np.broadcast_to(w, points.shape[1:])


def plausible_rows(tree: Tree, models: Table, space: Space) -> IntArray:
    """Return every row but those whose w₀ differs from the formula's at the same parameters."""
    size, samples = len(models["status"]), space.samples.T
    names = PARAMETER_NAMES[: len(samples)]
    has_others = any(node.symbol in PARAMETER_NAMES[len(names) :] for node in tree.nodes())
    if has_others or "derived/w0" not in models:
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
