"""A scalar field's history, against SciPy's integration of the Klein-Gordon equation."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.fluid import DENSE_GRID
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.cosmology.pretest import Criteria, pretest
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.protocol import parameter_names
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.expressions.space import Prior

COSMOLOGY = PLANCK._replace(h=0.62)  # Ω_m = 0.37, far from where a history is judged
MATTER = COSMOLOGY.omega_b + COSMOLOGY.omega_cdm
LATE = DENSE_GRID > 0.01


def history(text, start):
    return history_of("quintessence", parse(text), np.array([np.nan, np.nan, start]))


def integrated(potential, slope, start, height, mass):
    """Return ρ and w in cosmic time's variables, from a potential of this height at the start."""
    ln_a = np.linspace(-14, 0, 300)
    light = CubicSpline(ln_a, background.photons_and_neutrinos(np.exp(ln_a), mass))
    factor = height / potential(start)

    def rates(time, state):
        phi, speed = state
        others = MATTER * np.exp(-3 * time) + light(time) * np.exp(-4 * time)
        hubble = np.sqrt((others + factor * potential(phi) + speed**2 / 2) / 3)
        return speed / hubble, -3 * speed - factor * slope(phi) / hubble

    times = np.log(DENSE_GRID[LATE])
    phi, speed = solve_ivp(rates, (-14, 0), [start, 0], "DOP853", times, rtol=1e-8, atol=1e-11).y
    density = factor * potential(phi) + speed**2 / 2
    return density, speed**2 / density - 1


@pytest.mark.parametrize(
    ("text", "potential", "slope", "start", "mass"),
    [
        ("exp(-phi)", lambda x: np.exp(-x), lambda x: -np.exp(-x), 0.0, 0.06),
        ("exp(-phi)", lambda x: np.exp(-x), lambda x: -np.exp(-x), 0.0, 0.6),
        ("1/phi**2", lambda x: x**-2, lambda x: -2 * x**-3, 0.1, 0.06),
        ("0.3 + phi**2", lambda x: 0.3 + x * x, lambda x: 2 * x, 0.5, 0.06),
        ("1 + cos(4*phi)", lambda x: 1 + np.cos(4 * x), lambda x: -4 * np.sin(4 * x), 0.03, 0.06),
    ],
    ids=["thawing", "heavy neutrino", "tracking", "through zero", "hilltop"],
)
def test_the_field_closes_its_own_universe_as_scipy_has_it(text, potential, slope, start, mass):
    judged, expansion = history(text, start), background.new_expansion(mass)
    own, dark = judged.at(COSMOLOGY, mass), background.dark_energy_today(0.62, MATTER, expansion)
    density, w = integrated(potential, slope, start, dark * own.density[0], mass)
    np.testing.assert_allclose(dark * own.density[LATE], density, rtol=1e-4)
    np.testing.assert_allclose(own.w[LATE], w, atol=1e-4)
    # The fast engine reads every Ω_m from the one path.
    background.expand(judged.at_background_nodes, 0.62, MATTER, expansion)
    rate = expansion.rate.copy()
    exact = own.density[np.searchsorted(DENSE_GRID, background.NODES)]
    background.expand(exact, 0.62, MATTER, expansion)
    np.testing.assert_allclose(rate, expansion.rate, rtol=1e-4)


@pytest.mark.parametrize("text", ["1", "phi/phi", "-3"])
def test_a_flat_potential_is_a_constant_density(text):
    flat = history(text, 2.0).at(COSMOLOGY, 0.06)
    np.testing.assert_allclose([flat.density, -flat.w], 1, atol=1e-12)


def test_w_may_approach_one():
    assert history("1 + 1e6*exp(-phi**4)", 1.0).w.max() > 0.95


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("1/phi", Verdict.VIABLE),
        ("phi", Verdict.NEGATIVE_POTENTIAL),
        ("sqrt(phi)", Verdict.SINGULAR_POTENTIAL),
        ("1 + 1000*phi**2", Verdict.OSCILLATES),
        ("exp(10*phi)", Verdict.NO_CLOSURE),
    ],
)
def test_the_pretest_says_why_it_rejects_a_potential(text, verdict):
    priors, criteria = [Prior(0.1, 0.1, False)] * 3, Criteria((-3.0, 1.0), 100.0, 1e-3, (-3.0, 1.0))
    assert Verdict(pretest("quintessence", parse(text), priors, criteria)["reason"][0]) == verdict


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("exp(-D*phi)", ("D",)),
        ("D**phi/exp(phi)", ("D",)),
        ("phi/phi", ()),
        ("phi", ("phi_i",)),
        ("exp(D*phi*phi)", ("D", "phi_i")),
    ],
)
def test_the_start_is_a_parameter_unless_it_drops_out(text, names):
    assert parameter_names(parse(text)) == names


@pytest.mark.parametrize(
    ("ansatz", "text", "message"),
    [
        ("quintessence", "a", "written in phi, not in a"),
        ("fluid", "phi", "written in a, not in phi"),
        ("quintessence", "a*phi", "one variable"),
        ("quintessence", "phi + D3", "phi_i takes its place"),
    ],
)
def test_a_formula_of_another_ansatz_is_refused(ansatz, text, message):
    with pytest.raises(InputError, match=message):
        history_of(ansatz, parse(text), np.ones(3))
