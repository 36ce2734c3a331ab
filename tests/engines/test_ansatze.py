"""`quintessence` and `coupled` in our CLASS: against stock CLASS and SciPy."""

import classy
import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from cosmogen_esr.cosmology.background import HUBBLE_LENGTH
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines.class_child import outputs_of
from cosmogen_esr.engines.class_solver import (
    ClassSolver,
    class_input,
    observables_from,
    shared_input,
)
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables
from cosmogen_esr.likelihoods.observables import position
from tests.cosmology.vacuum import constant_coupling, integrated
from tests.support import engine_of

pytestmark = pytest.mark.slow


def outputs(ansatz, text, cosmology=PLANCK, with_spectra=True, **more):
    solver = ClassSolver(shared_input("ppf", 0.06, with_spectra) | more, 600)
    history = history_of(ansatz, parse(text), np.full(3, np.nan))
    return solver.run(class_input(history, cosmology, solver.shared))


def planck_chi2(found):
    planck = [x for name, x in engine_of("desi").data.fitted.items() if name.startswith("planck")]
    return chi2_of_observables(planck, observables_from(found, 1.0)).sum()


def at(found, name, a):
    return CubicSpline(-np.log1p(found["z"]), found[name])(np.log(a))


def test_an_exponential_potential_matches_stock_class_s_scalar_field():
    cosmology, slope, stock = PLANCK._replace(h=0.63), 1.0, classy.Class()
    start = -np.log(1.3e-7) / slope  # so that its shooting, for V = (1 + A) exp(−λφ), starts near
    stock.set(
        {"output": "tCl,pCl,lCl,mPk", "lensing": "yes", "l_max_scalars": 2508},
        **{"non_linear": "halofit", "N_ur": 2.0328, "N_ncdm": 1, "m_ncdm": 0.06},
        **{name: getattr(cosmology, name) for name in cosmology._fields[:5]},
        **{"ln_A_s_1e10": cosmology.logA, "Omega_Lambda": 0, "Omega_fld": 0, "Omega_scf": -1},
        **{"scf_parameters": f"{slope}, 0, 0, 0, {start}, 0", "attractor_ic_scf": "no"},
        **{"scf_tuning_index": 2, "tol_shooting_deltax": 1e-7},
    )
    stock.compute()
    ours, expected = outputs("quintessence", f"exp(-{slope}*phi)", cosmology), outputs_of(stock)
    a = np.geomspace(0.01, 1, 50)
    miss = np.abs(at(ours, "H", a) / at(expected, "H", a) - 1).max()
    print(f"H is off by {miss:.1e}; χ² is {planck_chi2(ours):.2f} for {planck_chi2(expected):.2f}")
    assert miss < 1e-4
    assert planck_chi2(ours) == pytest.approx(planck_chi2(expected), abs=1)


def test_no_coupling_and_a_flat_potential_are_lambda_cdm():
    models = ("fluid", "1"), ("coupled", "0"), ("quintessence", "1")
    expected, *found = (planck_chi2(outputs(*model)) for model in models)
    print(f"χ² differs by {np.subtract(found, expected)}")
    assert found == pytest.approx([expected] * 2, abs=0.05)


def test_a_constant_coupling_has_its_closed_form_in_class():
    found = outputs("coupled", "-0.6", with_spectra=False)
    hubble = constant_coupling(-0.6, 1 / (1 + found["z"][::50]))[0]
    miss = np.abs(HUBBLE_LENGTH * found["H"][::50] / hubble - 1).max()
    print(f"H is off by {miss:.1e}")
    assert miss < 1e-6


def test_class_s_perturbations_grow_as_the_growth_equation_says():
    """The neutrino is in the expansion of both, and does not cluster on this scale."""
    found = outputs("coupled", "0.3 - 2*a*a", with_spectra=False, z_max_pk=4)
    a = np.linspace(0.25, 1, 16)
    expected, scale = integrated(lambda a: 0.3 - 2 * a * a, a), np.searchsorted(found["k"], 0.5)
    power = CubicSpline(-np.log1p(found["power_z"]), np.log(found["power"][scale]))(np.log(a))
    misses = [
        np.abs(np.exp((power - power[-1]) / 2) / expected.growth - 1).max(),
        np.abs(at(found, "growth", a) / expected.growth - 1).max(),
        np.abs(at(found, "growth_rate", a) / expected.rate - 1).max(),
    ]
    print(f"P(k), D and the velocity's rate are off by {misses}")
    assert max(misses) < 2e-3


@pytest.mark.parametrize("text", ["1 + log(1.0000001 - a)", "1/(exp(a**-2.6) - 2.605)"])
def test_class_resolves_an_exchange_that_is_abrupt_today(text):
    """The fast engine integrates δρ, which the exchange leaves alone, and CLASS integrates δ."""
    fast, history = engine_of("coupled"), history_of("coupled", parse(text), np.full(3, np.nan))
    expected = fast.observables(history, PLANCK)[position("sigma8")]
    assert outputs("coupled", text)["sigma8"] == pytest.approx(expected, rel=5e-4)
