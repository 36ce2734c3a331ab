"""The last stage: refit the frontier in a full Boltzmann code."""

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign.population import Context, Population, fit_models
from cosmogen_esr.engines.columns import ENGINES, PER_CHI2, Status
from cosmogen_esr.inference.confirmation import contenders, corrected
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import Campaign

_SPARE_FAILURES = 20


def confirming_engine(campaign: Campaign) -> EngineName | None:
    """Return the engine that confirms, unless it would only repeat or undo the screen."""
    screen, confirm = campaign.screen.engine, campaign.confirm
    is_final = screen == "montepython" and campaign.montepython.ranks_apart
    return None if is_final or not confirm.top or confirm.engine == screen else confirm.engine


def confirm(context: Context, population: Population) -> None:
    """Confirm the contenders, correct the rest by what that shows, and repeat until none is new."""
    campaign, models = context.campaign, population.models.columns
    engine, top = confirming_engine(campaign), campaign.confirm.top
    if engine is None or "w" not in models:  # or no model has been screened
        return
    # Rows that are ranked apart say nothing of the others, so the screen alone chooses them.
    is_apart = engine == "montepython" and campaign.montepython.ranks_apart
    kept = ("chi2", "engine", "w", *PER_CHI2) if is_apart else ("chi2",)
    screened = {name: models[name].copy() for name in models if name.startswith(kept)}
    tolerated = population.count(Status.FAILED) + top + _SPARE_FAILURES

    def view() -> Columns:
        return models | (screened if is_apart else corrected(models, screened, top))

    if len(inherited := population.rows_named(context.folder.inherited)):
        fit_models(context, "confirm", engine, population, inherited)
    while not population.count(Status.PENDING):
        ids = contenders(view(), campaign.rank_by, top)
        ids = ids[models["engine"][ids] != ENGINES.index(engine)]
        is_complete = fit_models(context, "confirm", engine, population, ids)
        # Failures like these are the engine's, and replacing the models would never end.
        has_no_baseline = population.baselines.columns["status"][1] == Status.FAILED
        is_broken = has_no_baseline or population.count(Status.FAILED) > tolerated
        if is_broken or not (is_complete and len(ids)):
            break
    is_done = models["engine"] == ENGINES.index(engine)
    if not is_apart:
        models |= view()
    elif is_done.any():
        models["ranked"] = is_done
