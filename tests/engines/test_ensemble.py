import numpy as np
import pytest
from scipy import stats

from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.campaign.jobs import pretest_job
from cosmogen_esr.campaign.significance import ensemble_of
from cosmogen_esr.engines.ensemble.estimates import estimates
from cosmogen_esr.engines.ensemble.leaders import NOBODY, lead_in_full, lead_in_mocks
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.reader import load_campaign
from tests.support import engine_of

PLANCK = '"planck-lite", "planck-lowt", "planck-lowe"'
EVERY_KIND = f'data=[{PLANCK}, "planck-lensing", "desi-dr2", "union3", "kids1000-s8"]'


def ensemble(name, *overrides):
    return ensemble_of(load_campaign(name, overrides))


def models(campaign, count, parameters=None):
    formulas = enumerate_models(
        campaign.grammar, campaign.max_complexity, campaign.space()
    ).formulas
    if parameters:
        formulas = formulas[formulas.parameter_count == parameters]
    formulas = formulas[np.sort(np.random.default_rng(0).permutation(len(formulas))[:count])]
    return formulas[pretest_job(campaign, formulas)["reason"] == 0]


@pytest.mark.parametrize(
    "settings", [("desi", EVERY_KIND), ("background", 'data=["desi-dr2", "union3", "sh0es"]')]
)
def test_a_mock_is_fitted_as_a_campaign_with_its_seed_would_be(settings):
    made, formulas = ensemble(*settings), models(load_campaign("desi", ["max_complexity=6"]), 30)
    truth = ", ".join(f"{name} = {x!r}" for name, x in made.truth.items())
    engine = engine_of(*settings, f"mock={{noise = true, parameters = {{{truth}}}}}", "seed=7")
    expected = engine.fit(formulas)["chi2"] - engine.fit(parse("1"))["chi2"]
    mock = made.draw([7])
    found = mock.noiseless.of(mock.data[0]).fit(formulas).chi2 - mock.chi2
    assert np.count_nonzero(np.abs(expected) > 1) > 5
    assert found == pytest.approx(expected, abs=2e-3)


def test_noise_is_white_and_refitting_lambda_cdm_takes_one_for_each_parameter():
    made = ensemble("desi", EVERY_KIND)
    mocks = made.draw(range(300))
    noise = (mocks.data - made.noiseless.fitter.scorer.data)[:, made.noiseless.is_data]
    noise = noise[:, noise.any(axis=0)]  # without the padding
    count, size = noise.shape
    assert (noise**2).sum(axis=1).mean() == pytest.approx(
        size - 1, abs=4 * (2 * size / count) ** 0.5
    )
    # One direction, the supernovae's offset, is marginalised, and so may have no noise.
    widths = np.linalg.svd(noise / count**0.5, compute_uv=False)[:-1]
    assert np.abs(widths - 1).max() < 1.05 * (size / count) ** 0.5  # Marchenko and Pastur
    gained = (noise**2).sum(axis=1) - mocks.chi2
    assert stats.kstest(gained, stats.chi2(7).cdf).pvalue > 0.01


def test_wcdm_alone_follows_chi2_with_one_degree_of_freedom():
    campaign, formula = baseline(load_campaign("desi", [EVERY_KIND]), "wCDM")
    gains = -lead_in_mocks(ensemble_of(campaign).draw(range(300)), formula).delta_chi2
    assert stats.kstest(gains, stats.chi2(1).cdf).pvalue > 0.01
    assert gains.mean() == pytest.approx(1, abs=3 * (2 / 300) ** 0.5)


def assert_as_in_full(settings, formulas, count):
    """Return the share of the fits that were made."""
    mocks = ensemble(*settings).draw(range(count))
    deltas = np.array([mocks.noiseless.of(data).fit(formulas).chi2 for data in mocks.data])
    deltas -= mocks.chi2[:, None]
    best, shared = deltas.min(axis=1).clip(max=0), lead_in_mocks(mocks, formulas)
    assert shared.delta_chi2 == pytest.approx(best, abs=1e-9)
    estimated, margins = estimates(mocks, formulas)
    assert (estimated - margins < deltas)[deltas < best[:, None] + 1].all()
    return shared.fits.mean() / len(formulas)


@pytest.mark.parametrize(
    "settings",
    [
        ("desi", EVERY_KIND),
        ("desi", f"data=[{PLANCK}]"),  # fits end on the bounds of h
        ("background", 'data=["chronometers"]'),  # too weak to be linear
        ("background", 'data=["desi-dr2"]', "parameters.omega_cdm={min = 0.2, max = 0.4}"),
        ("background", 'data=["desi-dr2"]', "parameters={h = 0.68, omega_cdm = 0.117}"),
    ],
)
def test_shared_work_gives_the_full_screen_of_each_mock(settings):
    formulas = models(load_campaign(settings[0], ["max_complexity=8"]), 120)
    share = assert_as_in_full(settings, formulas, 8)
    assert share < 0.2 or settings[1] != EVERY_KIND


@pytest.mark.slow
@pytest.mark.parametrize(("parameters", "count"), [(2, 80), (3, 16)])
def test_so_it_does_with_several_parameters(parameters, count):
    grammar = (
        f'grammar={{parameters = {parameters}, operators = ["add", "sub", "mul", "div", "pow"]}}'
    )
    formulas = models(load_campaign("desi-eos", [grammar]), count, parameters)
    share = assert_as_in_full(("desi-eos", EVERY_KIND), formulas, 8)
    print(f"\n{len(formulas)} models of {parameters} parameters: {share:.0%} of the fits were made")


def test_no_mock_depends_on_the_others():
    made, formulas = (
        ensemble("desi", EVERY_KIND),
        models(load_campaign("desi", ["max_complexity=7"]), 60),
    )
    together, alone = made.draw(range(6)), made.draw([4])
    np.testing.assert_equal(estimates(together, formulas)[0][4], estimates(alone, formulas)[0][0])
    assert [x[4] for x in lead_in_mocks(together, formulas)] == [
        x[0] for x in lead_in_mocks(alone, formulas)
    ]


@pytest.mark.parametrize("formulas", [parse("a"), parse("a - 0.5"), parse("a")[[]]])
def test_nobody_leads_if_no_model_beats_lambda_cdm(formulas):
    made = ensemble("desi", EVERY_KIND)
    real = lead_in_full(made.real, made.lambda_cdm_chi2, formulas)
    for leaders in (real, lead_in_mocks(made.draw([0]), formulas)):
        assert (leaders.delta_chi2[0], leaders.row[0]) == (0, NOBODY)
