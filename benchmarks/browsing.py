"""The time and memory of each browsing command on a large catalogue, start-up included.

Usage: python benchmarks/browsing.py CATALOGUE [MODELS [REPEATS]]

A catalogue with fewer than MODELS (1.5 million by default) is first grown, in a temporary folder.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from measuring import measured

from cosmogen_esr import open_catalogue
from cosmogen_esr.catalogue.chunks import CHUNK_ROWS
from cosmogen_esr.catalogue.stored import StoredTable
from cosmogen_esr.inference.ranking import is_ranked, place_of


def copy_of(models, number, random):
    """Return the models with their own ids and families, and a slightly different χ² and w.

    Most histories hardly move and a few move far, so that the distinct ones go on growing.
    """
    size, w = len(models["id"]), models["w"][is_ranked(models)]
    noise, moves = random.uniform(size=(2, size)) * (number > 0)
    one, other = w[random.integers(len(w), size=(2, size))]
    scores = {"chi2", "chi2_fast", "description_length"} & models.keys()
    return {
        **models,
        **{name: models[name] + 0.1 * noise for name in scores},
        **{name: models[name] + number * size for name in ("id", "family")},
        "w": models["w"] + np.float32(0.2 * moves[:, None] ** 6) * (one - other),
        "fingerprint": models["fingerprint"] + np.uint64(number),
    }


def grow(source, size, path):
    """Write a catalogue of this many models, and return the CPU time of ranking its baselines."""
    catalogue, random = open_catalogue(source), np.random.default_rng(0)
    models, counts = dict(catalogue.models), catalogue.header.counts
    with h5py.File(catalogue.path) as old, h5py.File(path, "w") as new:
        new.attrs.update(old.attrs)
        new.attrs["counts"] = json.dumps(
            {k: n * size // counts["models"] for k, n in counts.items()}
        )
        for name in old.keys() - {"models"}:
            old.copy(name, new)
        group, columns = new.create_group("models", track_order=True), {}
        for name, column in models.items():
            shape, chunks = ((rows, *column.shape[1:]) for rows in (size, min(size, CHUNK_ROWS)))
            kind = old["models"][name].dtype
            columns[name] = group.create_dataset(name, shape, kind, chunks=chunks, fletcher32=True)
        for number, start in enumerate(range(0, size, counts["models"])):
            for name, column in copy_of(models, number, random).items():
                columns[name][start : start + len(column)] = column[: size - start]
        start, baselines = time.process_time(), dict(StoredTable(new["baselines"]))
        new["baselines/rank"][:] = place_of(baselines, StoredTable(group), catalogue.rank_by)
        return time.process_time() - start


def main(folder, path, size=1_500_000, repeats=3):
    if open_catalogue(path).header.counts["models"] < size:
        seconds, path = grow(path, size, folder / "catalogue.h5"), folder
        print(f"ranking the baselines, which a run does once: {seconds:.1f} CPU-s")
    catalogue = open_catalogue(path)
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
    print(f"{catalogue.header.counts['models']:,} models, {path.stat().st_size / 1e6:,.0f} MB")
    for name, arguments in commands.items():
        runs = [measured("-m", "cosmogen_esr", *arguments) for _ in range(repeats)]
        wall, cpu, memory = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:16}{wall:7.2f} s {cpu:7.2f} CPU-s {memory:7,.0f} MB", flush=True)
    print(f"the report has {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1], *map(int, sys.argv[2:]))
