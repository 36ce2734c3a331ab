import numpy as np
import pytest

from cosmogen_esr.cosmology.parameters import NEUTRINO_MASS, PLANCK
from cosmogen_esr.engines.calibration import regress
from cosmogen_esr.engines.design import design
from cosmogen_esr.engines.extension import extended, most_telling
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.protocol import model_at
from cosmogen_esr.expressions.parsing import parse
from tests.support import full


def test_an_extension_is_the_regression_on_all_runs_and_covers_the_new_ones(fast, tensions):
    """The shipped response, with noise, stands in for CLASS."""
    runs, formula = design(PLANCK, NEUTRINO_MASS, 120), parse("1")
    points = [full(n_s=n_s) for n_s in np.linspace(1.0, 1.015, 12)]
    runs += [type(runs[0])(*model_at("fluid", formula, point)) for point in points]
    observables = np.array([fast.observables(run.history, run.cosmology) for run in runs])
    observables *= np.random.default_rng(0).normal(1, 1e-3, (len(runs), 1))
    old, whole = (regress(runs[:n], NEUTRINO_MASS, observables[:n]) for n in (120, len(runs)))
    columns = {name: np.array([point[name] for point in points]) for name in points[0]}
    features = fast.evaluate_many(formula, columns)["features"]
    cosmologies = np.array([run.cosmology for run in runs[120:]])
    new = extended(old, features, cosmologies, observables[120:], with_spectra=True)

    before, found, expected = (
        FastEngine(tensions, x).observables(runs[-1].history, runs[-1].cosmology)
        for x in (old, new, whole)
    )
    assert np.abs(found - expected).max() < 0.01 * np.abs(before - expected).max()
    assert found[2:2000] == pytest.approx(expected[2:2000], rel=1e-5)
    assert not old.covers(features, True).all()
    rows = most_telling(old, features, True, 12)
    few = extended(old, features[rows], cosmologies[rows], observables[120:][rows], True)
    assert len(rows) < 5 and few.covers(features, True).all()
