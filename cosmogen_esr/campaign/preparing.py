"""Check what can be checked at once, then get the data, CLASS and a calibration."""

from collections.abc import Callable, Collection
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cosmogen_esr.cache import cache_folder
from cosmogen_esr.campaign.baselines import baseline_priors
from cosmogen_esr.campaign.calibrating import calibrate
from cosmogen_esr.campaign.jobs import compile_job
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.engines.calibration import Coverage, coverage_of
from cosmogen_esr.engines.class_build import check_tools, class_folder, class_identity, ensure_class
from cosmogen_esr.engines.class_solver import ClassSolver, shared_input
from cosmogen_esr.engines.data import planted
from cosmogen_esr.engines.montepython.checkout import find_checkout
from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.registry import (
    REGISTRY,
    data_names,
    data_provenance,
    ensure_data,
    ensure_files,
    replaced_by_montepython,
)
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import EngineName, Perturbations
from cosmogen_esr.settings.schema import CLASS_TIME_LIMIT, Campaign

_BUILDING_CLASS = "Building CLASS (once; about a minute)"


def provenance(campaign: Campaign) -> dict[str, Any]:
    """Return all that decides a campaign's results besides its settings."""
    return {
        "version": version("cosmogen-esr"),
        "class": class_identity(),
        "calibration": coverage_of(campaign).key,
        "data": data_provenance(campaign),
        "baseline_priors": baseline_priors(),
    }


def _needs_class(campaign: Campaign, engines: Collection[EngineName]) -> bool:
    return bool(engines) and (set(engines) != {"fast"} or not coverage_of(campaign).file.exists())


def check(campaign: Campaign, engines: Collection[EngineName]) -> None:
    """Refuse a campaign that these engines could not finish, before any long work."""
    data_names(campaign)
    if "montepython" in engines:
        replaced_by_montepython(campaign)
        find_checkout(campaign.montepython)
    if _needs_class(campaign, engines):
        check_tools()
    if engines:
        ensure_data(campaign)
    if campaign.mock:
        planted(campaign, campaign.mock)


def build_class(progress: Progress, source: Path | None = None) -> Path:
    if not class_folder().exists():
        progress(_BUILDING_CLASS, 0, 0)
    return ensure_class(source)


def ensure_calibration(campaign: Campaign, pool: Pool, progress: Progress) -> None:
    coverage = coverage_of(campaign)
    if not coverage.file.exists():
        progress("Calibrating the fast engine for these settings (once)", 0, 0)
        _calibrate(coverage, campaign.class_time_limit, coverage.cached_file, pool, progress)


def _calibrate(
    coverage: Coverage, time_limit: float, target: Path, pool: Pool, progress: Progress
) -> None:
    build_class(progress)
    solver = ClassSolver(shared_input(coverage.perturbations, coverage.neutrino_mass), time_limit)
    calibrate(coverage, solver, target, pool, progress)


def prepare(
    campaign: Campaign, engines: Collection[EngineName], pool: Pool, progress: Progress
) -> None:
    """Do the set-up of a run. CLASS and the kernels compile side by side."""
    if engines:
        ensure_calibration(campaign, pool, progress)
    jobs: list[Callable[[], object]] = [partial(compile_job, campaign, with_fits=bool(engines))]
    progress("Loading the kernels (the first time, they take a minute to compile)", 0, 0)
    if _needs_class(campaign, engines) and not class_folder().exists():
        progress(_BUILDING_CLASS, 0, 0)
        jobs.append(ensure_class)
    pool.in_order(jobs)


def install(source: Path | None, progress: Progress) -> Path:
    """Get every data set and build CLASS, from `source` or the package index. Return the cache."""
    if source is not None and not source.is_dir():
        raise InputError(f"there is no folder {source}.")
    check_tools()
    absent: dict[str, InputError] = {}
    for name in REGISTRY:
        try:
            ensure_files(name, source)
        except InputError as error:
            absent[name] = error
    if absent and (source is None or len(absent) == sum(bool(x.files) for x in REGISTRY.values())):
        raise next(iter(absent.values()))
    if absent:  # a folder of the collaborations' own files need not hold every data set
        progress(f"{source} lacks the files of {', '.join(absent)}", 0, 0)
    build_class(progress, source)
    return cache_folder()


def remake_calibration(
    target: Path, perturbations: Perturbations, pool: Pool, progress: Progress
) -> None:
    if not target.parent.is_dir() or target.suffix != ".npz":
        raise InputError(f"{target} must be a .npz file in a folder that exists.")
    _calibrate(Coverage(perturbations), CLASS_TIME_LIMIT, target, pool, progress)
