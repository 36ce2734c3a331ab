"""Our CLASS, against stock CLASS, CAMB and the prototype's values."""

import json
import os
import pickle
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import camb
import classy
import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines import class_build
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.children import raise_if_signalled
from cosmogen_esr.engines.class_child import outputs_of
from cosmogen_esr.engines.class_engine import ClassEngine
from cosmogen_esr.engines.class_solver import (
    ClassSolver,
    class_input,
    observables_from,
    shared_input,
)
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.engines.protocol import model_at, point_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.errors import InputError, ModelError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables
from cosmogen_esr.likelihoods.observables import MULTIPOLES, position
from cosmogen_esr.likelihoods.registry import CARRIER
from cosmogen_esr.settings.reader import load_campaign
from tests.support import COMMAND, LAMBDA_CDM_POINT, PAPER_MODEL, PAPER_POINT, cpl, engine_of, full

TT = slice(position("tt", 2), position("tt", 2501))
SIGMA8 = position("sigma8")
PAPER_COSMOLOGY = PLANCK._replace(h=PAPER_POINT["h"], omega_cdm=PAPER_POINT["omega_cdm"])


def ours(text, cosmology, d=1.0, perturbations="ppf"):
    return _solved(text, cosmology, d, perturbations)


@cache
def _solved(text, cosmology, d, perturbations):
    return solver(perturbations)(history_of("fluid", parse(text), np.array([d])), cosmology)


def solver(perturbations="ppf", time_limit=300):
    return ClassSolver(shared_input(perturbations, 0.06), time_limit, threads=2)


def total_chi2(fast, observables):
    return chi2_of_observables([*fast.data.fitted.values()], observables).sum()


def in_fast(fast, text, point):
    return fast.observables(*model_at("fluid", parse(text), point))


@cache
def stock(cosmology, **dark_energy):
    solver = classy.Class()
    solver.set(
        {"output": "tCl,pCl,lCl,mPk", "lensing": "yes", "l_max_scalars": 2508},
        **{"non_linear": "halofit", "N_ur": 2.0328, "N_ncdm": 1, "m_ncdm": 0.06},
        **{name: getattr(cosmology, name) for name in cosmology._fields[:5]},
        **{"ln_A_s_1e10": cosmology.logA, **dark_energy},
    )
    solver.compute()
    return observables_from(outputs_of(solver), 1.0)


@pytest.mark.parametrize(
    ("text", "h", "dark_energy"),
    [
        ("1", 0.6727, {}),
        (cpl(-0.75, -0.9), 0.665, {"Omega_Lambda": 0, "w0_fld": -0.75, "wa_fld": -0.9}),
    ],
    ids=["ΛCDM", "CPL crossing -1"],
)
def test_table_matches_stock_class(text, h, dark_energy, fast):
    assert class_build.class_folder() not in Path(classy.__file__).parents
    cosmology = PLANCK._replace(h=h)
    tabulated, expected = ours(text, cosmology), stock(cosmology, **dark_energy)
    np.testing.assert_allclose(tabulated[TT], expected[TT], rtol=1e-3)
    assert tabulated[SIGMA8] == pytest.approx(expected[SIGMA8], abs=1e-4)
    chi2 = [total_chi2(fast, x) for x in (tabulated, expected)]
    assert chi2[0] == pytest.approx(chi2[1], abs=0.25)


def test_an_equation_of_state_reaches_class_as_stock_class_has_it():
    point, data = full(h=0.665, D=-0.75, D2=-0.9), engine_of("desi-eos").data.fitted
    row = cosmogen_esr.evaluate("D + D2*(1 - a)", "desi-eos", point)
    expected = stock(PLANCK._replace(h=0.665), Omega_Lambda=0, w0_fld=-0.75, wa_fld=-0.9)
    by_data = dict(zip(data, chi2_of_observables([*data.values()], expected), strict=True))
    assert row.chi2_by_data == pytest.approx(by_data, abs=0.25)


