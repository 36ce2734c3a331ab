"""Catalogues side by side. The first is the truth that the others are measured against."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.comparability import campaign_of, check_comparable
from cosmogen_esr.catalogue.matching import ABSENT, ModelIndex
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference import ranking

MOST_CATALOGUES = 50
LEADERS = 20
"""The paper compares its runs by their best 20 models (Appendix A)."""
_OVER_SEEDS = ("best_value", "best_rank", "top10_found", "top100_found", "distinct100_found")


@dataclass(frozen=True)
class Spread:
    least: float
    median: float
    greatest: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(min(values), statistics.median(values), max(values))


@dataclass(frozen=True)
class Seeds:
    """The scatter among the runs that differ only in `seed`."""

    runs: list[str]
    spread: dict[str, Spread]


@dataclass(frozen=True)
class Compared:
    """One catalogue's keys in `compare --json`, which `docs/evolution.md` describes."""

    name: str
    search: str
    seed: int
    by: str
    evaluations: int
    distinct_models: int
    proposals: int | None
    duplicate_share: float | None
    unphysical_share: float | None
    oversized_share: float | None
    best: Row | None
    best_value: float | None
    best_rank: int | None
    top10_found: int
    top100_found: int
    distinct100_found: int
    overlap: list[int]
    leaders_shared: list[int]
    leader_operators: dict[str, float]
    pareto: list[Row]
    progress: list[tuple[int, float]]
    seeds: Seeds | None = None


class _Entrant:
    """The ranked models of one catalogue. Its methods take and give places among these."""

    def __init__(self, catalogue: Catalogue, by: str) -> None:
        self.catalogue, self.by, self.campaign = catalogue, by, campaign_of(catalogue)
        models = catalogue.models
        values = ranking.rank_values(models, by)
        self.rows = np.flatnonzero(np.isfinite(values))
        self.values = values[self.rows]
        self.order = ranking.ranked(self.values, 100)
        self.formulas = self.campaign.formulas(models["codes"][self.rows])
        self.fingerprints = models["fingerprint"][self.rows]

    @cached_property
    def _index(self) -> ModelIndex:
        return ModelIndex(self.formulas, self.fingerprints, self.campaign.space())

    @cached_property
    def board(self) -> IntArray:
        """The best 100 distinct models."""
        return np.searchsorted(self.rows, ranking.leaderboard(self.catalogue.models, self.by, 100))

    def places_of(self, other: "_Entrant", places: IntArray) -> IntArray:
        """Return where the other's models are in this one, or `ABSENT`."""
        return self._index.rows_of(other.formulas[places], other.fingerprints[places])

    def holds(self, other: "_Entrant", places: IntArray) -> BoolArray:
        return np.asarray(self.places_of(other, places) != ABSENT)


def compare(catalogues: Sequence[Catalogue], by: str | None = None) -> list[Compared]:
    """Describe each catalogue beside the first, whose ranking is the default."""
    if not 2 <= len(catalogues) <= MOST_CATALOGUES:
        raise InputError(f"compare takes 2 to {MOST_CATALOGUES} catalogues, not {len(catalogues)}.")
    names = _names(catalogues)
    check_comparable(catalogues, names)
    entrants = [_Entrant(catalogue, by or catalogues[0].rank_by) for catalogue in catalogues]
    compared = [_describe(*pair, entrants) for pair in zip(names, entrants, strict=True)]
    for group in _differing_in_seed(entrants, compared):
        seeds = _seeds(group, compared)
        for member in group:
            compared[member] = replace(compared[member], seeds=seeds)
    return compared


def _names(catalogues: Sequence[Catalogue]) -> list[str]:
    uses = Counter(catalogue.name for catalogue in catalogues)
    return [
        f"{catalogue.name} ({number})" if uses[catalogue.name] > 1 else catalogue.name
        for number, catalogue in enumerate(catalogues, 1)
    ]


