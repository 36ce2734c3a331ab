"""Cosmic shear. Tests on the real data need MONTEPYTHON_PATH; the others make up a survey."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad

import cosmogen_esr
from benchmarks.kv450 import FORMULA, NAMES, POINTS
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines import shear as shear_module
from cosmogen_esr.engines import shear_engines
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.children import CrashError
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.engines.halofit import LN_K, halofit
from cosmogen_esr.engines.pointwise import Target
from cosmogen_esr.engines.protocol import model_at
from cosmogen_esr.engines.registry import engine_for
from cosmogen_esr.engines.shear import class_shear, fast_shear
from cosmogen_esr.engines.structure import light_cone
from cosmogen_esr.engines.transfer import TransferRange, transfer_range
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods import registry
from cosmogen_esr.likelihoods.shear import MULTIPOLES, REDSHIFTS, SLICES, LightCone, read_kv450
from cosmogen_esr.settings.reader import load_campaign
from tests.support import PAPER_MODEL, PAPER_POINT, full

CHECKOUT = os.environ.get("MONTEPYTHON_PATH")
needs_checkout = pytest.mark.skipif(not CHECKOUT, reason="MONTEPYTHON_PATH is not set")
REAL = [f"montepython.path={CHECKOUT}"]
EDGES = np.geomspace(0.5, 300, 10)
TRUTH = full(D=3.0, h=0.7, omega_cdm=0.09, logA=3.4, A_IA=-1.5)
NARROW = ["parameters.h=0.7", f"parameters.omega_b={PLANCK.omega_b}", "parameters.n_s=0.9649"]
# What `benchmarks/kv450.py` gets from MontePython's likelihood.
MONTEPYTHON = [178.45, 187.14, 185.16, 186.16, 185.22, 181.70, 183.94, 187.11, 183.31, 186.35]


def sources(z, number):
    return z**2 * np.exp(-(((z - 0.4 * number) / 0.3) ** 2))


def cone_at(formula, point):
    history, cosmology = model_at("fluid", parse(formula), point)
    return light_cone(fast_shear(load_campaign("kv450")).solver(history, cosmology), point["h"])


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Two bins in the release's formats, whose data are the prediction at `TRUTH`."""
    folder, z = tmp_path_factory.mktemp("release"), np.arange(120) * 0.05
    rows = [
        (0, 1.5 * angle, 0, sign, first, second)
        for first, second in ((1, 1), (1, 2), (2, 2))
        for sign in (1, 2)
        for angle in EDGES[:-1]
    ]
    tables = [rows, np.eye(len(rows)).reshape(-1, 1).repeat(3, axis=1), np.zeros((9, 4))]
    tables += [np.column_stack([z, sources(z + 0.025, number)]) for number in (1, 2)]
    for number, table in enumerate(tables):
        np.savetxt(folder / str(number), table)
    blank = read_kv450(*sorted(folder.iterdir()))
    data = blank.correlations(cone_at(PAPER_MODEL, TRUTH), TRUTH["A_IA"])
    return replace(blank, data=data, whitening=np.diag(100 / np.abs(data)))


@pytest.fixture
def made_up(survey, monkeypatch):
    real = registry.ensure_files
    monkeypatch.setattr(shear_module, "load_survey", lambda _: survey)
    monkeypatch.setattr(
        registry, "ensure_files", lambda name, *more: [] if name == "kv450" else real(name, *more)
    )


def test_the_transform_of_a_gaussian_spectrum_is_its_closed_form(survey):
    width = np.radians(10 / 60)

    def plus(x):
        return np.exp(-x * x / 2)

    def minus(x):
        return plus(x) * (1 + 8 / x**2 + 24 / x**4) + 4 / x**2 - 24 / x**4

    ends = list(zip(EDGES[:-1] / 10, EDGES[1:] / 10, strict=True))
    means = [
        quad(lambda x, f=f: x * f(x), low, high)[0] * 2 / (high**2 - low**2)
        for f in (plus, minus)
        for low, high in ends
    ]
    found = np.exp(-((MULTIPOLES * width) ** 2) / 2) @ survey.hankel * 2 * np.pi * width**2
    np.testing.assert_allclose(found, means, atol=3e-4)


