"""How far apart two posteriors put a parameter, and when that number misleads."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.inference.posterior import Posterior
from cosmogen_esr.likelihoods.data_sets import REGISTRY


@dataclass(frozen=True)
class Tension:
    parameter: str
    sigma: float  # |difference| / √(sum of the variances), as in CosmoGen Sect. 5
    difference: float  # the first mean minus the second
    mean: tuple[float, float]
    std: tuple[float, float]
    notes: list[str]  # why `sigma` may mislead


def measured_by_both(first: Posterior, second: Posterior) -> list[str]:
    return [x for x in _comparable(first, second) if not any(_assumptions(x, first, second))]


def tension_in(name: str, first: Posterior, second: Posterior) -> Tension:
    if name not in (known := _comparable(first, second)):
        if name in first.mean and name in second.mean:
            raise InputError(f"{name} varies in neither posterior.")
        if name in first.mean or name in second.mean:
            lacking = second if name in first.mean else first
            raise InputError(f"{name} is neither fitted nor derived in {lacking.folder}.")
        raise InputError(unknown_name("parameter", name, known))
    mean, std = (first.mean[name], second.mean[name]), (first.std[name], second.std[name])
    difference, notes = mean[0] - mean[1], [*_assumptions(name, first, second)]
    notes += _of_pair(first, second)
    return Tension(name, abs(difference) / math.hypot(*std), difference, mean, std, notes)


def _comparable(first: Posterior, second: Posterior) -> list[str]:
    """Return the parameters that both have, and that vary in at least one."""
    return [x for x in first.mean if x in second.mean and (first.std[x] or second.std[x])]


def _assumptions(name: str, *posteriors: Posterior) -> Iterator[str]:
    for posterior in posteriors:
        if not posterior.std[name]:
            yield f"{name} is fixed in {posterior.folder}, and counts as known exactly."
        elif name in ("sigma8", "S8") and "logA" not in posterior.priors:
            yield f"logA is fixed in {posterior.folder}, so the tension in {name} is too large."


def _of_pair(first: Posterior, second: Posterior) -> Iterator[str]:
    overlaps = [
        one if one == other else f"{one} and {other}"
        for one, other in product(first.data, second.data)
        if _measures(one) & _measures(other)
    ]
    if overlaps:
        yield f"They share data ({'; '.join(overlaps)}), so are not independent, as σ assumes."
    if (first.formula, first.ansatz) != (second.formula, second.ansatz):
        yield f'These are two models: "{first.formula}" and "{second.formula}".'


def _measures(label: str) -> set[str]:
    return {label, *(REGISTRY[label].measures if label in REGISTRY else ())}
