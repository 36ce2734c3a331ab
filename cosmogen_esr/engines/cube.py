"""The priors as a unit cube. Each is flat in its parameter, or in the logarithm of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.expressions.space import Prior


@dataclass(frozen=True)
class Region:
    """A box of priors, and the values of the other parameters."""

    priors: Mapping[str, Prior]
    fixed: Mapping[str, float]

    def points(self, unit: FloatArray) -> Columns:
        """Return every parameter, the fixed ones too, at places in the unit cube."""
        points = {name: np.full(len(unit), value, float) for name, value in self.fixed.items()}
        for (name, prior), place in zip(self.priors.items(), unit.T, strict=True):
            points[name] = _value(prior, place)
        return points


def _value(prior: Prior, place: FloatArray) -> FloatArray:
    low, high, is_logarithmic = prior
    value = low * (high / low) ** place if is_logarithmic else low + (high - low) * place
    return np.clip(value, low, high)


def place_of(prior: Prior, value: ArrayLike) -> FloatArray:
    (low, high, is_logarithmic), values = prior, np.asarray(value, np.float64)
    if is_logarithmic:
        return np.log(values / low) / math.log(high / low)
    return (values - low) / (high - low)
