"""Which of a formula's parameters are free, and their values where they are not."""

from collections.abc import Iterator, Sequence

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray, IntArray
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.space import Prior


def bits_of(masks: IntArray, count: int) -> BoolArray:
    """Return the first bits of each mask, [row, bit]."""
    return np.asarray((masks[:, None] >> np.arange(count)) & 1, np.bool_)


def free_masks(formulas: Formulas, priors: Sequence[Prior]) -> IntArray:
    """Return, for each formula, a bit for each parameter that it holds and that has a range."""
    free = sum(1 << axis for axis, prior in enumerate(priors) if prior.low < prior.high)
    return formulas.parameter_mask.astype(np.int64) & free


def fixed_values(formulas: Formulas, priors: Sequence[Prior]) -> FloatArray:
    """Return [formula, parameter]: the low end of the prior, or NaN if the formula lacks it."""
    is_held = bits_of(formulas.parameter_mask.astype(np.int64), len(priors))
    return np.where(is_held, [prior.low for prior in priors], np.nan)


def by_free_axes(masks: IntArray) -> Iterator[tuple[tuple[int, ...], IntArray]]:
    """Yield each set of free parameters, with the rows that have it."""
    for mask in np.unique(masks).tolist():
        yield (
            tuple(i for i in range(mask.bit_length()) if mask >> i & 1),
            np.flatnonzero(masks == mask),
        )
