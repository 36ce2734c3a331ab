"""Catalogues side by side. The first is the truth that the others are measured against."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.comparability import check_comparable
from cosmogen_esr.catalogue.entrants import Entrant
from cosmogen_esr.catalogue.matching import ABSENT
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.errors import InputError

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


def compare(catalogues: Sequence[Catalogue], by: str | None = None) -> list[Compared]:
    """Describe each catalogue beside the first, whose ranking is the default."""
    if not 2 <= len(catalogues) <= MOST_CATALOGUES:
        raise InputError(f"compare takes 2 to {MOST_CATALOGUES} catalogues, not {len(catalogues)}.")
    names = _names(catalogues)
    check_comparable(catalogues, names)
    entrants = [Entrant(catalogue, by or catalogues[0].rank_by) for catalogue in catalogues]
    compared = [
        _describe(name, own, entrants, overlap)
        for name, own, overlap in zip(names, entrants, _overlaps(entrants), strict=True)
    ]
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


def _describe(name: str, own: Entrant, entrants: Sequence[Entrant], overlap: list[int]) -> Compared:
    truth, catalogue = entrants[0], own.catalogue
    counts, campaign = catalogue.header.counts, catalogue.campaign
    best, proposals = own.best.rows[:1], counts.get("proposals")
    evaluations, distinct_models = own.evaluations()
    of_truth, codes = own.rows_of(truth.best) != ABSENT, own.best.formulas.codes[:LEADERS]
    elsewhere = [other.rows_of(own.best) for other in entrants]

    def share(fate: str) -> float | None:
        return counts[fate] / proposals if proposals else None

    return Compared(
        name=name,
        search=catalogue.header.provenance.get("search", "refine" if proposals else "enumerate"),
        seed=campaign.seed,
        by=own.by,
        evaluations=evaluations,
        distinct_models=distinct_models,
        proposals=proposals,
        duplicate_share=share("duplicates"),
        unphysical_share=share("unphysical"),
        oversized_share=share("oversized"),
        best=catalogue.rows_at(best)[0] if len(best) else None,
        best_value=_shown(own.values(best)[0], own.by) if len(best) else None,
        best_rank=_true_rank(own, truth, elsewhere[0][:1]) if len(best) else None,
        top10_found=int(of_truth[:10].sum()),
        top100_found=int(of_truth.sum()),
        distinct100_found=own.count_held(truth.best_distinct),
        overlap=overlap,
        leaders_shared=[
            int(np.isin(rows[:LEADERS], other.best.rows[:LEADERS]).sum())
            for rows, other in zip(elsewhere, entrants, strict=True)
        ],
        leader_operators={
            operator.name: float((codes == operator.code).any(axis=1).mean())
            for operator in (campaign.grammar.chosen_operators if len(best) else ())
        },
        pareto=catalogue.pareto(),
        progress=[(spent, _shown(value, own.by)) for spent, value in own.records()],
    )


def _shown(value: float, by: str) -> float:
    """Rankings put the least first, and so negate an evidence."""
    return float(-value if by == "log_evidence" else value)


def _true_rank(own: Entrant, truth: Entrant, there: IntArray) -> int:
    """Return the rank of its best model in the truth or, if absent there, that of its value."""
    [value] = own.values(own.best.rows[:1]) if there[0] == ABSENT else truth.values(there)
    return truth.count_below(value) + 1


def _overlaps(entrants: Sequence[Entrant]) -> list[list[int]]:
    """For each pair, count the models of the smaller that the larger holds."""
    counts = [[entrant.size] * len(entrants) for entrant in entrants]
    for i, j in combinations(range(len(entrants)), 2):
        small, large = sorted((entrants[i], entrants[j]), key=lambda entrant: entrant.size)
        counts[i][j] = counts[j][i] = sum(map(large.count_held, small.pieces()))
    return counts


def _differing_in_seed(
    entrants: Sequence[Entrant], compared: Sequence[Compared]
) -> list[list[int]]:
    groups: dict[tuple[str, str], list[int]] = {}
    for number, (entrant, result) in enumerate(zip(entrants, compared, strict=True)):
        if result.proposals and result.best:
            settings = entrant.catalogue.campaign.model_dump_json(exclude={"seed"})
            groups.setdefault((result.search, settings), []).append(number)
    return [group for group in groups.values() if len({compared[i].seed for i in group}) > 1]


def _seeds(group: Sequence[int], compared: Sequence[Compared]) -> Seeds:
    runs = [compared[member] for member in group]
    spread = {key: Spread.of([getattr(run, key) for run in runs]) for key in _OVER_SEEDS}
    for key in ("overlap", "leaders_shared"):
        pairs = [getattr(compared[i], key)[j] for i in group for j in group if i < j]
        spread[key] = Spread.of(pairs)
    return Seeds([run.name for run in runs], spread)
