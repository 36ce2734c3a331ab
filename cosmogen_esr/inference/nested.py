"""Importance nested sampling of the unit cube, by nautilus (Lange 2023, arXiv:2306.16923)."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.cache import replacing
from cosmogen_esr.errors import InputError

CHECKPOINT_SECONDS = 20.0
_LEAST_DIMENSIONS = 2  # for nautilus
_HOPELESS = 200_000  # points without one finite χ²
_ROWS_PER_SAMPLE = 3
# A bound costs as much as 100,000 points of the fast engine, so few are built. One small network
# follows a curved valley for far less than the many ellipsoids that would otherwise be fitted.
UPDATES = 12  # of all live points, between two bounds
TUNING = {
    "n_networks": 1,
    "neural_network_kwargs": {"hidden_layer_sizes": (32, 16), "tol": 1e-4, "n_iter_no_change": 5},
    "split_threshold": 100,
}


class Effort(NamedTuple):
    live_points: int
    samples: int  # effective ones


def nested_draws(
    chi2: Callable[[FloatArray], FloatArray],
    dimensions: int,
    effort: Effort,
    seed: int,
    checkpoint: Path,
    report: Callable[[int], None],
) -> Columns:
    """Return weighted places, and the log of the mean of exp(−χ²/2). A stopped call resumes.

    `report` is told the effective number of samples so far.
    """
    if dimensions == 0:
        unit = np.empty((1, 0))
        return _result(unit, np.ones(1), -chi2(unit)[0] / 2, 0.0, 1)
    from nautilus import Sampler  # with scikit-learn, it takes a second to load

    sampler = Sampler(
        lambda unit: unit,
        lambda unit: -chi2(unit[:, :dimensions]) / 2,
        n_dim=max(dimensions, _LEAST_DIMENSIONS),
        n_live=effort.live_points,
        n_update=UPDATES * effort.live_points,
        n_like_new_bound=10 * UPDATES * effort.live_points,
        n_batch=UPDATES * effort.live_points // 3,
        vectorized=True,
        seed=seed,
        filepath=checkpoint,
        **TUNING,
    )
    sampler.filepath = None  # it would rewrite the file in place, which a kill can tear
    saved = time.monotonic()
    with np.errstate(invalid="ignore", divide="ignore"):  # shells may hold no model
        # Without the exploration's points, the evidence and the weights are unbiased.
        while not sampler.run(
            n_eff=effort.samples, n_like_max=sampler.n_like + 1, discard_exploration=True
        ):
            if sampler.n_like > _HOPELESS and sampler.log_z == -np.inf:
                raise InputError("χ² is finite at no point drawn from the prior. Narrow it.")
            if time.monotonic() - saved >= CHECKPOINT_SECONDS:
                with replacing(checkpoint) as temporary:
                    sampler.write(temporary)
                saved = time.monotonic()
            report(min(int(sampler.n_eff), effort.samples - 1) if sampler.explored else 0)
        unit, ln_weights, _ = sampler.posterior()
    report(effort.samples)
    weights = _thinned(np.exp(ln_weights), _ROWS_PER_SAMPLE * effort.samples, seed)
    kept = weights > 0
    error = sampler.n_eff**-0.5
    return _result(unit[kept, :dimensions], weights[kept], sampler.log_z, error, sampler.n_like)


def _thinned(weights: FloatArray, rows: int, seed: int) -> FloatArray:
    """Round each small weight at random to 0 or to 1/`rows`, which changes no expectation."""
    is_kept = np.random.default_rng([seed, 1]).random(len(weights)) < weights * rows
    return np.where(is_kept, np.maximum(weights, 1 / rows), 0)


def _result(
    unit: FloatArray, weights: FloatArray, ln_mean: float, error: float, evaluations: int
) -> Columns:
    return {
        "unit": unit,
        "weights": weights / weights.sum(),
        "ln_mean": np.array([ln_mean, error]),
        "evaluations": np.array([evaluations]),
    }
