import pytest

from cosmogen_esr.campaign.calibrating import calibrate
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines.calibration import Coverage, coverage_of, load_calibration
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.terms import SCALAR_TERMS, SPECTRUM_TERMS
from cosmogen_esr.errors import CosmogenError, ModelError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign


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
