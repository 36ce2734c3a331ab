"""Fitted models against the data, point by point, for plots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.engines.data import Data
from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.observables import CURVES, MULTIPOLES, ROOTS, SCALARS, SPECTRA

_MOST_POINTS = 40
_TITLES = {
    "tt": "TT",
    "te": "TE",
    "ee": "EE",
    "pp": "lensing",
    "DM_over_rs": "D_M/r_d",
    "DH_over_rs": "D_H/r_d",
    "DV_over_rs": "D_V/r_d",
    "mu": "distance modulus",
    "fsigma8": "fσ8",
}
_PARTS = np.repeat(
    [*SPECTRA, *SCALARS, *CURVES],
    [len(MULTIPOLES)] * len(SPECTRA) + [1] * len(SCALARS) + [len(ROOTS)] * len(CURVES),
)
_ABSCISSAE = np.concatenate(
    [*[MULTIPOLES] * len(SPECTRA), np.zeros(len(SCALARS)), *[ROOTS] * len(CURVES)]
)


@dataclass(frozen=True)
class Panel:
    data: str
    title: str
    x_label: str
    log_x: bool
    x: FloatArray
    residuals: FloatArray  # (data − model)/σ, [model, point]


def panels(data: Data, observables: FloatArray) -> list[Panel]:
    """Return a panel for each quantity of each data set, given [model, observable]."""
    unfitted = {f"{label} (not fitted)": x for label, x in data.checked.items()}
    return [
        panel
        for label, likelihood in (data.fitted | unfitted).items()
        for panel in _panels(label, likelihood, observables)
    ]


def _panels(label: str, likelihood: Likelihood, observables: FloatArray) -> Iterator[Panel]:
    differences = _differences(likelihood, observables)
    parts, places = _places(likelihood, np.abs(observables[0]))
    factor = likelihood.cholesky
    variances = factor**2 if factor.ndim == 1 else (factor**2).sum(axis=1)
    if likelihood.table.size:
        variances = factor = np.ones(len(variances))
    for part in dict.fromkeys(parts[parts != ""].tolist()):
        rows = np.flatnonzero(parts == part)
        x = places**-2 - 1 if part in CURVES else places
        bins = np.array_split(
            rows[np.argsort(x[rows], kind="stable")], min(len(rows), _MOST_POINTS)
        )
        yield Panel(
            data=label,
            title=_TITLES.get(part, part),
            x_label="z" if part in CURVES else ("multipole" if part in SPECTRA else ""),
            log_x=part == "mu",
            x=np.array([np.average(x[rows], weights=1 / variances[rows]) for rows in bins]),
            residuals=_binned(differences, bins, variances, factor),
        )


def _differences(likelihood: Likelihood, observables: FloatArray) -> FloatArray:
    """Return data − model, [datum, model], less the best offset; for a table, in units of σ."""
    differences = likelihood.data[:, None] - likelihood.window @ observables.T
    if likelihood.table.size:
        steps, positions = np.arange(likelihood.table.shape[1]), -likelihood.whitened(differences)
        pairs = zip(positions, likelihood.table, strict=True)
        return -np.array([np.interp(at, steps, table) for at, table in pairs])
    if likelihood.free_offset is not None:  # whitening takes it out, so undo the rest
        factor, whitened = likelihood.cholesky, likelihood.whitened(differences)
        return factor[:, None] * whitened if factor.ndim == 1 else factor @ whitened
    return np.asarray(differences)


def _places(likelihood: Likelihood, sizes: FloatArray) -> tuple[NDArray[np.str_], FloatArray]:
    """Return what each datum mostly measures, and where: at a multipole, or at a value of √a."""
    window, count = likelihood.window, len(likelihood.data)
    columns, weights, lengths = window.indices, window.data, np.diff(window.indptr)
    rows, has_any = np.repeat(np.arange(count), lengths), lengths > 0
    # A scalar beside a spectrum only calibrates it.
    is_aside = np.isin(_PARTS, SCALARS)[columns] & (lengths[rows] > 1)
    strengths = np.abs(weights) * sizes[columns] * ~is_aside
    strongest = np.lexsort((-strengths, rows))[window.indptr[:-1][has_any]]
    parts, places = np.full(count, "", _PARTS.dtype), np.ones(count)
    parts[has_any] = _PARTS[columns[strongest]]
    weights, where = weights * (_PARTS[columns] == parts[rows]), _ABSCISSAE[columns]
    is_curve = np.isin(parts, CURVES)
    sums, totals = (np.bincount(rows, x, count)[is_curve] for x in (weights * where, weights))
    places[is_curve] = sums / totals
    for row in np.flatnonzero(np.isin(parts, SPECTRA)):
        span = slice(*window.indptr[row : row + 2])  # the median, which far tails do not move
        shares = np.abs(weights[span])
        places[row] = np.quantile(where[span], 0.5, weights=shares, method="inverted_cdf")
    return parts, np.where(np.isin(parts, SCALARS), 1e-9, places)


def _binned(
    differences: FloatArray, bins: Sequence[IntArray], variances: FloatArray, factor: FloatArray
) -> FloatArray:
    """Return each bin's weighted mean over its error, which allows for correlations."""
    binned = []
    for rows in bins:
        weights = 1 / variances[rows]
        spread = weights * factor[rows] if factor.ndim == 1 else weights @ factor[rows]
        binned.append(weights @ differences[rows] / np.linalg.norm(spread))
    return np.column_stack(binned)
