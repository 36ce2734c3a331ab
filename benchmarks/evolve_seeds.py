"""Ten seeds of the paper's genetic programming, beside an exhaustive catalogue.

Usage: python benchmarks/evolve_seeds.py CAMPAIGN FOLDER [KEY=VALUE ...]

Nothing is confirmed, so every χ² is the fast engine's. Finished runs in FOLDER are reused.
"""

import sys
from pathlib import Path

from cosmogen_esr.campaign import evolving, stages
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.cli import main as command
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign

SEEDS = range(1, 11)


def main(name, folder, overrides):
    with local_pool() as pool:
        campaign = load_campaign(name, overrides)
        runs = [stages.run(campaign, folder / "exhaustive", "screen", pool, no_progress)]
        for seed in SEEDS:
            campaign = load_campaign(name, [*overrides, f"seed={seed}"])
            output = folder / f"seed{seed}"
            runs.append(evolving.evolve(campaign, output, "screen", pool, no_progress))
    command(["compare", *map(str, runs), "--plots", str(folder / "plots"), "--format", "png"])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
