"""The terms of the regression, chosen by their leave-one-out error."""

from itertools import combinations_with_replacement

from cosmogen_esr.engines.features import Features


def _pairs(names: str) -> list[str]:
    return ["*".join(pair) for pair in combinations_with_replacement(names.split(), 2)]


SPECTRUM_TERMS = (
    "1",
    *Features._fields,
    *_pairs("angle omega_cdm omega_b n_s tau_reio logA lag"),
    "angle*dark_star",
    "omega_cdm*dark_star",
    "tau_reio*dark_star",
    "tau_reio*growth",
    "tau_reio*lag_far",
    "tau_reio*lag_near",
    "tau_reio*tau_reio*tau_reio",
)

# σ₈ and r_drag do not depend on the angle, so they hold for data that leave it free.
SCALAR_TERMS = (
    "1",
    *("omega_cdm", "omega_b", "n_s", "ln_h", "lag", "dark_equality", "dark_star", "dark_after"),
    *_pairs("omega_cdm omega_b n_s ln_h"),
    "omega_cdm*dark_star",
)
