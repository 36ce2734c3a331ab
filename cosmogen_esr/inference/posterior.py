"""A finished posterior, as its folder holds it, and the tension between two. It needs no Numba."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosmogen_esr.errors import InputError, unknown_name

if TYPE_CHECKING:
    from getdist import MCSamples

FILE_NAME = "posterior.json"
CHAIN = "chain"
BASELINE = "lcdm"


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


@dataclass(frozen=True)
class Tension:
    parameter: str
    sigma: float  # |difference| / √(sum of the variances), as in CosmoGen Sect. 5
    difference: float  # the first mean minus the second
    mean: tuple[float, float]
    std: tuple[float, float]


def comparable(first: Posterior, second: Posterior) -> list[str]:
    """Return the parameters that both have, and that vary in at least one."""
    return [x for x in first.mean if x in second.mean and (first.std[x] or second.std[x])]


def tension_in(name: str, first: Posterior, second: Posterior) -> Tension:
    if name not in (known := comparable(first, second)):
        if name in first.mean and name in second.mean:
            raise InputError(f"{name} varies in neither posterior.")
        if name in first.mean or name in second.mean:
            lacking = second if name in first.mean else first
            raise InputError(f"{name} is neither fitted nor derived in {lacking.folder}.")
        raise InputError(unknown_name("parameter", name, known))
    mean, std = (first.mean[name], second.mean[name]), (first.std[name], second.std[name])
    return Tension(name, abs(mean[0] - mean[1]) / math.hypot(*std), mean[0] - mean[1], mean, std)
