"""What makes two formulas one fluid."""

from cosmogen_esr.expressions.space import Space, sample_values

# The paper's range. A model with a pole before it is still enumerated, and rejected with a reason.
DOMAIN = (1e-5, 1.0)


def model_space(low: float, high: float, logarithmic: bool) -> Space:
    """Return the space for this prior on D. Closure fixes A, so a factor in f changes nothing."""
    return Space(DOMAIN, sample_values(low, high, logarithmic)[:, None], up_to_factor=True)
