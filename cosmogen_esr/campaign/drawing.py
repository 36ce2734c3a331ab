"""Draw from one model's posterior in the pool: on the fast engine, and then with CLASS's help."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.campaign import preparing
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.units import Unit, UnitStore, complete
from cosmogen_esr.catalogue.results import taken
from cosmogen_esr.engines.columns import Status, concatenate, failure
from cosmogen_esr.engines.data import reads_background_only, reads_spectra
from cosmogen_esr.engines.extension import extended, most_telling
from cosmogen_esr.engines.pointwise import Target
from cosmogen_esr.engines.protocol import Point, model_at
from cosmogen_esr.engines.registry import class_solver
from cosmogen_esr.errors import CosmogenError, ModelError
from cosmogen_esr.inference.chart import Chart
from cosmogen_esr.inference.draws import Draws
from cosmogen_esr.inference.nested import Effort, nested_draws
from cosmogen_esr.inference.posterior import ClassCheck
from cosmogen_esr.inference.region import ViablePart
from cosmogen_esr.inference.reweighting import reweighted
from cosmogen_esr.inference.summary import derived_of
from cosmogen_esr.progress import Progress

MOST_OUTSIDE = 0.01  # the share of a posterior that may lie outside the calibration's range
_CHUNK = 500  # points in a job; the same for any number of workers, and so is every rounding
_CANDIDATES = 1000
_ROUNDS = 4


def evaluated(target: Target, points: Columns, pool: Pool) -> Columns:
    chunks = (taken(points, slice(x, x + _CHUNK)) for x in range(0, len(points["h"]), _CHUNK))
    return concatenate(pool.in_order(partial(target.evaluate, chunk) for chunk in chunks))


def _at_places(function: Callable[[FloatArray], Columns], unit: FloatArray, pool: Pool) -> Columns:
    chunks = (unit[x : x + _CHUNK] for x in range(0, len(unit), _CHUNK))
    return concatenate(pool.in_order(partial(function, chunk) for chunk in chunks))


@dataclass(frozen=True)
class Drawn:
    target: Target  # with the calibration that was used
    draws: Draws
    evaluations: int
    outside: float
    extension_runs: int


@dataclass(frozen=True)
class Workplace:
    """Where one model's finished work is kept, and who does the rest."""

    folder: Path
    pool: Pool
    progress: Progress

    def store(self, task: str) -> UnitStore:
        return UnitStore.of(self.folder, task)

    def results(self, task: str, units: list[Unit]) -> list[Columns]:
        return [x for _, x in complete(units, self.store(task), self.pool, self.progress)]


def draw(
    target: Target,
    viable: ViablePart,
    best: Point,
    effort: Effort,
    most_runs: int,
    place: Workplace,
) -> Drawn:
    """Sample, and again after each extension of the calibration that the posterior calls for."""
    runs = evaluations = 0
    for number in range(_ROUNDS + 1):
        chart = Chart(target, viable.region, best)
        draws, count = _sampled(chart, viable, effort, str(number), place)
        outside, evaluations = _share_outside(target, draws), evaluations + count
        if outside <= MOST_OUTSIDE or runs >= most_runs or number == _ROUNDS:
            break
        # Half is kept back, since a posterior far outside will move.
        wider, added = _extend(target, draws, math.ceil((most_runs - runs) / 2), number, place)
        if not added:
            break
        target, runs = wider, runs + added
    return Drawn(target, draws, evaluations, outside, runs)


def _sampled(
    chart: Chart, viable: ViablePart, effort: Effort, name: str, place: Workplace
) -> tuple[Draws, int]:
    store, target, region = place.store("sample"), chart.target, chart.region
    if (found := store.load(name)) is None:
        store.folder.mkdir(parents=True, exist_ok=True)
        checkpoint = store.folder / f"{name}.h5"
        found = nested_draws(
            lambda unit: _at_places(chart.chi2, unit, place.pool)["chi2"],
            len(region.priors),
            effort,
            target.campaign.seed,
            checkpoint,
            lambda done: place.progress("sample", done, effort.samples),
        )
        store.save(name, found)
        checkpoint.unlink(missing_ok=True)
    points = _at_places(chart.points, found["unit"], place.pool)
    ln_mean, error = found["ln_mean"].tolist()
    draws = Draws(
        priors={name: target.campaign.parameters.prior(name) for name in region.priors},
        points=points,
        columns=evaluated(target, points, place.pool),
        weights=found["weights"],
        log_evidence=ln_mean - math.log(viable.share),
        log_evidence_error=math.hypot(error, viable.error),
    )
    return draws, int(found["evaluations"][0])


