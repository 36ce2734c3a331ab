"""The screen on one core, beside the paper's method: 1,200 CLASS calls for each model.

Usage: python benchmarks/screen.py [CAMPAIGN] [KEY=VALUE ...]
"""

import sys

import numpy as np
from measuring import timed
from threadpoolctl import threadpool_limits

from cosmogen_esr.campaign import jobs
from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.class_build import ensure_class
from cosmogen_esr.engines.protocol import model_at, point_of
from cosmogen_esr.engines.registry import class_solver, fast_engine
from cosmogen_esr.settings.reader import load_campaign

PAPER_STEPS = 1200
CLASS_CALLS = 2
UNIT = 1024


def screen_rate(campaign):
    """Print the time of each stage, and return the models fitted and scored in a second."""
    jobs.compile_job(campaign, with_fits=True)
    fast = fast_engine(campaign, coverage_of(campaign))
    found, enumerating = timed(jobs.enumerate_job, campaign)
    formulas = campaign.formulas(found["codes"])
    outcome, pretesting = timed(jobs.pretest_job, campaign, formulas)
    passed = formulas[np.flatnonzero(outcome["reason"] == 0)]
    screening = sum(timed(fast.fit, passed[i : i + UNIT])[1] for i in range(0, len(passed), UNIT))
    print(f"enumerate  {len(formulas):,} models in {enumerating:.1f} CPU-s")
    print(f"pre-test   {len(passed):,} passed in {pretesting:.1f} CPU-s")
    print(f"screen     {screening:.1f} CPU-s: {len(passed) / screening:,.0f} models a second")
    return len(passed) / screening


def main(name="tensions", *overrides):
    campaign = load_campaign(name, overrides)
    ensure_class()
    rate = screen_rate(campaign)
    settings, formula = baseline(campaign, "wCDM")
    point = point_of(settings, fast_engine(settings, coverage_of(settings)).fit(formula))
    model = model_at(settings.ansatz, formula, point)
    call = min(timed(class_solver(settings), *model)[1] for _ in range(CLASS_CALLS))
    paper = PAPER_STEPS * call
    print(f"the paper  {PAPER_STEPS} CLASS calls of {call:.2f} s: {paper:,.0f} CPU-s a model")
    print(f"ratio      {rate * paper:,.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
