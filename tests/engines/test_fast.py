import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

import cosmogen_esr
from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.cosmology.background import NODES
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.engines.fast import _as_fit
from cosmogen_esr.engines.prediction import predict
from cosmogen_esr.engines.protocol import point_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.likelihood import score
from cosmogen_esr.settings.reader import load_campaign
from tests.engines.brute_force import SCAN, scan_minimum
from tests.support import engine_of, full

ALL_FREE = [
    "parameters.omega_b={min=0.02, max=0.025}",
    "parameters.n_s={min=0.9, max=1.05}",
    "parameters.tau_reio={min=0.01, max=0.12}",
    "parameters.logA={min=2.8, max=3.3}",
    "parameters.A_planck={min=0.95, max=1.05}",
]


def fit(text, *overrides):
    return cosmogen_esr.fit(text, "tensions", engine="fast", overrides=overrides)


@pytest.mark.parametrize(
    "text",
    [
        "D - log(D**D - a)",  # the window lies between two viable probes of opposite sign
        "exp(a) + 1/(1/D - D)",  # and here between two faults
        "a/log(log(log(a + D)))",
        "a + exp(D**exp(exp(a)))",  # a lopsided valley
        "a**log(D)**log(D)",
        "a*exp(exp(exp(D/a)))",  # ends where w meets its limit
        "D + (1/D)**exp(1/a)",  # all happens within 1e-3 of D = 1
        "a**(1e2*(D - 20))",
        "D**a - a**exp(D)",  # w just dips inside its limits
    ],
)
def test_hard_minima_are_found(text, fast):
    formula = parse(text)
    assert fast.fit(formula)["chi2"] < scan_minimum(fast, formula, SCAN[::2])[0] + 0.05


@pytest.mark.parametrize("text", ["1", "a", "1/a", "a**-3", "a*a"])
@pytest.mark.parametrize("overrides", [[], ALL_FREE], ids=["two free", "seven free"])
def test_the_profile_agrees_with_scipy(text, overrides):
    campaign = load_campaign("tensions", [*overrides, "check=[]"])
    engine, formula = fast_engine(campaign, coverage_of(campaign)), parse(text)
    names, found = campaign.parameters.fitted, engine.fit(formula)

    def residuals(values):
        point = full(**dict(zip(names, values, strict=True)))
        return engine.predictions(formula, _as_fit(formula, point)).residuals[0]

    bounds = np.array([campaign.parameters.bounds(name) for name in names]).T
    expected = least_squares(
        residuals, [full()[name] for name in names], bounds=bounds, x_scale="jac"
    )
    assert found["chi2"] == pytest.approx(2 * expected.cost + engine._ledger.floors.sum(), abs=0.02)


def test_planck_alone_gives_plancks_published_parameters():
    row = fit("1", *ALL_FREE, 'data=["planck-lite", "planck-lowt", "planck-lowe"]')
    published = {  # Planck 2018 VI, Table 2
        "h": (0.6727, 0.006),
        "omega_cdm": (0.1202, 0.0014),
        "omega_b": (0.02236, 0.00015),
        "n_s": (0.9649, 0.0044),
        "tau_reio": (0.0544, 0.008),
        "logA": (3.045, 0.016),
    }
    for name, (mean, error) in published.items():
        assert row.parameters[name] == pytest.approx(mean, abs=0.4 * error)


def test_a_fit_depends_on_no_other_model_in_its_batch(fast, screened):
    formulas = Formulas(cosmogen_esr.open_catalogue(screened).models["codes"][:120])
    forward, backward = fast.fit(formulas), fast.fit(formulas[::-1])
    np.testing.assert_array_equal(forward["parameters/D"], backward["parameters/D"][::-1])
    np.testing.assert_array_equal(forward["chi2"], backward["chi2"][::-1])


@settings(max_examples=25)
@given(st.floats(0.01, 500), st.sampled_from(["a", "exp(a)", "log(1 + a)", "1/(1 + a)"]))
def test_a_model_that_contains_lambda_cdm_is_never_worse(constant_at, base):
    """The data that are left prefer nothing else, so a miss would show."""
    row = fit(f"({base})**(D - {constant_at!r})", 'data=["planck-lite", "planck-lowe"]')
    assert row.delta_chi2 < 0.05


def test_a_fit_outside_the_calibration_is_not_trusted():
    assert fit("a - D").trusted
    assert fit("a*a").trusted is False


def test_bounds_that_a_fit_ends_on_are_listed():
    assert fit("a**-3").at_edge == ["h"]
    assert fit("a + D").at_edge == ["D"]
    assert fit("D").at_edge == fit("a - D").at_edge == []


def test_signed_and_fixed_priors_reach_the_same_family():
    log = fit("a**-D")
    signed = fit("a**D", "parameters.D={min=-3, max=3}")
    fixed = fit("a**D", f"parameters.D={-log.parameters['D']!r}")
    assert signed.parameters["D"] == pytest.approx(-log.parameters["D"], rel=0.02)
    assert signed.chi2 == pytest.approx(log.chi2, abs=0.01)
    assert fixed.chi2 == pytest.approx(log.chi2, abs=1e-3)


@pytest.mark.parametrize("text", ["a**D**a", "log(a - log(D))", "1/log(D*a)"])
def test_a_wide_linear_prior_finds_what_a_logarithmic_one_does(text):
    assert fit(text, "parameters.D={min=-1000, max=1000}").chi2 < fit(text).chi2 + 0.05


