"""The least of a small quadratic in a box, which is each step of Gauss-Newton."""

import numpy as np

from cosmogen_esr.arrays import Record, new_record
from cosmogen_esr.compiled import inline_kernel, inner_kernel

_MOST = 8
_STALE = -1

Quadratic = Record
"""2 gradient·step + step·normal·step, for low ≤ step ≤ high."""
_QUADRATIC = np.dtype(
    [
        ("count", np.int64),
        ("normal", np.float64, (_MOST, _MOST)),  # JᵀJ
        ("gradient", np.float64, _MOST),  # Jᵀr
        ("low", np.float64, _MOST),
        ("high", np.float64, _MOST),
        ("step", np.float64, _MOST),
        ("pinned", np.int64, _MOST),  # -1 or 1 for a step held at its low or high end
        ("inverse", np.float64, (_MOST, _MOST)),  # of the part of `normal` that is not pinned
        ("inverted_for", np.int64),  # a bit for each that was pinned then
        ("pull", np.float64, _MOST),
        ("limit", np.float64, _MOST),  # the direction of a further constraint
    ],
    align=True,
)


def new_quadratic(size: int) -> Quadratic:
    return new_record(_QUADRATIC, count=size, inverted_for=_STALE)


@inline_kernel
def normal_has_changed(quadratic: Quadratic) -> None:
    quadratic.inverted_for = _STALE
    for k in range(_MOST):
        quadratic.pinned[k] = 0


@inner_kernel
def _invert(q: Quadratic) -> None:
    """Sweep each free row. The matrix is positive definite, so it needs no pivoting."""
    inverse = q.inverse
    for k in range(_MOST):
        for j in range(_MOST):
            inverse[k, j] = 0.0 if q.pinned[k] or q.pinned[j] else q.normal[k, j]
    for k in range(q.count):
        if q.pinned[k]:
            continue
        reciprocal, inverse[k, k] = 1 / inverse[k, k], 1.0
        for j in range(_MOST):
            q.pull[j] = inverse[k, j] * reciprocal
        for other in range(q.count):
            ratio, inverse[other, k] = inverse[other, k], 0.0
            for j in range(_MOST):
                inverse[other, j] -= ratio * q.pull[j]
        for j in range(_MOST):
            inverse[k, j] = q.pull[j]


@inline_kernel
def _slopes(q: Quadratic) -> None:
    """Put half the quadratic's gradient at `step` in `pull`."""
    for j in range(_MOST):
        q.pull[j] = q.gradient[j]
    for k in range(q.count):
        for j in range(_MOST):
            q.pull[j] += q.normal[k, j] * q.step[k]


@inline_kernel
def _solve_unpinned(q: Quadratic) -> None:
    pattern = 0
    for k in range(q.count):
        pattern += abs(q.pinned[k]) << k
        q.step[k] = 0.0 if q.pinned[k] == 0 else (q.low[k] if q.pinned[k] < 0 else q.high[k])
    if pattern != q.inverted_for:
        _invert(q)
        q.inverted_for = pattern
    _slopes(q)
    for k in range(q.count):
        for j in range(_MOST):
            q.step[j] -= q.inverse[k, j] * q.pull[k]


@inner_kernel
def solve(q: Quadratic) -> float:
    """Find the best step, by an active set that starts as it last ended; return the fall."""
    for _ in range(8 * q.count):
        _solve_unpinned(q)
        _slopes(q)
        for k in range(q.count):
            pulls_inward = q.pinned[k] * q.pull[k] > 0 and q.low[k] < q.high[k]
            if pulls_inward or not q.low[k] <= q.step[k] <= q.high[k]:
                # One change at a time, always the first (Murty's rule), cannot cycle.
                q.pinned[k] = 0 if pulls_inward else (-1 if q.step[k] < q.low[k] else 1)
                break
        else:
            break
    fall = 0.0
    for k in range(q.count):
        fall -= q.step[k] * (q.gradient[k] + q.pull[k])
    return fall


@inner_kernel
def keep_under(most: float, q: Quadratic) -> float:
    """After `solve`, move the step so that limit·step ≤ most. Return how much less it falls."""
    excess, give = -most, 0.0
    for k in range(q.count):
        q.pull[k] = 0.0
        for j in range(q.count):
            q.pull[k] += q.inverse[k, j] * q.limit[j]
        excess, give = excess + q.limit[k] * q.step[k], give + q.limit[k] * q.pull[k]
    if not (excess > 0 and give > 0):
        return 0.0
    for k in range(q.count):
        q.step[k] -= excess / give * q.pull[k]
    return float(excess**2 / give)
