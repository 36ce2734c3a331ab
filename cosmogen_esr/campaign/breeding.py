"""An evolutionary search in a run: its fits go to the pool, and its models join the catalogue.

A search is deterministic, so a run resumes by breeding again and reading the fits that it has.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.campaign.blocks import LARGEST_BLOCK, Block, summary_of
from cosmogen_esr.campaign.jobs import pretest_job
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import Context, Population, evolved_name, fitting
from cosmogen_esr.campaign.units import Unit, complete
from cosmogen_esr.catalogue.format import ORIGINS
from cosmogen_esr.catalogue.results import Results, in_memory, taken
from cosmogen_esr.engines.columns import Status, concatenate
from cosmogen_esr.evolution.history import Fate, History
from cosmogen_esr.evolution.kinship import families
from cosmogen_esr.evolution.known import LookUp
from cosmogen_esr.expressions.code_length import code_lengths
from cosmogen_esr.expressions.formulas import Formulas

_LEAST_UNIT = 64  # the fixed cost of a unit is about that of this many fast fits
_LARGEST_UNIT = 1024
_UNITS_OF_A_GENERATION = 4


class _NotComputedError(Exception):
    """A stage without a pool has come to the end of its finished work."""


class _PoolEvaluator:
    def __init__(self, context: Context, task: str, pool: Pool | None, total: int) -> None:
        self._context, self._task, self._pool = context, task, pool
        self.done, self._total = 0, total

    def pretest(self, formulas: Formulas) -> Columns:
        """It is too quick to be worth storing."""
        job = partial(pretest_job, self._context.campaign)
        parts = min(len(self._pool or ()), len(formulas) // _LEAST_UNIT)
        if self._pool is None or parts < 2:
            return job(formulas)
        batches = np.array_split(np.arange(len(formulas)), parts)
        return concatenate(self._pool.in_order(partial(job, formulas[rows]) for rows in batches))

    def fit(self, formulas: Formulas, ids: IntArray) -> Columns:
        shelf, engine = self._context.shelf, self._context.campaign.screen.engine
        size = min(max(-(-len(ids) // _UNITS_OF_A_GENERATION), _LEAST_UNIT), _LARGEST_UNIT)
        size = size if engine == "fast" else 1
        units = []
        for first in range(0, len(ids), size):
            batch = formulas[first : first + size]
            units.append(fitting(shelf, evolved_name(ids[first], batch), engine, batch))
        fits = self._complete(units)
        self.done += len(ids)
        return concatenate(fits)

    def _complete(self, units: list[Unit]) -> list[Columns]:
        """A finished generation keeps its failures: a success would change all later ones."""
        store = self._context.shelf.store(self._task)
        fits = [result for _, result in complete(units, store, None, self._report)]
        if len(fits) < len(units) or not any(Status.OK in fit["status"] for fit in fits):
            fits = [result for _, result in complete(units, store, self._pool, self._report)]
        elif self._pool:
            self._report(self._task, sum(unit.size for unit in units), self._total)
        if len(fits) < len(units):
            raise _NotComputedError
        return fits

    def _report(self, task: str, done: int, _total: int) -> None:
        self._context.progress(task, self.done + done, self._total)


def search(
    context: Context,
    population: Population,
    task: str,
    limit: int,
    total: int,
    generations: Callable[[History], Iterator[int]],
    look_up: LookUp | None = None,
) -> Population:
    """Return the population with up to `total` more fitted models, of complexity up to `limit`."""
    campaign, pool = context.campaign, context.pool_of("refine")
    evaluator = _PoolEvaluator(context, task, pool, total)
    history = History(campaign.grammar, campaign.space(), evaluator, limit, campaign.seed)
    if look_up:
        history.start_from(len(population), look_up, campaign.max_complexity)
    with suppress(_NotComputedError):
        for _ in generations(history):
            context.checkpoint(lambda: _joined(population, history), task)
    if pool and evaluator.done < total:
        if evaluator.done:
            context.progress(task, evaluator.done, evaluator.done)
        context.progress(
            f"Evolution ran out of new models that fit, after {evaluator.done:,} of {total:,}", 0, 0
        )
    return _joined(population, history) if history.births and (pool or history.fits) else population


def _joined(population: Population, history: History) -> Population:
    formulas, first = history.formulas, len(population)
    models = Results(formulas.text(), formulas.complexity)
    models.columns |= {
        "id": first + np.arange(len(formulas)),
        "codes": formulas.codes,
        **history.born(),
        "family": families(history.known),
        "origin": np.full(len(formulas), ORIGINS.index("evolved"), np.uint8),
    }
    for ids, fits in history.fits:
        models.record(ids - first, fits)
    _pay_for_spellings(models.columns, formulas)
    blocks, columns, by = (
        list(population.blocks),
        models.spelled(),
        population.shelf.campaign.rank_by,
    )
    for start in range(0, len(formulas), LARGEST_BLOCK):
        stop = min(start + LARGEST_BLOCK, len(formulas))
        summary = summary_of(taken(columns, slice(start, stop)), models.reasons, by)
        blocks.append(Block(first + start, stop - start, in_memory(columns, start, stop), summary))
    fates = {fate.name.lower(): history.fates[fate] for fate in Fate if fate != Fate.FITTED}
    counts = {"evolved": len(formulas), "proposals": history.fates.total(), **fates}
    return replace(population, blocks=blocks, searched=population.searched | counts)


def _pay_for_spellings(models: Columns, formulas: Formulas) -> None:
    """Correct the description length of a model that got a smaller spelling after its fit."""
    if "description_length" not in models:
        return
    ids = np.flatnonzero(models["description_length_terms/structure"] > 0)  # ΛCDM costs nothing
    for term, length in zip(("structure", "constants"), code_lengths(formulas[ids]), strict=True):
        stored = models[f"description_length_terms/{term}"]
        models["description_length"][ids] += length - stored[ids]
        stored[ids] = length
