"""A finished posterior, as its folder holds it. It needs no Numba."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosmogen_esr.errors import InputError

if TYPE_CHECKING:
    from getdist import MCSamples

FILE_NAME = "posterior.json"
CHAIN = "chain"
BASELINE = "lcdm"
LOG = "log10_"
"""Goes before the name of a parameter that is sampled in its logarithm."""


@dataclass(frozen=True)
class ClassCheck:
    """CLASS against the fast engine, at draws from the posterior."""

    calls: int
    failed: int
    mean: float  # of CLASS's χ² minus the fast engine's
    scatter: float
    shift: float  # the most that reweighting moved a mean, in standard deviations
    derived_error: float  # the largest mean error of a derived parameter, likewise


@dataclass(frozen=True)
class Posterior:
    formula: str
    ansatz: str
    engine: str
    data: list[str]
    log_evidence: float | None
    log_evidence_error: float | None
    mean: dict[str, float]  # of fitted and derived parameters, as are the next three
    std: dict[str, float]
    lower: dict[str, float]  # the ends of the central 68%
    upper: dict[str, float]
    priors: dict[str, dict[str, Any]]  # of the fitted parameters
    at_edge: list[str]  # those whose prior cuts the posterior off
    viable_fraction: float  # of the prior
    effective_samples: float | None  # unknown for Markov chains
    evaluations: int  # of the fast engine, by the sampler
    outside_calibration: float  # the share of the posterior
    extension_runs: int  # of CLASS, added to the calibration
    folder: str
    class_check: ClassCheck | None = None
    r_minus_1: float | None = None  # of MontePython's chains: Gelman and Rubin's, at its worst
    notes: list[str] = field(default_factory=list)
    log_bayes_factor: float | None = None  # positive if the model is preferred to ΛCDM
    log_bayes_factor_error: float | None = None
    baseline: Posterior | None = None  # ΛCDM's, unless the model is ΛCDM

    @property
    def sampled(self) -> dict[str, str]:
        """The name under which each fitted parameter was sampled."""
        return {name: LOG * (x["scale"] == "log") + name for name, x in self.priors.items()}

    def chains(self) -> MCSamples:
        """Return the samples, for GetDist's plots and statistics."""
        from getdist import chains, loadMCSamples

        chains.print_load_details = False
        return loadMCSamples(str(Path(self.folder, CHAIN)), no_cache=True)


def read_posterior(path: Path) -> Posterior:
    """Read a folder that `sample` has finished, wherever it has been moved since."""
    file = path if path.is_file() else path / FILE_NAME
    if not file.is_file():
        raise InputError(f"{path} has no {FILE_NAME}. Give the --output of a finished `sample`.")
    try:
        return _from_json(json.loads(file.read_text(encoding="utf-8")), file.parent.absolute())
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{file} is not a posterior that `sample` wrote.") from None


def _from_json(fields: dict[str, Any], folder: Path) -> Posterior:
    check, baseline = fields["class_check"], fields["baseline"]
    parts: dict[str, Any] = {
        "folder": str(folder),
        "class_check": check and ClassCheck(**check),
        "baseline": baseline and _from_json(baseline, folder / BASELINE),
    }
    return Posterior(**fields | parts)
