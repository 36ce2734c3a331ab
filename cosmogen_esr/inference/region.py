"""The part of the prior where a model is viable."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import qmc

from cosmogen_esr.arrays import BoolArray, Columns
from cosmogen_esr.engines.cube import Region, place_of
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.space import Prior

_TRIALS = 1 << 14
_SPARSE = 0.05  # a viable share under which the sampler is given a smaller box
_ZOOMS = 6


@dataclass(frozen=True)
class ViablePart:
    region: Region  # holds it
    share: float  # of that region
    error: float  # of the logarithm of the share
    share_of_prior: float


def viable_part(
    region: Region,
    own: Collection[str],
    is_viable: Callable[[Columns], BoolArray],
    best: Mapping[str, float],
) -> ViablePart:
    """Measure it over the model's `own` parameters, closing in on the `best` fit if it is small."""
    if not own:
        return ViablePart(region, 1.0, 0.0, 1.0)
    unit, volume = qmc.Sobol(len(own), rng=0).random(_TRIALS), 1.0
    box = Region({name: region.priors[name] for name in own}, best)
    for zoom in range(_ZOOMS + 1):
        found = is_viable(box.points(unit))
        at_best = np.hstack([place_of(box.priors[x], np.array([best[x]])) for x in own])
        known = np.vstack([unit[found], at_best])
        margin = 4 * _TRIALS ** (-1 / len(own))
        ends = np.clip([known.min(axis=0) - margin, known.max(axis=0) + margin], 0, 1)
        kept = float(np.prod(ends[1] - ends[0]))
        if found.mean() > _SPARSE or kept > 0.5 or zoom == _ZOOMS or volume * kept < 1e-12:
            break
        corners = box.points(ends)
        narrower = {x: Prior._make([*corners[x].tolist(), box.priors[x].logarithmic]) for x in own}
        box, volume = replace(box, priors=narrower), volume * kept
    if (count := np.count_nonzero(found)) < 10:
        fit = ", ".join(f"{name} = {best[name]:.6g}" for name in own)
        raise InputError(
            f"the model is viable on too little of the prior to sample. Its best fit has {fit}: "
            "fix a parameter there, or narrow its prior."
        )
    share = int(count) / _TRIALS
    whole = replace(region, priors={**region.priors, **box.priors})
    return ViablePart(whole, share, math.sqrt((1 - share) / count), share * volume)
