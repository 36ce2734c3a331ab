"""How long each browsing command takes on 1.5 million models, start-up included.

Usage: python benchmarks/browsing.py CATALOGUE

A catalogue with under a million models is first tiled, in a temporary folder.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from cosmogen_esr import open_catalogue
from cosmogen_esr.catalogue.format import write_catalogue
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.catalogue.stored import StoredTable

MODELS = 1_500_000
REPEATS = 3
# As an installed package runs: with its bytecode kept.
ENVIRONMENT = {name: x for name, x in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def results(columns, reasons):
    table = Results(columns["formula"], columns["complexity"], reasons)
    table.columns = columns
    return table


def tiled(catalogue, folder):
    """Repeat the models. Each copy has its own families, and a slightly different χ² and w."""
    size = len(catalogue.models["id"])
    copy, rows = np.divmod(np.arange(MODELS), size)
    columns = {name: column[rows] for name, column in catalogue.models.items()}
    noise = np.random.default_rng(0).uniform(size=MODELS) * (copy > 0)
    for name in {"chi2", "chi2_fast", "description_length"} & columns.keys():
        columns[name] += 0.1 * noise
    columns["w"] += 0.005 * noise[:, None]
    for name in ("id", "family"):
        columns[name] = columns[name] + copy * (catalogue.models["id"][-1] + 1)
    with h5py.File(catalogue.path) as file:
        baselines, reasons = dict(StoredTable(file["baselines"])), list(file["reasons"].asstr())
    counts = {name: count * MODELS // size for name, count in catalogue.header.counts.items()}
    header, path = replace(catalogue.header, counts=counts), folder / "catalogue.h5"
    write_catalogue(path, header, results(columns, reasons), results(baselines, reasons))
    return open_catalogue(path)


def timed(arguments):
    """Return a command's wall and CPU time."""
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "cosmogen_esr", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=ENVIRONMENT)
    return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def main(path, folder):
    catalogue = open_catalogue(path)
    if catalogue.header.counts["models"] < 1_000_000:
        catalogue = tiled(catalogue, folder)
    path, [best], page = catalogue.path, catalogue.top(1), folder / "report.html"
    commands = {
        "--help": ["--help"],
        "info": ["info", path],
        "top": ["top", path],
        "top --by chi2": ["top", path, "--by", "chi2"],
        "top --where": ["top", path, "--where", "complexity <= 9 and H0 > 67"],
        "top --contains": ["top", path, "--contains", "log(D*a)"],
        "pareto": ["pareto", path],
        "show": ["show", path, best.id],
        "find": ["find", path, best.formula],
        "find, absent": ["find", path, "exp(D*a) + a**(D + a*a*a) + exp(-a)"],
        "report": ["report", path, "--output", page],
    }
    print(f"{catalogue.header.counts['models']:,} models; median of {REPEATS}, after one more")
    for name, arguments in commands.items():
        runs = [timed(arguments) for _ in range(REPEATS + 1)][1:]
        wall, cpu = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:16}{wall:6.2f} s {cpu:6.2f} CPU-s", flush=True)
    print(f"the report has {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
