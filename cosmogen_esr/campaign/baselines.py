"""The models that every campaign is compared with: ΛCDM, wCDM and w0waCDM."""

from typing import Any

import numpy as np

from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.cosmology.space import ANSATZE
from cosmogen_esr.engines.protocol import parameter_names
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.schema import Campaign, Pretest, Range

NAMES = ("LCDM", "wCDM", "w0waCDM")
_EQUATIONS_OF_STATE = {"wCDM": "D", "w0waCDM": "D + D2*(1 - a)"}
# DESI's priors on w0 and wa (arXiv:2503.14738), with limits on w that never bind.
_PRIORS = {"D": Range(min=-3, max=1), "D2": Range(min=-3, max=2)}
_OPEN_LIMITS = Pretest(w_limits=(-7, 4))


def baseline(campaign: Campaign, name: str = "LCDM") -> tuple[Campaign, Formulas]:
    """Return its settings and formula. It must be fitted, even if `w_limits` exclude it."""
    if name == "LCDM":
        settings = campaign.model_copy(update={"pretest": Pretest()})
        return settings, parse(ANSATZE[campaign.ansatz].lambda_cdm)
    changes: dict[str, Any] = {
        "ansatz": "eos",
        "parameters": campaign.parameters.model_copy(update=_PRIORS),
        "pretest": _OPEN_LIMITS,
    }
    if mock := campaign.mock:  # the planted model must stay as it is
        held = parameter_names(parse(mock.formula)) if mock.formula else ()
        fixed = {name: x for name, x in campaign.parameters.fixed.items() if name in held}
        changes["mock"] = mock.model_copy(
            update={"ansatz": mock.ansatz or campaign.ansatz, "parameters": fixed | mock.parameters}
        )
    return campaign.model_copy(update=changes), parse(_EQUATIONS_OF_STATE[name])


def baseline_priors() -> dict[str, dict[str, Any]]:
    priors = {name: prior.model_dump() for name, prior in _PRIORS.items()}
    return {"wCDM": {"D": priors["D"]}, "w0waCDM": priors}


def new_baselines(campaign: Campaign, reasons: list[str]) -> Results:
    """Return two pending rows for each: for the screen's engine, and for the confirming one."""
    formulas = [baseline(campaign, name)[1] for name in np.repeat(NAMES, 2)]
    texts, complexity = zip(*((x.text()[0], x.complexity[0]) for x in formulas), strict=True)
    table = Results(np.array(texts), np.array(complexity), reasons)
    table.columns["name"] = np.repeat(NAMES, 2).astype(np.bytes_)
    return table
