"""What every engine does, and the columns that it answers with."""

from collections.abc import Mapping
from typing import Protocol

from cosmogen_esr.arrays import Columns
from cosmogen_esr.expressions.formulas import Formulas

Point = Mapping[str, float]
"""A value for every cosmological parameter, and for each of the formula's."""


class Engine(Protocol):
    """Results are the columns of `docs/catalogue.md`, one row for each formula.

    A model that cannot be fitted is a row with a `status` and a `reason`, not an exception.
    """

    def evaluate(self, formula: Formulas, point: Point) -> Columns: ...

    def fit(self, formulas: Formulas) -> Columns: ...
