"""The best of some models in each mock. Only those whose estimate could lead are fitted."""

from typing import NamedTuple

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.engines.ensemble.estimates import estimates
from cosmogen_esr.engines.ensemble.realisations import Mocks, Screen
from cosmogen_esr.expressions.formulas import Formulas

NOBODY = -1
"""The leader, if no model beats ΛCDM."""
_SAFETY = 2.0  # a margin widens to this many times the worst error that a mock shows
_FIRST_FITS, _GROWTH = 2, 8


class Leaders(NamedTuple):
    """One row for each set of data."""

    delta_chi2: FloatArray  # against ΛCDM, and never above 0
    row: IntArray
    fits: IntArray  # how many models were fitted


def lead_in_full(screen: Screen, lambda_cdm_chi2: float, formulas: Formulas) -> Leaders:
    """Fit every model to one set of data."""
    deltas = np.append(0, screen.fit(formulas).chi2 - lambda_cdm_chi2)
    best = np.array([deltas.argmin()])
    return Leaders(deltas[best], best - 1, np.array([len(formulas)]))


def lead_in_mocks(mocks: Mocks, formulas: Formulas) -> Leaders:
    """Return what `lead_in_full` would for each mock. None depends on which others are given."""
    estimated, margins = estimates(mocks, formulas)
    found = [
        _lead(mocks.noiseless.of(data), chi2, formulas, row, margins)
        for data, chi2, row in zip(mocks.data, mocks.chi2, estimated, strict=True)
    ]
    return Leaders(*map(np.array, zip(*found, strict=True)))


def _lead(
    screen: Screen, baseline: float, formulas: Formulas, estimated: FloatArray, margins: FloatArray
) -> tuple[float, int, int]:
    """Fit the most promising models, until no other's bound is below the best fit."""
    best, widening, count = (0.0, NOBODY), 1.0, _FIRST_FITS
    is_fitted = np.zeros(len(formulas), np.bool_)
    while len(rows := np.flatnonzero(~(is_fitted | (estimated - widening * margins >= best[0])))):
        rows = rows[np.argsort(estimated[rows], kind="stable")[:count]]
        deltas = screen.fit(formulas[rows]).chi2 - baseline
        best = min(best, (deltas.min(), rows[deltas == deltas.min()].min()))
        widening = max(widening, _SAFETY * ((estimated[rows] - deltas) / margins[rows]).max())
        is_fitted[rows], count = True, count * _GROWTH
    return *best, int(is_fitted.sum())
