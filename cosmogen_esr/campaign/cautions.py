"""What a reader of a posterior should be told."""

from collections.abc import Iterator

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign.drawing import MOST_OUTSIDE, Drawn
from cosmogen_esr.inference.posterior import ClassCheck, Posterior
from cosmogen_esr.likelihoods.registry import shear_name

_CONVERGED = 0.05  # in R − 1
_MISSED = 1.0  # in ln Z
_NOTABLE_SHIFT = 0.2  # in standard deviations
_NOTABLE_SCATTER = 1.0  # in χ²


def cautions(posterior: Posterior, drawn: Drawn, fit: Columns) -> list[str]:
    notes = list(_of_priors(posterior))
    if posterior.engine == "montepython":
        return [*notes, *_of_chains(posterior)]
    notes += _of_fast_engine(drawn, fit)
    return [*notes, *_of_check(posterior.class_check)] if posterior.class_check else notes


def _of_priors(posterior: Posterior) -> Iterator[str]:
    if "S8" in posterior.mean and "logA" not in posterior.priors:
        yield (
            "logA is fixed, so the errors of σ₈ and S₈ leave out the amplitude's, and a tension in "
            "either would be too large."
        )
    if names := posterior.at_edge:
        yield f"The prior cuts off the posterior of {', '.join(names)}, so the limits depend on it."
    if "h" in names and posterior.priors["h"]["max"] - posterior.priors["h"]["min"] < 0.6:
        yield (
            "Without a prior on H₀, h may need a range as wide as Planck's: "
            "--set 'parameters.h={min=0.4, max=1.0}'."
        )


def _of_fast_engine(drawn: Drawn, fit: Columns) -> Iterator[str]:
    draws = drawn.draws
    if drawn.outside > MOST_OUTSIDE:
        yield (
            f"{drawn.outside:.0%} of the posterior is outside the fast engine's calibration, after "
            f"{drawn.extension_runs} further runs of CLASS. Raise --extension-runs."
        )
    elif draws.weights @ ~draws.columns["trusted"] > 0.5:
        early = ", or has so much early dark energy," if shear_name(drawn.target.campaign) else ""
        yield f"The model fits so badly{early} that the fast engine's χ² may be off by more than 1."
    # Both must hold: the fit's evidence is approximate, and no draw need be near a sharp peak.
    gap, best = fit.get("log_evidence", [np.inf])[0] - draws.log_evidence, fit["chi2"][0]
    if gap > _MISSED and draws.columns["chi2"].min() > best + len(draws.priors):
        yield (
            f"No draw is near the best fit, whose χ² is {best:.1f}, so the sampler may have missed "
            "a narrow peak. Raise --live-points."
        )


def _of_check(check: ClassCheck) -> Iterator[str]:
    if check.failed:
        yield f"CLASS failed at {check.failed} of {check.calls} draws, which the check leaves out."
    if check.scatter > _NOTABLE_SCATTER or check.shift > _NOTABLE_SHIFT:
        yield (
            "CLASS differs from the fast engine by more than a few calls can correct. "
            "Raise --class-calls, or use --engine montepython."
        )
    if check.derived_error > _NOTABLE_SHIFT:
        yield f"A derived parameter differs from CLASS's by {check.derived_error:.1f}σ."


def _of_chains(posterior: Posterior) -> Iterator[str]:
    if posterior.r_minus_1 is None or posterior.r_minus_1 > _CONVERGED:
        yield "The chains have not converged. Raise montepython.steps."
    if posterior.log_evidence is None:
        yield "There is no evidence, since the fast engine lacks what [montepython] adds."
