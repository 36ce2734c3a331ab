"""Check what can be checked at once, then get the data, CLASS and a calibration."""

from collections.abc import Callable, Collection
from functools import partial
from importlib.metadata import version
from typing import Any

from cosmogen_esr.campaign.calibrating import calibrate
from cosmogen_esr.campaign.jobs import compile_job
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.units import Progress
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.class_build import check_tools, class_folder, class_identity, ensure_class
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.likelihoods.registry import REGISTRY, data_names, ensure_files
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import Campaign

BUILDING_CLASS = "Building CLASS (once; about a minute)"


def provenance(campaign: Campaign) -> dict[str, Any]:
    """Return all that decides a campaign's results besides its settings."""
    data = {name: REGISTRY[name] for name in data_names(campaign)}
    return {
        "version": version("cosmogen-esr"),
        "class": class_identity(),
        "calibration": coverage_of(campaign).key,
        "data": {name: {"citation": d.citation, "sha256": d.files} for name, d in data.items()},
    }


def _needs_class(campaign: Campaign, engines: Collection[EngineName]) -> bool:
    return bool(engines) and (set(engines) != {"fast"} or not coverage_of(campaign).file.exists())


def check(campaign: Campaign, engines: Collection[EngineName]) -> None:
    """Refuse a campaign that these engines could not finish, before any long work."""
    data_names(campaign)
    if _needs_class(campaign, engines):
        check_tools()


def ensure_calibration(campaign: Campaign, pool: Pool, progress: Progress) -> None:
    coverage = coverage_of(campaign)
    if not coverage.file.exists():
        progress("Calibrating the fast engine for these settings (once)", 0, 0)
        ensure_class()
        solver = ClassSolver(coverage.perturbations, campaign.class_time_limit)
        calibrate(coverage, solver, coverage.cached_file, pool, progress)


def prepare(
    campaign: Campaign, engines: Collection[EngineName], pool: Pool, progress: Progress
) -> None:
    """Do the set-up of a run. CLASS and the kernels compile side by side."""
    if engines:
        for name in data_names(campaign):
            ensure_files(name)
        ensure_calibration(campaign, pool, progress)
    jobs: list[Callable[[], object]] = [partial(compile_job, campaign, with_fits=bool(engines))]
    progress("Loading the kernels (the first time, they take a minute to compile)", 0, 0)
    if _needs_class(campaign, engines) and not class_folder().exists():
        progress(BUILDING_CLASS, 0, 0)
        jobs.append(ensure_class)
    list(pool.run(enumerate(jobs)))
