"""What a catalogue found, in the words that the terminal, a notebook and the web page share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `--help` loads this module, and must not wait for NumPy
    from cosmogen_esr.catalogue.reference import Prior
    from cosmogen_esr.catalogue.rows import Row

ENGINE_NAMES = {"fast": "the fast engine", "class": "CLASS", "montepython": "MontePython"}
EXCLUDED = 9.0  # a Δχ² of three standard deviations
UNTRUSTED = "outside the fast engine's calibrated range, so χ² is only a rough estimate"
RANKINGS = {
    "score": "χ² + complexity",
    "chi2": "χ²",
    "description_length": "description length",
    "log_evidence": "evidence",
}


def joined(parts: Iterable[str], word: str = "and") -> str:
    """Return `a, b and c`."""
    *first, last = list(parts) or [""]
    return f"{', '.join(first)} {word} {last}" if first else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def prior_text(priors: Mapping[str, Prior]) -> str:
    """Describe the prior of a formula's parameters, naming together those that share one."""
    names: dict[str, list[str]] = {}
    for name, prior in priors.items():
        if isinstance(prior, dict):
            kind = "log-uniform" if prior["scale"] == "log" else "uniform"
            text = f"{kind} in [{prior['min']:g}, {prior['max']:g}]"
        else:
            text = f"fixed at {prior:g}"
        names.setdefault(text, []).append(name)
    return "; ".join(f"{joined(own)} {text}" for text, own in names.items()) or "no parameter"


def is_lambda_cdm(row: Row) -> bool:
    """Whether a row is ΛCDM in the grammar's spelling, such as `a/(-a)`."""
    departures = [row.derived.get("w0", 0) + 1, row.derived.get("wa", 1)]
    is_alike = row.delta_chi2 is not None and abs(row.delta_chi2) < 0.01
    return row.n_parameters == 0 and is_alike and max(map(abs, departures)) < 1e-9


def ties_text(ties: int, best: Row) -> str:
    others = f"{ties:,} other models tie" if ties > 1 else f"{ties or 'No'} other model ties"
    return f"{others} with the best: χ² within 1 of {best.chi2:.2f}."


def exclusion_text(rows: Sequence[Row], is_whole: bool = True) -> str | None:
    """Say so if data that were not fitted exclude any row of a leaderboard, whole or filtered."""
    checked = [row for row in rows if row.check]
    excluded = [row for row in checked if max(row.check.values()) > EXCLUDED]
    if not excluded:
        return None
    first = excluded[0]
    figures = joined(f"{x:.0f} on {name}" for name, x in first.check.items() if x > EXCLUDED)
    which = "the best model, " if is_whole and first is rows[0] else ""
    text = f"Data that were not fitted exclude {which}{first.formula}"
    text += f": its χ² is worse than ΛCDM's by {figures}."
    if len(checked) > 1:
        share = "all" if len(excluded) == len(checked) else f"{len(excluded)} of the"
        text += f" They exclude {share} {len(checked)} rows that were checked (Δχ² > {EXCLUDED:g})."
    return text


def settings_text(campaign: Mapping[str, Any]) -> str | None:
    """Warn of settings under which a gain on ΛCDM is no finding."""
    if mock := campaign.get("mock"):
        source = f"the formula {mock['formula']}" if mock.get("formula") else "ΛCDM"
        return f"These are mock data, made from {source}."
    if not isinstance(campaign["parameters"].get("h"), dict):
        return (
            "h is fixed, so a formula may gain on ΛCDM only by making up for its value. "
            "To fit it, set parameters.h = { min = 0.55, max = 0.90 }."
        )
    return None


def unfinished_text(stage: str | None, pending: int, held: int, models: int) -> str | None:
    """Warn that more results are to come."""
    causes = [f"its run had reached the {stage} stage"] if stage else []
    causes += [f"{counted(pending, 'model')} had no fit yet"] if pending else []
    if stage and held < models:
        causes.append(f"it holds only {held:,} of the {models:,} models, with the best so far")
    return f"This catalogue is unfinished: {joined(causes)}." if causes else None
