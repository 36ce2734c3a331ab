"""What the graphs share: a catalogue's rows as nodes, and GraphML."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import networkx as nx

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.cache import replacing, user_path
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.format import LABELS
from cosmogen_esr.errors import InputError

Graph = TypeVar("Graph", bound="nx.Graph[int]")

MOST_NODES = 100_000
"""NetworkX keeps a Python object for each node and each edge."""
_COLUMNS = ("complexity", "status", "origin", "generation", "chi2", "description_length")


def nodes(catalogue: Catalogue, rows: IntArray) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each row's id and attributes. GraphML has no null, so what is unknown is left out."""
    models = catalogue.models
    columns = {name: models.cells(name, rows).tolist() for name in _COLUMNS if name in models}
    for name in columns.keys() & LABELS.keys():
        columns[name] = [LABELS[name][code] for code in columns[name]]
    columns["formula"] = models.cells("formula", rows).astype(str).tolist()
    for model, *cells in zip(models.cells("id", rows).tolist(), *columns.values(), strict=True):
        known = zip(columns, cells, strict=True)
        yield model, {name: x for name, x in known if not isinstance(x, float) or math.isfinite(x)}


def exported(build: Callable[[], Graph], output: str | Path | None) -> Graph:
    """Build a graph and write it as GraphML, if there is an `output`, which is checked first."""
    if output is None:
        return build()
    path = user_path(output)
    if path.suffix != ".graphml" or not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path} must be a .graphml file in a folder that exists.")
    graph = build()
    with replacing(path) as temporary:
        nx.write_graphml(graph, temporary)
    return graph
