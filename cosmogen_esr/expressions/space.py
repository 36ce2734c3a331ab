"""Where formulas are compared: the variable's domain, and samples of the parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray

SAMPLE_COUNT = 128
JOINT_SAMPLE_COUNTS = {2: 1024, 3: 2046}
"""By the number of free parameters. Each is a multiple of the number of their permutations."""
# An irrational place in each cell keeps samples off coincidences such as D = 1 or D = a_min.
_PLACE_IN_CELL = math.sqrt(2) - 1
# The roots of x**(n + 1) = x + 1. Multiples of their inverse powers fill an n-cube evenly.
_GOLDEN_RATIOS = {2: 1.324717957244746, 3: 1.2207440846057596}

Permutation = tuple[int, ...]
"""The new index of each parameter."""


class Prior(NamedTuple):
    """The range of one parameter. It is fixed if `low` equals `high`."""

    low: float
    high: float
    logarithmic: bool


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

    def thinned(self, count: int) -> "Space":
        """Return a space with about `count` of these samples, and the same symmetries."""
        if len(self.samples) <= count:
            return self
        images = np.array(list(self.symmetries.values()))
        firsts = np.unique(images.min(axis=0))
        chosen = firsts[:: len(self.samples) // count]
        return Space(self.domain, self.samples[np.unique(images[:, chosen])], self.up_to_factor)

    @cached_property
    def fixed_mask(self) -> int:
        """Bit i is set if parameter i has one value only."""
        return sum(1 << int(i) for i in np.flatnonzero(np.ptp(self.samples, axis=0) == 0))

    @cached_property
    def symmetries(self) -> dict[Permutation, IntArray]:
        """The renamings that only exchange parameters with one prior, the identity first.

        A renamed formula is, at sample i, what the formula is at the i-th sample listed here.
        """
        rows = {tuple(sample): row for row, sample in enumerate(self.samples.tolist())}
        found = {}
        for order in permutations(range(self.samples.shape[1])):
            images = [rows.get(tuple(sample)) for sample in self.samples[:, order].tolist()]
            if None not in images:
                found[order] = np.array(images, np.int64)
        return found


def space_for(domain: tuple[float, float], priors: Sequence[Prior], up_to_factor: bool) -> Space:
    """Return the space of a grammar whose parameters have these priors, one each."""
    free = [index for index, (low, high, _) in enumerate(priors) if low != high]
    if len(free) > 1:
        shares = _joint_shares(len(free), JOINT_SAMPLE_COUNTS[len(free)]).T
        columns = [_joint_values(priors[i], share) for i, share in zip(free, shares, strict=True)]
    else:
        columns = [sample_values(*priors[i]) for i in free]
    samples = np.tile([float(low) for low, _, _ in priors], (len(columns[0]) if free else 1, 1))
    for index, column in zip(free, columns, strict=True):
        samples[:, index] = column
    return Space(domain, samples, up_to_factor)


def sample_values(
    low: float, high: float, logarithmic: bool, count: int = SAMPLE_COUNT
) -> FloatArray:
    """Return ascending samples of one parameter's prior, or the one value of a fixed parameter."""
    if low == high:
        return np.array([low], np.float64)
    cells = np.arange(count) + _PLACE_IN_CELL
    cells[[0, -1]] = 0.01 * _PLACE_IN_CELL, count - 0.01 * _PLACE_IN_CELL
    return _quantiles(Prior(low, high, logarithmic), cells / count)


def _quantiles(prior: Prior, shares: FloatArray) -> FloatArray:
    """Return the values below which these shares of a parameter's samples lie.

    Formulas change their domain at numbers such as 1/e, log 2, 1, 2 and e, so the windows between
    are narrowest near |D| = 1. Half of the samples crowd there, and half cover the prior evenly.
    """
    low, high, logarithmic = prior
    fine = (np.geomspace if logarithmic else np.linspace)(low, high, 2**16)
    # The integral of a density that peaks at |D| = 1, and ends a factor of 20 to either side.
    crowded = np.arcsinh(np.log(np.clip(np.abs(fine), 1 / 20, 20)) / 0.3)
    crowded = np.sign(fine) * (crowded + np.arcsinh(np.log(20) / 0.3))
    share = np.linspace(0, 1, len(fine))
    if crowded[-1] - crowded[0] > 1e-6:
        share = (share + (crowded - crowded[0]) / (crowded[-1] - crowded[0])) / 2
    return np.interp(shares, share, fine)


def _joint_values(prior: Prior, shares: FloatArray) -> FloatArray:
    """Return quantiles, with those next to 0 drawn closer: `log(a) + 1/sqrt(D)` needs D < 0.008."""
    values = _quantiles(prior, shares)
    low, high, _ = prior
    if not low <= 0 <= high:
        return values
    reach = np.minimum((high - low) / 100, np.where(values < 0, -low, high))
    closer = np.sign(values) * reach * 100 ** (np.minimum(np.abs(values) / reach, 1) - 1)
    return np.where(np.abs(values) < reach, closer, values)


def _joint_shares(dimensions: int, count: int) -> FloatArray:
    """Return points that fill the unit cube and its corners, with every permutation of each."""
    orders = list(permutations(range(dimensions)))
    steps = _GOLDEN_RATIOS[dimensions] ** -np.arange(1.0, dimensions + 1)
    points = (_PLACE_IN_CELL + np.arange(1, count // len(orders) + 1)[:, None] * steps) % 1
    corners = np.array(list(product((0, 1), repeat=dimensions)))
    points[: len(corners)] = np.abs(corners - 1e-3 * points[: len(corners)])
    return np.concatenate([points[:, order] for order in orders])
