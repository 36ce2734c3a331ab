"""The refine stage against GP from a random start, on the best models of complexity 11 and 12.

Usage: python benchmarks/refine_recall.py TRUTH FOLDER [EVALUATIONS]

TRUTH is `run desi --set max_complexity=12 --until screen`. Finished runs in FOLDER are reused.
"""

import shutil
import statistics
import sys
from pathlib import Path

import numpy as np

from cosmogen_esr import open_catalogue
from cosmogen_esr.campaign import evolving, stages
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.catalogue.comparability import campaign_of, check_comparable
from cosmogen_esr.catalogue.matching import ABSENT, ModelIndex
from cosmogen_esr.inference.ranking import leaderboard
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign

SEEDS = range(1, 11)
GENERATIONS = 20
SAME_FIT = 0.05  # a spelling with a narrower domain may lack the best fit


def found(path, truth, best):
    """Count the truth's best models that a run holds, with their χ²."""
    run, campaign = open_catalogue(path), campaign_of(truth)
    check_comparable([truth, run], ["the truth", run.name])
    formulas, keys = campaign.formulas(run.models["codes"]), run.models["fingerprint"]
    index = ModelIndex(formulas, keys, campaign.space())
    rows = index.rows_of(campaign.formulas(best["codes"]), best["fingerprint"])
    is_as_good = run.models["chi2"][rows] < best["chi2"] + SAME_FIT
    return int(np.count_nonzero((rows != ABSENT) & is_as_good))


def searches(folder, seed, evaluations, pool):
    """Run both searches, and return their catalogues."""
    shared = [f"seed={seed}", "refine.max_complexity=12", "evolve.max_complexity=12"]
    sizes = [
        f"refine.generations={GENERATIONS}",
        f"refine.offspring={evaluations // GENERATIONS}",
        f"evolve.models={evaluations}",
    ]
    campaign, refined = load_campaign("desi", shared + sizes), folder / f"refine{seed}"
    if not (folder / "screened/catalogue.h5").exists():
        stages.run(campaign, folder / "screened", "screen", pool, no_progress)
    if not refined.exists():
        shutil.copytree(folder / "screened", refined)
    return (
        stages.run(campaign, refined, "refine", pool, no_progress),
        evolving.evolve(campaign, folder / f"evolve{seed}", "screen", pool, no_progress),
    )


def main(truth, folder, evaluations):
    is_beyond = truth.models["complexity"] > 10
    best = truth.models.rows(leaderboard(truth.models, "chi2", 100, is_beyond))
    share = evaluations / np.count_nonzero(is_beyond)
    print(f"{evaluations:,} evaluations are {share:.1%} of {np.count_nonzero(is_beyond):,} models")
    print(f"the best 100 have χ² from {best['chi2'][0]:.2f} to {best['chi2'][-1]:.2f}")
    counts = []
    with local_pool() as pool:
        for seed in SEEDS:
            counts.append(
                [found(x, truth, best) for x in searches(folder, seed, evaluations, pool)]
            )
            print("seed {}: refine {}, evolve {}".format(seed, *counts[-1]), flush=True)
    print("median: refine {}, evolve {}".format(*map(statistics.median, zip(*counts, strict=True))))


if __name__ == "__main__":
    main(open_catalogue(sys.argv[1]), Path(sys.argv[2]), int([*sys.argv[3:], 30_000][0]))
