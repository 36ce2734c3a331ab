"""The non-linear matter spectrum: halofit (Takahashi et al. 2012, Appendix A), in a flat universe.

The terms for massive neutrinos are those of Bird, Viel & Haehnelt (2012), as CLASS revises them.
Spectra are Δ² = k³P/2π², with k in 1/Mpc.
"""

import math

import numpy as np

from cosmogen_esr.arrays import FloatArray

LN_K = np.linspace(math.log(1e-4), math.log(1e3), 256)
"""Where linear spectra are given."""
_K_STEP, _R_STEP = LN_K[1] - LN_K[0], 0.125
_LN_R = np.arange(math.log(2e-3), math.log(100), _R_STEP)
_FILTERS = _K_STEP * np.exp(-np.exp(2 * (LN_K[:, None] + _LN_R)).clip(max=200))
_STENCIL = np.arange(-2, 2)

# Each row is a polynomial in the slope n, and then its terms in C and in Ω_DE(1 + w).
_COEFFICIENTS = np.array(
    [
        [1.5222, 2.8553, 2.3706, 0.9903, 0.2250, -0.6038, 0.1749],  # log₁₀ a
        [-0.5642, 0.5864, 0.5716, 0, 0, -1.5474, 0.2279],  # log₁₀ b
        [0.3698, 2.0404, 0.8161, 0, 0, 0.5869, 0],  # log₁₀ c
        [5.2105, 3.6902, 0, 0, 0, 0, 0],  # log₁₀ ν
        [6.0835, 1.3373, -0.1959, 0, 0, -5.5274, 0],  # ±α
        [2.0379, -0.7354, 0.3157, 1.2490, 0.3980, -0.1682, 0],  # β
        [0.1971, -0.0843, 0, 0, 0, 0.8460, 0],  # γ
    ]
)
_POWERS_OF_OMEGA = np.array([-0.0307, -0.0585, 0.0743])[:, None, None]


def top_hat_deviation(ln_linear: FloatArray, radius: float) -> float:
    """Return σ(R) of one spectrum."""
    x = np.exp(LN_K) * radius
    window = 3 * (np.sin(x) - x * np.cos(x)) / (x * x * x)
    return math.sqrt(_K_STEP * np.exp(ln_linear) @ (window * window))


def _non_linear_scale(ln_linear: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return ln R where the Gaussian σ(R) is 1, and the slope n and the curvature C there."""
    variances = np.exp(ln_linear) @ _FILTERS
    after = (variances > 1).sum(axis=1).clip(2, len(_LN_R) - 2)
    rows = np.arange(len(after))[:, None]
    f0, f1, f2, f3 = np.log(variances[rows, after[:, None] + _STENCIL]).T
    bend, twist = f0 - 2 * f1 + f2, f3 - 3 * (f2 - f1) - f0
    t = (f1 / (f1 - f2)).clip(0, 1)
    t += bend * t * (t - 1) / (2 * (f1 - f2))
    slope = f2 - f1 + bend * (t - 0.5) + twist * (t * t / 2 - 1 / 6)
    return _LN_R[after - 1] + t * _R_STEP, -3 - slope / _R_STEP, -(bend + twist * t) / _R_STEP**2


def _interpolated(table: FloatArray, ln_k: FloatArray) -> FloatArray:
    """Interpolate each row linearly, and go on in a straight line beyond its ends."""
    place = (ln_k - LN_K[0]) / _K_STEP
    below = place.astype(np.int64).clip(0, len(LN_K) - 2)
    flat = below + len(LN_K) * np.arange(len(table))[:, None]
    low = table.take(flat)
    return np.asarray(low + (place - below) * (table.take(flat + 1) - low))


def halofit(
    ln_linear: FloatArray,
    ln_k: FloatArray,
    matter_share: FloatArray,
    dark_enthalpy: FloatArray,
    neutrino_share: float,
    h: float,
) -> FloatArray:
    """Return Δ² at [time, wavenumber], given the linear ln Δ² at [time, `LN_K`].

    The shares are Ω_m and Ω_DE(1 + w) at each time, and Ω_ν/Ω_m today.
    """
    ln_radius, n, curvature = _non_linear_scale(ln_linear)
    n2 = n * n
    terms = np.array([np.ones(len(n)), n, n2, n2 * n, n2 * n2, curvature, dark_enthalpy])
    fitted = (_COEFFICIENTS @ terms)[..., None]
    ln_a, ln_b, ln_c, ln_nu = math.log(10) * fitted[:4]
    alpha, gamma = np.abs(fitted[4]), fitted[6]
    beta = fitted[5] + neutrino_share * (1.081 + 0.395 * n2[:, None])
    f1, f2, f3 = matter_share[:, None] ** _POWERS_OF_OMEGA
    ln_y = ln_k + ln_radius[:, None]
    y = np.exp(ln_y)
    damping = 1 + np.exp(ln_b + f2 * ln_y) + np.exp((3 - gamma) * (ln_c + np.log(f3) + ln_y))
    one_halo = np.exp(ln_a + 3 * f1 * ln_y) / (damping * (1 + np.exp(ln_nu) / (y * y)))
    linear, k2 = np.exp(_interpolated(ln_linear, ln_k)), (y * np.exp(-ln_radius[:, None]) / h) ** 2
    boosted = linear * (1 + 47.48 * neutrino_share * k2 / (1 + 1.5 * k2))
    two_halo = linear * np.exp(beta * np.log(1 + boosted) - y * (2 + y) / 8) / (1 + alpha * boosted)
    return np.asarray(two_halo + one_halo * (1 + 0.977 * neutrino_share))