def test_table_matches_camb_given_the_same_w(fast):
    d, a = PAPER_POINT["D"], np.geomspace(1e-9, 1, 2000)
    parameters = camb.set_params(
        H0=100 * PAPER_COSMOLOGY.h,
        ombh2=PLANCK.omega_b,
        omch2=PAPER_COSMOLOGY.omega_cdm,
        mnu=0.06,
        nnu=3.046,
        tau=PLANCK.tau_reio,
        As=np.exp(PLANCK.logA) * 1e-10,
        ns=PLANCK.n_s,
        lmax=2700,
        lens_potential_accuracy=1,
        halofit_version="takahashi",
        redshifts=[0],
    )
    parameters.DarkEnergy = camb.dark_energy.DarkEnergyPPF()
    parameters.DarkEnergy.set_w_a_table(a, -1 + (d * a - 1) / (3 * (d * a - np.log(d * a))))
    results = camb.get_results(parameters)
    tt, ee, _, te = results.get_lensed_scalar_cls(MULTIPOLES[-1], CMB_unit="muK").T
    tabulated = ours(PAPER_MODEL, PAPER_COSMOLOGY, d)
    expected = tabulated.copy()
    expected[: position("pp")] = np.concatenate([tt, te, ee])
    np.testing.assert_allclose(tabulated[TT], expected[TT], rtol=5e-3)
    assert tabulated[SIGMA8] == pytest.approx(results.get_sigma8_0(), abs=1e-3)
    chi2 = [total_chi2(fast, x) for x in (tabulated, expected)]
    assert chi2[0] == pytest.approx(chi2[1], abs=1)


@pytest.mark.parametrize(
    ("text", "point", "chi2", "sigma8"),
    [("1", LAMBDA_CDM_POINT, 1027.9, 0.809), (PAPER_MODEL, PAPER_POINT, 994.2, 0.853)],
)
@pytest.mark.parametrize("engine", ["class", "fast"])
def test_the_known_best_fits_are_reproduced_and_found(text, point, chi2, sigma8, engine):
    fitted = cosmogen_esr.fit(text, "tensions", engine=engine)
    for row in (cosmogen_esr.evaluate(text, "tensions", point, engine=engine), fitted):
        assert row.engine == engine
        assert row.chi2 == pytest.approx(chi2, abs=0.5)
        assert row.derived["sigma8"] == pytest.approx(sigma8, abs=1e-3)
    assert fitted.parameters == pytest.approx(point, rel=0.02)
    assert fitted.parameters["h"] == pytest.approx(point["h"], abs=5e-4)
    assert fitted.delta_chi2 == pytest.approx(chi2 - 1027.9, abs=0.5)


def test_d_moves_the_spectra_alike_in_class_and_the_fast_engine(fast):
    values = PAPER_POINT["D"], 0.15
    in_class = [ours(PAPER_MODEL, PAPER_COSMOLOGY, d)[TT] for d in values]
    quick = [in_fast(fast, PAPER_MODEL, full(**PAPER_POINT | {"D": d}))[TT] for d in values]
    change = in_class[1] / in_class[0] - 1
    assert np.abs(change).max() > 3e-3
    np.testing.assert_allclose((quick[1] / quick[0] - 1)[30:], change[30:], atol=7e-4)


def test_no_perturbations_changes_the_quadrupole_and_hardly_sigma8():
    ppf, smooth = (ours(PAPER_MODEL, PAPER_COSMOLOGY, PAPER_POINT["D"], x) for x in ("ppf", "none"))
    assert abs(smooth[position("tt", 2)] / ppf[position("tt", 2)] - 1) > 3e-3
    assert smooth[SIGMA8] == pytest.approx(ppf[SIGMA8], abs=1e-3)


def test_the_fast_engine_follows_the_setting_of_perturbations(fast):
    campaign = load_campaign("tensions", ["perturbations=none"])
    engines = {"ppf": fast, "none": fast_engine(campaign, coverage_of(campaign))}
    for name, engine in engines.items():
        expected = ours(PAPER_MODEL, PAPER_COSMOLOGY, PAPER_POINT["D"], name)
        row = engine.evaluate(parse(PAPER_MODEL), full(**PAPER_POINT))
        chi2 = total_chi2(fast, expected)
        assert row["chi2"] == pytest.approx(chi2, abs=0.3)
        assert row["derived/sigma8"] == pytest.approx(expected[SIGMA8], abs=2e-4)


