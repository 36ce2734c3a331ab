"""The interacting vacuum, against its closed form and SciPy's integration."""

import numpy as np
import pytest

from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.background import EARLY_NODES, NODES
from cosmogen_esr.cosmology.fluid import DENSE_GRID
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.parsing import parse
from tests.cosmology.vacuum import MATTER, constant_coupling, integrated


def history(text):
    return history_of("coupled", parse(text), np.empty(0))


def expanded(text):
    expansion = background.new_expansion(0.06)
    background.expand(history(text).at_background_nodes, PLANCK.h, MATTER, expansion)
    background.grow(MATTER, expansion)
    return expansion


def test_no_coupling_is_a_constant_density():
    uncoupled = history("a - a")
    assert (uncoupled.density == 1).all() and (uncoupled.w == -1).all()


@pytest.mark.parametrize("q", [-1.0, 0.3])
def test_a_constant_coupling_has_its_closed_form(q):
    expansion, (hubble, cdm) = expanded(repr(q)), constant_coupling(q, NODES)
    np.testing.assert_allclose(2 / (NODES**1.5 * expansion.rate), hubble, rtol=1e-10)
    np.testing.assert_allclose(PLANCK.omega_cdm + expansion.gained, cdm * NODES**3, rtol=1e-10)


@pytest.mark.parametrize(
    ("text", "f"), [("-2*a**3", lambda a: -2 * a**3), ("0.5 - a", lambda a: 0.5 - a)]
)
def test_the_background_and_the_growth_are_as_scipy_has_them(text, f):
    edges = slice(EARLY_NODES + 20, None, 2)
    expansion, a = expanded(text), NODES[edges]
    expected = integrated(f, a, expansion.omega_nu)
    np.testing.assert_allclose(2 / (a**1.5 * expansion.rate[edges]), expected.hubble, rtol=1e-6)
    contrast = expansion.growth[10:] / expansion.inertia[edges]
    np.testing.assert_allclose(contrast / contrast[-1], expected.growth, rtol=2e-3)
    velocity = expansion.momentum[10:] / (a * a * expected.hubble)
    np.testing.assert_allclose(velocity, expected.rate * expected.growth, rtol=2e-3)


def test_a_chaplygin_gas_is_a_coupling():
    """ρ = √(A + B/a⁶) has the vacuum A/ρ."""
    gas, a = history("3*1e-3/(1e-3 + a**6)"), DENSE_GRID[DENSE_GRID > 0.01]
    vacuum = (-gas.w * gas.density / -gas.w[-1])[DENSE_GRID > 0.01]
    np.testing.assert_allclose(vacuum, np.sqrt(1.001 / (1 + 1e-3 / a**6)), rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "reason"),
    [("3", "cold dark matter goes negative"), ("-3.5", "early"), ("sin(1000*a)", "too fast")],
)
def test_a_coupling_is_rejected_with_its_reason(text, reason):
    with pytest.raises(ModelError, match=reason):
        history(text)


def test_dark_matter_must_stay_positive_in_the_point_s_own_cosmology():
    with pytest.raises(ModelError, match="negative"):
        history("0.8").at(PLANCK._replace(h=0.9), 0.06)


def test_a_spike_that_only_the_last_node_sees_is_refused():
    with pytest.raises(ModelError, match="too fast to resolve"):
        history_of("coupled", parse("60000*a**1e9"), np.empty(0))
