"""The `fluid` and `eos` ansätze, whose formula is the density or w itself."""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.compiled import inline_kernel
from cosmogen_esr.cosmology.space import EOS
from cosmogen_esr.expressions import elementary
from cosmogen_esr.expressions.evaluation import Workspace
from cosmogen_esr.expressions.jets import rescaled

_LARGEST_W = 1e100
_LARGEST_LOG_F = 1e10  # beyond it, ln f has too few digits left to show how it changes


@inline_kernel
def fill_history(
    ansatz: int, f: Workspace, steps: FloatArray, density: FloatArray, w: FloatArray
) -> bool:
    """Return whether enough digits are left. `steps` are those of ln a between the nodes."""
    return _from_w(f, steps, density, w) if ansatz == EOS else _from_density(f, density, w)


@inline_kernel
def fill_doubts(
    ansatz: int,
    f: Workspace,
    steps: FloatArray,
    w: FloatArray,
    mean: FloatArray,
    first: int,
    doubt: FloatArray,
) -> None:
    """Say how wrong the change of ln ρ up to each node is, given the mean w that it implies.

    Where w comes from ρ, the two disagree if rounding has swallowed the change. Where ρ comes from
    w, slopes that do not explain the change in w show that it varies between the nodes.
    """
    for i in range(np.uint64(first), np.uint64(len(w))):
        before = i - np.uint64(1)
        change = w[i] - w[before]
        if ansatz == EOS:
            miss = min(abs((f.first[before] + f.first[i]) / 2 * steps[before] - change), 1.0)
        else:
            miss = 3 * (abs(mean[i] - (w[i] - change / 2)) - abs(change) / 2)
        doubt[i] = miss * steps[before] if 0 < miss < math.inf else 0.0


@inline_kernel
def slope_of_w(ansatz: int, f: Workspace, i: int) -> float:
    """Return dw/dln a at a node."""
    if ansatz == EOS:
        return float(f.first[i]) if f.log_scale[i] == 0 else 0.0
    return float((f.second[i] / f.value[i] - (f.first[i] / f.value[i]) ** 2) / 3)


@inline_kernel
def _known_from(values: FloatArray) -> int:
    """Return the node from which all values are known, or -1 if any but the earliest is not."""
    first, unknown = 0, 0
    for i in range(len(values)):
        unknown += math.isnan(values[i])
    while first < unknown and math.isnan(values[first]):
        first += 1
    return first if first == unknown < len(values) else -1


@inline_kernel
def _from_density(f: Workspace, density: FloatArray, w: FloatArray) -> bool:
    """The `fluid` ansatz: ρ = A / f (CosmoGen Eqs. 3, 6 and 1)."""
    today, scale_today = f.value[-1], f.log_scale[-1]
    for i in range(len(w)):
        inverse = 1 / f.value[i]
        density[i] = today * inverse
        w[i] = f.first[i] * inverse * (1 / 3) - 1
    for i in range(f.loaded[0].scaled_nodes):
        density[i] = rescaled(density[i], scale_today, f.log_scale[i])
    first = _known_from(density)
    # Where cancellation hides the earliest nodes, f is its leading power of a.
    for i in range(first):
        w[i] = w[first]
        density[i] = density[first] * (f.grid[first] / f.grid[i]) ** (3 * (1 + w[i]))
    return first >= 0 and abs(scale_today) < _LARGEST_LOG_F


@inline_kernel
def _from_w(f: Workspace, steps: FloatArray, density: FloatArray, w: FloatArray) -> bool:
    """The `eos` ansatz: w = f, and d ln ρ/d ln a = −3(1 + w)."""
    is_known = plain_values(f, w)
    for i in range(len(steps)):
        mean = mean_of_cubic(w[i], w[i + 1], f.first[i] * steps[i], f.first[i + 1] * steps[i])
        density[i] = 3 * (1 + mean) * steps[i]
    density[len(steps)] = logarithm = 0.0
    for i in range(len(steps) - 1, -1, -1):
        logarithm += density[i]
        density[i] = logarithm
    for i in range(len(w)):
        density[i] = elementary.exp(density[i])
    return is_known


@inline_kernel
def plain_values(f: Workspace, out: FloatArray) -> bool:
    """Give f without its scale, and constant where cancellation hides the earliest nodes."""
    for i in range(len(out)):
        scale = 1.0 if f.log_scale[i] == 0 else (_LARGEST_W if f.log_scale[i] > 0 else 0.0)
        out[i] = f.value[i] * scale
    first = _known_from(out)
    for i in range(first):
        out[i], f.first[i] = out[first], 0.0
    return first >= 0


@inline_kernel
def mean_of_cubic(left: float, right: float, left_slope: float, right_slope: float) -> float:
    """Return the mean of the cubic with these ends. A slope at one end alone cannot rule it."""
    most = 3 * abs(right - left) + min(abs(left_slope), abs(right_slope))
    bulge = min(max(left_slope, -most), most) - min(max(right_slope, -most), most)
    return (left + right) / 2 + (bulge * (1 / 12) if abs(bulge) < math.inf else 0.0)
