import numpy as np
import pytest

from cosmogen_esr.campaign import preparing
from cosmogen_esr.campaign.calibrating import calibrate
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines.calibration import Coverage, coverage_of, load_calibration
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.engines.coupling import shipped_coupling
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.terms import SCALAR_TERMS, SPECTRUM_TERMS
from cosmogen_esr.errors import CosmogenError, ModelError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign
from tests.support import engine_of


@pytest.mark.parametrize("perturbations", ["ppf", "none"])
def test_both_settings_of_perturbations_ship_with_todays_terms(perturbations):
    coverage = coverage_of(load_campaign("tensions", [f"perturbations={perturbations}"]))
    assert coverage == Coverage(perturbations)
    assert set(load_calibration(coverage).terms) == {*SPECTRUM_TERMS, *SCALAR_TERMS}


def test_a_far_fixed_value_is_calibrated_for_and_a_stopped_calibration_resumes(
    fast, tmp_path, monkeypatch
):
    """The shipped response stands in for CLASS, so the new one must come out equal to it."""
    campaign = load_campaign("tensions", ["parameters.n_s=0.99"])
    coverage, formula, calls = coverage_of(campaign), parse("a - D"), []
    assert coverage.centre == PLANCK._replace(n_s=0.99)
    expected = FastEngine(campaign, fast.calibration).fit(formula)["chi2"]
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path))

    def solver(history, cosmology):
        calls.append(cosmology)
        if len(calls) == 50:
            raise ModelError("out of luck")
        return fast.observables(history, cosmology)

    with local_pool(1) as pool:
        with pytest.raises(CosmogenError, match="out of luck"):
            calibrate(coverage, solver, coverage.file, pool, no_progress)
        calibrate(coverage, solver, coverage.file, pool, no_progress)
    assert len(calls) == coverage.runs + 1
    recalibrated = FastEngine(campaign, load_calibration.__wrapped__(coverage)).fit(formula)
    assert recalibrated["chi2"] == pytest.approx(expected, abs=0.01)


def test_the_command_remakes_the_coupling_s_correction(cli, tmp_path, monkeypatch):
    """The shipped correction stands in for CLASS."""
    fast, shipped, target = engine_of("coupled"), shipped_coupling(), tmp_path / "coupled.npz"
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path))
    monkeypatch.setattr(preparing, "build_class", lambda progress: None)
    monkeypatch.setattr(ClassSolver, "__call__", lambda _, *run: fast.observables(*run))
    status, _, message = cli("calibrate", "--coupled", "--output", target)
    assert status == 0, message
    with np.load(target) as made:
        assert made["terms"].tolist() == shipped.terms.tolist()
        np.testing.assert_allclose(made["features"], shipped.features, rtol=1e-6, atol=1e-9)
        np.testing.assert_allclose(made["sigma8"], shipped.sigma8, atol=1e-8)
        scale = np.abs(shipped.spectra).max(axis=1, keepdims=True).clip(1e-30)
        np.testing.assert_allclose(made["spectra"] / scale, shipped.spectra / scale, atol=1e-3)
