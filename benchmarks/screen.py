"""The screen on one core, beside the paper's method: 1,200 CLASS calls for each model.

Usage: python benchmarks/screen.py [KEY=VALUE ...]  (overrides of `tensions`)
"""

import os
import sys

import numpy as np
from threadpoolctl import threadpool_limits

from cosmogen_esr.campaign import jobs
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.class_build import ensure_class
from cosmogen_esr.engines.class_engine import ClassEngine
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.reader import load_campaign

PAPER_STEPS = 1200
CLASS_CALLS = 3


def timed(function, *arguments):
    """Return a result and its CPU time, that of child processes included."""
    start = sum(os.times()[:4])
    return function(*arguments), sum(os.times()[:4]) - start


def main(overrides):
    campaign = load_campaign("tensions", overrides)
    ensure_class()
    jobs.compile_job(campaign, with_fits=True)
    fast = fast_engine(campaign, coverage_of(campaign))

    found, enumerating = timed(jobs.enumerate_job, campaign)
    formulas = Formulas(found["codes"])
    outcome, pretesting = timed(jobs.pretest_job, campaign, formulas)
    passed = formulas[np.flatnonzero(outcome["reason"] == 0)]
    _, screening = timed(fast.fit, passed)

    formula = parse("D*a - log(D*a)")
    point = fast.point_of(fast.fit(formula))
    engine = ClassEngine(fast, ClassSolver(campaign.perturbations, campaign.class_time_limit))
    call = min(timed(engine.evaluate, formula, point)[1] for _ in range(CLASS_CALLS))

    rate, paper = len(passed) / screening, PAPER_STEPS * call
    print(f"enumerate  {len(formulas):,} models in {enumerating:.1f} CPU-s")
    print(f"pre-test   {len(passed):,} passed in {pretesting:.1f} CPU-s")
    print(f"screen     {screening:.1f} CPU-s: {rate:,.0f} models a second")
    print(f"the paper  {PAPER_STEPS} CLASS calls of {call:.2f} s: {paper:,.0f} CPU-s a model")
    print(f"ratio      {rate * paper:,.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
