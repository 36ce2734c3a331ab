import classy
import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp

from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.background import A_STAR, NODES, photons_and_neutrinos

MATTER, H, MASS = 0.1425, 0.7, 0.06
OMEGA_NU = background.new_expansion(MASS).omega_nu
HISTORIES = {
    "constant": lambda a: a * 0 + 1,
    "steepest phantom": lambda a: a**6,
    "pole just ahead": lambda a: 0.17 / (1.17 - a),
    "tracker": lambda a: 0.99 + 0.01 / a**3,
}


def expanded(density):
    expansion = background.new_expansion(MASS)
    background.expand(density(NODES), H, MATTER, expansion)
    background.grow(MATTER, expansion)
    return expansion


def hubble(a, density):
    light = photons_and_neutrinos(np.array([a, 1.0]), MASS)
    return np.sqrt(MATTER / a**3 + light[0] / a**4 + (H**2 - MATTER - light[1]) * density(a))


@pytest.mark.parametrize("density", HISTORIES.values(), ids=HISTORIES)
def test_distance_to_last_scattering_matches_adaptive_quadrature(density):
    expected = quad(lambda a: 1 / (a * a * hubble(a, density)), A_STAR, 1, epsrel=1e-10, limit=200)
    assert expanded(density).distance[0] == pytest.approx(expected[0], rel=1e-5)


@pytest.mark.parametrize("density", HISTORIES.values(), ids=HISTORIES)
def test_growth_matches_an_adaptive_integration(density):
    def grown(density):
        def slopes(ln_a, y):
            a = np.exp(ln_a)
            rate = hubble(a, density)
            return y[1] / (a * a * rate), 1.5 * (MATTER + OMEGA_NU) * y[0] / (a * rate)

        equality = photons_and_neutrinos(np.array([1e-6]), MASS)[0] / (MATTER + OMEGA_NU)
        start = A_STAR + 2 / 3 * equality, A_STAR**3 * hubble(A_STAR, density)
        return solve_ivp(slopes, (np.log(A_STAR), 0), start, rtol=1e-9, atol=1e-15).y[0, -1]

    # The ratio is what matters: the calibration absorbs any factor that all models share,
    # and the first steps' error for a tracker, which is linear in its early share.
    constant = HISTORIES["constant"]
    ratio = expanded(density).growth[-1] / expanded(constant).growth[-1]
    tolerance = 1e-3 if density is HISTORIES["tracker"] else 2e-4
    assert ratio == pytest.approx(grown(density) / grown(constant), rel=tolerance)


def test_radiation_and_neutrino_densities_are_the_textbook_ones():
    assert pytest.approx(2.4730e-5, rel=1e-4) == background.OMEGA_GAMMA
    assert pytest.approx(0.06 / 93.14, rel=1e-3) == OMEGA_NU
    early = photons_and_neutrinos(np.array([1e-9]), MASS)[0] / background.OMEGA_GAMMA
    assert (early - 1) / (7 / 8 * (4 / 11) ** (4 / 3)) == pytest.approx(3.046, abs=1e-3)


@pytest.mark.parametrize(
    ("omega_b", "omega_cdm", "mass", "w"),
    [
        (0.0224, 0.12, 0.06, -1),
        (0.012, 0.4, 0.06, -1),
        (0.03, 0.02, 0.9, -1),
        (0.022, 0.11, 0.06, -0.2),
    ],
    ids=["Planck", "dense", "thin, with heavy neutrinos", "early dark energy"],
)
def test_the_drag_horizon_matches_stock_class(omega_b, omega_cdm, mass, w):
    solver, expansion = classy.Class(), background.new_expansion(mass)
    solver.set(h=H, omega_b=omega_b, omega_cdm=omega_cdm, N_ur=2.0328, N_ncdm=1, m_ncdm=mass)
    solver.set(Omega_Lambda=0, w0_fld=w)
    solver.compute(["thermodynamics"])
    background.expand(NODES ** (-3.0 * (1 + w)), H, omega_b + omega_cdm, expansion)
    assert background.drag_horizon(omega_b, expansion) == pytest.approx(solver.rs_drag(), rel=1e-4)
