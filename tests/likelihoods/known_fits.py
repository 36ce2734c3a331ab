"""Values that independent scripts measured on the same files."""

LAMBDA_CDM = [
    ("desi-dr2", 0.2975, 10.27),
    ("desi-dr1", 0.2939, 12.74),
    ("pantheon-plus", 0.3316, 1402.92),
    ("union3", 0.3559, 23.96),
    ("des-dovekie", 0.3303, 1631.42),
]
"""Each data set's Ω_m and χ²."""
W0WA_GAINS = [
    ([], -4.65),
    (["pantheon-plus"], -4.86),
    (["union3"], -10.03),
    (["des-dovekie"], -7.16),
]
"""Δχ² with `desi-dr2` and these supernovae."""
