"""The mocks that a catalogue's search has been repeated on, kept in a small file beside it.

The file is named for all that the result depends on. So a catalogue that is extended never shows
an earlier one's result, and one that is confirmed, refined, moved or renamed keeps its own.
"""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cosmogen_esr.cache import cache_path, replacing
from cosmogen_esr.catalogue.format import Header
from cosmogen_esr.inference.significance import TIE, Significance, chance_of, sigma_of

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue

UNUSED_SETTINGS = frozenset(
    (
        "note",
        "check",
        "rank_by",
        "class_time_limit",
        "screen",
        "refine",
        "evolve",
        "confirm",
        "montepython",
    )
)
"""Those that change neither the enumerated models nor their fits in the fast engine."""


@dataclass
class Tally:
    """The best so far in each set of data: the real ones first, and then the mocks."""

    models: int
    truth: dict[str, float]
    first_seed: int
    reached: list[int]  # for each block of models, how many of the sets it has been fitted to
    delta_chi2: list[float]
    best_id: list[int]  # −1 if no model beats ΛCDM
    best_formula: str = ""  # for the real data

    def __post_init__(self) -> None:
        if not max(self.reached) <= len(self.delta_chi2) == len(self.best_id):
            raise ValueError("the lists do not agree")

    @property
    def mocks(self) -> int:
        """How many are finished."""
        return max(min(self.reached) - 1, 0)

    def significance(self, mocks: int) -> Significance:
        """Return the result of the first mocks."""
        observed, *deltas = self.delta_chi2[: mocks + 1]
        pairs = zip(self.best_id, [observed, *deltas], strict=False)
        best, *ids = (model if delta < -TIE else None for model, delta in pairs)
        as_good, p, error, limit = chance_of(observed, deltas)
        return Significance(
            p_value=p,
            p_error=error,
            upper_limit=limit,
            sigma=sigma_of(limit or p),
            mocks=mocks,
            as_good=as_good,
            observed_delta_chi2=observed,
            best_id=best,
            best_formula=None if best is None else self.best_formula,
            models=self.models,
            truth=self.truth,
            first_seed=self.first_seed,
            mock_delta_chi2=deltas,
            mock_best_id=ids,
        )

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(asdict(self), allow_nan=False), encoding="utf-8")


def _digest(value: object, length: int) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def file_name(header: Header, maker: object = None) -> str:
    """Name the file of a catalogue and of what makes its mocks. With no maker, give a pattern."""
    settings = {key: x for key, x in header.campaign.items() if key not in UNUSED_SETTINGS}
    origin = [header.provenance.get(key) for key in ("version", "search")]
    ending = "*" if maker is None else _digest(maker, 6)
    return f"significance-{_digest([settings, origin], 12)}-{ending}.json"


def folders(catalogue: Catalogue) -> tuple[Path, Path]:
    """Return where the file may be: beside the catalogue or, if that is read-only, in the cache."""
    return catalogue.path.parent, cache_path("significance")


def furthest(catalogue: Catalogue, pattern: str) -> Tally | None:
    """Return the tally that has come furthest. A damaged file counts as none."""
    found = []
    for path in (path for folder in folders(catalogue) for path in sorted(folder.glob(pattern))):
        with suppress(OSError, ValueError, TypeError):
            found.append(Tally(**json.loads(path.read_bytes())))
    return max(found, key=lambda tally: (tally.mocks, sum(tally.reached)), default=None)


def stored_significance(catalogue: Catalogue) -> Significance | None:
    """Return the result of all the mocks that are finished, if there are any."""
    tally = furthest(catalogue, file_name(catalogue.header))
    return tally.significance(tally.mocks) if tally and tally.mocks else None
