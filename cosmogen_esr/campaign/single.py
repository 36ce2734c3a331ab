"""One typed formula under a campaign's data and settings."""

import math
import shutil
import uuid
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import get_args

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cache import cache_path
from cosmogen_esr.campaign import preparing
from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.campaign.folder import claim_folder
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.catalogue.reference import Reference
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.catalogue.rows import Row, row_at
from cosmogen_esr.cosmology.background import dark_energy_today, new_expansion
from cosmogen_esr.cosmology.history import History
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.cosmology.space import OWN_NAMES, START, check_variable
from cosmogen_esr.engines.calibration import Coverage, coverage_of
from cosmogen_esr.engines.protocol import Point, model_at, parameter_names
from cosmogen_esr.engines.registry import engine_for, fast_engine, with_any_shear
from cosmogen_esr.errors import CosmogenError, InputError, ModelError, unknown_name
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.registry import shear_name
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import ALIGNMENT, Campaign, Range, check_limits


def parsed(text: str, campaign: Campaign) -> Formulas:
    formula = parse(text)
    check_variable(campaign.ansatz, formula)
    return formula


def chosen_engine(engine: EngineName | None, campaign: Campaign, progress: Progress) -> EngineName:
    """Return the engine asked for, or else CLASS, unless that would leave out a likelihood."""
    if engine not in (None, *get_args(EngineName)):
        raise InputError(unknown_name("engine", str(engine), get_args(EngineName)))
    if engine != "montepython" and campaign.montepython.changes_likelihood:
        if engine is None:
            raise InputError(
                "only MontePython has this campaign's montepython.likelihoods and class_arguments. "
                "Give --engine montepython, or name another engine to leave them out."
            )
        progress("Leaving out what [montepython] adds, which needs --engine montepython", 0, 0)
    return engine or "class"


def evaluate(
    text: str,
    campaign: Campaign,
    at: Mapping[str, float],
    engine: EngineName,
    pool: Pool,
    progress: Progress,
) -> Row:
    """Return the χ² of a formula at one point, whatever the pre-test would say of it."""
    formula = parsed(text, campaign)
    preparing.check(campaign, [engine], one_model=True)
    point = full_point(formula, campaign, at)
    checked_history(formula, campaign, point)
    coverage, chains = _prepare(campaign, engine, pool, progress), _new_chains_folder()
    result = engine_for(engine, campaign, coverage, chains, len(pool)).evaluate(formula, point)
    given = {f"parameters/{name}": np.array([float(value)]) for name, value in at.items()}
    row = row_of(formula, campaign, result | given)
    shutil.rmtree(chains, ignore_errors=True)  # kept only for the log of a failure
    return row


def fit(
    text: str,
    campaign: Campaign,
    engine: EngineName,
    output: Path | None,
    pool: Pool,
    progress: Progress,
) -> Row:
    """Return the best fit of a formula, found with no starting point. Chains go to `output`."""
    formula = parsed(text, campaign)
    if output and engine != "montepython":
        raise InputError("--output is the folder for chains, and needs --engine montepython.")
    preparing.check(campaign, [engine], one_model=True)
    chains = claim_folder(output) if output else _new_chains_folder()
    coverage, threads = _prepare(campaign, engine, pool, progress), max(len(pool) // 2, 1)
    if engine == "montepython":
        progress(
            f"Running {campaign.montepython.steps} steps of the model and of ΛCDM in {chains}", 0, 0
        )

    def job(name: str, settings: Campaign, model: Formulas) -> Callable[[], Columns]:
        return partial(engine_for(engine, settings, coverage, chains / name, threads).fit, model)

    jobs = {"model": job("model", campaign, formula)}
    if engine == "fast":
        jobs["baseline"] = partial(_fast_baseline, campaign, coverage)
    else:
        jobs["baseline"] = job("baseline", *baseline(campaign))
    fits = dict(pool.run(jobs.items()))
    return row_of(formula, campaign, fits["model"], fits["baseline"])


@lru_cache(maxsize=8)
def _fast_baseline(campaign: Campaign, coverage: Coverage) -> Columns:
    """Fit ΛCDM once for all the formulas that a script tries."""
    settings, model = baseline(campaign)
    return with_any_shear(fast_engine(settings, coverage)).fit(model)


def checked_history(formula: Formulas, campaign: Campaign, point: Point) -> History:
    try:
        history, cosmology = model_at(campaign.ansatz, formula, point)
        return history.at(cosmology, campaign.neutrino_mass)
    except ModelError as error:
        text = formula.text()[0].decode()
        raise InputError(f'"{text}" is no model at this point: {error}.') from None


def _new_chains_folder() -> Path:
    return cache_path("chains") / uuid.uuid4().hex[:12]


def _prepare(campaign: Campaign, engine: EngineName, pool: Pool, progress: Progress) -> Coverage:
    """Get what an engine needs. Any calibration can guide CLASS, so none is made just for that."""
    preparing.ensure_transfer(campaign, pool, progress)
    if engine == "fast":
        preparing.ensure_calibration(campaign, pool, progress)
        return coverage_of(campaign)
    preparing.build_class(progress)
    return Coverage(campaign.perturbations)


def row_of(
    formula: Formulas, campaign: Campaign, result: Columns, lambda_cdm: Columns | None = None
) -> Row:
    table = Results(formula.text(), formula.complexity)
    table.record(np.array([0]), result)
    reference = Reference.of(campaign.model_dump(mode="json"), lambda_cdm)
    row = row_at(table.columns, 0, table.reasons, reference)
    if row.status == "rejected":
        raise InputError(f'"{row.formula}" is no model anywhere in the prior: {row.reason}.')
    if row.status == "failed":
        raise CosmogenError(f'"{row.formula}" could not be computed: {row.reason}.')
    return row


def full_point(formula: Formulas, campaign: Campaign, at: Mapping[str, float]) -> Point:
    """Return the given values with the campaign's fixed ones, refusing any gap or leftover."""
    needed, point = [*parameter_names(formula), *NAMES], campaign.parameters.fixed
    if shear_name(campaign):
        needed.append(ALIGNMENT)
        if not isinstance(alignment := campaign.parameters.A_IA, Range):
            point[ALIGNMENT] = alignment
    for name, value in at.items():
        drops_out = name == START and START in campaign.parameters.own
        if name not in needed and not drops_out:
            unused = f"the formula has no {name}, so its value would be ignored."
            raise InputError(
                unused if name in OWN_NAMES else unknown_name("parameter", name, needed)
            )
        if not math.isfinite(value):
            raise InputError(f"{name} must be a finite number, not {value}.")
        if name in NAMES:
            try:
                check_limits(name, value)
            except ValueError as error:
                raise InputError(str(error)) from None
    point |= at
    if missing := [name for name in needed if name not in point]:
        example = " ".join(f"{name}=VALUE" for name in missing)
        raise InputError(f"the campaign does not fix {', '.join(missing)}. Add --at {example}.")
    matter, expansion = point["omega_b"] + point["omega_cdm"], new_expansion(campaign.neutrino_mass)
    if dark_energy_today(point["h"], matter, expansion) <= 0:
        raise InputError("omega_b + omega_cdm reaches h², which leaves no dark energy.")
    return point
