"""Check what can be checked at once, then get the data, CLASS and a calibration."""

import warnings
import zipfile
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cosmogen_esr.cache import cache_folder, cache_path
from cosmogen_esr.campaign.baselines import baseline_priors
from cosmogen_esr.campaign.calibrating import calibrate, calibrate_coupling, tabulate_transfer
from cosmogen_esr.campaign.jobs import compile_job
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.cosmology.parameters import NAMES, NEUTRINO_MASS, PLANCK
from cosmogen_esr.engines.calibration import Coverage, coverage_of, load_calibration
from cosmogen_esr.engines.class_build import check_tools, class_identity, ensure_class, is_built
from cosmogen_esr.engines.class_solver import ClassSolver, shared_input
from cosmogen_esr.engines.coupling import coupling_key
from cosmogen_esr.engines.data import planted
from cosmogen_esr.engines.montepython.checkout import find_checkout
from cosmogen_esr.engines.transfer import TransferRange, load_transfer, transfer_range
from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.registry import (
    REGISTRY,
    data_names,
    data_provenance,
    ensure_data,
    ensure_files,
    replaced_by_montepython,
    shear_name,
)
from cosmogen_esr.progress import Progress, no_progress
from cosmogen_esr.settings.choices import EngineName, Perturbations
from cosmogen_esr.settings.schema import CLASS_TIME_LIMIT, Campaign

_BUILDING_CLASS = "Building CLASS (once; about a minute)"


def provenance(campaign: Campaign) -> dict[str, Any]:
    """Return all that decides a campaign's results besides its settings."""
    coupling = f"+{coupling_key()}" if campaign.has_coupling else ""
    return {
        "version": version("cosmogen-esr"),
        "class": class_identity(),
        "calibration": coverage_of(campaign).key + coupling,
        "data": data_provenance(campaign),
        "baseline_priors": baseline_priors(),
    }


def _needs_class(campaign: Campaign, engines: Collection[EngineName]) -> bool:
    return bool(engines) and (set(engines) != {"fast"} or not coverage_of(campaign).file.exists())


def _check_shear(campaign: Campaign, engines: Collection[EngineName], one_model: bool) -> None:
    if (name := shear_name(campaign)) is None:
        return
    if campaign.mock:
        raise InputError(f'[mock] cannot replace "{name}". Use "kids1000-s8" in its place.')
    if campaign.has_coupling:
        raise InputError(
            f'"{name}" does not take the ansatz "coupled": its matter spectrum assumes that dark '
            'matter is conserved. Use "kids1000-s8" in its place.'
        )
    if not one_model:
        raise InputError(
            f'"{name}" is for one model at a time, in `evaluate`, `fit` and `sample`. To search, '
            'use "kids1000-s8" or "kids-legacy-s8" in its place; then fit the best models with it.'
        )
    if "montepython" in engines:
        raise InputError(
            f'the montepython engine does not take "{name}". Use the fast or class engine, or '
            'put "kv450_cf_likelihood_public" in montepython.likelihoods in its place.'
        )


def check(campaign: Campaign, engines: Collection[EngineName], one_model: bool = False) -> None:
    """Refuse a campaign that these engines could not finish, before any long work."""
    data_names(campaign)
    _check_shear(campaign, engines, one_model)
    if "montepython" in engines:
        replaced_by_montepython(campaign)
        find_checkout(campaign.montepython)
    _discard_damaged_tables(campaign)
    if _needs_class(campaign, engines):
        check_tools()
    if engines:
        ensure_data(campaign)
    if campaign.mock:
        planted(campaign, campaign.mock)


def _discard_damaged_tables(campaign: Campaign) -> None:
    coverage = coverage_of(campaign)
    _discard_if_damaged(coverage.file, partial(load_calibration, coverage))
    if shear_name(campaign):
        covered = transfer_range(campaign)
        _discard_if_damaged(covered.file, partial(load_transfer, covered))


def _discard_if_damaged(file: Path, load: Callable[[], object]) -> None:
    """Delete an .npz of the cache that fails its checksums, so that it is made again."""
    if not (file.is_relative_to(cache_path("calibrations")) and file.exists()):
        return
    with file.open("rb") as stored, suppress(Exception):  # damage raises errors of many kinds
        if zipfile.ZipFile(stored).testzip() is None:
            load()
            return
    file.unlink(missing_ok=True)


def build_class(progress: Progress, source: Path | None = None) -> Path:
    if not is_built():
        progress(_BUILDING_CLASS, 0, 0)
    return ensure_class(source)


