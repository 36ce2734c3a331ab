"""Reweight a posterior by CLASS's χ² at a few of its draws.

CLASS's χ² is noisy, and a handful of points cannot carry a posterior. So its difference from the
fast engine's is smoothed by a Gaussian process, and every draw is reweighted by that.
"""

import math
from itertools import product

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.inference.draws import Draws

_ASSUMED_SCATTER = 0.3  # in χ², with the CMB; one or two runs cannot measure it
# What noise, a tilt and a bend might each add to the scatter. All combinations are averaged over.
_NOISES = np.geomspace(0.05, 50, 13)
_SIZES = np.geomspace(0.01, 100, 9)
_OFFSET = 1e3


def reweighted(draws: Draws, rows: IntArray, differences: FloatArray) -> Draws:
    """Return the draws under CLASS, given its χ² minus the fast engine's at some rows."""
    change = smoothed(_whitened(draws), rows, differences)
    left = differences - change[rows]
    # The fitted trend hides part of the noise, so few runs are judged by their whole scatter.
    scatter = left if len(rows) > 5 * (len(draws.priors) + 1) else differences
    noise = (
        float(scatter.std(ddof=1)) if len(rows) > 2 else max(_ASSUMED_SCATTER, np.ptp(differences))
    )
    return draws.with_chi2_moved(change, noise / math.sqrt(len(rows)))


def _whitened(draws: Draws) -> FloatArray:
    centred = np.array([x - draws.mean(x) for x in draws.coordinates.values()])
    centred = centred.reshape(-1, len(draws.weights)).T
    variances, axes = np.linalg.eigh((centred.T * draws.weights) @ centred)
    return np.asarray(centred @ axes / np.sqrt(variances.clip(1e-30)))


def smoothed(places: FloatArray, rows: IntArray, values: FloatArray) -> FloatArray:
    """Return the expected quadratic through noisy values at some rows of whitened places.

    It is their mean unless they show a trend, and never goes far beyond their range.
    """
    dimensions, centred = max(places.shape[1], 1), values - values.mean()
    own, squares = places[rows], (places**2).sum(axis=1)

    def kernels(at: slice | IntArray) -> tuple[FloatArray, FloatArray]:
        products = places[at] @ own.T
        bend = products**2 - squares[at, None] - squares[rows] + dimensions  # its mean is 0
        return products / dimensions, bend / (dimensions * (dimensions + 1))

    tilt, bend = kernels(rows)
    ln_odds, solutions = [], []
    for noise, slope, curve in product(_NOISES**2, _SIZES**2, _SIZES**2):
        covariance = _OFFSET**2 + slope * tilt + curve * bend + noise * np.eye(len(rows))
        solved = np.linalg.solve(covariance, centred)
        ln_odds.append(-(centred @ solved + np.linalg.slogdet(covariance)[1]) / 2)
        solutions.append(np.outer([_OFFSET**2, slope, curve], solved))
    odds = np.exp(np.array(ln_odds) - max(ln_odds))
    for_offset, for_tilt, for_bend = np.average(solutions, axis=0, weights=odds)
    fitted = np.empty(len(places))
    for start in range(0, len(places), 4096):
        tilt, bend = kernels(block := slice(start, start + 4096))
        fitted[block] = for_offset.sum() + tilt @ for_tilt + bend @ for_bend
    margin = np.ptp(values) / 2
    return np.asarray(np.clip(values.mean() + fitted, values.min() - margin, values.max() + margin))
