"""How often luck does as well: the p-value of a search, from its best Δχ² in mocks of ΛCDM."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

TIE = 0.005
"""The precision of a search in χ². A mock within it of the data counts as doing as well."""
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Significance:
    """Each Δχ² is the best model's χ² less ΛCDM's, or 0 if no model is better."""

    p_value: float  # (as_good + 1)/(mocks + 1)
    p_error: float | None  # its standard error; unknown if no mock did as well
    upper_limit: float | None  # in that case, the p below which the truth lies, at `CONFIDENCE`
    sigma: float  # the two-sided Gaussian equivalent of the limit, or else of `p_value`
    mocks: int
    as_good: int
    observed_delta_chi2: float
    best_id: int | None
    best_formula: str | None
    models: int
    truth: dict[str, float]  # the ΛCDM that the mocks are drawn from
    first_seed: int  # the others' follow it
    mock_delta_chi2: list[float]
    mock_best_id: list[int | None]


def chance_of(
    observed: float, of_mocks: list[float]
) -> tuple[int, float, float | None, float | None]:
    """Return how many mocks did as well, p, and either its error or its upper limit."""
    count, total = int(np.count_nonzero(np.array(of_mocks) <= observed + TIE)), len(of_mocks)
    p = (count + 1) / (total + 1)
    if count == 0:
        return count, p, None, 1 - (1 - CONFIDENCE) ** (1 / total)
    # The width of a binomial rate's posterior under a flat prior, which is not 0 even at p = 1.
    mean = (count + 1) / (total + 2)
    return count, p, math.sqrt(mean * (1 - mean) / (total + 3)), None


def sigma_of(p: float) -> float:
    return abs(NormalDist().inv_cdf(p / 2))
