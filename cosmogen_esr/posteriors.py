"""What users call for posteriors, evidence and tensions. As in `api`, imports are late."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cosmogen_esr.cache import user_path
from cosmogen_esr.progress import Progress, no_progress
from cosmogen_esr.settings.choices import EngineName

if TYPE_CHECKING:
    from cosmogen_esr.inference.posterior import Posterior
    from cosmogen_esr.inference.tension import Tension

LIVE_POINTS = 1000
SAMPLES = 10_000
EXTENSION_RUNS = 100
CHAINS = 4


def sample(
    formula: str,
    campaign: str | Path,
    output: str | Path,
    *,
    engine: EngineName | None = None,
    class_calls: int | None = None,
    live_points: int = LIVE_POINTS,
    samples: int = SAMPLES,
    extension_runs: int = EXTENSION_RUNS,
    chains: int = CHAINS,
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Posterior | None:
    """Return a formula's posterior, with ΛCDM's as its `baseline`. The same call resumes.

    The default engine, `class`, is `fast` checked and reweighted by `class_calls` runs of CLASS (8
    for each model). Under `mpirun`, every rank but the first works and gets `None`.
    """
    from cosmogen_esr.campaign import sampling, single
    from cosmogen_esr.campaign.pool import open_pool
    from cosmogen_esr.settings.reader import load_campaign

    with open_pool() as pool:
        if pool is None:
            return None
        settings = load_campaign(campaign, overrides)
        engine = single.chosen_engine(engine, settings, progress)
        options = sampling.Options(
            engine, class_calls, live_points, samples, extension_runs, chains
        )
        return sampling.sample(formula, settings, user_path(output), options, pool, progress)


def open_posterior(folder: Posterior | str | Path) -> Posterior:
    """Open the `output` of a finished `sample`. ΛCDM's is the folder `lcdm` in it."""
    from cosmogen_esr.inference.posterior import read_posterior

    return read_posterior(user_path(folder)) if isinstance(folder, str | Path) else folder


def tension(first: Posterior | str | Path, second: Posterior | str | Path, name: str) -> Tension:
    """Return how far apart two independent posteriors put one parameter, such as S8."""
    from cosmogen_esr.inference.tension import tension_in

    return tension_in(name, open_posterior(first), open_posterior(second))


def tensions(first: Posterior | str | Path, second: Posterior | str | Path) -> list[Tension]:
    """Return the tension in each parameter that both measure, and that neither assumes."""
    from cosmogen_esr.inference.tension import measured_by_both

    pair = open_posterior(first), open_posterior(second)
    return [tension(*pair, name) for name in measured_by_both(*pair)]
