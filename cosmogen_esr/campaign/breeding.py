"""An evolutionary search in a run: its fits go to the pool, and its models join the catalogue.

A search is deterministic, so a run resumes by breeding again and reading the fits that it has.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.campaign import jobs
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.population import (
    FAST_UNIT,
    Context,
    Population,
    evolved_name,
    pretest_job,
)
from cosmogen_esr.campaign.units import Unit, complete
from cosmogen_esr.catalogue.format import ORIGINS
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.engines.columns import Status, concatenate
from cosmogen_esr.evolution.history import NO_PARENT, Fate, History
from cosmogen_esr.evolution.kinship import families
from cosmogen_esr.expressions.code_length import code_lengths
from cosmogen_esr.expressions.formulas import Formulas

_LEAST_UNIT = 64  # storing a unit takes about as long as this many fast fits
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
        found = dict(self._pool.run(enumerate(partial(job, formulas[rows]) for rows in batches)))
        return concatenate([found[part] for part in range(parts)])

    def fit(self, formulas: Formulas, ids: IntArray) -> Columns:
        campaign, folder = self._context.campaign, self._context.folder
        engine, chains = campaign.screen.engine, folder.path.absolute() / "chains"
        size = min(max(-(-len(ids) // _UNITS_OF_A_GENERATION), _LEAST_UNIT), FAST_UNIT)
        size = size if engine == "fast" else 1
        units = []
        for first in range(0, len(ids), size):
            batch = formulas[first : first + size]
            name = evolved_name(ids[first], batch)
            job = partial(jobs.fit_job, campaign, engine, batch, chains / name)
            units.append(Unit(name, len(batch), job))
        fits = self._complete(units)
        self.done += len(ids)
        return concatenate(fits)

    def _complete(self, units: list[Unit]) -> list[Columns]:
        """A finished generation keeps its failures: a success would change all later ones."""
        store = self._context.folder.store(self._task)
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
) -> Population:
    """Return the population with up to `total` more fitted models, of complexity up to `limit`."""
    campaign, pool = context.campaign, context.pools.get("refine")
    evaluator = _PoolEvaluator(context, task, pool, total)
    history = History(campaign.grammar, campaign.space(), evaluator, limit, campaign.seed)
    if len(population.models):
        history.start_from(population.formulas, population.models.columns, campaign.max_complexity)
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
    old, formulas = population.models.columns, history.formulas
    ids = np.arange(history.enumerated, len(formulas))
    new = Results(formulas[ids].text(), formulas[ids].complexity).columns | history.born()
    new |= {
        "id": ids,
        "codes": formulas.codes[ids],
        "family": families(history.index, old["family"]),
        "origin": np.full(len(ids), ORIGINS.index("evolved"), np.uint8),
    }
    ancestry = {"parents": np.full((history.enumerated, 2), NO_PARENT)}
    models = copy.copy(population.models)
    models.columns = concatenate(
        [old | ancestry | {"codes": formulas.codes[: len(old["id"])]}, new]
    )
    for rows, fits in history.fits:
        models.record(rows, fits)
    _pay_for_spellings(models.columns, formulas, ids)
    fates = {fate.name.lower(): history.fates[fate] for fate in Fate if fate != Fate.FITTED}
    counts = {"evolved": len(ids), "proposals": history.fates.total(), **fates}
    return replace(
        population, formulas=formulas, models=models, searched=population.searched | counts
    )


def _pay_for_spellings(models: Columns, formulas: Formulas, ids: IntArray) -> None:
    """Correct the description length of a model that got a smaller spelling after its fit."""
    if "description_length" not in models:
        return
    ids = ids[models["description_length_terms/structure"][ids] > 0]  # ΛCDM costs nothing
    for term, length in zip(("structure", "constants"), code_lengths(formulas[ids]), strict=True):
        stored = models[f"description_length_terms/{term}"]
        models["description_length"][ids] += length - stored[ids]
        stored[ids] = length
