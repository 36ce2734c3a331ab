"""ρ(a) and w(a) of a model whose history has to be integrated. It loads the kernels."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology.background import new_expansion
from cosmogen_esr.cosmology.fluid import DENSE_GRID, Universe
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import NEUTRINO_MASS
from cosmogen_esr.cosmology.space import AnsatzName
from cosmogen_esr.engines.protocol import formula_values, parameter_names
from cosmogen_esr.errors import InputError, ModelError
from cosmogen_esr.expressions.parsing import parse


def solved_values(
    quantity: Literal["w", "rho"],
    text: str,
    ansatz: AnsatzName,
    point: Mapping[str, float],
    derived: Mapping[str, float],
    a: ArrayLike,
) -> FloatArray:
    """Return values from a = 1e-14 to 1, and else NaN. Without a fitted Ω_m, it is Planck's."""
    formula, a = parse(text), np.asarray(a, np.float64)
    if missing := [name for name in parameter_names(formula) if name not in point]:
        raise InputError(f"this row has no fitted {missing[0]}. Give one, as in {missing[0]}=0.5.")
    try:
        history = history_of(ansatz, formula, formula_values(formula, point))
        if history.in_universe and "Omega_m" in derived:
            h = derived["H0"] / 100
            matter = derived["Omega_m"] * h * h - new_expansion(NEUTRINO_MASS).omega_nu
            history = history.in_universe(Universe(h, matter))
    except ModelError:
        return np.full(a.shape, np.nan)[()]
    curves = {
        "w": (history.w, history.w_slope),
        "rho": (np.log(history.density), -3 * (1 + history.w)),
    }
    spline = CubicHermiteSpline(np.log(DENSE_GRID), *curves[quantity], extrapolate=False)
    with np.errstate(all="ignore"):
        values = np.asarray(spline(np.log(a)), np.float64)
    return (values if quantity == "w" else np.exp(values))[()]