def test_a_parameter_that_the_data_do_not_see_breaks_nothing():
    row = fit("a - D", 'data=["sh0es"]', *ALL_FREE)
    assert (row.chi2, row.derived["H0"]) == pytest.approx((0, 73.04), abs=0.01)


def test_every_model_that_passed_has_a_fit(screened):
    models = cosmogen_esr.open_catalogue(screened).models
    assert set(models["status"]) == {Status.OK, Status.REJECTED}
    assert (np.isfinite(models["chi2"]) == (models["status"] == Status.OK)).all()
    assert ((models["reason"] > 0) == (models["status"] == Status.REJECTED)).all()


def test_data_that_tensions_does_not_fit_exclude_its_winners(cli, screened):
    checked = fit("a - D")
    at_fit = cosmogen_esr.evaluate(
        "a - D", "tensions", checked.parameters, engine="fast", overrides=['data=["pantheon-plus"]']
    )
    lambda_cdm = cosmogen_esr.evaluate(
        "1", "tensions", fit("1").parameters, engine="fast", overrides=['data=["pantheon-plus"]']
    )
    assert checked.check["pantheon-plus"] == pytest.approx(at_fit.chi2 - lambda_cdm.chi2)
    assert checked.chi2 == fit("a - D", "check=[]").chi2
    assert "exclude" in cli("top", screened)[1]


@pytest.mark.parametrize(
    ("text", "limit"), [("(exp(D) + 1/a)**exp(D)", "exp(1/a)"), ("D + exp(a + exp(D))", "exp(a)")]
)
def test_rounding_is_not_mistaken_for_a_better_history(text, limit):
    """At large D these are their limits, but floating point turns ρ into a staircase."""
    settings = ["parameters.D={min=10, max=50}"]
    row, expected = (
        cosmogen_esr.fit(x, "background", engine="fast", overrides=settings) for x in (text, limit)
    )
    assert row.chi2 == pytest.approx(expected.chi2, abs=0.05)


@pytest.mark.parametrize("seed", range(12))
def test_a_probe_with_almost_no_dark_energy_does_not_freeze_the_fit(seed):
    data = 'data=["desi-dr2", "bbn", "union3"]'
    campaign = load_campaign("background", [data, "mock.noise=true", f"seed={seed}"])
    settings, formula = baseline(campaign, "w0waCDM")
    engine = fast_engine(settings, coverage_of(settings))
    found, names = engine.fit(formula), settings.parameters.fitted

    def residuals(values):
        point = point_of(settings, found) | dict(zip(names, values, strict=True))
        return engine.predictions(formula, _as_fit(formula, point)).residuals[0]

    start = [found[f"parameters/{name}"].item() for name in names]
    polished = 2 * least_squares(residuals, start, x_scale="jac").cost + engine._ledger.floors.sum()
    assert found["chi2"] == pytest.approx(polished, abs=0.01)


@pytest.mark.parametrize(
    "text", ["log(log(D))**exp(1/a)", "a*(D + D)**a**log(a)", "log(D)**a**(a - (D + D))"]
)
def test_a_window_that_only_the_coarse_survey_finds_is_fitted(text):
    assert cosmogen_esr.fit(text, "background", engine="fast").status == "ok"


def test_a_fit_leaves_a_false_minimum_at_the_least_optical_depth():
    row = cosmogen_esr.fit("log(D*D - a)/a", "desi", engine="fast")
    assert row.parameters["tau_reio"] > 0.03


@pytest.mark.parametrize(
    "text",
    [
        "a + log(D)**(exp(D)/a)",  # a narrow valley beside the edge of a window
        "a - D**exp(exp(exp(1/D)))",  # flat until within 1e-5 of the edge
        "D - exp(a**exp(-exp(D)))",  # and of a pole, between two viable windows
        "(D - exp(-a))**(a + D)",  # the history turns back between two of the first probes
        "exp(exp(D)) + log(D)/a",
    ],
)
def test_minima_between_the_first_probes_are_found(text, fast):
    formula, closely = parse(text), np.geomspace(1e-5, 0.1, 300)
    values = np.concatenate([SCAN[::4], 1 + closely, np.e + closely])
    assert fast.fit(formula)["chi2"] < scan_minimum(fast, formula, values)[0] + 0.05


def test_a_prediction_that_overflows_does_not_spoil_the_next(fast):
    problem, residuals = fast.fitter.problem(), np.zeros(len(fast.fitter.scorer.data))
    found = []
    for point in (PLANCK, PLANCK._replace(A_planck=0), PLANCK):
        predict(np.ones(len(NODES)), np.array(point), problem.predictor)
        found.append(score(problem.predictor.work.inputs, problem.scorer, residuals))
    assert found[0] == found[2] < found[1] == np.inf


@pytest.mark.parametrize(
    ("text", "overrides", "best"),
    [
        ("D - exp(D - exp(a))", [], 1.0),  # its window is within 1e-5 of 1
        ("log(D) - a", ["ansatz=eos", "parameters.D={min=-3, max=3}"], 0.943),
    ],
)
def test_valleys_near_one_are_found(text, overrides, best):
    engine, formula = engine_of("background", *overrides), parse(text)
    assert engine.fit(formula)["chi2"] < scan_minimum(engine, formula, np.array([best]))[0] + 0.05
