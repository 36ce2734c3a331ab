"""The paper's evaluation of its own model, one whole chain, beside our fits of it.

Usage: python benchmarks/paper_chain.py MONTEPYTHON_CHECKOUT OUTPUT_FOLDER  (over an hour)
"""

import sys
from pathlib import Path

from measuring import timed

from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.registry import engine_for
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.reader import load_campaign


def main(checkout, output):
    overrides = [
        f"montepython.path={checkout}",
        "montepython.start=pretest",
        "class_time_limit=1e5",
    ]
    campaign, formula = load_campaign("tensions", overrides), parse("D*a - log(D*a)")
    engines = {
        name: engine_for(name, campaign, coverage_of(campaign), Path(output, "chain").absolute())
        for name in ("fast", "class", "montepython")
    }
    engines["fast"].fit(formula)  # loads the kernels
    for name, engine in engines.items():
        fit, seconds = timed(engine.fit, formula)
        point = {key.partition("/")[2]: fit[key].item() for key in fit if "parameters/" in key}
        print(f"{name:12} χ² {fit['chi2'].item():.2f}  {seconds:.2f} CPU-s  {point}")


if __name__ == "__main__":
    main(*sys.argv[1:])
