"""From a history and a point to the few inputs in which every observable is linear."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cosmogen_esr.arrays import FloatArray, IntArray, Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel, kernel
from cosmogen_esr.cosmology import background
from cosmogen_esr.cosmology.background import EARLY_NODES, HUBBLE_LENGTH, LATE_ROOTS, Expansion
from cosmogen_esr.cosmology.parameters import INDEX, NAMES
from cosmogen_esr.engines.features import copy_parameters, measure
from cosmogen_esr.engines.response import (
    FEATURES,
    MOST_TERMS,
    Polynomial,
    fill_terms,
    sigma8_scale,
    spectrum_scale,
)
from cosmogen_esr.expressions import elementary
from cosmogen_esr.likelihoods.curves import CURVE, fill_curves
from cosmogen_esr.likelihoods.observables import (
    CURVES,
    ROOTS,
    SCALARS,
    SIZE,
    Scalars,
    interpolation,
)
from cosmogen_esr.likelihoods.vectors import dot

# The inputs are the terms, the scalars, the curves at the background's nodes, 1 and the point.
SCALAR = Scalars(*range(MOST_TERMS, MOST_TERMS + len(SCALARS)))
_LATE = len(LATE_ROOTS)
_TODAY = len(background.NODES) - 1
_FIRST_CURVE = SCALAR[-1] + 1
_ONE = _FIRST_CURVE + len(CURVES) * _LATE
_POINT = _ONE + 1
INPUTS = _POINT + len(NAMES)
_INVERSE_SPAN = 1 / np.append(1 - LATE_ROOTS[:-1], 1)

_WORK = np.dtype(
    [
        ("inputs", np.float64, INPUTS),
        ("features", np.float64, FEATURES),
        ("radial", np.float64, _LATE),
        ("transverse", np.float64, _LATE),
        ("curves", np.float64, (len(CURVES), _LATE)),
        # What is needed. The other inputs stay 0.
        ("spans", np.int64, (len(CURVES), 2)),
        ("first_node", np.int64),
        ("needs_response", np.bool_),
        ("needs_r_drag", np.bool_),
    ],
    align=True,
)


class Predictor(NamedTuple):
    polynomial: Polynomial
    expansion: Expansion
    work: Record


def new_predictor(polynomial: Polynomial, neutrino_mass: float, needed: IntArray) -> Predictor:
    """Return a predictor that computes at least these inputs."""
    is_needed = np.isin(np.arange(INPUTS), needed)
    curves = is_needed[_FIRST_CURVE:_ONE].reshape(len(CURVES), _LATE)
    spans = np.column_stack([curves.argmax(axis=1), _LATE - curves[:, ::-1].argmax(axis=1)])
    spans[~curves.any(axis=1)] = _LATE
    over_r_drag = [CURVE.DM_over_rs, CURVE.DH_over_rs, CURVE.DV_over_rs]
    from_response = [*range(MOST_TERMS), SCALAR.sigma8, SCALAR.S8]
    work = new_record(
        _WORK,
        spans=spans,
        first_node=spans.min(),
        needs_response=is_needed[from_response].any() or curves[CURVE.fsigma8].any(),
        needs_r_drag=is_needed[SCALAR.r_drag] or curves[over_r_drag].any(),
    )
    work.inputs[_ONE] = 1
    return Predictor(polynomial.copy(), background.new_expansion(neutrino_mass), work)


def basis_of(spectra: FloatArray, correction: FloatArray | None = None) -> sparse.csr_array:
    """Return [observable, input], given the spectra of each term, and of 1 and the point."""
    every_node = interpolation(LATE_ROOTS, ROOTS)
    edges = interpolation(LATE_ROOTS[::2], ROOTS) @ sparse.eye_array(_LATE, format="csr")[::2]
    blocks = [
        sparse.csr_array(np.pad(spectra, ((0, 0), (0, MOST_TERMS - spectra.shape[1])))),
        sparse.eye_array(len(SCALARS)),
        *(edges if name == "fsigma8" else every_node for name in CURVES),
    ]
    tail = np.zeros((SIZE, INPUTS - _ONE)) if correction is None else correction
    parts = [sparse.block_diag(blocks, format="csr"), sparse.csr_array(tail)]
    return sparse.csr_array(sparse.hstack(parts, format="csr"))


@kernel
def predict(density: FloatArray, point: FloatArray, predictor: Predictor) -> None:
    """Fill in the inputs, for a `HISTORY`."""
    expansion, work, inputs = predictor.expansion, predictor.work, predictor.work.inputs
    h, omega_b = point[INDEX.h], point[INDEX.omega_b]
    matter = omega_b + point[INDEX.omega_cdm]
    background.expand(density, h, matter, expansion)
    if expansion.is_split and _empties(point[INDEX.omega_cdm], expansion):
        h = math.nan
        for i in range(len(expansion.rate)):
            expansion.rate[i] = math.nan
        for i in range(len(expansion.distance)):
            expansion.distance[i] = math.nan
    inputs[SCALAR.H0] = 100 * h
    inputs[SCALAR.Omega_m] = (matter + expansion.omega_nu + expansion.gained[_TODAY]) / h**2
    inputs[SCALAR.omega_b] = omega_b
    if work.needs_r_drag:
        inputs[SCALAR.r_drag] = background.drag_horizon(omega_b, expansion)
    if work.needs_response:
        measure(point, expansion, work.features)
    if work.first_node < _LATE:
        _trace_curves(expansion, work)
    respond(point, predictor)


@inline_kernel
def shares_background(point: FloatArray, predictor: Predictor) -> bool:
    """Return whether a point differs from the latest only in what the background ignores."""
    latest, is_shared = predictor.work.inputs[_POINT:], True
    for i in (INDEX.h, INDEX.omega_cdm, INDEX.omega_b):
        is_shared &= point[i] == latest[i]
    return is_shared


@inner_kernel
def respond(point: FloatArray, predictor: Predictor) -> None:
    """Do a `predict` of the latest history, at a point that `shares_background`."""
    work, inputs, features = predictor.work, predictor.work.inputs, predictor.work.features
    inputs[SCALAR.A_planck] = point[INDEX.A_planck]
    for i in range(len(NAMES)):
        inputs[_POINT + i] = point[i]
    if not work.needs_response:
        return
    copy_parameters(point, features)
    fill_terms(features, predictor.polynomial, inputs)
    sigma8 = sigma8_scale(features) * elementary.exp(dot(predictor.polynomial.sigma8, inputs))
    inputs[SCALAR.sigma8] = sigma8
    inputs[SCALAR.S8] = sigma8 * math.sqrt(inputs[SCALAR.Omega_m] / 0.3)
    scale, matter = spectrum_scale(point), point[INDEX.omega_b] + point[INDEX.omega_cdm]
    for term in range(predictor.polynomial.terms):
        inputs[term] *= scale
    for i in range(work.spans[CURVE.fsigma8, 0], work.spans[CURVE.fsigma8, 1]):
        rate = background.growth_rate(i // 2, matter, predictor.expansion)  # only edges are read
        inputs[_FIRST_CURVE + CURVE.fsigma8 * _LATE + i] = sigma8 * rate


@inline_kernel
def _empties(omega_cdm: float, expansion: Expansion) -> bool:
    """Return whether the vacuum takes all of the cold dark matter."""
    is_empty = False
    for i in range(len(expansion.gained)):
        is_empty |= expansion.gained[i] < (background.LEAST_CDM - 1) * omega_cdm
    return is_empty


@inline_kernel
def _trace_curves(expansion: Expansion, work: Record) -> None:
    """Fill in all but fσ₈."""
    for i in range(work.first_node, _LATE):
        work.radial[i] = HUBBLE_LENGTH / 2 * expansion.rate[EARLY_NODES + i]
        work.transverse[i] = HUBBLE_LENGTH * background.distance_to(i, expansion) * _INVERSE_SPAN[i]
    work.transverse[_LATE - 1] = 2 * work.radial[_LATE - 1]
    fill_curves(work.radial, work.transverse, work.inputs[SCALAR.r_drag], work.spans, work.curves)
    for curve in range(len(CURVES)):
        for i in range(work.spans[curve, 0], work.spans[curve, 1]):
            work.inputs[_FIRST_CURVE + curve * _LATE + i] = work.curves[curve, i]
