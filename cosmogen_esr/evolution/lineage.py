"""The descent of evolved models, back to their seeds."""

from __future__ import annotations

import networkx as nx
import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.format import ORIGINS
from cosmogen_esr.errors import InputError
from cosmogen_esr.evolution.graphs import MOST_NODES, nodes
from cosmogen_esr.inference.blocks import rows_where


def lineage(catalogue: Catalogue, model: int | None = None) -> nx.DiGraph[int]:
    """Return one model, or every evolved one, with its ancestors. Edges lead to children."""
    models = catalogue.models
    if "parents" not in models:
        raise InputError(
            f"{catalogue.name} has no evolved model. `evolve` and the refine stage make them."
        )
    if model is None:
        rows = rows_where(lambda block: block["origin"] == ORIGINS.index("evolved"), models)
    else:
        rows = catalogue.indices([model])
    if len(rows := _with_ancestors(catalogue, rows)) > MOST_NODES:
        raise InputError(
            f"this lineage has more than the {MOST_NODES:,} models that a graph holds. "
            "Give the id of one model."
        )
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(nodes(catalogue, rows))
    children = zip(
        models.cells("id", rows).tolist(), models.cells("parents", rows).tolist(), strict=True
    )
    for child, parents in children:
        step = "mutation" if min(parents) < 0 else "mating"
        graph.add_edges_from([(one, child) for one in parents if one in graph], step=step)
    return graph


def _with_ancestors(catalogue: Catalogue, rows: IntArray) -> IntArray:
    """`rescore` keeps only some rows, so a line may end before its seed."""
    newest = rows
    while len(newest) and len(rows) <= MOST_NODES:
        places = catalogue.places(catalogue.models.cells("parents", newest).ravel())
        newest = np.setdiff1d(places[places >= 0], rows)
        rows = np.union1d(rows, newest)
    return rows
