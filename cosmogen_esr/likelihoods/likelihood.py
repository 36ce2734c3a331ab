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
from cosmogen_esr.likelihoods.vectors import WIDTH, add_rows, dot, padded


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
    """Several likelihoods, as functions of a few inputs: observables = basis @ inputs.

    The residuals come in tiles of `WIDTH`, and each tile lists the inputs that it responds to.
    """

    starts: IntArray  # where each tile's entries begin in the next two
    inputs: IntArray
    response: FloatArray  # [entry, residual of the tile]
    data: FloatArray
    table: FloatArray  # for the first residuals


@dataclass(frozen=True)
class Ledger:
    """Which likelihood each of a scorer's residuals belongs to."""

    owner: IntArray  # -1 for padding
    floors: FloatArray  # for each likelihood, the χ² that no input can remove

    def chi2_by_likelihood(self, residuals: FloatArray) -> FloatArray:
        """Return [model, likelihood] from [model, residual]."""
        sums = [(residuals[:, self.owner == i] ** 2).sum(axis=1) for i in range(len(self.floors))]
        return np.asarray(np.column_stack(sums) + self.floors)


def new_scorer(likelihoods: Sequence[Likelihood], basis: csr_array) -> tuple[Scorer, Ledger]:
    """Combine likelihoods. A QR factorisation leaves each with no more residuals than inputs."""
    blocks = [_compressed(likelihood, basis) for likelihood in likelihoods]
    # Tables first. Then those with the same inputs side by side, so that they share tiles.
    order = sorted(
        range(len(blocks)),
        key=lambda i: (not likelihoods[i].table.size, blocks[i][0].any(axis=0).argmax()),
    )
    stacked = np.concatenate([blocks[i][0] for i in order])
    owner = np.concatenate([np.full(len(blocks[i][0]), i) for i in order])
    padding = 0, padded(len(owner)) - len(owner)
    stacked, owner = np.pad(stacked, (padding, (0, 0))), np.pad(owner, padding, constant_values=-1)
    tiles = [_entries(tile) for tile in stacked[:, :-1].reshape(-1, WIDTH, basis.shape[1])]
    tables = [likelihoods[i].table for i in order if likelihoods[i].table.size]
    scorer = Scorer(
        starts=np.cumsum([0, *(len(inputs) for inputs, _ in tiles)]),
        inputs=np.concatenate([inputs for inputs, _ in tiles]),
        response=np.ascontiguousarray(np.concatenate([response for _, response in tiles])),
        data=stacked[:, -1].copy(),
        table=np.concatenate(tables or [np.empty((0, 0))]),
    )
    return scorer, Ledger(owner, np.array([floor for _, floor in blocks]))


def _compressed(likelihood: Likelihood, basis: csr_array) -> tuple[FloatArray, float]:
    """Return the response of the residuals to each input and, last, the data; and the floor."""
    response = likelihood.window @ basis
    used = np.unique(response.indices[response.data != 0])
    block = likelihood.whitened(np.column_stack([response[:, used].toarray(), likelihood.data]))
    floor = likelihood.floor
    if len(block) > len(used) + 1 and not likelihood.table.size:
        block = np.asarray(qr(block, mode="r", check_finite=False)[0][: len(used) + 1], float)
        block, floor = block[:-1], floor + block[-1, -1] ** 2
    whole = np.zeros((len(block), basis.shape[1] + 1))
    whole[:, [*used, -1]] = block
    return whole, floor


def _entries(tile: FloatArray) -> tuple[IntArray, FloatArray]:
    inputs = np.flatnonzero(tile.any(axis=0))
    odd = len(inputs) % 2
    return np.append(inputs, inputs[:odd]), np.pad(tile[:, inputs].T, ((0, odd), (0, 0)))


@kernel
def score(inputs: FloatArray, scorer: Scorer, residuals: FloatArray) -> float:
    """Fill in the residuals, and return the sum of their squares: χ² less the floors."""
    for row in range(len(residuals)):
        residuals[row] = -scorer.data[row]
    for tile in range(len(scorer.starts) - 1):
        start, stop = scorer.starts[tile], scorer.starts[tile + 1]
        places, out = scorer.inputs[start:stop], residuals[tile * WIDTH :]
        add_rows(scorer.response[start:], places, inputs, out)
    for row in range(len(scorer.table)):
        residuals[row] = _look_up(scorer.table[row], residuals[row])
    total: float = dot(residuals, residuals)
    return total if math.isfinite(total) else math.inf


@inline_kernel
def _look_up(table: FloatArray, position: float) -> float:
    """Interpolate linearly; beyond the ends, go on at the mean slope, so that fits turn back."""
    last = len(table) - 1
    if not 0 <= position < last:
        return float(table[0] + position * (table[last] - table[0]) / last)
    below = int(position)
    return float(table[below] + (position - below) * (table[below + 1] - table[below]))


def chi2_of_observables(likelihoods: Sequence[Likelihood], observables: FloatArray) -> FloatArray:
    """Return the χ² of each likelihood for one prediction."""
    scorer, ledger = new_scorer(likelihoods, csr_array(observables[:, None]))
    residuals = np.empty((1, len(scorer.data)))
    score(np.ones(1), scorer, residuals[0])
    by_likelihood: FloatArray = ledger.chi2_by_likelihood(residuals)[0]
    return by_likelihood
