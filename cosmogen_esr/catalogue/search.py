"""Find a formula in a catalogue, however it is spelled."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cosmogen_esr.cosmology.space import model_space
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.identity import best_match, fingerprints
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.inference.ranking import Table
from cosmogen_esr.settings.schema import Parameters


def find_model(text: str, models: Table, campaign: Mapping[str, Any]) -> int | None:
    """Return the id of the model that a formula is, or `None`."""
    formula = parse(text)
    space = model_space(*Parameters.model_validate(campaign["parameters"]).formula_prior)
    same_fingerprint = np.flatnonzero(models["fingerprint"] == fingerprints(formula, space)[0])
    # Fingerprints miss a few identities of exp and log, which only a look at every row finds.
    for ids in (same_fingerprint, models["id"]):
        match = best_match(formula, Formulas(models["codes"][ids]), space) if len(ids) else None
        if match is not None:
            return int(ids[match])
    return None