def _needs_spectra(target: Target) -> bool:
    return any(map(reads_spectra, target.engine.data.fitted.values()))


def _share_outside(target: Target, draws: Draws) -> float:
    if all(map(reads_background_only, target.engine.data.fitted.values())):
        return 0.0
    covered = target.engine.calibration.covers(draws.columns["features"], _needs_spectra(target))
    return float(draws.weights @ ~covered)


def _solve(target: Target, point: Point) -> Columns:
    try:
        model = model_at(target.campaign.ansatz, target.formula, point)
        observables = class_solver(target.campaign)(*model)
    except ModelError as error:
        return failure("class", str(error))
    return {"observables": observables, "cosmology": np.array(model[1], float)}


def _extend(
    target: Target, draws: Draws, most: int, number: int, place: Workplace
) -> tuple[Target, int]:
    """Run CLASS at the draws that tell the calibration most. Return it, and how many it gained."""
    calibration, with_spectra = target.engine.calibration, _needs_spectra(target)
    rows = np.unique(draws.picked(_CANDIDATES, target.campaign.seed))
    rows = rows[most_telling(calibration, draws.columns["features"][rows], with_spectra, most)]
    task = f"The posterior leaves the calibrated range, so {len(rows)} runs of CLASS extend that"
    place.progress(task, 0, 0)
    preparing.build_class(place.progress)
    # What was drawn from an extension stays valid only if the runs that failed stay out of it.
    store, name = place.store("extension"), str(number)
    if (runs := store.load(name)) is None:
        units = [Unit(f"{name}-{x}", 1, partial(_solve, target, draws.point(x))) for x in rows]
        results = place.results("extend", units)
        if not (solved := [i for i, x in enumerate(results) if "observables" in x]):
            return target, 0
        runs = {x: np.array([results[i][x] for i in solved]) for x in ("observables", "cosmology")}
        store.save(name, runs := runs | {"features": draws.columns["features"][rows[solved]]})
    path = store.folder / f"calibration-{name}.npz"
    found = runs["features"], np.array(runs["cosmology"]), runs["observables"]
    extended(calibration, *found, with_spectra).save(path)
    return replace(target, extension=path), len(runs["features"])


def checked(drawn: Drawn, calls: int, place: Workplace) -> tuple[Draws, ClassCheck]:
    """Run CLASS at some draws, and reweight all by what it finds."""
    target, draws = drawn.target, drawn.draws
    rows = draws.picked(calls if draws.priors else 1, target.campaign.seed)
    rows = np.array(list(dict.fromkeys(rows.tolist())))
    units = [
        Unit(f"{drawn.extension_runs}-{row}", 1, partial(target.in_class, draws.point(row)))
        for row in rows
    ]
    results = place.results("check", units)
    is_solved = [x["status"][0] == Status.OK for x in results]
    if not any(is_solved):
        raise CosmogenError(
            f"CLASS failed at every draw that it was given: {results[0]['reason'][0].decode()}. "
            "The same command tries again, and with --engine fast it does without the check."
        )
    rows, results = rows[is_solved], [x for x, ok in zip(results, is_solved, strict=True) if ok]

    def excess(name: str) -> FloatArray:
        return np.asarray(np.concatenate([x[name] for x in results]) - draws.columns[name][rows])

    differences = excess("chi2")
    better = reweighted(draws, rows, differences)
    varying = {
        name: (x, std)
        for name, x in (draws.coordinates | derived_of(draws)).items()
        if (std := draws.std(x))
    }
    shifts = [abs(better.mean(x) - draws.mean(x)) / std for x, std in varying.values()]
    errors = [
        abs(float(excess(key).mean())) / std
        for name, (_, std) in varying.items()
        if (key := f"derived/{name}") in results[0]
    ]
    return better, ClassCheck(
        calls=len(units),
        failed=len(units) - len(rows),
        mean=float(differences.mean()),
        scatter=float(differences.std(ddof=min(len(rows) - 1, 1))),
        shift=max(shifts, default=0.0),
        derived_error=max(errors, default=0.0),
    )
