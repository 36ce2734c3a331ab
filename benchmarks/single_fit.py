"""How long `fit --engine fast` takes for one typed formula: as a command, and from Python.

Usage: python benchmarks/single_fit.py [CAMPAIGN ...]

From Python, each formula is new to the process, which has already fitted one other.
"""

import statistics
import sys
import time

from measuring import measured

from cosmogen_esr import fit

FORMULAS = (
    "D*a - log(D*a)",
    "a - D*log(a)",
    "D**a + a*a",
    "exp(D*a) + a",
    "log(D + a)*a + D",
    "a**D + D",
    "D - a**a",
    "D/a + exp(a)",
    "exp(a*D)/(a + D)",
)


def in_python(formula, campaign):
    wall, cpu = time.perf_counter(), time.process_time()
    fit(formula, campaign, engine="fast")
    return 1e3 * (time.perf_counter() - wall), 1e3 * (time.process_time() - cpu)


def medians(runs):
    return [statistics.median(column) for column in zip(*runs, strict=True)]


for campaign in sys.argv[1:] or ("tensions", "desi"):
    in_python("a - D", campaign)
    calls = medians([in_python(formula, campaign) for formula in FORMULAS])
    options = "--campaign", campaign, "--engine", "fast"
    commands = medians([measured("-m", "cosmogen_esr", "fit", x, *options) for x in FORMULAS[:3]])
    print("{}: a command {:.2f} s, {:.2f} CPU-s, {:.0f} MB".format(campaign, *commands), end="; ")
    print("from Python {:.1f} ms, {:.1f} CPU-ms".format(*calls))
