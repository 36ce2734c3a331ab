"""From draws to means and limits, and to the files of a posterior's folder."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cache import replacing
from cosmogen_esr.inference.draws import Draws, flat
from cosmogen_esr.inference.posterior import CHAIN, FILE_NAME, LOG, Posterior
from cosmogen_esr.inference.posterior_tables import as_csv, as_latex, label

_ONE_SIGMA = math.erf(0.5**0.5)
# The prior cuts a posterior whose density at the bound is a quarter of a Gaussian's peak.
_EDGE_WIDTH, _EDGE_WEIGHT = 0.1, 0.01


def derived_of(draws: Draws) -> Columns:
    """Return those that are known at every draw, after the parameters sampled in logarithms."""
    found = {name: draws.points[name] for name, x in draws.priors.items() if x.logarithmic}
    for name, column in draws.columns.items():
        if name.startswith("derived/") and np.isfinite(column).all():
            found[name.removeprefix("derived/")] = column
    return found


def _ranges(draws: Draws) -> Columns:
    return {
        LOG * prior.logarithmic + name: flat(prior, np.array(prior[:2], float))
        for name, prior in draws.priors.items()
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def statistics(draws: Draws) -> dict[str, Any]:
    """Return the fields of a `Posterior` that its draws decide."""
    columns = draws.coordinates | derived_of(draws)
    levels = (1 - _ONE_SIGMA) / 2, (1 + _ONE_SIGMA) / 2
    limits = {
        name: np.quantile(x, levels, weights=draws.weights, method="inverted_cdf").tolist()
        for name, x in columns.items()
    }
    std = {name: draws.std(x) for name, x in columns.items()}
    at_edge = [
        name.removeprefix(LOG)
        for name, ends in _ranges(draws).items()
        if (draws.weights @ (np.abs(columns[name][:, None] - ends) < _EDGE_WIDTH * std[name])).max()
        > _EDGE_WEIGHT
    ]
    return {
        "log_evidence": _finite(draws.log_evidence),
        "log_evidence_error": _finite(draws.log_evidence_error),
        "mean": {name: draws.mean(x) for name, x in columns.items()},
        "std": std,
        "lower": {name: ends[0] for name, ends in limits.items()},
        "upper": {name: ends[1] for name, ends in limits.items()},
        "priors": {
            name: {
                "min": _finite(low),  # a nuisance parameter of MontePython's may have no bounds
                "max": _finite(high),
                "scale": "log" if is_logarithmic else "linear",
            }
            for name, (low, high, is_logarithmic) in draws.priors.items()
        },
        "at_edge": at_edge,
        "effective_samples": draws.effective_samples if draws.chain is None else None,
    }


def write_chains(draws: Draws, folder: Path) -> None:
    """Write GetDist's files: each row is a weight, χ²/2, and then the named columns."""
    sampled, derived = draws.coordinates, derived_of(draws) | {"chi2": draws.columns["chi2"]}
    weights = draws.weights / draws.weights.min()
    rows = np.column_stack([weights, derived["chi2"] / 2, *sampled.values(), *derived.values()])
    numbers = np.zeros(len(rows), np.int64) if draws.chain is None else draws.chain
    for stale in folder.glob(f"{CHAIN}_*.txt"):
        stale.unlink()
    for number in np.unique(numbers):
        with replacing(folder / f"{CHAIN}_{number + 1}.txt") as temporary:
            np.savetxt(temporary, rows[numbers == number], "%.10g")
    names = [f"{name}\t{label(name)}" for name in sampled]
    names += [f"{name}*\t{label(name)}" for name in derived]
    ranges = _ranges(draws) | {x: np.array(prior[:2]) for x, prior in draws.priors.items()}
    if "h" in ranges:
        ranges["H0"] = 100 * ranges["h"]
    kind = "nested" if draws.chain is None else "mcmc"
    _write(folder / f"{CHAIN}.paramnames", *names)
    ends = {x: ["N" if math.isinf(end) else f"{end:.10g}" for end in ranges[x]] for x in ranges}
    _write(folder / f"{CHAIN}.ranges", *(" ".join([name, *ends[name]]) for name in ends))
    _write(folder / f"{CHAIN}.properties.ini", f"sampler = {kind}", "burn_removed = T")


def write_summary(posterior: Posterior) -> None:
    folder = Path(posterior.folder)
    _write(folder / "table.csv", *as_csv(posterior))
    _write(folder / "table.tex", *as_latex(posterior))
    _write(folder / FILE_NAME, json.dumps(asdict(posterior), indent=1, allow_nan=False))


def _write(path: Path, *lines: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
