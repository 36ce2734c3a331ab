"""Find a formula in a catalogue, however it is spelled."""

from collections.abc import Mapping
from typing import Any

from cosmogen_esr.cosmology.space import model_space
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.identity import find_row
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.inference.ranking import Table
from cosmogen_esr.settings.schema import Parameters


def find_model(text: str, models: Table, campaign: Mapping[str, Any]) -> int | None:
    """Return the id of the model that a formula is, or `None`."""
    formula = parse(text)
    space = model_space(*Parameters.model_validate(campaign["parameters"]).formula_prior)
    return find_row(formula, Formulas(models["codes"]), models["fingerprint"], space)
