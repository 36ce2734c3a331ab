"""The curves among the observables, from a background. Every engine goes through this."""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import kernel
from cosmogen_esr.expressions import elementary
from cosmogen_esr.likelihoods.observables import CURVES, ROOTS, Curves

CURVE = Curves(*range(len(CURVES)))
LIGHT_SPEED = 299792.458  # km/s
_MAGNITUDES = 5 / math.log(10)


@kernel
def fill_curves(
    radial: FloatArray, transverse: FloatArray, r_drag: float, spans: IntArray, out: FloatArray
) -> None:
    """Fill in all but fσ₈, each on its span of nodes, from c/(H s³) and D_M/(1 − s) in Mpc."""
    for i in range(np.uint64(spans[CURVE.H, 0]), np.uint64(spans[CURVE.H, 1])):
        out[CURVE.H, i] = LIGHT_SPEED / radial[i]
    for curve, length in ((CURVE.DM_over_rs, transverse), (CURVE.DH_over_rs, radial)):
        for i in range(np.uint64(spans[curve, 0]), np.uint64(spans[curve, 1])):
            out[curve, i] = length[i] * (1 / r_drag)
    for i in range(np.uint64(spans[CURVE.DV_over_rs, 0]), np.uint64(spans[CURVE.DV_over_rs, 1])):
        volume = elementary.exp(elementary.log(transverse[i] ** 2 * radial[i]) * (1 / 3))
        out[CURVE.DV_over_rs, i] = volume * (1 / r_drag)
    for i in range(np.uint64(spans[CURVE.mu, 0]), np.uint64(spans[CURVE.mu, 1])):
        out[CURVE.mu, i] = _MAGNITUDES * elementary.log(transverse[i])


def curves_from(
    hubble: FloatArray, distance: FloatArray, fsigma8: FloatArray, r_drag: float
) -> FloatArray:
    """Return the curves' part of the vector, given H in km/s/Mpc and D_M in Mpc at `ROOTS`."""
    radial = LIGHT_SPEED / (hubble * ROOTS**3)
    transverse = np.append(distance[:-1] / (1 - ROOTS[:-1]), 2 * radial[-1])
    curves = np.empty((len(CURVES), len(ROOTS)))
    fill_curves(radial, transverse, r_drag, np.tile([0, len(ROOTS)], (len(CURVES), 1)), curves)
    curves[CURVE.fsigma8] = fsigma8 / ROOTS**2
    return curves.ravel()
