"""The graph of one-mutation neighbours among a catalogue's models, with its optima and basins."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import networkx as nx
import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.matching import ABSENT, ModelIndex
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.errors import InputError
from cosmogen_esr.evolution.graphs import MOST_NODES, nodes
from cosmogen_esr.evolution.neighbours import mutants
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.identity import canonical_fingerprints
from cosmogen_esr.inference.ranking import is_ranked, rank_values, ranked
from cosmogen_esr.progress import Progress, no_progress

_CHUNK = 2048


@dataclass(frozen=True)
class Optimum:
    """A model that no neighbour beats."""

    row: Row
    rank: int
    basin: int
    """How many models end here if each steps to its best neighbour, itself included."""


def landscape(
    catalogue: Catalogue, by: str, count: int | None = None, progress: Progress = no_progress
) -> nx.Graph[int]:
    """Return the graph of the ranked models, or of the best `count`, whose optima are the same.

    Each node has its `rank`, and the id of the optimum in whose `basin` it lies.
    """
    if count is not None and count < 1:
        raise InputError(f"a graph needs at least one model, not {count}.")
    size = int(np.count_nonzero(is_ranked(catalogue.models)))
    if min(size, count or size) > MOST_NODES:
        raise InputError(
            f"{catalogue.name} has {size:,} ranked models, and a graph holds up to "
            f"{MOST_NODES:,}. Take the best of them, as with -n 20000."
        )
    rows = ranked(rank_values(catalogue.models, by), count)
    ids, edges = catalogue.models.cells("id", rows), _edges(catalogue, rows, progress)
    basins = ids[_basins(len(rows), edges)].tolist()
    graph: nx.Graph[int] = nx.Graph(by=by)
    for place, (model, cells) in enumerate(nodes(catalogue, rows)):
        basin = basins[place]
        graph.add_node(model, **cells, rank=place + 1, basin=basin, is_optimum=basin == model)
    graph.add_edges_from(ids[edges].tolist())
    return graph


def optima(catalogue: Catalogue, graph: nx.Graph[int]) -> list[Optimum]:
    """Return the best optimum, and then those with the largest basins."""
    basins = Counter(nx.get_node_attributes(graph, "basin").values())
    rank = nx.get_node_attributes(graph, "rank")
    ids = sorted(basins, key=lambda model: (rank[model] > 1, -basins[model], rank[model]))
    rows = catalogue.rows(np.array(ids, np.int64))
    return [Optimum(row, rank[i], basins[i]) for i, row in zip(ids, rows, strict=True)]


def _edges(catalogue: Catalogue, rows: IntArray, progress: Progress) -> IntArray:
    """Return each pair of places in `rows`, lower first, of which one mutates into the other."""
    campaign = catalogue.campaign
    formulas, space = campaign.formulas(catalogue.models.cells("codes", rows)), campaign.space()
    index = ModelIndex(formulas, catalogue.models.cells("fingerprint", rows), space)
    pairs = [np.empty(0, np.int64)]  # each as one number, which sorts faster
    for first in range(0, len(rows), _CHUNK):
        for sources, codes in mutants(formulas.codes[first : first + _CHUNK], campaign.grammar):
            changed = Formulas(codes, formulas.constants)
            targets = index.rows_of(changed, canonical_fingerprints(changed, space))
            is_edge = (targets != ABSENT) & (targets != first + sources)
            ends = np.sort([first + sources[is_edge], targets[is_edge]], axis=0)
            pairs.append(ends[0] * len(rows) + ends[1])
        progress("neighbours", min(first + _CHUNK, len(rows)), len(rows))
    return np.stack(np.divmod(np.unique(np.concatenate(pairs)), len(rows)), axis=1)


def _basins(count: int, edges: IntArray) -> IntArray:
    """Return where each place ends, stepping to its best neighbour. The best comes first."""
    step = np.arange(count)
    np.minimum.at(step, edges[:, 1], edges[:, 0])
    while not np.array_equal(further := step[step], step):
        step = further
    return step
