"""What the figures of one formula need of the engines."""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology.history import History
from cosmogen_esr.cosmology.parameters import Cosmology
from cosmogen_esr.engines.class_solver import (
    ClassInput,
    ClassSolver,
    class_input,
    observables_from,
)
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.protocol import Point
from cosmogen_esr.engines.structure import ln_primordial, ln_transfer
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.likelihoods.observables import L_MAX, position

WITH_TODAYS_POWER: ClassInput = {"z_max_pk": 0.5}
WAVENUMBERS = np.geomspace(1e-3, 1, 400)  # h/Mpc; nearer the horizon, P(k) depends on the gauge
_TRIED, _CHOSEN = 161, 5


def viable_values(engine: FastEngine, formula: Formulas, point: Point, name: str) -> list[float]:
    """Return a few round values of a parameter, spread over the viable part of its prior."""
    low, high, is_logarithmic = engine.campaign.parameters.prior(name)
    grid = (np.geomspace if is_logarithmic else np.linspace)(low, high, _TRIED)
    found = np.empty(0)
    for digits in range(1, 5):
        decimals = digits - math.ceil(math.log10(high - low))
        values = np.unique(
            [float(f"{x:.{digits}g}") for x in grid] if is_logarithmic else grid.round(decimals)
        )
        values = values[(low <= values) & (values <= high)] + 0.0
        points = {key: np.full(len(values), x) for key, x in point.items()} | {name: values}
        if len(values):
            found = values[engine.evaluate_many(formula, points)["viable"]]
        if len(found) >= _CHOSEN:
            found = found[np.linspace(0, len(found) - 1, _CHOSEN).round().astype(int)]
            break
    return [float(x) for x in found]


def power_and_temperature(
    solver: ClassSolver, history: History, cosmology: Cosmology[float]
) -> tuple[FloatArray, FloatArray]:
    """Run CLASS. Return today's linear P(k) at `WAVENUMBERS`, and the TT spectrum from ℓ = 2."""
    outputs = solver.run(class_input(history, cosmology, solver.shared))
    temperature = observables_from(outputs, 1.0)[position("tt", 2) : position("tt", L_MAX) + 1]
    ln_k = np.log(WAVENUMBERS * cosmology.h)
    ln_variance = ln_transfer(outputs, cosmology, np.ones(1), ln_k)[0] + ln_primordial(
        cosmology, ln_k
    )
    return 2 * math.pi**2 * np.exp(ln_variance) / WAVENUMBERS**3, temperature
