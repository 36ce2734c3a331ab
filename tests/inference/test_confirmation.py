import numpy as np

from cosmogen_esr.inference.confirmation import correction_from


def test_a_model_moves_as_its_nearest_confirmed_one_if_that_was_wrong_and_fits_as_well():
    random, size, confirmed = np.random.default_rng(0), 500, 20
    fast, w = random.uniform(0, 80, size), random.normal(-1, 0.1, (size, 16)).astype(np.float32)
    ones, errors = np.ones(size, np.uint8), random.normal(0, 1.5, confirmed)
    models = {"id": np.arange(size), "status": ones, "engine": ones, "ranked": ones > 0, "w": w}
    models |= {"chi2": fast, "chi2_fast": fast, "log_evidence": -fast}
    screened = {name: column[:confirmed] for name, column in models.items()}
    others = {name: column[confirmed:] for name, column in models.items()}
    tried = screened | {"chi2": screened["chi2"] + errors, "engine": 2 * screened["engine"]}
    nearest = np.abs(others["w"][:, None] - tried["w"]).max(axis=2).argmin(axis=1)
    is_alike = np.abs(others["chi2"] - fast[nearest]) < 30
    for expected, least in ((confirmed, 1), (confirmed - 1, 0)):
        shift = errors[nearest] * is_alike * (np.abs(errors[nearest]) > least)
        correction = correction_from(tried, screened, expected)
        moved = correction.applied(others)
        np.testing.assert_allclose(moved["chi2"], others["chi2"] + shift)
        np.testing.assert_allclose(moved["log_evidence"], others["log_evidence"] - shift / 2)
        assert correction.greatest_gain >= -shift.min() - 1e-9 > 0
