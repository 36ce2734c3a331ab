"""Refit the best models of a catalogue with other data or settings."""

import hashlib
from pathlib import Path

import numpy as np

from cosmogen_esr.campaign import stages
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import Context, Population, new_population
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.errors import InputError
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import Ranking
from cosmogen_esr.settings.schema import Campaign

_IDENTITY = ("id", "codes", "fingerprint", "family", "origin", "generation", "parents")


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
    before = Campaign.model_validate(source.header.campaign)
    for key in ("ansatz", "grammar", "max_complexity"):
        if getattr(campaign, key) != getattr(before, key):
            raise InputError(f"rescore keeps the models, so it cannot change {key}. Use `run`.")
    if output.resolve() == source.path.parent.resolve():
        raise InputError(f"{output} holds the catalogue to rescore. Choose another --output.")
    ids = sorted(row.id or 0 for row in source.top(count, by, fold=fold))
    if not ids:
        raise InputError(f"{source.path} has no fitted model to rescore.")
    rows = source.models.rows(source.indices(ids))
    identity = {name: np.asarray(rows[name]) for name in _IDENTITY if name in rows}
    counts = {name: source.header.counts[name] for name in ("trees", "functions")}

    def populate(_: Context) -> Population:
        return new_population(campaign, identity, counts)

    chosen = hashlib.sha256(identity["id"].tobytes() + identity["codes"].tobytes()).hexdigest()
    origin = {"search": "rescore", "rescored": {"models": len(ids), "sha256": chosen[:16]}}
    return stages.conduct(campaign, output, "confirm", pool, progress, populate, origin)
