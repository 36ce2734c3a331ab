import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables
from cosmogen_esr.likelihoods.mocks import mocked
from cosmogen_esr.likelihoods.observables import CURVES_START
from cosmogen_esr.likelihoods.registry import REGISTRY, load_likelihood
from tests.likelihoods.flat_universe import Universe, best_fit, chi2, residuals

TRUTH = Universe(Omega_m=0.28, H0=66).observables()
TRUTH[:CURVES_START] = np.random.default_rng(0).uniform(0.01, 0.1, CURVES_START)


def mock(name, seed=None, scale=1.0):
    return mocked(name, load_likelihood(name), TRUTH, seed, scale)


@pytest.mark.parametrize("name", [name for name, x in REGISTRY.items() if x.kind != "shear"])
def test_without_noise_the_truth_fits_perfectly(name):
    assert chi2_of_observables([mock(name, scale=0.1)], TRUTH)[0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "freedom"), [("desi-dr2", 13), ("union3", 21), ("planck-lowe", 28)]
)
def test_noise_follows_the_scaled_covariance(name, freedom):
    found = [chi2(mock(name, seed, 0.2), TRUTH) for seed in range(300)]
    assert np.mean(found) == pytest.approx(freedom, abs=4 * np.sqrt(2 * freedom / 300))


def test_halving_the_errors_quadruples_chi2():
    other = Universe().observables()
    halved, whole = (chi2(mock("desi-dr2", scale=scale), other) for scale in (0.5, 1))
    assert halved == pytest.approx(4 * whole) and whole > 1


def test_noise_depends_on_the_seed_and_the_label_alone():
    def noise(label, seed):
        return residuals(mocked(label, load_likelihood("desi-dr2"), TRUTH, seed, 1), TRUTH).tolist()

    assert noise("é.csv", 0) == noise("é.csv", 0)
    assert noise("é.csv", 0) not in (noise("é.csv", 1), noise("b.csv", 0))


def test_mock_calibrators_give_the_true_hubble_constant_and_the_offset_stays_free():
    universe, _ = best_fit([mock("pantheon-plus-shoes")], "Omega_m", "H0")
    assert universe[:2] == pytest.approx((0.28, 66), rel=1e-5)
    assert chi2(mock("union3"), Universe(0.28, H0=80).observables()) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("name", ["planck", "desi"])
def test_mock_lowe_holds_the_optical_depth_as_tightly_as_the_table(name):
    real = cosmogen_esr.fit("1", name, engine="fast")
    truth = ", ".join(f"{key}={value!r}" for key, value in real.parameters.items())
    mock = cosmogen_esr.fit("1", name, engine="fast", overrides=[f"mock.parameters={{{truth}}}"])
    print(f"σ(τ) = {mock.errors['tau_reio']:.4f}, and {real.errors['tau_reio']:.4f} in the data")
    assert mock.errors["tau_reio"] == pytest.approx(real.errors["tau_reio"], rel=0.05)
