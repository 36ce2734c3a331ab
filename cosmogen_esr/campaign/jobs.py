"""What workers do. Each function takes all that it needs, so it can run on any rank."""

from pathlib import Path

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.cosmology.pretest import Criteria, pretest
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.engines.registry import engine_for, fast_engine
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import Campaign


def enumerate_job(campaign: Campaign) -> Columns:
    found = enumerate_models(campaign.grammar, campaign.max_complexity, campaign.space())
    return {
        "codes": found.formulas.codes,
        "fingerprint": found.fingerprint,
        "family": found.family,
        "trees": np.array(found.trees),
        "functions": np.array(found.functions),
    }


def pretest_job(campaign: Campaign, formulas: Formulas) -> Columns:
    """Return the pre-test's columns, with the status that they leave each model in."""
    criteria = Criteria(**campaign.pretest.model_dump())
    outcome = pretest(campaign.ansatz, formulas, campaign.parameters.priors, criteria)
    status = np.where(outcome["reason"], Status.REJECTED, Status.PENDING)
    return outcome | {"status": status.astype(np.uint8)}


def fit_job(campaign: Campaign, engine: EngineName, formulas: Formulas, chains: Path) -> Columns:
    return engine_for(engine, campaign, coverage_of(campaign), chains).fit(formulas)


def compile_job(campaign: Campaign, with_fits: bool) -> None:
    """Put the kernels in the cache, so that one worker compiles them and not all."""
    enumerate_job(campaign.model_copy(update={"max_complexity": 5}))
    for settings, formula in (baseline(campaign), baseline(campaign, "w0waCDM")):
        formula.text()
        pretest_job(settings, formula)
        if with_fits:
            fast_engine(settings, coverage_of(settings)).fit(formula)
