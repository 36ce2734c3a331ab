"""The pre-test and the screen. A worker reads a block, keeps its unit, and sends a summary."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from cosmogen_esr.campaign import jobs
from cosmogen_esr.campaign.blocks import Block, Shelf, Summary, add_unit, summary_of
from cosmogen_esr.campaign.population import Context, Population, baseline_units, fitting, name_of
from cosmogen_esr.campaign.units import Unit
from cosmogen_esr.catalogue.results import taken
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.settings.choices import Stage


def pretest(context: Context, population: Population) -> None:
    _advance(context, population, "pretest", {})


def screen(context: Context, population: Population) -> None:
    shelf, engine = population.shelf, context.campaign.screen.engine
    if engine != "fast" and (context.pool_of("screen") or shelf.store("screen").names()):
        population.blocks[:] = [
            part for block in population.blocks for part in _split(shelf, block)
        ]
    _advance(context, population, "screen", baseline_units(shelf, "screen", engine))


def _split(shelf: Shelf, block: Block) -> Iterator[Block]:
    """Yield parts that hold one fit each, for a slow engine."""
    if not block.stages:
        yield block
        return
    table = shelf.read(block, only=())
    waiting = np.flatnonzero(table.columns["status"] == Status.PENDING).tolist()
    for first, last in pairwise([0, *waiting[1:], block.size]):
        rows = taken(table.columns, slice(first, last))
        summary = summary_of(rows, table.reasons, shelf.campaign.rank_by)
        start, size = block.start + first, last - first
        yield replace(block, start=start, size=size, skipped=first, summary=summary)


def _advance(
    context: Context, population: Population, stage: Stage, baselines: dict[int, Unit]
) -> None:
    """Take up the units that are finished and, if the stage is to run, make the others."""
    shelf, blocks, pool = population.shelf, population.blocks, context.pool
    store, is_running = shelf.store(stage), stage in context.stages
    earlier = ("pretest",) if stage == "screen" else ()
    sizes = {
        index: block.summary.counts["pending"]
        for index, block in enumerate(blocks)
        if block.stages == earlier and block.summary.counts["pending"]
    }
    total = sum(sizes.values()) + len(baselines)
    for row, unit in baselines.items():
        if (fit := store.finished(unit.name, is_running)) is not None:
            population.baselines[row] = fit
    stored = set(store.names())
    found = [index for index in sizes if blocks[index].unit(stage) in stored]
    checks = ((i, partial(_summary, shelf, blocks[i], stage, is_running)) for i in found)
    for number, (index, summary) in enumerate(pool.run(checks), 1):
        context.progress("resume", number, len(found))
        if summary:
            blocks[index] = blocks[index].after(stage, summary)
            del sizes[index]
    baselines = {row: unit for row, unit in baselines.items() if row not in population.baselines}
    if not (is_running and (sizes or baselines)):
        return
    done = total - sum(sizes.values()) - len(baselines)
    context.progress(stage, done, total)
    # A baseline's key is negative.
    work: Iterator[tuple[int, Callable[[], Any]]] = chain(
        ((~row, partial(store.make, unit.name, unit.compute)) for row, unit in baselines.items()),
        ((index, partial(_compute, shelf, blocks[index], stage)) for index in sizes),
    )
    for key, result in pool.run(work):
        if key < 0:
            population.baselines[~key] = result
        else:
            blocks[key] = blocks[key].after(stage, result)
        done += sizes.get(key, 1)
        context.progress(stage, done, total)
        context.checkpoint(lambda: population, stage)


def _summary(shelf: Shelf, block: Block, stage: Stage, retries: bool) -> Summary | None:
    """Return the summary of a block with its stored unit, unless that must be done again."""
    if (unit := shelf.store(stage).finished(block.unit(stage), retries)) is None:
        return None
    if len(unit["status"]) != block.summary.counts["pending"]:
        return None  # the pre-test was done again, and another processor rounded otherwise
    table = shelf.read(block, only=())
    add_unit(table, stage, unit)
    return summary_of(table.columns, table.reasons, shelf.campaign.rank_by)


def _compute(shelf: Shelf, block: Block, stage: Stage) -> Summary:
    campaign, table = shelf.campaign, shelf.read(block, only=())
    rows = np.flatnonzero(table.columns["status"] == Status.PENDING)
    formulas = campaign.formulas(table.columns["codes"][rows])
    if stage == "pretest":
        unit = jobs.pretest_job(campaign, formulas)
    else:
        name = name_of(campaign, table.columns, rows[0])
        unit = fitting(shelf, name, campaign.screen.engine, formulas).compute()
    shelf.store(stage).save(block.unit(stage), unit)
    add_unit(table, stage, unit)
    return summary_of(table.columns, table.reasons, campaign.rank_by)
