"""What a run will find and cost, told before it starts."""

import os
import shutil
import time
from pathlib import Path

import numpy as np

from cosmogen_esr.campaign import jobs
from cosmogen_esr.campaign.pool import local_cores
from cosmogen_esr.campaign.refining import generation_sizes
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.budget import Estimate, estimate, memory
from cosmogen_esr.settings.choices import EngineName, Stage
from cosmogen_esr.settings.schema import Campaign

_FIRST_RANK_BYTES, _WORKER_BYTES = 3e8, 4e8
_RANKING_BYTES = 50  # for each row, while the baselines are ranked and the report is made
# On the disk, for each row. Its fit is held twice: in a unit, and in the catalogue.
_LISTED_BYTES, _BYTES_PER_NODE = 110, 7
_FIT_BYTES, _BYTES_PER_DATA_SET, _BYTES_PER_PARAMETER = 205, 8, 12
_ROW_SECONDS = 6e-6  # for each row, all but its pre-test and fit
_SERIAL_SECONDS = 3e-6  # likewise, on the first rank
_CLASS_SECONDS = 4.5
_BREEDING_SECONDS = 6e-4  # for each new model, on the first rank
_PILOT_COMPLEXITY, _PILOT_MODELS = 7, 128


def expected_size(campaign: Campaign, with_fits: bool, output: Path) -> Estimate:
    """Return the enumeration's estimate, with the whole run's needs. Refuse what cannot fit."""
    size = estimate(campaign.grammar, campaign.max_complexity, campaign.space())
    needed = max(size.bytes, round(_FIRST_RANK_BYTES + _RANKING_BYTES * size.models))
    if needed > memory():
        raise InputError(
            f"max_complexity {campaign.max_complexity} cannot fit in memory: about "
            f"{_rounded(size.models):,} models need {needed / 1e9:.0f} GB, and this machine has "
            f"{memory() / 1e9:.0f} GB. Use a lower one, or a smaller grammar."
        )
    disk = check_disk(campaign, size.models, with_fits, output, size.disk)
    return size._replace(bytes=needed, disk=disk)


def check_disk(
    campaign: Campaign, models: int, with_fits: bool, output: Path, scratch: int = 0
) -> int:
    """Return the most that a run will hold on the disk. Refuse one that has no room for it."""
    parameters = len(campaign.parameters.fitted) + len(campaign.grammar.parameters)
    fit = _FIT_BYTES + _BYTES_PER_PARAMETER * parameters
    fit += _BYTES_PER_DATA_SET * (len(campaign.data) + len(campaign.check))
    row = _LISTED_BYTES + _BYTES_PER_NODE * campaign.max_complexity + 2 * fit * with_fits
    needed = max(row * models, scratch)
    nearest = next(filter(os.path.exists, (output, *output.absolute().parents)))
    free = shutil.disk_usage(nearest).free
    if needed > free:  # what an earlier run left counts too, but for the catalogue that stays
        kept = (*output.glob("units/**/*"), *output.glob(".*.partial.*"))
        free += sum(path.stat().st_size for path in kept)
    if needed > free:
        raise InputError(
            f"max_complexity {campaign.max_complexity} cannot fit on the disk: about "
            f"{_rounded(models):,} models need {needed / 1e9:.1f} GB, and {output} has room for "
            f"{free / 1e9:.1f} GB. Use a lower one, or an --output on a larger disk."
        )
    return needed


def forecast(
    campaign: Campaign, size: Estimate, engines: dict[Stage, EngineName], workers: int
) -> str:
    evolved = sum(generation_sizes(campaign, size.models)) if "refine" in engines else 0
    fits = {"screen": size.models, "refine": evolved, "confirm": 2 * campaign.confirm.top}
    each = {name: _fit_seconds(campaign, name) for name in set(engines.values())}
    parallel = sum(fits[stage] * each[name] for stage, name in engines.items())
    parallel += size.seconds + _ROW_SECONDS * size.models
    serial = _SERIAL_SECONDS * size.models + _BREEDING_SECONDS * evolved
    needed = max(size.bytes, _WORKER_BYTES * min(workers, local_cores()))
    return (
        f"Expecting about {_rounded(size.models):,} models, "
        f"{_duration(serial + parallel / workers)} on {workers} "
        f"{'core' if workers == 1 else 'cores'}, {needed / 1e9:.1f} GB of memory "
        f"and {max(size.disk / 1e9, 0.1):.1f} GB of disk"
    )


def _fit_seconds(campaign: Campaign, engine: EngineName) -> float:
    if engine != "fast":
        return _CLASS_SECONDS * (campaign.montepython.steps if engine == "montepython" else 1.3)
    pilot = min(campaign.max_complexity, _PILOT_COMPLEXITY)
    codes = jobs.enumerate_job(campaign.model_copy(update={"max_complexity": pilot}))["codes"]
    formulas = campaign.formulas(codes[:: len(codes) // _PILOT_MODELS + 1])
    fast = fast_engine(campaign, coverage_of(campaign))
    for models in (formulas[::8], formulas):  # the first loads the kernels, and is not counted
        start = time.thread_time()
        jobs.pretest_job(campaign, models)
        fast.fit(models)
    return (time.thread_time() - start) / max(len(formulas), _PILOT_MODELS)


def _rounded(count: int) -> int:
    return round(count, 1 - int(np.log10(max(count, 1))))


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds > 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
