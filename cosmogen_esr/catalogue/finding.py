"""What a catalogue found, in a few plain sentences."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cosmogen_esr.catalogue import wording
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.catalogue.wording import ENGINE_NAMES, counted, joined
from cosmogen_esr.cosmology.space import ansatz_named

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue


def finding(catalogue: Catalogue, rows: Sequence[Row]) -> list[str]:
    """Describe a leaderboard in the campaign's own order, in three short paragraphs."""
    if not rows:
        return ["No model has been fitted."]
    best = rows[0]
    assert best.id is not None
    paragraphs = (
        (_winner(catalogue, best), _against_lambda_cdm(catalogue, rows), _edges(best)),
        (wording.ties_text(catalogue.ties(best.id), best), _baseline_ranks(catalogue)),
        (_confirmation(catalogue, best),),
    )
    return [" ".join(filter(None, sentences)) for sentences in paragraphs]


def cautions(catalogue: Catalogue, rows: Sequence[Row]) -> list[str]:
    """Return what a reader must know before believing the finding."""
    failed = catalogue.failure_count
    sentences = (
        catalogue.unfinished,
        wording.settings_text(catalogue.header.campaign),
        wording.exclusion_text(rows),
        failed and f"{counted(failed, 'fit')} failed, and took no part in the ranking.",
    )
    return [sentence for sentence in sentences if sentence]


def challenger(rows: Sequence[Row]) -> Row | None:
    """Return the best row that is not ΛCDM."""
    return next((row for row in rows if not wording.is_lambda_cdm(row)), None)


def is_like_for_like(catalogue: Catalogue) -> bool:
    """Whether every engine had the same likelihood and start, so that a gap in χ² is an error."""
    given = catalogue.header.campaign.get("montepython", {})
    changes = given.get("likelihoods") or given.get("class_arguments")
    return not changes and given.get("start", "fast") == "fast"


def _named(row: Row) -> str:
    from cosmogen_esr.catalogue.symbolic import as_text  # SymPy is slow to load

    symbol = ansatz_named(row.ansatz).meaning
    values = joined(f"{name} = {x:.3g}" for name, x in row.own_parameters.items())
    at = f" at {values}" if values and row.n_parameters != 0 else ""
    return f"{symbol} {as_text(row.sympy())}{at}".replace("-", "−")


def _winner(catalogue: Catalogue, best: Row) -> str:
    fitted = counted(catalogue.header.counts["screened"], "model")
    name = "ΛCDM itself" if wording.is_lambda_cdm(best) else _named(best)
    return (
        f"Of {fitted} fitted to {joined(best.chi2_by_data)}, the best by "
        f"{wording.RANKINGS[catalogue.rank_by]} is {name}."
    )


def _against_lambda_cdm(catalogue: Catalogue, rows: Sequence[Row]) -> str | None:
    row, baseline = challenger(rows), catalogue.baseline
    if row is None or row.delta_chi2 is None or baseline is None:
        return None
    text = "" if row is rows[0] else f"The next is {_named(row)}. "
    text += f"Against ΛCDM it has Δχ² = {row.delta_chi2:+z.1f}".replace("-", "−")
    if row.n_parameters is not None:
        text += f" with {counted(row.n_parameters, 'more parameter')}".replace(" 0 ", " no ")
    if row.description_length is not None and baseline.description_length is not None:
        saved = baseline.description_length - row.description_length
        text += f", and a description that is {abs(saved):.1f} nats "
        text += "shorter" if saved > 0 else "longer"
    return f"{text}."


def _baseline_ranks(catalogue: Catalogue) -> str | None:
    ranks = [f"{row.name} would take place {row.rank:,}" for row in catalogue.baselines if row.rank]
    ranks[1:] = [text.replace(" would take", "") for text in ranks[1:]]
    return f"Among distinct models, {joined(ranks)}." if ranks else None


def _confirmation(catalogue: Catalogue, best: Row) -> str:
    if best.engine == "fast":
        caveat = f" It is {wording.UNTRUSTED}." if best.trusted is False else ""
        return f"The best has only the fast engine's fit, and is not confirmed.{caveat}"
    engine, count = ENGINE_NAMES[str(best.engine)], catalogue.header.counts["confirmed"]
    text = f"The best was {'confirmed' if best.chi2_fast is not None else 'fitted'} in {engine}"
    if count > 1:
        text += f", as {'was' if count == 2 else 'were'} {counted(count - 1, 'other model')}"
    if best.chi2 is not None and best.chi2_fast is not None and is_like_for_like(catalogue):
        error = math.ceil(100 * abs(best.chi2 - best.chi2_fast)) / 100
        text += f"; the fast engine's χ² for it was right to {error:.2f}"
    return f"{text}."


def _edges(best: Row) -> str | None:
    return f"The best fit ends on a bound of {joined(best.at_edge)}." if best.at_edge else None
