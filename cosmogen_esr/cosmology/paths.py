"""The path of dark energy that rolls: ln ρ and two derivatives, at knots in N = ln a.

The unit is matter's density at N = 0. A path serves every Ω_m, since closure only says which of
its times is today.
"""

import math
from typing import NamedTuple

from cosmogen_esr.arrays import FloatArray, Integer
from cosmogen_esr.compiled import inline_kernel, inner_kernel
from cosmogen_esr.expressions import elementary
from cosmogen_esr.expressions.elementary import fma

TIME, LOG, SLOPE, BEND = range(4)
KNOT = 4
"""A path is a flat array, with this many numbers for each knot."""
_LEAST_RISE = 0.15  # of ln(ρ/ρ_m), so w < −0.05: at its peak, closure has no solution to spare


class Quintic(NamedTuple):
    """The coefficients of t⁰ to t⁵."""

    c0: float
    c1: float
    c2: float
    c3: float
    c4: float
    c5: float


@inline_kernel
def quintic(
    left: tuple[float, float, float], right: tuple[float, float, float], width: float
) -> Quintic:
    """Return the polynomial in 0 ≤ t ≤ 1 with a value and two derivatives at each end."""
    slope, bend = left[1] * width, left[2] * width * width
    x = right[0] - left[0] - slope - bend / 2
    y, z = right[1] * width - slope - bend, right[2] * width * width - bend
    highest = 10 * x - 4 * y + z / 2, 7 * y - 15 * x - z, 6 * x - 3 * y + z / 2
    return Quintic(left[0], slope, bend / 2, highest[0], highest[1], highest[2])


@inline_kernel
def quintic_at(p: Quintic, t: float) -> tuple[float, float, float]:
    """Return the value and two derivatives in t."""
    s = t * t
    return (
        fma(fma(fma(p.c5, t, p.c4), s, fma(p.c3, t, p.c2)), s, fma(p.c1, t, p.c0)),
        fma(fma(5 * p.c5, s, fma(4 * p.c4, t, 3 * p.c3)), s, fma(2 * p.c2, t, p.c1)),
        fma(fma(20 * p.c5, t, 12 * p.c4), s, fma(6 * p.c3, t, 2 * p.c2)),
    )


@inline_kernel
def _piece(path: FloatArray, k: Integer) -> Quintic:
    """Return ln ρ from the knot at place `k` to the next."""
    n = k + KNOT
    left = path[k + LOG], path[k + SLOPE], path[k + BEND]
    return quintic(left, (path[n + LOG], path[n + SLOPE], path[n + BEND]), path[n] - path[k])


@inner_kernel
def time_of_closure(path: FloatArray, ln_ratio: float) -> float:
    """Return when ln(ρ/ρ_m) first reaches a value, or NaN if it does not."""
    k = 0
    while k < len(path) and path[k + LOG] + 3 * path[k] < ln_ratio:
        k += KNOT
    if k == len(path):
        return math.nan
    if k == 0:
        return float(ln_ratio - path[LOG]) / 3
    k -= KNOT
    piece, width = _piece(path, k), path[k + KNOT] - path[k]
    wanted = ln_ratio - 3 * path[k]
    t, rise = (wanted - piece.c0) / (path[k + KNOT + LOG] + 3 * width - piece.c0), 0.0
    for _ in range(4):
        value, slope, _bend = quintic_at(piece, t)
        rise = slope + 3 * width
        t = min(max(t - (value + 3 * width * t - wanted) / rise, 0.0), 1.0)
    return float(path[k] + t * width) if rise > _LEAST_RISE * width else math.nan


@inline_kernel
def read_path(
    path: FloatArray,
    today: float,
    a: FloatArray,
    ln_a: FloatArray,
    density: FloatArray,
    w: FloatArray,
    w_slope: FloatArray,
) -> None:
    """Fill in ρ/ρ₀, w and dw/dln a at scale factors that rise to 1. The last two may be empty."""
    i = len(density) - 1
    for k in range(len(path) - 2 * KNOT, -1, -KNOT):
        if i >= 0 and today + ln_a[i] >= path[k]:
            piece, per_width = _piece(path, k), 1 / (path[k + KNOT] - path[k])
            while i >= 0 and today + ln_a[i] >= path[k]:
                value, slope, bend = quintic_at(piece, (today + ln_a[i] - path[k]) * per_width)
                density[i] = value
                if len(w):
                    w[i] = min(max(-1 - slope * per_width / 3, -1.0), 1.0)
                    w_slope[i] = -bend * per_width**2 / 3
                i -= 1
    # Before the first knot the field is nearly at rest, and 1 + w grows as a³.
    thaw = path[SLOPE] / 3 * elementary.exp(3 * (today - path[TIME]))
    for early in range(i + 1):
        fall = thaw * a[early] ** 3
        density[early] = path[LOG] - path[SLOPE] / 3 + fall
        if len(w):
            w[early], w_slope[early] = -1 - fall, -3 * fall
    now = density[len(density) - 1]
    for node in range(len(density)):
        density[node] = elementary.exp(density[node] - now)


@inner_kernel
def thin_out(path: FloatArray, today: float, out: FloatArray) -> int:
    """Copy as many knots as fit, most of all where dark energy matters. Return how many numbers."""
    total = 0.0
    for k in range(KNOT, len(path) if len(path) > len(out) else 0, KNOT):
        total += _weight(path, k, today)
    spacing, used, credit = total / (len(out) // KNOT - 2), 0, 0.0
    for k in range(0, len(path), KNOT):
        credit += _weight(path, k, today) if k and total else 0.0
        if k == 0 or k + KNOT == len(path) or credit >= spacing:
            credit -= spacing if k else 0.0
            for field in range(KNOT):
                out[used + field] = path[k + field]
            used += KNOT
    return used


@inline_kernel
def _weight(path: FloatArray, k: int, today: float) -> float:
    """A quintic's error goes as the sixth power of its width. The shortest steps change little."""
    if path[k] > today + 0.3:
        return 0.3
    share = min(elementary.exp((path[k + LOG] + 3 * path[k]) / 6), 1.0)
    return share * min(0.3 + 200 * float(path[k] - path[k - KNOT]), 1.0)
