"""Integrate the profiled likelihood over several parameters, by importance sampling.

The proposal is the cloud's trials plus Gaussians, each added where a weight is greatest, so that
it spreads along a curved valley (Raftery & Bao 2010, Biometrics 66, 1162).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from cosmogen_esr.arrays import FloatArray, Record
from cosmogen_esr.compiled import inner_kernel
from cosmogen_esr.cosmology.fluid import Fluid
from cosmogen_esr.cosmology.region import AXES, scale_at, trial_density
from cosmogen_esr.cosmology.scatter import CAPACITY, Cloud, keep
from cosmogen_esr.cosmology.space import ROLLING
from cosmogen_esr.engines.search.cloud import Heights, fit_place
from cosmogen_esr.engines.search.descents import Walker, is_viable, stand_at, take_slopes
from cosmogen_esr.engines.search.profile import Problem, copy

_DRAWS = 16  # from each Gaussian
_REACHES = (0.25, 1.0)  # each centre has one for a valley that bends soon, and one for a long one
_MOST_GAUSSIANS = 128
_WIDENING = 1.5
_LARGEST_SHARE = (0.03, 0.01)  # of the sum, for any one weight; in two dimensions, and in three
_LEAST_SHARE = 0.005  # of the sum, for a Gaussian to be worth its draws

_GAUSSIAN = np.dtype(
    [
        ("centre", np.float64, AXES),
        ("factor", np.float64, (AXES, AXES)),  # Cholesky's, of the inverse covariance
        ("peak", np.float64),  # draws in a unit volume
    ]
)


class Mixture(NamedTuple):
    gaussians: NDArray[np.void]
    normals: FloatArray  # [Gaussian, draw, axis]
    proposal: FloatArray  # draws in a unit volume, around each place of the cloud
    total: FloatArray  # one entry: the integral so far


def new_mixture(cloud: Cloud) -> Mixture:
    half = ndtri(cloud.quantiles[: _MOST_GAUSSIANS * _DRAWS // 2])
    half = half.reshape(_MOST_GAUSSIANS, _DRAWS // 2, -1)
    normals = np.concatenate([half, -half], axis=1)
    return Mixture(np.zeros(_MOST_GAUSSIANS, _GAUSSIAN), normals, np.zeros(CAPACITY), np.zeros(1))


@inner_kernel
def _shape(reach: float, walker: Walker, gaussian: Record) -> None:
    """Follow the posterior around the walk's place. On a slope, it is narrower than JᵀJ says."""
    quadratic, factor, place = walker.quadratic, gaussian.factor, walker.place
    copy(place, gaussian.centre)
    gaussian.peak = _DRAWS
    for k in range(quadratic.count):
        for j in range(k + 1):
            entry = quadratic.normal[k, j] + quadratic.gradient[k] * quadratic.gradient[j] / 4
            entry /= _WIDENING**2
            for i in range(j):
                entry -= factor[k, i] * factor[j, i]
            if j < k:
                factor[k, j] = entry / factor[j, j]
            else:
                limit = min(reach * scale_at(place[k], k, walker.region), 0.3)
                factor[k, k] = math.sqrt(max(entry, 0) + 1 / limit**2)
        gaussian.peak *= factor[k, k] / math.sqrt(2 * math.pi)


@inner_kernel
def _draws_near(place: FloatArray, size: int, gaussian: Record) -> float:
    distance = 0.0
    for j in range(size):
        z = 0.0
        for k in range(j, size):
            z += gaussian.factor[k, j] * (place[k] - gaussian.centre[k])
        distance += z * z
    return float(gaussian.peak * math.exp(-distance / 2)) if distance < 50 else 0.0


@inner_kernel
def _draw(normal: FloatArray, gaussian: Record, place: FloatArray) -> bool:
    """Return whether the new place is inside the prior."""
    size, is_inside = len(normal), True
    for j in range(size - 1, -1, -1):
        offset = normal[j]
        for k in range(j + 1, size):
            offset -= gaussian.factor[k, j] * (place[k] - gaussian.centre[k])
        place[j] = gaussian.centre[j] + offset / gaussian.factor[j, j]
        is_inside &= 0 <= place[j] <= 1
    return is_inside


@inner_kernel
def _weigh(least: float, cloud: Cloud, heights: Heights, mixture: Mixture, fit: Record) -> int:
    """Update the fit's integrals, and return the place whose weight is too great, or -1."""
    total = viable = greatest = 0.0
    heaviest = -1
    for i in range(cloud.region.used):
        behind = heights.chi2[i] - least
        weight = math.exp(-behind / 2) / mixture.proposal[i] if behind < 80 else 0.0
        if heights.is_drawn[i]:
            total, viable = total + weight, viable + 1 / mixture.proposal[i]
        if weight > greatest:
            heaviest, greatest = i, weight
    fit.viable_fraction, fit.occam = min(viable, 1.0), total / viable
    mixture.total[0] = total
    return heaviest if greatest > _LARGEST_SHARE[cloud.region.count - 2] * total else -1


@inner_kernel
def integrate(
    fluid: Fluid,
    problem: Problem,
    cloud: Cloud,
    heights: Heights,
    walker: Walker,
    mixture: Mixture,
    fit: Record,
) -> None:
    """Give a fit its `viable_fraction`, and its `occam` relative to `walk.to_beat`."""
    region, walk, least = cloud.region, walker.walk, walker.walk.to_beat
    for i in range(region.used):
        mixture.proposal[i] = trial_density(cloud.place[i], region)
    for index in range(_MOST_GAUSSIANS):
        if index % len(_REACHES) == 0:
            heaviest = _weigh(least, cloud, heights, mixture, fit)
            if heaviest < 0:
                return
            stand_at(cloud.place[heaviest], heights.points[heaviest], fluid, problem, walker)
            heights.chi2[heaviest] = walk.chi2
            take_slopes(fluid, problem, walker)
        gaussian = mixture.gaussians[index]
        _shape(_REACHES[index % len(_REACHES)], walker, gaussian)
        for i in range(region.used):
            mixture.proposal[i] += _draws_near(cloud.place[i], region.count, gaussian)
        mass = math.exp((least - walk.chi2) / 2) * _DRAWS / gaussian.peak
        if (
            fluid.room.kind == ROLLING and mass < _LEAST_SHARE * mixture.total[0]
        ):  # as on a narrow ridge
            continue
        for normal in mixture.normals[index]:
            if _draw(normal, gaussian, walker.trial) and is_viable(walker.trial, fluid, region):
                new = keep(walker.trial, np.int64(0), fluid, cloud)
                copy(walker.point, problem.point)
                fit_place(new, least - 2, problem, cloud, heights)
                mixture.proposal[new] = trial_density(walker.trial, region)
                for other in mixture.gaussians[: index + 1]:
                    mixture.proposal[new] += _draws_near(walker.trial, region.count, other)
    _weigh(least, cloud, heights, mixture, fit)