def ensure_calibration(campaign: Campaign, pool: Pool, progress: Progress) -> None:
    coverage = coverage_of(campaign)
    if coverage.file.exists():
        return
    far = [name for name, x, y in zip(NAMES, coverage.centre, PLANCK, strict=True) if x != y]
    far += ["neutrino_mass"] * (coverage.neutrino_mass != NEUTRINO_MASS)
    notice = (
        f"No calibration of the fast engine covers this {' and '.join(far)}, so one is made now "
        f"and cached: {coverage.runs} runs of CLASS, about 15 CPU-minutes. "
        "`evaluate` and `fit` need none with --engine class."
    )
    if progress is no_progress:  # a script must still hear of so long a wait
        warnings.warn(notice, stacklevel=1)
    progress(notice, 0, 0)
    _calibrate(coverage, campaign.class_time_limit, coverage.cached_file, pool, progress)


def _calibrate(
    coverage: Coverage, time_limit: float, target: Path, pool: Pool, progress: Progress
) -> None:
    build_class(progress)
    solver = ClassSolver(shared_input(coverage.perturbations, coverage.neutrino_mass), time_limit)
    calibrate(coverage, solver, target, pool, progress)


def ensure_transfer(campaign: Campaign, pool: Pool, progress: Progress) -> None:
    """Tabulate the linear spectrum for cosmic shear, unless a table covers the campaign."""
    if shear_name(campaign):
        covered = transfer_range(campaign)
        if not covered.file.exists():
            cost = f"once: {len(covered.runs)} runs of CLASS, about 2 CPU-minutes"
            progress(f"Tabulating the matter spectrum for these settings ({cost})", 0, 0)
            build_class(progress)
            tabulate_transfer(covered, campaign.class_time_limit, covered.file, pool, progress)


def prepare(
    campaign: Campaign, engines: Collection[EngineName], pool: Pool, progress: Progress
) -> None:
    """Do the set-up of a run. CLASS and the kernels compile side by side."""
    if engines:
        ensure_calibration(campaign, pool, progress)
    jobs: list[Callable[[], object]] = [partial(compile_job, campaign, with_fits=bool(engines))]
    progress("Loading the kernels (the first time, they take a minute to compile)", 0, 0)
    if _needs_class(campaign, engines) and not is_built():
        progress(_BUILDING_CLASS, 0, 0)
        jobs.append(ensure_class)
    pool.in_order(jobs)


def install(source: Path | None, progress: Progress) -> Path:
    """Get every data set and build CLASS, from `source` or the package index. Return the cache."""
    if source is not None and not source.is_dir():
        raise InputError(f"there is no folder {source}.")
    check_tools()
    wanted = [name for name, data_set in REGISTRY.items() if not data_set.in_montepython]
    if source and (source / "montepython" / "MontePython.py").is_file():
        for name in REGISTRY.keys() - wanted:
            ensure_files(name, source)
        source = None  # a checkout holds nothing else
    absent: dict[str, InputError] = {}
    for name in REGISTRY:
        try:
            ensure_files(name, source)
        except InputError as error:
            if name in wanted:
                absent[name] = error
    if absent and (source is None or len(absent) == sum(bool(REGISTRY[x].files) for x in wanted)):
        raise next(iter(absent.values()))
    if absent:  # a folder of the collaborations' own files need not hold every data set
        progress(f"{source} lacks the files of {', '.join(absent)}", 0, 0)
    build_class(progress, source)
    return cache_folder()


def remake_calibration(
    target: Path,
    perturbations: Perturbations,
    of_transfer: bool,
    of_coupling: bool,
    pool: Pool,
    progress: Progress,
) -> None:
    if not target.parent.is_dir() or target.suffix != ".npz":
        raise InputError(f"{target} must be a .npz file in a folder that exists.")
    if of_coupling:
        if of_transfer or perturbations != "ppf":
            raise InputError("--coupled goes with neither --transfer nor --perturbations none.")
        build_class(progress)
        solver = ClassSolver(shared_input("ppf", NEUTRINO_MASS), CLASS_TIME_LIMIT)
        calibrate_coupling(solver, target, pool, progress)
    elif of_transfer:
        if perturbations != "ppf":
            raise InputError("--transfer does not go with --perturbations none.")
        build_class(progress)
        tabulate_transfer(TransferRange(), CLASS_TIME_LIMIT, target, pool, progress)
    else:
        _calibrate(Coverage(perturbations), CLASS_TIME_LIMIT, target, pool, progress)
