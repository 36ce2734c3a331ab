"""The ansatz w(a) = f."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from cosmogen_esr.cosmology.fluid import COARSE_GRID, DENSE_GRID, judge, new_fluid
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.pretest import Criteria, pretest
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.expressions.evaluation import load
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.expressions.space import Prior

DEFAULTS = Criteria(w_range=(-1.5, 0.0), max_penalty=100.0, negligible=1e-3, w_limits=(-3.0, 0.0))
SIGNED = [Prior(-3, 3, False)] * 3
CURVES = {
    "-0.85/sqrt(a)": lambda a: -0.85 / np.sqrt(a),
    "log(a)": np.log,  # zero today, which a density may not be
    "-1.2 + 0.4*sqrt(1 - a)": lambda a: -1.2 + 0.4 * np.sqrt(1 - a),  # no slope today
    "-1 + 0.3*sin(9*a)": lambda a: -1 + 0.3 * np.sin(9 * a),
    "-0.5 - 0.3/a": lambda a: -0.5 - 0.3 / a,
    "(1 - exp(a*a))/(a*a)": lambda a: -np.expm1(a * a) / (a * a),  # cancels at early times
}


@pytest.mark.parametrize("text", CURVES)
@pytest.mark.parametrize(("grid", "tolerance"), [(COARSE_GRID, 2e-3), (DENSE_GRID, 3e-5)])
def test_the_density_is_the_integral_of_w(text, grid, tolerance):
    formula, w = parse(text), CURVES[text]
    fluid = new_fluid("eos", grid, formula.codes.shape[1])
    load(formula.codes[0], formula.constants, fluid.workspace)
    assert judge(np.empty(0), 1, (-np.inf, np.inf), fluid) == Verdict.VIABLE
    seen = fluid.density * fluid.to_ratio > 1e-5
    expected = [quad(lambda x: 3 + 3 * w(np.exp(x)), np.log(a), 0)[0] for a in grid[seen]]
    np.testing.assert_allclose(np.log(fluid.density[seen]), expected, atol=tolerance)
    np.testing.assert_allclose(fluid.w[seen], w(grid[seen]), atol=1e-6)


@given(st.floats(-2, -0.4), st.floats(-1.5, 0.3))
def test_cpl_has_one_history_in_both_ansaetze(w0, wa):
    eos = history_of("eos", parse("D + D2*(1 - a)"), np.array([w0, wa]))
    fluid = history_of("fluid", parse("a**(3*(1 + D + D2))*exp(-3*D2*a)"), np.array([w0, wa]))
    np.testing.assert_allclose(eos.density, fluid.density, rtol=3e-6)
    np.testing.assert_allclose(eos.w_slope[-150:], fluid.w_slope[-150:], atol=1e-9)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("-1", Verdict.VIABLE),
        ("D/sqrt(a)", Verdict.VIABLE),
        ("D + D2*a + D3*a*a", Verdict.VIABLE),
        ("-1 + 1e4*((D - 1.234)**2 + (D2 + 2.1)**2)", Verdict.VIABLE),  # between all trials
        ("exp(D*a + D2)", Verdict.EARLY),
        ("log(-a - D*D - D2*D2)", Verdict.NOT_REAL),
        ("-4 - D*D - a*D2*D2", Verdict.W_TOO_LOW),
        ("-1 + 0.3*sin(30*a)", Verdict.VIABLE),
        ("-1 + 0.3*sin(1000*a)", Verdict.IMPRECISE),
        ("-1 + 1e-6/(a - 0.3)", Verdict.DIVISION),
    ],
)
def test_the_pretest_names_each_fault(text, verdict):
    assert Verdict(pretest("eos", parse(text), SIGNED, DEFAULTS)["reason"][0]) == verdict


def test_the_pretest_stores_a_probe_for_each_parameter_and_keeps_a_fixed_one():
    priors = [SIGNED[0], Prior(0.5, 0.5, False), SIGNED[0]]
    outcome = pretest("eos", parse("D + D2*a + D3*a*a"), priors, DEFAULTS)
    assert outcome["pretest/D2"] == 0.5
    assert -3 <= outcome["pretest/D"] + 0.5 + outcome["pretest/D3"] <= 0