@pytest.mark.parametrize("alignment", [0, 3])
def test_limber_matches_quadrature_in_a_universe_of_matter(survey, alignment):
    hubble, norms = 1 / 4000, [quad(sources, 0, 6, args=(n,))[0] for n in (1, 2)]

    def distance(z):
        return 2 / hubble * (1 - (1 + z) ** -0.5)

    def kernel(z, n):
        behind = quad(lambda x: sources(x, n) * (1 - distance(z) / distance(x)), z, 6)[0]
        intrinsic = -alignment * 0.013875 * (1 + z) * sources(z, n) * hubble * (1 + z) ** 1.5
        return (1.5 * hubble**2 * (1 + z) * distance(z) * behind + intrinsic) / norms[n - 1]

    def integrand(z):
        return kernel(z, 1) * kernel(z, 2) / (distance(z) ** 2 * (1 + z) ** 3.5 * hubble)

    z = REDSHIFTS
    power = np.outer((1 + z[SLICES]) ** -2.0, 1 / MULTIPOLES)
    cone = LightCone(distance(z), hubble * (1 + z) ** 1.5, hubble**2 + 0 * z, 1 / (1 + z), 1, power)
    wanted = quad(integrand, z[0] / 2, 4)[0] * (1 / MULTIPOLES) @ survey.hankel
    np.testing.assert_allclose(survey.correlations(cone, alignment)[18:36], wanted, rtol=0.015)


def test_halofit_leaves_large_scales_linear():
    ln_linear, ln_k = 1.5 * LN_K[None] + 1, np.log([[2e-4, 3.0]])
    found = halofit(ln_linear, ln_k, np.array([0.3]), np.zeros(1), 0, 0.7)[0]
    ratio = found / np.exp(1.5 * ln_k[0] + 1)
    assert ratio[0] == pytest.approx(1, abs=1e-3) and ratio[1] > 2


def test_sigma8_agrees_with_the_calibration_on_other_runs(made_up, fast):
    point, formula = full(**PAPER_POINT, A_IA=0), parse(PAPER_MODEL)
    found = fast_shear(load_campaign("kv450")).at(formula, point)
    assert found.trusted
    assert pytest.approx(fast.evaluate(formula, point)["derived/S8"][0], rel=1e-3) == found.S8


def test_a_fit_recovers_the_planted_model(made_up):
    row = cosmogen_esr.fit(PAPER_MODEL, "kv450", engine="fast", overrides=NARROW)
    assert row.chi2 < 1e-3 and row.delta_chi2 < -1 and row.trusted
    assert row.parameters == pytest.approx({x: TRUTH[x] for x in row.parameters}, rel=0.02)
    assert set(row.parameters) == {"D", "omega_cdm", "logA", "A_IA"} == set(row.errors)


def test_a_crash_in_a_later_round_is_no_fit(made_up, monkeypatch):
    """The fast engine stands in for CLASS, whose first round does not settle the fit."""
    campaign, rounds = load_campaign("kv450", NARROW), []

    def matched(self, formula, point):
        if rounds:
            raise CrashError("CLASS crashed")
        rounds.append(point)
        return self.guide.evaluate(formula, point), self.guide.joint(formula, self.rest.data)

    monkeypatch.setattr(shear_engines, "CONVERGED", -np.inf)
    monkeypatch.setattr(shear_engines.ClassShearEngine, "_matched", matched)
    row = engine_for("class", campaign, coverage_of(campaign), Path()).fit(parse("1"))
    assert (row["status"], row["reason"]) == (Status.FAILED, b"CLASS crashed")


def test_it_adds_to_other_data_and_alignment_is_a_parameter(made_up):
    def at(alignment):
        point, both = TRUTH | {"A_IA": alignment}, ["data=['kv450', 'sh0es']"]
        return cosmogen_esr.evaluate(PAPER_MODEL, "kv450", point, engine="fast", overrides=both)

    prior = ((70 - 73.04) / 1.04) ** 2
    assert at(-1.5).chi2_by_data == pytest.approx({"kv450": 0, "sh0es": prior}, abs=1e-6)
    assert at(0).chi2 == pytest.approx(prior + at(0).chi2_by_data["kv450"]) and at(0).chi2 > 100
    with pytest.raises(InputError, match="--at A_IA=VALUE"):
        cosmogen_esr.evaluate(PAPER_MODEL, "kv450", full(D=1), engine="fast")


