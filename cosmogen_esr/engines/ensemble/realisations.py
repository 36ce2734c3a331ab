"""The real data and mocks of them, each with its own best ΛCDM, as the search sees them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from cosmogen_esr.arrays import BoolArray, FloatArray
from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.cosmology.priors import fixed_values, free_masks
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.ensemble.jury import fill_residuals
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.protocol import model_at
from cosmogen_esr.engines.search.best import BestFits
from cosmogen_esr.engines.search.fitter import Fitter
from cosmogen_esr.errors import CosmogenError
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.likelihoods.likelihood import Likelihood, new_scorer
from cosmogen_esr.likelihoods.mocks import mocked
from cosmogen_esr.settings.schema import Campaign


class Fitted(NamedTuple):
    """One row for each model."""

    chi2: FloatArray  # less a constant of the data; infinite if there is no fit
    residuals: FloatArray
    fits: BestFits


@dataclass(frozen=True)
class Screen:
    """The fit that a campaign's screen makes, to one set of data."""

    fitter: Fitter
    is_data: BoolArray  # which residuals are not the search's faint pulls

    def of(self, data: FloatArray) -> "Screen":
        scorer = self.fitter.scorer._replace(data=np.array(data))
        return replace(self, fitter=replace(self.fitter, scorer=scorer))

    def fit(self, formulas: Formulas) -> Fitted:
        priors = self.fitter.campaign.parameters.priors
        start = fixed_values(formulas, priors), free_masks(formulas, priors)
        fits = self.fitter.best_fits(formulas, *start, with_evidence=True)
        residuals = np.zeros((len(fits), len(self.is_data)))
        fill_residuals(fits, self.fitter.problem(), residuals)
        is_fitted = (fits["verdict"] == Verdict.VIABLE) & np.isfinite(fits["chi2"])
        residuals[~is_fitted] = np.inf
        return Fitted((residuals[:, self.is_data] ** 2).sum(axis=1), residuals, fits)


@dataclass(frozen=True)
class Mocks:
    """Some mocks, one in each row, in a form that is quick to send to another rank."""

    noiseless: Screen
    truth: BestFits  # of ΛCDM to the real data
    data: FloatArray
    chi2: FloatArray  # of ΛCDM's best fit, as are the next two
    residuals: FloatArray
    points: FloatArray

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: slice) -> "Mocks":
        columns = self.data, self.chi2, self.residuals, self.points
        return Mocks(self.noiseless, self.truth, *(column[rows] for column in columns))


class _Shrunk(NamedTuple):
    """A likelihood of the search's inputs, and what takes whitened noise to its few residuals."""

    likelihood: Likelihood
    rotation: FloatArray


def _shrunk(likelihood: Likelihood, basis: csr_array) -> _Shrunk:
    response = likelihood.window @ basis
    used = np.unique(response.indices[response.data != 0])
    rotation, triangle = np.linalg.qr(likelihood.whitened(response[:, used].toarray()))
    window = np.zeros((len(triangle), basis.shape[1]))
    window[:, used] = triangle
    data = likelihood.whitened(likelihood.data[:, None])[:, 0] @ rotation
    return _Shrunk(Likelihood(csr_array(window), data, np.ones(len(data))), rotation)


class Ensemble:
    """An engine's data, and the mocks that are drawn from ΛCDM at its best fit to them."""

    def __init__(self, engine: FastEngine, settings: Campaign, lambda_cdm: Formulas) -> None:
        """ΛCDM comes with the settings that it is fitted under."""
        self._settings, self._lambda_cdm = settings, lambda_cdm
        (likelihoods, basis), count = engine.searched, len(engine.data.fitted)
        scorer, ledger = new_scorer(likelihoods, basis)
        self.real = Screen(replace(engine.fitter, scorer=scorer), ledger.owner < count)
        best = self._baseline(self.real)
        self.lambda_cdm_chi2, self._fit = float(best.chi2[0]), best.fits
        self.truth = dict(zip(NAMES, best.fits["point"][0].tolist(), strict=True))
        self._observables = engine.observables(*model_at(settings.ansatz, lambda_cdm, self.truth))
        self._noiseless = {
            label: mocked(label, likelihood, self._observables, None, 1.0)
            for label, likelihood in engine.data.fitted.items()
        }
        # Mocks differ only in their data, so one factorisation serves them all.
        shrunk = [_shrunk(x, basis) for x in (*self._noiseless.values(), *likelihoods[count:])]
        inputs = eye_array(basis.shape[1], format="csr")
        scorer, ledger = new_scorer([part.likelihood for part in shrunk], inputs)
        self._rotations, self._owner = [part.rotation for part in shrunk], ledger.owner
        self.noiseless = Screen(replace(engine.fitter, scorer=scorer), ledger.owner < count)

    def draw(self, seeds: Iterable[int]) -> Mocks:
        """Return the mock of each seed. It is the one that a campaign's `[mock]` makes with it."""
        data = np.array([self._data(seed) for seed in seeds])
        each = [self._baseline(self.noiseless.of(row)) for row in data]
        chi2, residuals, fits = map(np.concatenate, zip(*each, strict=True))
        return Mocks(self.noiseless, self._fit, data, chi2, residuals, fits["point"])

    def _data(self, seed: int) -> FloatArray:
        data = self.noiseless.fitter.scorer.data.copy()
        for i, (label, likelihood) in enumerate(self._noiseless.items()):
            noise = mocked(label, likelihood, self._observables, seed, 1.0).data - likelihood.data
            data[self._owner == i] += likelihood.whitened(noise[:, None])[:, 0] @ self._rotations[i]
        return data

    def _baseline(self, screen: Screen) -> Fitted:
        fitter = replace(screen.fitter, campaign=self._settings)
        fitted = replace(screen, fitter=fitter).fit(self._lambda_cdm)
        if not np.isfinite(fitted.chi2[0]):
            raise CosmogenError("the fast engine cannot fit ΛCDM to these data.")
        return fitted
