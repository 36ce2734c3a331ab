"""Refit the best models of a catalogue with other data or settings."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np

from cosmogen_esr.campaign import stages
from cosmogen_esr.campaign.blocks import pending_blocks
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import Context, Population
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.results import IDENTITY, in_memory
from cosmogen_esr.errors import InputError
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import Ranking
from cosmogen_esr.settings.schema import Campaign


def rescore(
    source: Catalogue,
    count: int,
    by: Ranking | None,
    fold: bool,
    campaign: Campaign,
    output: Path,
    pool: Pool,
    progress: Progress,
) -> Path:
    """Run a campaign on the first rows of a leaderboard. They keep their ids."""
    for key in ("ansatz", "grammar", "max_complexity"):
        if getattr(campaign, key) != getattr(source.campaign, key):
            raise InputError(f"rescore keeps the models, so it cannot change {key}. Use `run`.")
    if output.resolve() == source.path.parent.resolve():
        raise InputError(f"{output} holds the catalogue to rescore. Choose another --output.")
    rows, models = np.sort(source.order(count, by, fold)), source.models
    if not len(rows):
        raise InputError(f"{source.path} has no fitted model to rescore.")
    identity = {name: models.cells(name, rows) for name in IDENTITY if name in models}
    counts = {name: source.header.counts[name] for name in ("trees", "functions")}

    def populate(context: Context) -> Population:
        blocks = pending_blocks([len(rows)], partial(in_memory, identity))
        return Population(context.shelf, blocks, counts, identity["id"])

    chosen = hashlib.sha256(identity["id"].tobytes() + identity["codes"].tobytes()).hexdigest()
    origin = {"search": "rescore", "rescored": {"models": len(rows), "sha256": chosen[:16]}}
    course = stages.checked_course(campaign, "confirm")
    return stages.conduct(campaign, output, course, pool, progress, populate, origin)
