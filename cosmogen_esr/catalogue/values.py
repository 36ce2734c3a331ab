"""A catalogue's columns as a row shows them, under the names that filters and frames use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.catalogue.format import LABELS
from cosmogen_esr.catalogue.reference import Reference, is_corrected
from cosmogen_esr.engines.columns import EDGE_BITS
from cosmogen_esr.inference.blocks import Table

_LEADING = ("id", "formula", "complexity", "n_parameters", "status", "engine", "chi2", "delta_chi2")
_HIDDEN = ("codes", "fingerprint", "w", "parents", "ranked")
_BARE = ("parameters", "derived")
"""The groups whose members need no prefix."""


class Labels(NamedTuple):
    """A column of texts, each stored as its place in a list."""

    codes: NDArray[Any]
    texts: Sequence[str]


class Flags(NamedTuple):
    """A column of sets of parameters, each stored as bits."""

    bits: NDArray[Any]


Value = NDArray[Any] | Labels | Flags


def flagged(bits: int) -> list[str]:
    return [name for bit, name in enumerate(EDGE_BITS) if bits >> bit & 1]


def public_name(column: str) -> str:
    """Return `H0` for `derived/H0`, and `errors.h` for `errors/h`."""
    group, _, member = column.partition("/")
    return member if group in _BARE else f"{group}.{member}" if member else group


class Values(Mapping[str, Value]):
    """Each column is read and worked out only when it is asked for. What is unknown is NaN."""

    def __init__(self, models: Table, reasons: Sequence[str], reference: Reference) -> None:
        self._models, self._reasons, self._reference = models, reasons, reference
        makers: dict[str, Callable[[], Value]] = {
            "delta_chi2": partial(reference.excess, models, "chi2"),
            "score": lambda: models["chi2"] + models["complexity"],
            "corrected": partial(is_corrected, models),
        }
        makers |= {public_name(n): partial(self._stored, n) for n in models if n not in _HIDDEN}
        by_data = (name for name in models if name.startswith("chi2_by_data/"))
        makers |= {f"delta_{public_name(n)}": partial(reference.excess, models, n) for n in by_data}
        self._makers = {name: makers[name] for name in _LEADING if name in makers} | makers

    def __getitem__(self, name: str) -> Value:
        return self._makers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def _stored(self, name: str) -> Value:
        models = self._models
        if name in LABELS or name == "reason":
            return Labels(models[name], LABELS.get(name, self._reasons))
        if name in ("at_edge", "zeroed"):
            return Flags(models[name])
        if name.startswith("check/"):
            return self._reference.excess(models, name)
        if name == "n_parameters":
            return np.where(np.isfinite(models["chi2"]), models[name], np.nan)
        if name == "generation":
            return np.where(models["origin"] > 0, models[name], np.nan)
        return models[name]
