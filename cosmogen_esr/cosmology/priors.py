"""Which of a formula's parameters are free, and their values where they are not."""

from collections.abc import Iterator, Sequence

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.cosmology.space import FIELD_PARAMETERS, START, START_AXIS
from cosmogen_esr.expressions.dependence import independent_parameters
from cosmogen_esr.expressions.formulas import FIELD_NAME, Formulas
from cosmogen_esr.expressions.operators import (
    ADD,
    FIRST_PARAMETER,
    PADDING,
    PARAMETER_NAMES,
    VARIABLE,
)
from cosmogen_esr.expressions.space import Prior

_START_BIT = 1 << START_AXIS


def axis_names(formulas: Formulas) -> tuple[str, ...]:
    """Return the name of each of the model's own parameters."""
    return FIELD_PARAMETERS if formulas.variable == FIELD_NAME else PARAMETER_NAMES


def listed_axes(formulas: Formulas) -> dict[str, int]:
    """Return those that a table of these models has columns for."""
    count = formulas.parameter_count.max(initial=1)
    return {name: i for i, name in enumerate(axis_names(formulas)) if i < count or name == START}


def with_start(formulas: Formulas) -> Formulas:
    """Return each potential as f(phi_i + φ), whose parameters are all that its history has."""
    if formulas.variable != FIELD_NAME:
        return formulas
    codes = np.zeros((*formulas.codes.shape, 3), np.uint8)
    codes[:, :, 0] = formulas.codes
    codes[formulas.codes == VARIABLE] = VARIABLE, FIRST_PARAMETER + START_AXIS, ADD
    codes = codes.reshape(len(codes), 3 * formulas.codes.shape[1])
    order = np.argsort(codes == PADDING, axis=1, kind="stable")
    return Formulas(np.take_along_axis(codes, order, axis=1), formulas.constants)


def held_masks(formulas: Formulas) -> IntArray:
    """Return a bit for each parameter of a model. `phi_i` drops out of an exponential."""
    if formulas.variable != FIELD_NAME:
        return formulas.parameter_mask
    has_start = independent_parameters(with_start(formulas), True, ~_START_BIT)
    return formulas.parameter_mask | has_start * _START_BIT


def bits_of(masks: IntArray, count: int) -> BoolArray:
    """Return the first bits of each mask, [row, bit]."""
    return np.asarray((masks[:, None] >> np.arange(count)) & 1, np.bool_)


def free_masks(formulas: Formulas, priors: Sequence[Prior]) -> IntArray:
    """Return, for each formula, a bit for each parameter that it holds and that has a range."""
    free = sum(1 << axis for axis, prior in enumerate(priors) if prior.low < prior.high)
    return held_masks(formulas) & free


def fixed_values(formulas: Formulas, priors: Sequence[Prior]) -> FloatArray:
    """Return [formula, parameter]: the low end of the prior, or NaN if the formula lacks it."""
    is_held = bits_of(held_masks(formulas), len(priors))
    return np.where(is_held, [prior.low for prior in priors], np.nan)


def by_free_axes(masks: IntArray) -> Iterator[tuple[tuple[int, ...], IntArray]]:
    """Yield each set of free parameters, with the rows that have it."""
    for mask in np.unique(masks).tolist():
        yield (
            tuple(i for i in range(mask.bit_length()) if mask >> i & 1),
            np.flatnonzero(masks == mask),
        )
