"""What a run will find and cost, told before it starts."""

import time

import numpy as np

from cosmogen_esr.campaign import jobs
from cosmogen_esr.campaign.refining import generation_sizes
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.budget import Estimate, estimate, memory
from cosmogen_esr.settings.choices import EngineName, Stage
from cosmogen_esr.settings.schema import Campaign

_BYTES_PER_ROW = 600  # about 70 columns, and the copies that ranking makes
_CLASS_SECONDS = 4.5
_BREEDING_SECONDS = 6e-4  # for each new model, on the first rank
_PILOT_COMPLEXITY, _PILOT_MODELS = 7, 128


def expected_size(campaign: Campaign) -> Estimate:
    """Return the enumeration's estimate, with the catalogue's memory. Refuse what cannot fit."""
    size = estimate(campaign.grammar, campaign.max_complexity, campaign.space())
    needed = max(size.bytes, _BYTES_PER_ROW * size.models)
    if needed > memory():
        raise InputError(
            f"max_complexity {campaign.max_complexity} cannot fit in memory: about "
            f"{_rounded(size.models):,} models need {needed / 1e9:.0f} GB, and this machine has "
            f"{memory() / 1e9:.0f} GB. Use a lower one, or a smaller grammar."
        )
    return size._replace(bytes=needed)


def forecast(
    campaign: Campaign, size: Estimate, engines: dict[Stage, EngineName], workers: int
) -> str:
    evolved = sum(generation_sizes(campaign, size.models)) if "refine" in engines else 0
    fits = {"screen": size.models, "refine": evolved, "confirm": 2 * campaign.confirm.top}
    each = {name: _fit_seconds(campaign, name) for name in set(engines.values())}
    parallel = sum(fits[stage] * each[name] for stage, name in engines.items())
    serial = size.seconds + _BREEDING_SECONDS * evolved
    return (
        f"Expecting about {_rounded(size.models):,} models, "
        f"{_duration(serial + parallel / workers)} on {workers} "
        f"{'core' if workers == 1 else 'cores'}, and {size.bytes / 1e9:.1f} GB of memory"
    )


def _fit_seconds(campaign: Campaign, engine: EngineName) -> float:
    if engine != "fast":
        return _CLASS_SECONDS * (campaign.montepython.steps if engine == "montepython" else 1.3)
    pilot = min(campaign.max_complexity, _PILOT_COMPLEXITY)
    codes = jobs.enumerate_job(campaign.model_copy(update={"max_complexity": pilot}))["codes"]
    formulas = campaign.formulas(codes[:: len(codes) // _PILOT_MODELS + 1])
    fast, start = fast_engine(campaign, coverage_of(campaign)), time.thread_time()
    fast.fit(formulas)
    return (time.thread_time() - start) / max(len(formulas), _PILOT_MODELS)


def _rounded(count: int) -> int:
    return round(count, 1 - int(np.log10(max(count, 1))))


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds > 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
