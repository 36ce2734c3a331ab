"""Data replaced by a model's prediction."""

from dataclasses import replace

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.likelihoods.likelihood import Likelihood

_REACH = 0.25  # in the residual; a longer chord of the skewed table would be too flat


def mocked(
    label: str,
    likelihood: Likelihood,
    observables: FloatArray,
    seed: int | None,
    error_scale: float,
) -> Likelihood:
    """Return the likelihood of data that these observables predict, with noise if there is a seed.

    The noise depends on the seed and the label alone, so other data sets do not change it.
    """
    gaussian = _as_gaussian(likelihood, observables) if likelihood.table.size else likelihood
    factor = gaussian.cholesky if error_scale == 1 else error_scale * gaussian.cholesky
    data = gaussian.window @ observables
    if seed is not None:
        sequence = np.random.SeedSequence(seed, spawn_key=tuple(label.encode()))
        draws = np.random.default_rng(sequence).standard_normal(len(data))
        # Not a matrix product, whose last bits would depend on the number of threads.
        data = data + (factor * draws if factor.ndim == 1 else np.einsum("ij,j", factor, draws))
    return replace(gaussian, data=data, cholesky=factor, floor=0.0)


def _as_gaussian(likelihood: Likelihood, observables: FloatArray) -> Likelihood:
    """Take each error from the table's slope at the prediction.

    The slope at the table's peak would not do: cosmic variance grows with the power, and half of
    Planck's multipoles peak at none.
    """
    places = likelihood.whitened((likelihood.window @ observables - likelihood.data)[:, None])
    widths = []
    for place, residuals in zip(places, np.maximum.accumulate(likelihood.table, 1), strict=True):
        middle = np.interp(place, np.arange(len(residuals)), residuals)
        ends = np.clip(middle + np.array([-_REACH, _REACH]), residuals[0], residuals[-1])
        low, high = np.interp(ends, residuals, np.arange(len(residuals)))
        widths.append((high - low) / (ends[1] - ends[0]))
    return Likelihood(likelihood.window, likelihood.data, likelihood.cholesky * np.array(widths))
