"""A search's significance in words, for the terminal and the web page."""

import math
from statistics import median

from cosmogen_esr.catalogue.wording import counted
from cosmogen_esr.inference.significance import CONFIDENCE, Significance


def _signed(delta: float) -> str:
    return f"{delta:z.2f}".replace("-", "−")


def p_text(found: Significance) -> str:
    """Give p with its error, or its limit, which is rounded up."""
    rough = found.upper_limit if found.p_error is None else found.p_error
    assert rough is not None
    digits = 1 - math.floor(math.log10(rough))
    if found.p_error is None:
        limit = math.ceil(rough * 10**digits) / 10**digits
        sigma = math.floor(10 * found.sigma) / 10
        return f"p < {limit:.{digits}f} at {CONFIDENCE:.0%} confidence (over {sigma:.1f}σ)"
    return f"p = {found.p_value:.{digits}f} ± {rough:.{digits}f} ({found.sigma:.1f}σ)"


def _verdict(found: Significance) -> str:
    return (
        f"The same search did as well in {found.as_good or 'none'} of "
        f"{counted(found.mocks, 'mock')} of ΛCDM: {p_text(found)}."
    )


def headline(found: Significance) -> str:
    best = f"Δχ² = {_signed(found.observed_delta_chi2)}"
    return f"The closest fit among the enumerated models has {best}. {_verdict(found)}"


def account(found: Significance) -> list[str]:
    """Say what was compared, and how it came out."""
    models = counted(found.models, "enumerated model")
    observed = f"In the fast engine, ΛCDM fits the data as well as any of {models}."
    if found.best_formula is not None:
        observed = (
            f"In the fast engine, the least χ² of {models} is that of {found.best_formula} "
            f"(id {found.best_id}), with Δχ² = {_signed(found.observed_delta_chi2)} against ΛCDM."
        )
    deltas = found.mock_delta_chi2
    luck = (
        f"The best model in a mock has a median Δχ² of {_signed(median(deltas))}, and the luckiest "
        f"has {_signed(min(deltas))}."
    )
    limit = f"This many mocks cannot give a p below {found.p_value:.2g}; more tighten the limit."
    return [observed, _verdict(found), luck, *[limit] * (found.as_good == 0)]
