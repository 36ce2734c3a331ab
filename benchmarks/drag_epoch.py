"""Refit `DRAG` in cosmology/background.py to stock CLASS, and print its errors.

Usage: python benchmarks/drag_epoch.py
"""

import numpy as np
from classy import Class
from scipy.stats import qmc

from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.parameters import N_UR, NEUTRINO_MASS

DEGREE = len(background.DRAG) - 1


def sample(omega_b, omega_cdm):
    """Return the polynomial's two variables, and the value that it should have."""
    solver, matter = Class(), omega_b + omega_cdm
    h = np.sqrt(matter / 0.3)
    solver.set(h=h, omega_b=omega_b, omega_cdm=omega_cdm, N_ur=N_UR, N_ncdm=1, m_ncdm=NEUTRINO_MASS)
    solver.set(reio_parametrization="reio_none")
    solver.compute(["thermodynamics"])
    expansion = background.new_expansion(NEUTRINO_MASS)
    background.expand(np.ones(len(background.NODES)), h, matter, expansion)
    horizon = background.sound_horizon(omega_b, expansion) * background.HUBBLE_LENGTH
    return *background.drag_variables(omega_b, expansion), np.log(solver.rs_drag() / horizon)


def main():
    wide = qmc.scale(qmc.Sobol(2, rng=0).random(128), *np.log([[0.0075, 0.005], [0.033, 0.9]]))
    usual = qmc.scale(qmc.Sobol(2, rng=1).random(64), *np.log([[0.018, 0.07], [0.026, 0.2]]))
    x, y, wanted = np.array([sample(*pair) for pair in np.exp([*wide, *usual])]).T
    is_kept = np.add.outer(*[np.arange(DEGREE + 1)] * 2) <= DEGREE
    terms = np.polynomial.polynomial.polyvander2d(x, y, [DEGREE] * 2)[:, is_kept.ravel()]
    weight = np.repeat([1, 10], [len(wide), len(usual)])
    coefficients = np.zeros(is_kept.shape)
    coefficients[is_kept] = np.linalg.lstsq(terms * weight[:, None], wanted * weight)[0]
    errors = np.abs(terms @ coefficients[is_kept] - wanted)
    print(*coefficients.round(7).tolist(), sep=",\n")
    print(
        f"largest error: {errors.max():.1e}; near Planck's values: {errors[len(wide) :].max():.1e}"
    )


if __name__ == "__main__":
    main()