def _describe(name: str, own: _Entrant, entrants: Sequence[_Entrant]) -> Compared:
    truth, header = entrants[0], own.catalogue.header
    best, proposals = own.order[:1], header.counts.get("proposals")
    is_evaluated = np.isin(own.catalogue.models["status"], [Status.OK, Status.FAILED])
    leaders = own.order[:LEADERS]

    def share(fate: str) -> float | None:
        return header.counts[fate] / proposals if proposals else None

    def found(places: IntArray) -> int:
        return int(np.count_nonzero(own.holds(truth, places)))

    return Compared(
        name=name,
        search=header.provenance.get("search", "refine" if proposals else "enumerate"),
        seed=own.campaign.seed,
        by=own.by,
        evaluations=int(np.count_nonzero(is_evaluated)),
        distinct_models=len(np.unique(own.catalogue.models["fingerprint"][is_evaluated])),
        proposals=proposals,
        duplicate_share=share("duplicates"),
        unphysical_share=share("unphysical"),
        oversized_share=share("oversized"),
        best=own.catalogue.rows_at(own.rows[best])[0] if len(best) else None,
        best_value=_shown(own.values[best[0]], own.by) if len(best) else None,
        best_rank=_true_rank(own, truth) if len(best) else None,
        top10_found=found(truth.order[:10]),
        top100_found=found(truth.order[:100]),
        distinct100_found=found(truth.board),
        overlap=[_overlap(own, other) for other in entrants],
        leaders_shared=[
            int(np.isin(other.places_of(own, leaders), other.order[:LEADERS]).sum())
            for other in entrants
        ],
        leader_operators={
            operator.name: float((own.formulas.codes[leaders] == operator.code).any(axis=1).mean())
            for operator in (own.campaign.grammar.chosen_operators if len(leaders) else ())
        },
        pareto=own.catalogue.pareto(),
        progress=_progress(own, is_evaluated),
    )


def _shown(value: float, by: str) -> float:
    """Rankings put the least first, and so negate an evidence."""
    return float(-value if by == "log_evidence" else value)


def _true_rank(own: _Entrant, truth: _Entrant) -> int:
    """Return the rank of its best model in the truth or, if absent there, that of its value."""
    [place] = truth.places_of(own, own.order[:1])
    value = own.values[own.order[0]] if place == ABSENT else truth.values[place]
    return int(np.count_nonzero(truth.values < value)) + 1


def _overlap(one: _Entrant, other: _Entrant) -> int:
    """Count the models of the smaller that the larger holds."""
    if one is other:
        return len(one.rows)
    small, large = sorted((one, other), key=lambda entrant: len(entrant.rows))
    return int(np.count_nonzero(large.holds(small, np.arange(len(small.rows)))))


def _progress(own: _Entrant, is_evaluated: BoolArray) -> list[tuple[int, float]]:
    """Return each record and the evaluations that led to it. Rows are in the order of search."""
    records = np.minimum.accumulate(own.values)
    places = np.flatnonzero(np.diff(records, prepend=np.inf))
    spent = np.cumsum(is_evaluated)[own.rows[places]]
    return [(int(n), _shown(x, own.by)) for n, x in zip(spent, records[places], strict=True)]


def _differing_in_seed(
    entrants: Sequence[_Entrant], compared: Sequence[Compared]
) -> list[list[int]]:
    groups: dict[tuple[str, str], list[int]] = {}
    for number, (entrant, result) in enumerate(zip(entrants, compared, strict=True)):
        if result.proposals and result.best:
            settings = entrant.campaign.model_dump_json(exclude={"seed"})
            groups.setdefault((result.search, settings), []).append(number)
    return [group for group in groups.values() if len({compared[i].seed for i in group}) > 1]


def _seeds(group: Sequence[int], compared: Sequence[Compared]) -> Seeds:
    runs = [compared[member] for member in group]
    spread = {key: Spread.of([getattr(run, key) for run in runs]) for key in _OVER_SEEDS}
    for key in ("overlap", "leaders_shared"):
        pairs = [getattr(compared[i], key)[j] for i in group for j in group if i < j]
        spread[key] = Spread.of(pairs)
    return Seeds([run.name for run in runs], spread)
