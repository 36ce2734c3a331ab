"""The terms of the regression, chosen by their leave-one-out error."""

from itertools import combinations_with_replacement

from cosmogen_esr.engines.features import SMOOTH_FEATURES, Features


def _pairs(names: str) -> list[str]:
    return ["*".join(pair) for pair in combinations_with_replacement(names.split(), 2)]


SPECTRUM_TERMS = (
    "1",
    *Features._fields[:SMOOTH_FEATURES],
    *_pairs("angle omega_cdm omega_b n_s tau_reio lag"),
    *("logA*angle", "logA*omega_cdm", "logA*lag"),
    *("dark_star*angle", "dark_star*omega_cdm", "dark_star*tau_reio", "dark_after*n_s"),
    # The late ISW effect is quadratic in the lag.
    *("lag_far*lag_near", "lag_near*lag_near"),
    # The reionisation bump is quadratic in τ, and its place depends on the late expansion.
    *("tau_reio*growth", "tau_reio*lag_far", "tau_reio*lag_near", "tau_reio*isw"),
    *("tau_reio*tau_reio*tau_reio", "tau_reio*tau_reio*lag_far", "tau_reio*tau_reio*growth"),
)

# σ₈ does not depend on the angle, so it holds for data that leave that free.
SCALAR_TERMS = (
    "1",
    *("omega_cdm", "omega_b", "n_s", "ln_h", "lag", "dark_equality", "dark_star", "dark_after"),
    *_pairs("omega_cdm omega_b n_s ln_h"),
    "dark_star*omega_cdm",
)

# What `coupling.py` adds. Each term has a factor that is 0 without a coupling.
COUPLING_SPECTRUM_TERMS = (
    *("extra_growth", "extra_lag_far", "extra_lag", "extra_isw_far"),
    *("gain", "gain_early"),
)
COUPLING_SCALAR_TERMS = ("extra_lag_far", "extra_lag", "extra_isw", "gain_early")
