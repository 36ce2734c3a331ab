"""The refine stage against GP from a random start, on the best models of complexity 11 and 12.

Usage: python benchmarks/refine_recall.py TRUTH [EVALUATIONS] [RUN ...]

TRUTH is `run desi --set max_complexity=12 --until screen`. To save time, each pre-test and fit is
looked up in it by fingerprint, and domains are compared at 6 values of D, not 128. A real RUN,
given instead, is scored in the same way.
"""

import statistics
import sys
from dataclasses import replace

import numpy as np

from cosmogen_esr import open_catalogue
from cosmogen_esr.catalogue.results import taken
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.evolution import paper, refiner
from cosmogen_esr.evolution.history import History
from cosmogen_esr.expressions.identity import canonical_fingerprints
from cosmogen_esr.inference.ranking import leaderboard
from cosmogen_esr.settings.evolution import Evolve, Refine

SEEDS = range(1, 11)
GENERATIONS, ENUMERATED, LIMIT = 20, 10, 12
SAMPLES = [10, 45, 60, 70, 85, 118]
COLUMNS = ("id", "chi2", "w", "family", "status", "ranked", "engine", "complexity", "fingerprint")


class LookUp:
    """An evaluator that answers from the truth. What the truth lacks counts as rejected."""

    def __init__(self, models, space):
        self.models, self.space = models, space
        self.order = np.lexsort((models["chi2"], models["fingerprint"]))
        self.keys = models["fingerprint"][self.order]

    def _rows(self, formulas):
        keys = canonical_fingerprints(formulas, self.space)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return self.order[places], self.keys[places] == keys

    def pretest(self, formulas):
        rows, is_known = self._rows(formulas)
        passes = is_known & (self.models["status"][rows] == Status.OK)
        return {"status": np.where(passes, Status.PENDING, Status.REJECTED)}

    def fit(self, formulas, ids):
        rows, _ = self._rows(formulas)
        return {name: self.models[name][rows] for name in ("status", "chi2", "w")}


def searches(truth, evaluations):
    """Yield the rows that the refiner and the paper's GP evolve from each seed."""
    campaign, models = truth.campaign, {name: truth.models[name] for name in COLUMNS}
    space, is_seed = campaign.space(), models["complexity"] <= ENUMERATED
    space, look_up = replace(space, samples=space.samples[SAMPLES]), LookUp(models, space)
    seeds = {name: column[is_seed] for name, column in models.items()}
    seeds["codes"] = truth.models["codes"][is_seed, :ENUMERATED]

    def enumerated(keys):
        return taken(seeds, np.isin(seeds["fingerprint"], keys))

    for seed in SEEDS:
        refined, evolved = (History(campaign.grammar, space, look_up, LIMIT, seed) for _ in "12")
        refined.start_from(len(seeds["id"]), enumerated, ENUMERATED)
        list(refiner.refine(refined, seeds, Refine(), [evaluations // GENERATIONS] * GENERATIONS))
        list(paper.evolve(evolved, Evolve(models=evaluations)))
        assert all(sum(len(ids) for ids, _ in x.fits) == evaluations for x in (refined, evolved))
        yield refined.born(), evolved.born()


def main(truth, evaluations, runs):
    is_beyond = truth.models["complexity"] > ENUMERATED
    best = truth.models.rows(leaderboard(truth.models, "chi2", 100, is_beyond))

    def found(rows):
        fitted = rows["fingerprint"][rows["status"] != Status.REJECTED]
        return int(np.isin(best["fingerprint"], fitted).sum())

    for run in runs:
        print(f"{run}: {found(open_catalogue(run).models)}")
    if runs:
        return
    share = evaluations / np.count_nonzero(is_beyond)
    print(f"{evaluations:,} evaluations are {share:.1%} of {np.count_nonzero(is_beyond):,} models")
    print(f"the best 100 have χ² from {best['chi2'][0]:.2f} to {best['chi2'][-1]:.2f}")
    counts = []
    for seed, pair in zip(SEEDS, searches(truth, evaluations), strict=True):
        counts.append(list(map(found, pair)))
        print("seed {}: refine {}, evolve {}".format(seed, *counts[-1]), flush=True)
    print("median: refine {}, evolve {}".format(*map(statistics.median, zip(*counts, strict=True))))


if __name__ == "__main__":
    main(open_catalogue(sys.argv[1]), int([*sys.argv[2:], 30_000][0]), sys.argv[3:])
