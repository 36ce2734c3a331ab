"""Calibrate the fast engine in the pool, for settings that no shipped calibration covers."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.units import Unit, UnitStore, complete
from cosmogen_esr.engines.calibration import Coverage, load_calibration, regress
from cosmogen_esr.engines.coupling import COUPLING_RUNS, regress_coupling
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
    with FileLock(coverage.cached_file.with_suffix(".lock")):
        if target == coverage.cached_file and target.exists():
            return  # another run made it while this one waited
        points = design(coverage.centre, coverage.neutrino_mass, coverage.runs)
        with _solved(points, solver, coverage.cached_file, pool, progress) as observables:
            regress(points, coverage.neutrino_mass, observables).save(target)


def calibrate_coupling(solver: Solver, target: Path, pool: Pool, progress: Progress) -> None:
    """The same, for the correction that `coupled` adds to the shipped calibration."""
    base = Coverage("ppf")
    place = base.cached_file.with_stem(f"coupled-{base.key}")
    with FileLock(place.with_suffix(".lock")):
        points = design(base.centre, base.neutrino_mass, COUPLING_RUNS, is_coupled=True)
        with _solved(points, solver, place, pool, progress) as observables:
            regress_coupling(points, load_calibration(base), observables).save(target)


@contextmanager
def _solved(
    points: Sequence[DesignPoint], solver: Solver, place: Path, pool: Pool, progress: Progress
) -> Iterator[FloatArray]:
    """Give [run, observable]. The runs are kept beside `place` until they have been used."""
    store = UnitStore(place.with_suffix("") / "calibrate")
    units = [Unit(str(i), 1, partial(_run, solver, point)) for i, point in enumerate(points)]
    results = dict(complete(units, store, pool, progress))
    yield np.array([results[i]["observables"] for i in range(len(points))])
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
