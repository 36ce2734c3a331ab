"""The last stage: refit the frontier in a full Boltzmann code."""

from dataclasses import replace

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign.blocks import tally
from cosmogen_esr.campaign.population import (
    Amendment,
    Context,
    Population,
    baseline_units,
    fitting,
    name_of,
)
from cosmogen_esr.campaign.shortlist import Shortlist, Wanted
from cosmogen_esr.campaign.units import complete
from cosmogen_esr.catalogue.results import IDENTITY, Results, joined, taken
from cosmogen_esr.engines.columns import ENGINES, Status
from cosmogen_esr.inference.confirmation import contenders, correction_from
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import Campaign

_SPARE_FAILURES = 20
_LAMBDA_CDM = 1  # its row among the baselines, for the confirming engine


def confirming_engine(campaign: Campaign) -> EngineName | None:
    """Return the engine that confirms, unless it would only repeat or undo the screen."""
    screen, confirm = campaign.screen.engine, campaign.confirm
    is_final = screen == "montepython" and campaign.montepython.ranks_apart
    return None if is_final or not confirm.top or confirm.engine == screen else confirm.engine


class _Trials:
    """The rows that the engine has tried, before and after."""

    def __init__(self, context: Context, population: Population, engine: EngineName) -> None:
        self._context, self._population, self._engine = context, population, engine
        self.before = population.rows([])
        self._fits: list[Columns] = []

    def add(self, rows: Columns) -> bool:
        """Fit these models, and any baseline that has no fit. Return whether all are done."""
        context, population = self._context, self._population
        campaign, shelf = context.campaign, population.shelf
        wanted = baseline_units(shelf, "confirm", self._engine)
        places = [row for row in wanted if row not in population.baselines]
        formulas, units = campaign.formulas(rows["codes"]), [wanted[row] for row in places]
        for row in range(len(formulas)):
            units.append(fitting(shelf, name_of(campaign, rows, row), self._engine, formulas[row]))
        store, finished = shelf.store("confirm"), 0
        for index, fit in complete(units, store, context.pool_of("confirm"), context.progress):
            if (row := index - len(places)) < 0:
                population.baselines[places[index]] = fit
            else:
                self.before = joined([self.before, taken(rows, slice(row, row + 1))])
                self._fits.append(fit)
            context.checkpoint(lambda: replace(population, amendment=self.amendment()), "confirm")
            finished += 1
        return finished == len(units)

    def after(self) -> Columns:
        table = Results(self.before["formula"], self.before["complexity"])
        table.put(slice(None), self.before)
        for row, fit in enumerate(self._fits):
            table.record(np.array([row]), fit)
        return table.spelled()

    def amendment(self) -> Amendment:
        after = self.after()
        counts = tally(after)
        counts.subtract(tally(self.before))
        cells = {name: x for name, x in after.items() if name not in (*IDENTITY, "formula")}
        return Amendment(after["id"], cells, dict(counts))


def confirm(context: Context, population: Population) -> Population:
    """Confirm the contenders, correct the rest by what that shows, and repeat until none is new."""
    campaign, levels = context.campaign, len(population.complexities())
    engine, top, by = confirming_engine(campaign), campaign.confirm.top, campaign.rank_by
    has_work = context.pool_of("confirm") or population.shelf.store("confirm").names()
    if engine is None or not (levels and has_work):
        return population
    # Rows that are ranked apart say nothing of the others, so the screen alone chooses them.
    is_apart = engine == "montepython" and campaign.montepython.ranks_apart
    trials, shortlist = _Trials(context, population, engine), Shortlist(population, context.pool)
    if len((inherited := _inherited(context, population))["id"]):
        trials.add(inherited)
    is_screened = not population.counts()["pending"]
    while is_screened:
        tried = trials.after()
        correction = None if is_apart else correction_from(tried, trials.before, 2 * top + levels)
        pinned = trials.before | {"status": tried["status"]} if is_apart else tried
        models = shortlist.exact(Wanted(by, 2 * top), pinned, correction)
        ids = np.setdiff1d(models["id"][contenders(models, by, top)], tried["id"])
        is_complete = trials.add(population.rows(ids))
        if not (is_complete and len(ids)) or _is_broken(population, trials.after(), top):
            break
    tried, amendment = trials.after(), trials.amendment()
    if not is_apart:
        correction = correction_from(tried, trials.before, 2 * top + levels)
        amendment = replace(amendment, correction=correction)
    elif ENGINES.index(engine) in tried["engine"]:
        amendment = replace(amendment, only_ranked=ENGINES.index(engine))
    return replace(population, amendment=amendment)


def _inherited(context: Context, population: Population) -> Columns:
    """Return the rows that were confirmed before a limit was last raised."""
    names = set(context.folder.inherited)
    rows = population.rows(int(x) for name in names if (x := name.partition("-")[0]).isdecimal())
    is_named = [name_of(context.campaign, rows, row) in names for row in range(len(rows["id"]))]
    return taken(rows, np.flatnonzero(is_named))


def _is_broken(population: Population, tried: Columns, top: int) -> bool:
    """Failures like these are the engine's, and replacing the models would never end."""
    has_no_baseline = Status.FAILED in population.baselines[_LAMBDA_CDM]["status"]
    return has_no_baseline or tally(tried)["failed"] > top + _SPARE_FAILURES
