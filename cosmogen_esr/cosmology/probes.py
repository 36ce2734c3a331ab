"""The values of one free parameter, here called D, at which every model is tried."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cosmogen_esr.arrays import FloatArray, IntArray

PAPER_PROBES = (0.05, 0.95, 1000.0)
_PER_DECADE = 8
_LEAST_GAPS = 8
# log(D) and D**x are singular at D = 1, so formulas change on every scale of D - 1.
_NEAR_ONE = (0.87, 0.99, 0.999, 1.001, 1.01, 1.05, 1.15)


def probe_values(low: float, high: float, logarithmic: bool) -> FloatArray:
    """Return the values of D that every model is tried at: the paper's, and a grid."""
    largest = max(abs(low), abs(high))
    if largest == 0:
        return np.zeros(1)
    # Formulas change on the scale of |D| itself, so a linear prior gets a logarithmic grid too.
    smallest = low if logarithmic else min(largest * 1e-3, 1e-5)
    first, last = (round(_PER_DECADE * math.log10(end)) for end in (smallest, largest))
    decades = 10.0 ** (np.arange(first, last + 1) / _PER_DECADE)
    values: list[ArrayLike] = [decades, -decades, [0.0, low, high], PAPER_PROBES, _NEAR_ONE]
    if not logarithmic or last - first < 32:
        values.append((np.geomspace if logarithmic else np.linspace)(low, high, 33)[1:-1])
    probes: FloatArray = np.unique(np.concatenate(values))
    probes = probes[(probes >= low) & (probes <= high)]
    is_apart = np.diff(probes, append=np.inf) > 1e-13 * np.abs(probes)
    return probes[is_apart]


def first_probes(probes: FloatArray, logarithmic: bool) -> IntArray:
    """Return which probes a survey starts from. Far from |D| = 1, formulas settle down."""
    steps = _PER_DECADE * np.log10(np.abs(probes).clip(1e-300))
    stride = 2 ** np.searchsorted([2.5, 6.5, 16.5], np.abs(steps))
    is_first = np.abs((steps + 0.5) % stride - 0.5) < 1e-9
    always = probes[0], 0, 0.95, 0.99, 1, 1.01, 1.05, probes[-1]
    chosen = np.flatnonzero(is_first | np.isin(probes, always))
    scale = np.log(probes) if logarithmic else probes
    widest = (scale[-1] - scale[0]) / _LEAST_GAPS * (1 + 1e-9)
    while len(wide := np.flatnonzero((np.diff(scale[chosen]) > widest) & (np.diff(chosen) > 1))):
        chosen = np.union1d(chosen, (chosen[wide] + chosen[wide + 1]) // 2)
    return chosen
