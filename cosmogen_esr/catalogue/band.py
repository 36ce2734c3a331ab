"""The band of w(a) that a catalogue's models span, weighted by how probable each is."""

from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.inference.blocks import Table, blocks, mapped
from cosmogen_esr.inference.ranking import rank_values

QUANTILES = (0.025, 0.16, 0.5, 0.84, 0.975)
_NEGLIGIBLE = 30.0  # nats; even 10⁸ models so far behind the best weigh under 10⁻⁵ of it
_STEPS, _REACH = 2000, 10  # w is rounded to 1/_STEPS, and kept within ±_REACH


class Band(NamedTuple):
    best: int
    """The most probable model."""
    share: float
    """Its part of the weight."""
    effective_count: float
    """How many equal weights would be as widely spread."""
    w: FloatArray
    """[quantile, scale factor], at `QUANTILES` and `HISTORY_SCALE_FACTORS`."""


def _cost(models: Table) -> FloatArray:
    cost = rank_values(models, "log_evidence")
    for term in ("structure", "constants"):
        cost += models[f"description_length_terms/{term}"]
    return np.fmin(cost, np.inf)


def _least_by_family(models: Table, cost: FloatArray) -> FloatArray:
    least = np.full(max(block["family"].max() for _, block in blocks(models)) + 1, np.inf)
    for rows, block in blocks(models):
        np.minimum.at(least, block["family"], cost[rows])
    return least


def band_of(models: Table) -> Band | None:
    """Weigh each family by Z exp(−code length) of its best member. Without evidences, no band."""
    if "log_evidence" not in models:
        return None
    cost = mapped(_cost, models)
    if not np.isfinite(cost).any():
        return None
    best, least = int(cost.argmin()), _least_by_family(models, cost)
    levels = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS
    histograms, total, squares = np.zeros(1), 0.0, 0.0
    for rows, block in blocks(models):
        behind, families = cost[rows] - cost[best], block["family"]
        chosen = np.flatnonzero((cost[rows] == least[families]) & (behind < _NEGLIGIBLE))
        chosen = chosen[np.unique(families[chosen], return_index=True)[1]]
        least[families[chosen]] = -np.inf  # so that no later member counts again
        weights, w = np.exp(-behind[chosen]), block["w"][chosen].T
        places = np.rint((np.fmax(np.fmin(w, _REACH), -_REACH) + _REACH) * _STEPS)
        histograms = histograms + [
            np.bincount(at, weights, len(levels)) for at in places.astype(np.int64, order="C")
        ]
        total, squares = total + weights.sum(), squares + weights @ weights
    band = [np.quantile(levels, QUANTILES, weights=x, method="inverted_cdf") for x in histograms]
    return Band(best, 1 / total, total**2 / squares, np.transpose(band))
