"""Where formulas are compared: the variable's domain, and samples of the parameters."""

import math
from dataclasses import dataclass

import numpy as np

from cosmogen_esr.arrays import FloatArray

SAMPLE_COUNT = 128
# An irrational place in each cell keeps samples off coincidences such as D = 1 or D = a_min.
_PLACE_IN_CELL = math.sqrt(2) - 1


@dataclass(frozen=True, eq=False)
class Space:
    """What makes a formula viable, and two formulas one model."""

    domain: tuple[float, float]
    """The range of the variable over which a model must be defined."""
    samples: FloatArray
    """Values of the parameters, [sample, parameter]. A model must be viable at one at least."""
    up_to_factor: bool
    """Whether f and c(D)·f are one model, which must then keep one sign over the domain."""

    def __post_init__(self) -> None:
        samples = np.array(self.samples, np.float64, order="C")
        if samples.ndim != 2 or len(samples) == 0 or not np.isfinite(samples).all():
            raise ValueError("samples must be finite, with shape [n_samples > 0, n_parameters]")
        if not -math.inf < self.domain[0] < self.domain[1] < math.inf:
            raise ValueError("the domain must be a finite range, low end first")
        object.__setattr__(self, "samples", samples)

    def grid(self) -> FloatArray:
        """Return the values of the variable at which signs are checked."""
        low, high = self.domain
        if low <= 0:
            return np.linspace(low, high, 48)
        # Steep functions such as a**D do everything just below the top.
        near_top = high * np.exp(-np.geomspace(1e-3, 3, 24))
        return np.union1d(np.geomspace(low, high, 24), near_top[near_top > low])


def sample_values(
    low: float, high: float, logarithmic: bool, count: int = SAMPLE_COUNT
) -> FloatArray:
    """Return ascending samples of one parameter's prior, or the one value of a fixed parameter.

    Formulas change their domain at numbers such as 1/e, log 2, 1, 2 and e, so the windows between
    are narrowest near |D| = 1. Half of the samples crowd there, and half cover the prior evenly.
    """
    if low == high:
        return np.array([low], np.float64)
    fine = (np.geomspace if logarithmic else np.linspace)(low, high, 2**16)
    # The integral of a density that peaks at |D| = 1, and ends a factor of 20 to either side.
    crowded = np.arcsinh(np.log(np.clip(np.abs(fine), 1 / 20, 20)) / 0.3)
    crowded = np.sign(fine) * (crowded + np.arcsinh(np.log(20) / 0.3))
    share = np.linspace(0, 1, len(fine))
    if crowded[-1] - crowded[0] > 1e-6:
        share = (share + (crowded - crowded[0]) / (crowded[-1] - crowded[0])) / 2
    cells = np.arange(count) + _PLACE_IN_CELL
    cells[[0, -1]] = 0.01 * _PLACE_IN_CELL, count - 0.01 * _PLACE_IN_CELL
    return np.interp(cells / count, share, fine)