def test_class_takes_a_density_that_underflows(fast):
    point = full(h=0.8, D=0.6)
    observables = ours("exp(D/a)", PLANCK._replace(h=0.8), 0.6)
    expected = in_fast(fast, "exp(D/a)", point)
    assert observables[SIGMA8] == pytest.approx(expected[SIGMA8], abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"omega_bb": 0.02}, "omega_bb"),
        ({"fld_table_size": 5000}, "fld_table_size"),
        ({"fld_table_size": 900}, "is missing"),
        ({"fld_table_3": "1,2,3"}, "four finite numbers"),
        ({"fld_table_3": "-40,0,-1,0"}, "must rise"),
    ],
)
def test_class_refuses_input_that_it_would_ignore_or_misread(change, message):
    settings = (
        class_input(history_of("fluid", parse("1"), np.empty(0)), PLANCK, solver().shared) | change
    )
    with pytest.raises(ModelError, match=message):
        solver().run(settings)


def test_a_model_that_outlasts_the_time_limit_fails_with_the_reason(fast):
    result = ClassEngine(fast, solver(time_limit=0.5), fast.data).fit(parse("a - D"))
    assert result["status"] == Status.FAILED
    assert b"class_time_limit" in result["reason"][0]
    assert np.isfinite(result["chi2_fast"])


def test_class_never_enters_the_workers_process_so_it_cannot_leak_there():
    code = """
import sys, pytest
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.errors import ModelError
assert pytest.raises(ModelError, ClassSolver({}, 60).run, {"h": "tall"})
assert "classy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_two_first_runs_share_a_cache_with_an_awkward_path_and_need_no_network(tmp_path):
    archives = class_build.SOURCE.get().parent
    CARRIER.get()
    environment = os.environ | {
        "COSMOGEN_ESR_CACHE": "~/mon cache é",
        "HOME": str(tmp_path),
        "PIP_NO_INDEX": "1",
    }
    installs = [
        subprocess.Popen([*COMMAND, "install", "--from", archives], env=environment)
        for _ in range(2)
    ]
    assert [install.wait() for install in installs] == [0, 0]
    [build] = (tmp_path / "mon cache é" / "class").glob("*/class")
    child = [sys.executable, "-m", "cosmogen_esr.engines.class_child", build.parent]
    settings = class_input(history_of("fluid", parse("1"), np.empty(0)), PLANCK, solver().shared)
    ran = subprocess.run(
        child, input=json.dumps(settings).encode(), capture_output=True, check=True
    )
    assert pickle.loads(ran.stdout[1:])["sigma8"] == pytest.approx(ours("1", PLANCK)[SIGMA8])


def test_a_crash_is_the_models_fault_and_an_interrupt_is_not():
    with pytest.raises(ModelError, match="SIGSEGV"):
        raise_if_signalled("CLASS", -signal.SIGSEGV, 1)
    with pytest.raises(InterruptedError):
        raise_if_signalled("CLASS", -signal.SIGINT, 1)


def test_a_compiler_that_fails_is_named_with_its_log(tmp_path, monkeypatch):
    archive = class_build.SOURCE.get()
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path))
    monkeypatch.setenv("CC", "false")
    monkeypatch.setenv("CXX", "false")
    with pytest.raises(InputError, match=r"did not compile.*\.log"):
        class_build.ensure_class(archive.parent)
    assert not class_build.class_folder().exists()


@pytest.mark.slow
def test_a_fit_outside_the_calibrated_range_ends_at_class_own_minimum(fast):
    formula = parse("a*a")
    assert not fast.fit(formula)["trusted"]
    engine = ClassEngine(fast, solver(), fast.data)
    best = engine.fit(formula)
    point = point_of(fast.campaign, best)
    for name, step in [("h", 1e-3), ("omega_cdm", 3e-4), ("omega_cdm", -3e-4)]:
        moved = engine.evaluate(formula, {**point, name: point[name] + step})
        assert moved["chi2"] > best["chi2"] - 1
