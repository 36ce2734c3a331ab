"""The band of w(a) that a catalogue's models span, weighted by how probable each is."""

from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.inference.ranking import Table, rank_values, ranked

QUANTILES = (0.025, 0.16, 0.5, 0.84, 0.975)
_NEGLIGIBLE = 30.0  # nats; even 10⁸ models so far behind the best weigh under 10⁻⁵ of it


class Band(NamedTuple):
    models: IntArray
    """The most probable model of each family, the best first."""
    weights: FloatArray
    """Their shares, which sum to 1."""
    w: FloatArray
    """[quantile, scale factor], at `QUANTILES` and `HISTORY_SCALE_FACTORS`."""

    @property
    def effective_count(self) -> float:
        """How many equal weights would be as widely spread."""
        return float(1 / np.square(self.weights).sum())


def band_of(models: Table) -> Band | None:
    """Weigh each family by Z exp(−code length) of its best member. Without evidences, no band."""
    if "log_evidence" not in models:
        return None
    cost = rank_values(models, "log_evidence")
    for term in ("structure", "constants"):
        cost = cost + models[f"description_length_terms/{term}"]
    if not np.isfinite(cost).any():
        return None
    order = ranked(np.where(cost < np.nanmin(cost) + _NEGLIGIBLE, cost, np.inf))
    best = order[np.sort(np.unique(models["family"][order], return_index=True)[1])]
    weights = np.exp(cost[best[0]] - cost[best])
    w = np.quantile(models["w"][best], QUANTILES, axis=0, weights=weights, method="inverted_cdf")
    return Band(best, weights / weights.sum(), w)