def test_a_check_takes_the_best_alignment_and_leaves_the_fit_alone(made_up):
    point = {name: x for name, x in TRUTH.items() if name != "A_IA"}
    assert fast_shear(load_campaign("kv450")).at(parse(PAPER_MODEL), point).chi2 < 1e-6
    plain, checked = (
        cosmogen_esr.fit(PAPER_MODEL, "tensions", engine="fast", overrides=[f"check={names}"])
        for names in ([], ["kv450"])
    )
    assert checked.chi2 == pytest.approx(plain.chi2) and abs(checked.check["kv450"]) > 1


def test_the_sampler_takes_alignment_as_a_parameter(made_up):
    fixed = [f"parameters.{name}={TRUTH[name]}" for name in ("D", "omega_cdm", "logA")]
    overrides = [*NARROW, *fixed, "parameters.A_IA={min=-1.6, max=-1.4}"]
    target = Target(load_campaign("kv450", overrides), parse(PAPER_MODEL))
    assert list(target.priors(fit := target.fit())) == ["A_IA"]
    points = {name: np.full(2, x) for name, x in TRUTH.items()} | {"omega_cdm": np.array([0.09, 1])}
    found = target.evaluate(points)
    assert found["chi2"] == pytest.approx([0, np.inf], abs=1e-6)
    assert found["derived/S8"][0] == pytest.approx(fit["derived/S8"][0])


def test_early_dark_energy_is_not_trusted(made_up):
    assert not cosmogen_esr.evaluate(
        "1/(1 + D/a**3)", "kv450", TRUTH | {"D": 0.005}, engine="fast"
    ).trusted


def test_other_settings_get_a_table_of_their_own():
    assert transfer_range(load_campaign("kv450")) == TransferRange()
    for change in ("neutrino_mass=0.2", "parameters.omega_b={min=0.01, max=0.03}"):
        covered = transfer_range(load_campaign("kv450", [change]))
        assert covered.file != TransferRange().file and covered.omega_cdm == (0.01, 1)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["run", "kv450", "--output", "run"], "kids1000-s8"),
        (["run", "desi", "--output", "run", "--set", "check=['kv450']"], "one model at a time"),
        (["fit", "a", "--campaign", "kv450", "--set", "mock.noise=true"], "[mock] cannot"),
        (["fit", "a", "--campaign", "kv450", "--engine", "montepython"], "kv450_cf_likelihood"),
        (["fit", "a", "--campaign", "kv450", "--set", "data=['kv450','kids1000-s8']"], "twice"),
        (["fit", "a", "--campaign", "kv450", "--engine", "fast"], "install --from"),
    ],
)
def test_what_cannot_work_is_refused_with_advice(cli, tmp_path, monkeypatch, arguments, advice):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path / "cache"))
    status, _, message = cli(*arguments)
    assert status == 2 and advice in " ".join(message.split()) and not (tmp_path / "run").exists()


@needs_checkout
def test_the_real_data_give_montepythons_chi2():
    for values, wanted in zip(POINTS, MONTEPYTHON, strict=True):
        point = dict(zip(NAMES, values, strict=True))
        row = cosmogen_esr.evaluate(FORMULA, "kv450", point, engine="fast", overrides=REAL)
        assert row.chi2 == pytest.approx(wanted, abs=0.4) and row.trusted


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes", [{"omega_cdm": 0.015, "logA": 4.9}, {"omega_cdm": 0.5, "h": 0.82, "logA": 1.7}]
)
def test_the_table_follows_class_far_from_planck(made_up, survey, changes):
    campaign, point = load_campaign("kv450"), TRUTH | changes
    model = model_at("fluid", parse(PAPER_MODEL), point)
    fast, exact = (
        survey.correlations(light_cone(shear.solver(*model), point["h"]), 0)
        for shear in (fast_shear(campaign), class_shear(campaign))
    )
    np.testing.assert_allclose(fast, exact, rtol=0.01, atol=1e-9)  # ξ₊ can cross 0


@pytest.mark.slow
@needs_checkout
def test_class_finds_the_fast_engines_fit():
    row = cosmogen_esr.fit("1", "kv450", overrides=[*REAL, *NARROW])
    assert row.engine == "class" and row.chi2 == pytest.approx(row.chi2_fast, abs=0.1)
