"""What workers do. Each function takes all that it needs, so it can run on any rank."""

from pathlib import Path

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cosmology.pretest import Criteria, pretest
from cosmogen_esr.cosmology.space import model_space
from cosmogen_esr.cosmology.survey import probe_values
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.registry import engine_for, fast_engine
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import Campaign, Pretest

LAMBDA_CDM = "1"


def enumerate_job(campaign: Campaign) -> Columns:
    space = model_space(*campaign.parameters.formula_prior)
    found = enumerate_models(campaign.grammar, campaign.max_complexity, space)
    return {
        "codes": found.formulas.codes,
        "fingerprint": found.fingerprint,
        "family": found.family,
        "trees": np.array(found.trees),
        "functions": np.array(found.functions),
    }


def pretest_job(campaign: Campaign, formulas: Formulas) -> Columns:
    probes = probe_values(*campaign.parameters.formula_prior)
    return pretest(formulas, probes, Criteria(**campaign.pretest.model_dump()))


def fit_job(campaign: Campaign, engine: EngineName, formulas: Formulas, chains: Path) -> Columns:
    return engine_for(engine, campaign, coverage_of(campaign), chains).fit(formulas)


def for_baseline(campaign: Campaign) -> Campaign:
    """Return the settings that ΛCDM is fitted with: it must be, even if `w_limits` exclude −1."""
    return campaign.model_copy(update={"pretest": Pretest()})


def compile_job(campaign: Campaign, with_fits: bool) -> None:
    """Put the kernels in the cache, so that one worker compiles them and not all."""
    enumerate_job(campaign.model_copy(update={"max_complexity": 5}))
    formula = parse(LAMBDA_CDM)
    formula.text()
    pretest_job(campaign, formula)
    if with_fits:
        fast_engine(campaign, coverage_of(campaign)).fit(formula)
