"""The enumeration as a stage: its work units run in the pool, and its files outlast a kill."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cache import replacing
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.downloads import sha256
from cosmogen_esr.errors import CosmogenError
from cosmogen_esr.expressions.enumeration import Enumerated, carry_out, result_columns
from cosmogen_esr.expressions.formulas import ANSATZ_NODES
from cosmogen_esr.expressions.journal import Journal
from cosmogen_esr.expressions.plan import Plan, default_partition_size
from cosmogen_esr.expressions.scratch import Scratch, forget_mappings
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.schema import Campaign

_SUMMARY = "counts.json"


def enumerate_stage(campaign: Campaign, folder: Path, pool: Pool, progress: Progress) -> Enumerated:
    """Enumerate in the stage's own `folder`, or resume there, and leave only the models in it.

    A higher complexity starts again. It needs the functions of the last size, which are not kept,
    and the sizes below that are a thirtieth of its work.
    """
    plan = _plan(campaign, folder)
    own, columns = plan.scratch.folder, result_columns(plan)
    try:
        found = _finished(plan) or _made(plan, pool, progress)
    finally:
        forget_mappings()
    kept = {_SUMMARY, *(column.path.name for column in columns.values())}
    for path in list(own.iterdir()):
        if path.name not in kept and not path.name.startswith(".nfs"):  # NFS removes its own.
            Scratch(own, is_durable=False).column(path.name, "u1").delete()
    for other in folder.glob("complexity-*"):
        if other.name != own.name:
            shutil.rmtree(other, ignore_errors=True)
    return found


def _finished(plan: Plan) -> Enumerated | None:
    """Return what an earlier call left, unless that is damaged."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        summary = json.loads((plan.scratch.folder / _SUMMARY).read_bytes())
        models, trees, functions, hashes, checksum = summary
        if checksum == _checksum(summary[:-1]) and hashes == _hashes(plan):
            return Enumerated(result_columns(plan), tuple(models), trees, functions)
    return None


def _made(plan: Plan, pool: Pool, progress: Progress) -> Enumerated:
    folder = plan.scratch.folder
    if (folder / _SUMMARY).exists() or not Journal(folder).recover():
        progress(f"A file in {folder} is damaged, so the enumeration starts again", 0, 0)
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    found = carry_out(plan, pool.run, partial(progress, "enumerate"))
    summary = [found.counts, found.trees, found.functions, _hashes(plan)]
    with replacing(folder / _SUMMARY) as temporary:
        temporary.write_text(json.dumps([*summary, _checksum(summary)]), encoding="utf-8")
    return found


def _checksum(summary: list[Any]) -> int:
    return zlib.crc32(json.dumps(summary).encode())


def _hashes(plan: Plan) -> list[str]:
    """An enumeration of no models has no files."""
    paths = (column.path for column in result_columns(plan).values())
    return [sha256(path) for path in paths if path.exists()]


def reader(found: Enumerated, start: int, stop: int) -> Callable[[], Columns]:
    """Return what gives these models on any rank, for as long as their files stay as they are."""
    return partial(_read, found, start, stop, _checksums(found.read(start, stop)))


def _read(found: Enumerated, start: int, stop: int, checksums: list[int]) -> Columns:
    models = found.read(start, stop)
    if _checksums(models) != checksums:
        folder = found.columns["codes"].path.parent
        raise CosmogenError(f"a file in {folder} is damaged. The same command makes it again.")
    return {"id": np.arange(start, stop), **models, "origin": np.zeros(stop - start, np.uint8)}


def _checksums(models: Columns) -> list[int]:
    return [zlib.crc32(column.data) for column in models.values()]


def is_enumerated(campaign: Campaign, folder: Path) -> bool:
    """Return whether `enumerate_stage` has nothing to compute, unless it finds damage."""
    return (_plan(campaign, folder).scratch.folder / _SUMMARY).exists()


def _plan(campaign: Campaign, folder: Path) -> Plan:
    """Return a plan whose folder is named for all that its units depend on."""
    grammar, space = campaign.grammar, campaign.space()
    size = default_partition_size(space)
    priors = campaign.parameters.priors[: len(grammar.parameters)]
    task = repr((grammar.model_dump_json(), campaign.ansatz, priors, size)).encode()
    name = f"complexity-{campaign.max_complexity}-{hashlib.sha256(task).hexdigest()[:8]}"
    scratch = Scratch(folder.absolute() / name, is_durable=True)
    return Plan(grammar, space, campaign.max_complexity - ANSATZ_NODES, size, scratch)
