"""What every engine does, and the columns that it answers with."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.cosmology.history import History, history_of
from cosmogen_esr.cosmology.parameters import NAMES, Cosmology
from cosmogen_esr.cosmology.priors import axis_names, held_masks
from cosmogen_esr.cosmology.space import AnsatzName
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.settings.schema import Campaign

Point = Mapping[str, float]
"""A value for every cosmological parameter, and for each of the formula's."""


class Engine(Protocol):
    """Results are the columns of `docs/catalogue.md`, one row for each formula.

    A model that cannot be fitted is a row with a `status` and a `reason`, not an exception.
    """

    def evaluate(self, formula: Formulas, point: Point) -> Columns: ...

    def fit(self, formulas: Formulas) -> Columns: ...


@lru_cache(maxsize=16)
def parameter_names(formula: Formulas) -> tuple[str, ...]:
    """Return one model's own parameters."""
    mask = int(held_masks(formula)[0])
    return tuple(name for axis, name in enumerate(axis_names(formula)) if mask >> axis & 1)


def point_of(campaign: Campaign, fits: Columns, row: int = 0) -> Point:
    """Return the whole point of one fitted model, the fixed parameters included."""
    prefix = "parameters/"
    fitted = {
        k.removeprefix(prefix): float(x[row]) for k, x in fits.items() if k.startswith(prefix)
    }
    return campaign.parameters.fixed | {name: x for name, x in fitted.items() if not np.isnan(x)}


def model_at(
    ansatz: AnsatzName, formula: Formulas, point: Point
) -> tuple[History, Cosmology[float]]:
    """Return what a solver takes, or raise `ModelError`."""
    history = history_of(ansatz, formula, formula_values(formula, point))
    return history, Cosmology(*(point[name] for name in NAMES))


def formula_values(formula: Formulas, point: Point) -> FloatArray:
    """Return the formula's own parameters at a point, as the evaluator takes them."""
    used, names = parameter_names(formula), axis_names(formula)
    return np.array([point[name] if name in used else np.nan for name in names], float)
