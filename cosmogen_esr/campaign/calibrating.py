"""Calibrate the fast engine in the pool, for settings that no shipped calibration covers."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.units import Unit, UnitStore, complete
from cosmogen_esr.engines.calibration import Coverage, regress
from cosmogen_esr.engines.data import Solver
from cosmogen_esr.engines.design import DesignPoint, design
from cosmogen_esr.engines.transfer import TransferRange, measure_transfer, save_transfer
from cosmogen_esr.errors import CosmogenError, ModelError
from cosmogen_esr.progress import Progress


def _run(solver: Solver, point: DesignPoint) -> Columns:
    try:
        return {"observables": solver(point.history, point.cosmology)}
    except ModelError as error:
        raise CosmogenError(f"cannot calibrate at {point.cosmology}: {error}.") from None


def calibrate(
    coverage: Coverage, solver: Solver, target: Path, pool: Pool, progress: Progress
) -> None:
    """Run CLASS at the design's points and write the calibration. A killed call resumes."""
    store = UnitStore(coverage.cached_file.with_suffix("") / "calibrate")
    with FileLock(coverage.cached_file.with_suffix(".lock")):
        if target == coverage.cached_file and target.exists():
            return  # another run made it while this one waited
        points = design(coverage.centre, coverage.neutrino_mass, coverage.runs)
        units = [Unit(str(i), 1, partial(_run, solver, point)) for i, point in enumerate(points)]
        results = dict(complete(units, store, pool, progress))
        observables = np.array([results[i]["observables"] for i in range(len(points))])
        regress(points, coverage.neutrino_mass, observables).save(target)
        shutil.rmtree(store.folder.parent)


def tabulate_transfer(
    covered: TransferRange, time_limit: float, target: Path, pool: Pool, progress: Progress
) -> None:
    """Run CLASS for the linear spectrum across a range, and write the table."""
    jobs = [partial(measure_transfer, x, covered.neutrino_mass, time_limit) for x in covered.runs]
    found = {}
    try:
        for index, result in pool.run(enumerate(jobs)):
            found[index] = result
            progress("calibrate", len(found), len(jobs))
    except ModelError as error:
        raise CosmogenError(
            f"cannot tabulate the matter spectrum for {covered}: {error}."
        ) from None
    save_transfer([found[index] for index in range(len(jobs))], target)
