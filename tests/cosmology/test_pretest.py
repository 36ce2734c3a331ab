import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmogen_esr.cosmology.fluid import DENSE_GRID
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.pretest import PAPER_GRID, Criteria, pretest
from cosmogen_esr.cosmology.probes import probe_values
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.expressions.space import Prior
from tests.support import cpl

PAPER = Criteria(w_range=(-1.5, 0.0), max_penalty=100.0, negligible=0.0, w_limits=(-3.0, 0.0))


def outcome(text, criteria=PAPER, lowest=1e-5):
    return {
        name: x[0]
        for name, x in pretest(
            "fluid", parse(text), [Prior(lowest, 1e3, True)] * 3, criteria
        ).items()
    }


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("D*a - log(D*a)", Verdict.VIABLE),
        ("1", Verdict.VIABLE),
        ("a - D", Verdict.VIABLE),
        ("1/(D + 1/(a*a*a))", Verdict.VIABLE),  # a tracker, whose w rounds to 0
        ("1/(exp(a*a) - 1)", Verdict.VIABLE),  # cancels to nothing at early times
        ("log(a - 2)", Verdict.NOT_REAL),
        ("a - 0.3", Verdict.POLE),
        ("a - 1e-9", Verdict.POLE),  # before the paper's first point
        ("(a - 0.0123)**2", Verdict.POLE),  # f never changes sign
        ("1 + 1e-6/(a - 0.0123)", Verdict.DIVISION),
        ("a**4", Verdict.EARLY),
        ("exp(4*a)", Verdict.W_TOO_HIGH),
        ("a**-7", Verdict.W_TOO_LOW),
        ("1 + 1/(1 + exp(3e4*(a - 0.5004)))", Verdict.W_TOO_LOW),  # a step between all nodes
        ("exp(7/a)", Verdict.W_TOO_LOW),
        ("exp(0.1/a)", Verdict.PENALTY),
    ],
)
def test_each_fault_is_named(text, verdict):
    assert Verdict(outcome(text)["reason"]) == verdict


def test_penalty_is_the_papers_sum_over_w_and_the_sound_speed():
    w = -1.2 - 0.9 * (1 - PAPER_GRID)
    sound_speed_squared = w - 0.9 * PAPER_GRID / (3 * (1 + w))
    outside = [(x < -1.5) | (x > 0) for x in (w, sound_speed_squared)]
    expected = np.abs(w + 1) @ outside[0] + np.abs(sound_speed_squared) @ outside[1]
    assert outcome(cpl(-1.2, -0.9))["pretest/penalty"] == pytest.approx(expected, rel=1e-9)


def test_w_is_ignored_where_dark_energy_is_negligible():
    over_root_a = "a**3*exp(5.1/a**0.5)"  # w = -0.85/√a
    assert outcome(over_root_a)["pretest/penalty"] == pytest.approx(1124, abs=1)
    assert outcome(over_root_a, PAPER._replace(negligible=1e-3))["reason"] == Verdict.VIABLE


@pytest.mark.parametrize(
    "text", ["D**a - a**exp(D)", "a*a**exp(D**D)", "a**exp(a + D**a)", "(D - a)**(exp(D)/a)"]
)
def test_a_window_where_w_just_dips_inside_its_limits_is_found(text):
    assert outcome(text, PAPER._replace(negligible=1e-3))["reason"] == Verdict.VIABLE


@pytest.mark.parametrize("text", ["log(log(a) + 1/log(log(D)))", "log(a**a**D - D)"])
def test_a_formula_that_is_real_at_no_probe_is_looked_at_closely(text):
    assert outcome(text)["reason"] == Verdict.VIABLE


def test_a_window_between_two_probes_is_found():
    assert outcome("a**(1e3*(D - 20))")["reason"] == Verdict.VIABLE
    assert outcome("a**(1e3*(D - 20))", lowest=21)["reason"] != 0


@given(st.floats(-1e3, 1e3), st.floats(1e-6, 1e3))
def test_probes_rise_and_span_the_prior(low, width):
    probes = probe_values(low, low + width, False)
    assert (np.diff(probes) > 0).all()
    assert (probes[0], probes[-1]) == pytest.approx((low, low + width), rel=1e-11)


@given(st.floats(-2, -0.4), st.floats(-1.5, 0.3))
def test_history_of_cpl_is_its_closed_form(w0, wa):
    history, a = history_of("fluid", parse(cpl(w0, wa)), np.empty(0)), DENSE_GRID
    seen = a > 0.01
    density = a ** (-3 * (1 + w0 + wa)) * np.exp(-3 * wa * (1 - a))
    np.testing.assert_allclose(history.density[seen], density[seen], rtol=1e-10)
    np.testing.assert_allclose(history.w[seen], (w0 + wa * (1 - a))[seen], atol=1e-10)
    np.testing.assert_allclose(history.w_slope[seen], -wa * a[seen], atol=1e-10)


def test_a_density_that_underflows_is_floored_for_class():
    history = history_of("fluid", parse("exp(1/a)"), np.empty(0))
    assert (np.log(history.density[0]), history.w[0]) == pytest.approx((-100, -1))


def test_a_pole_has_no_history():
    with pytest.raises(ModelError, match="pole"):
        history_of("fluid", parse("a - D"), np.array([0.5]))


def test_a_density_whose_change_is_lost_between_two_huge_factors_has_no_history():
    with pytest.raises(ModelError, match="resolve"):
        history_of("fluid", parse("exp(a + exp(D))/exp(exp(D))"), np.array([38.0]))
