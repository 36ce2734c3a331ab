"""Weighted draws from a posterior, with the evidence that goes with them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray, IntArray
from cosmogen_esr.expressions.space import Prior
from cosmogen_esr.inference.posterior import LOG

_ROUNDING = 1e-9
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Draws:
    priors: Mapping[str, Prior]  # of the sampled parameters
    points: Columns  # every parameter, the fixed ones too
    columns: Columns  # chi2, chi2_by_data/NAME and derived/NAME
    weights: FloatArray  # their sum is 1
    log_evidence: float  # NaN if it is unknown
    log_evidence_error: float
    chain: IntArray | None = None  # for steps of Markov chains, the number of each one's chain

    @property
    def effective_samples(self) -> float:
        return float(1 / (self.weights**2).sum())

    @property
    def coordinates(self) -> Columns:
        """The sampled parameters or their logarithms: that in which each prior is flat."""
        return {
            LOG * prior.logarithmic + name: flat(prior, self.points[name])
            for name, prior in self.priors.items()
        }

    def point(self, row: int) -> dict[str, float]:
        return {name: float(column[row]) for name, column in self.points.items()}

    def mean(self, column: FloatArray) -> float:
        return float(column[0] + self.weights @ (column - column[0]))  # exact for a constant

    def std(self, column: FloatArray) -> float:
        """Return the standard deviation, or 0 if only rounding makes the column vary."""
        mean = self.mean(column)
        std = math.sqrt(max(self.mean((column - mean) ** 2), 0))
        return std if std > _ROUNDING * abs(mean) else 0.0

    def picked(self, count: int, seed: int) -> IntArray:
        """Return rows drawn by weight, and spread evenly along the first parameter.

        A higher count only adds rows.
        """
        first = next((self.points[name] for name in self.priors), self.weights)
        order = np.argsort(first, kind="stable")
        places = (np.random.default_rng([seed, 2]).random() + _GOLDEN * np.arange(count)) % 1
        found = np.searchsorted(np.cumsum(self.weights[order]), places, side="right")
        return np.asarray(order[found.clip(max=len(order) - 1)], np.int64)

    def with_chi2_moved(self, change: FloatArray, error: float) -> Self:
        """Return the draws under a χ² that differs by `change`, whose mean has this error."""
        weights = self.weights * np.exp(-(change - change.min()) / 2)
        return replace(
            self,
            columns=self.columns | {"chi2": self.columns["chi2"] + change},
            weights=weights / weights.sum(),
            log_evidence=self.log_evidence + math.log(weights.sum()) - float(change.min()) / 2,
            log_evidence_error=math.hypot(self.log_evidence_error, error / 2),
        )


def flat(prior: Prior, values: FloatArray) -> FloatArray:
    return np.log10(values) if prior.logarithmic else values
