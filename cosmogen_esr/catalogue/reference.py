"""What a row is read against: ΛCDM's fits, and the campaign's ansatz and priors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cosmogen_esr.arrays import BoolArray, FloatArray
from cosmogen_esr.cosmology.space import START
from cosmogen_esr.engines.columns import ENGINES
from cosmogen_esr.expressions.operators import PARAMETER_NAMES
from cosmogen_esr.inference.blocks import Table

Prior = dict[str, Any] | float
"""A range, with the keys `min`, `max` and `scale`, or a fixed value."""


def is_corrected(models: Table) -> BoolArray:
    """Return which fast rows were shifted, so as to estimate the confirming engine's χ²."""
    is_fast = (models["engine"] == ENGINES.index("fast")) & np.isfinite(models["chi2"])
    return np.asarray(is_fast & (models["chi2"] != models["chi2_fast"]))


@dataclass(frozen=True)
class Reference:
    ansatz: str = "fluid"
    priors: Mapping[str, Prior] = field(default_factory=dict)
    lambda_cdm: Table = field(default_factory=dict)
    """A row from each engine that tried it. The confirming engine comes last."""

    @classmethod
    def of(cls, campaign: Mapping[str, Any], lambda_cdm: Table | None = None) -> "Reference":
        """Take a campaign as JSON, and a table that holds the fits of ΛCDM, if there are any."""
        given = campaign["parameters"]
        priors = {
            name: given["D"] if given.get(name) is None else given[name] for name in PARAMETER_NAMES
        }
        priors |= {START: given[START]} if START in given else {}
        return cls(campaign["ansatz"], priors, lambda_cdm or {})

    def excess(self, models: Table, name: str) -> FloatArray:
        """Return a column of χ², less ΛCDM's from the same engine; NaN if that is unknown."""
        by_engine, last = np.full(len(ENGINES), np.nan), np.nan
        if name in self.lambda_cdm:
            for row in np.flatnonzero(np.isfinite(self.lambda_cdm["chi2"])):
                by_engine[self.lambda_cdm["engine"][row]] = last = self.lambda_cdm[name][row]
        baseline = by_engine[models["engine"]]
        if not name.startswith("check/"):  # which no correction touches
            baseline[is_corrected(models)] = last
        return np.asarray(models[name] - baseline)
