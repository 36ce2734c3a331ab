"""Engines by name. Each is set up once in a process."""

from functools import lru_cache
from pathlib import Path

from threadpoolctl import threadpool_limits

from cosmogen_esr.engines.calibration import Coverage, load_calibration
from cosmogen_esr.engines.class_engine import ClassEngine
from cosmogen_esr.engines.class_solver import ClassSolver, shared_input
from cosmogen_esr.engines.data import data_for, reads_spectra, real_data
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.montepython.engine import MontePythonEngine
from cosmogen_esr.engines.protocol import Engine
from cosmogen_esr.engines.shear import class_shear, fast_shear
from cosmogen_esr.engines.shear_engines import ClassShearEngine, FastShearEngine
from cosmogen_esr.likelihoods.registry import shear_name
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import Campaign


@lru_cache(maxsize=8)
def fast_engine(campaign: Campaign, coverage: Coverage) -> FastEngine:
    with threadpool_limits(1):  # as in a pool, which may use this engine later
        return FastEngine(campaign, load_calibration(coverage))


def engine_for(
    name: EngineName, campaign: Campaign, coverage: Coverage, chains: Path, threads: int = 1
) -> Engine:
    """Return an engine. The fast one, with this coverage's calibration, also guides the others.

    Only MontePython uses the folder `chains`, which holds one model.
    """
    fast = fast_engine(campaign, coverage)
    if name == "fast":
        return with_any_shear(fast)
    solver = class_solver(campaign, threads)
    data = data_for(campaign, solver.cached)
    if name == "montepython":
        return MontePythonEngine(fast, data, chains, threads)
    engine = ClassEngine(fast, solver, data)
    if not shear_name(campaign):
        return engine
    guide = FastShearEngine(fast, fast_shear(campaign))
    return ClassShearEngine(engine, class_shear(campaign, threads), guide)


def with_any_shear(fast: FastEngine) -> Engine:
    return FastShearEngine(fast, fast_shear(fast.campaign)) if shear_name(fast.campaign) else fast


def class_solver(campaign: Campaign, threads: int = 1) -> ClassSolver:
    """Return CLASS with a campaign's settings. It skips the CMB if no data need it."""
    with_spectra = any(map(reads_spectra, real_data(campaign).every))
    shared = shared_input(campaign.perturbations, campaign.neutrino_mass, with_spectra)
    return ClassSolver(shared, campaign.class_time_limit, threads)
