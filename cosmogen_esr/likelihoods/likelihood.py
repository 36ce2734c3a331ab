"""A likelihood is arrays, and one compiled routine scores them for every engine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.sparse import csr_array

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.compiled import inline_kernel, kernel


@dataclass(frozen=True)
class Likelihood:
    """χ² = `floor` + Σ r², with residuals r = `cholesky`⁻¹ (`window` @ observables − `data`).

    If it is not Gaussian, each r is a position in its row of `table`, and the table's value there
    is the residual.
    """

    window: csr_array
    data: FloatArray
    cholesky: FloatArray  # the lower factor of the covariance or, if that is diagonal, the errors
    table: FloatArray = field(default_factory=lambda: np.empty((0, 0)))
    floor: float = 0.0
    free_offset: FloatArray | None = None  # a direction in the data that is marginalised over

    def whitened(self, columns: FloatArray) -> FloatArray:
        """Return the residuals that differences from the data make, [row, column]."""
        if self.free_offset is not None:
            columns = np.column_stack([columns, self.free_offset])
        if self.cholesky.ndim == 1:
            columns = columns / self.cholesky[:, None]
        else:
            columns = solve_triangular(self.cholesky, columns, lower=True, check_finite=False)
        if self.free_offset is None:
            return columns
        columns, direction = columns[:, :-1], columns[:, -1] / np.linalg.norm(columns[:, -1])
        return np.asarray(columns - np.outer(direction, direction @ columns))


class Scorer(NamedTuple):
    """Several likelihoods, as functions of a few inputs: observables = basis @ inputs."""

    response: FloatArray  # [input, residual]
    data: FloatArray
    table: FloatArray  # for the last residuals
    owner: IntArray  # the likelihood of each residual
    floors: FloatArray  # for each likelihood, the χ² that no input can remove


def new_scorer(likelihoods: Sequence[Likelihood], basis: FloatArray) -> Scorer:
    """Combine likelihoods. A QR factorisation leaves each with no more residuals than inputs."""
    blocks, owners = [], []
    floors = np.array([likelihood.floor for likelihood in likelihoods])
    for index in sorted(range(len(likelihoods)), key=lambda i: likelihoods[i].table.size):
        likelihood = likelihoods[index]
        block = likelihood.whitened(np.column_stack([likelihood.window @ basis, likelihood.data]))
        if len(block) > basis.shape[1] + 1 and not likelihood.table.size:
            block = qr(block, mode="r")[0][: basis.shape[1] + 1]
            floors[index] += block[-1, -1] ** 2
            block = block[:-1]
        blocks.append(block)
        owners += [index] * len(block)
    stacked = np.concatenate(blocks, dtype=np.float64)
    tables = [likelihood.table for likelihood in likelihoods if likelihood.table.size]
    return Scorer(
        response=np.ascontiguousarray(stacked[:, :-1].T),
        data=stacked[:, -1].copy(),
        table=np.concatenate(tables or [np.empty((0, 0))]),
        owner=np.array(owners),
        floors=floors,
    )


@inline_kernel
def dot(x: FloatArray, y: FloatArray) -> float:
    """Return Σ x·y over the length of x, in four sums that run side by side."""
    a = b = c = d = 0.0
    blocked = len(x) - len(x) % 4
    for i in range(0, blocked, 4):
        a += x[i] * y[i]
        b += x[i + 1] * y[i + 1]
        c += x[i + 2] * y[i + 2]
        d += x[i + 3] * y[i + 3]
    for i in range(blocked, len(x)):
        a += x[i] * y[i]
    return (a + b) + (c + d)


@kernel
def score(inputs: FloatArray, scorer: Scorer, residuals: FloatArray) -> float:
    """Fill in the residuals, and return the sum of their squares: χ² less the floors."""
    count = len(residuals)
    for row in range(count):
        residuals[row] = -scorer.data[row]
    # Four inputs a pass, since storing the residuals costs more than the arithmetic.
    response, blocked = scorer.response, len(inputs) - len(inputs) % 4
    for i in range(0, blocked, 4):
        x0, x1, x2, x3 = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        r0, r1, r2, r3 = response[i], response[i + 1], response[i + 2], response[i + 3]
        for row in range(count):
            residuals[row] += (x0 * r0[row] + x1 * r1[row]) + (x2 * r2[row] + x3 * r3[row])
    for i in range(blocked, len(inputs)):
        x0, r0 = inputs[i], response[i]
        for row in range(count):
            residuals[row] += x0 * r0[row]
    tabulated = residuals[count - len(scorer.table) :]
    for row in range(len(tabulated)):
        tabulated[row] = _look_up(scorer.table[row], tabulated[row])
    total = dot(residuals, residuals)
    return total if math.isfinite(total) else math.inf


@inline_kernel
def _look_up(table: FloatArray, position: float) -> float:
    """Interpolate linearly; beyond the ends, go on at the mean slope, so that fits turn back."""
    last = len(table) - 1
    if not 0 <= position < last:
        return float(table[0] + position * (table[last] - table[0]) / last)
    below = int(position)
    return float(table[below] + (position - below) * (table[below + 1] - table[below]))


def chi2_by_likelihood(scorer: Scorer, residuals: FloatArray) -> FloatArray:
    """Return [model, likelihood] from [model, residual]."""
    sums = [(residuals[:, scorer.owner == i] ** 2).sum(axis=1) for i in range(len(scorer.floors))]
    return np.asarray(np.column_stack(sums) + scorer.floors)


def chi2_of_observables(likelihoods: Sequence[Likelihood], observables: FloatArray) -> FloatArray:
    """Return the χ² of each likelihood for one prediction."""
    scorer = new_scorer(likelihoods, observables[:, None])
    residuals = np.empty((1, len(scorer.data)))
    score(np.ones(1), scorer, residuals[0])
    by_likelihood: FloatArray = chi2_by_likelihood(scorer, residuals)[0]
    return by_likelihood
