"""Engines by name. Each is set up once in a process."""

from functools import lru_cache

from cosmogen_esr.engines.calibration import Coverage, coverage_of, load_calibration
from cosmogen_esr.engines.class_engine import ClassEngine
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.protocol import Engine
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import Campaign


@lru_cache(maxsize=8)
def _engine(name: EngineName, campaign: Campaign, coverage: Coverage, threads: int) -> Engine:
    fast = FastEngine(campaign, load_calibration(coverage))
    if name == "fast":
        return fast
    return ClassEngine(
        fast, ClassSolver(campaign.perturbations, campaign.class_time_limit, threads)
    )


def engine_for(name: EngineName, campaign: Campaign) -> Engine:
    """Return an engine for a worker of a run, whose calibration is ready."""
    return _engine(name, campaign, coverage_of(campaign), 1)


def standalone_engine(name: EngineName, campaign: Campaign, threads: int) -> Engine:
    """Return an engine for one model. Any calibration can guide CLASS, so none is made for it."""
    coverage = coverage_of(campaign) if name == "fast" else Coverage(campaign.perturbations)
    return _engine(name, campaign, coverage, threads)
